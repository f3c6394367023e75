// SPDX-License-Identifier: GPL-2.0

//! Each problem, made in a folder that stands for a machine.

use super::{counting::SECURE_BOOT, System, Verdict, PARANOID};
use genpmu_engine::{
    catalogue::Catalogue,
    cpu::{Signature, Vendor},
};
use std::{fs, os::unix::fs::symlink};
use tempfile::TempDir;

const CONFIG: &str = "/lib/modules/7.3.1-amd64/build/.config";
const RUSTC: &str = "/usr/lib/rust-1.85/bin/rustc";
const PACKAGE: &str = "/lib/modules/7.3.1-amd64/build/include/generated/package.h";
const SOURCE: &str = "/var/lib/dpkg/status";
const DEPENDENCIES: &str = "/lib/modules/7.3.1-amd64/modules.dep";
const TYPE: &str = "/sys/bus/event_source/devices/genpmu/type";
const STATUS: &str = "/sys/bus/event_source/devices/genpmu/status";

struct Patient(
    System,
    #[expect(dead_code, reason = "dropping it removes the files")] TempDir,
);

impl Patient {
    /// A Debian machine with the module loaded, and an ordinary user who may count.
    fn healthy() -> Self {
        let root = TempDir::new().unwrap();
        let signature = Signature {
            vendor: Vendor::Intel,
            family: 6,
            model: 0x5e,
            stepping: 3,
        };
        let cpu = Catalogue::typical(signature).next().unwrap().cpu;
        let system = System {
            root: root.path().into(),
            release: "7.3.1-amd64".into(),
            cpu,
        };

        // Any program that has a version can stand for the compiler.
        let cargo = env!("CARGO");
        let version = std::process::Command::new(cargo)
            .arg("--version")
            .output()
            .unwrap()
            .stdout;
        let version = String::from_utf8(version).unwrap();
        let patient = Self(system, root)
            .with(
                CONFIG,
                &format!(
                    "CONFIG_RUST=y\nCONFIG_RUSTC_VERSION_TEXT=\"{}\"",
                    version.trim()
                ),
            )
            .with("/usr/lib/rust-1.85/bin/bindgen", "")
            .with(PACKAGE, "#define LINUX_PACKAGE_ID \" Debian 7.3.1-1\"")
            .with(
                SOURCE,
                "Package: linux-source-7.3\nStatus: install ok installed\nVersion: 7.3.1-1\n",
            )
            .with(TYPE, "9")
            .with(
                STATUS,
                "model: skylake\npath: shared\nreason: It is the default.",
            )
            .with(PARANOID, "0");
        symlink(cargo, patient.0.path(RUSTC)).unwrap();
        patient
    }

    fn with(self, path: &str, text: &str) -> Self {
        let path = self.0.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    fn without(self, path: &str) -> Self {
        fs::remove_file(self.0.path(path)).unwrap();
        self
    }

    #[track_caller]
    fn has(&self, subject: &str, verdict: Verdict, fix: &str) {
        let finding = self
            .0
            .examine()
            .into_iter()
            .find(|finding| finding.subject == subject)
            .unwrap();
        let given = finding.fix.unwrap_or_default();
        assert!(
            finding.verdict == verdict && given.contains(fix),
            "{:?}: {given}",
            finding.verdict
        );
    }
}

fn unloaded() -> Patient {
    Patient::healthy().without(TYPE)
}

#[test]
fn a_healthy_machine_has_nothing_to_fix() {
    let findings = Patient::healthy().0.examine();
    let problems: Vec<_> = findings
        .iter()
        .filter(|finding| finding.verdict != Verdict::Ok)
        .map(|finding| &finding.detail)
        .collect();
    assert_eq!(problems, [""; 0]);
}

#[test]
fn each_missing_part_of_the_build_has_its_fix() {
    unloaded()
        .without(CONFIG)
        .has("headers", Verdict::Fail, "apt install linux-headers-");
    unloaded().without(CONFIG).with("/usr/bin/dnf", "").has(
        "headers",
        Verdict::Fail,
        "dnf install kernel-devel-",
    );
    unloaded().with(CONFIG, "CONFIG_RUST_IS_AVAILABLE=y").has(
        "CONFIG_RUST",
        Verdict::Fail,
        "CONFIG_RUST=y",
    );
    unloaded().without(SOURCE).has(
        "Rust metadata",
        Verdict::Fail,
        "apt install linux-source-7.3",
    );
    unloaded().with(PACKAGE, "Debian 7.3.1-2").has(
        "Rust metadata",
        Verdict::Fail,
        "linux-source-7.3=7.3.1-2",
    );
    unloaded()
        .without(PACKAGE)
        .has("Rust metadata", Verdict::Fail, "make KDIR=");
    let built_by = |text| {
        unloaded().with(
            CONFIG,
            &format!("CONFIG_RUST=y\nCONFIG_RUSTC_VERSION_TEXT=\"{text}\""),
        )
    };
    built_by("rustc 1.91.0 (abc 2025-10-28)").has(
        "rustc",
        Verdict::Fail,
        "rustup toolchain install 1.91.0",
    );
    built_by("rustc 1.91.0 (abc 2025-10-28) (built from a source tarball)").has(
        "rustc",
        Verdict::Fail,
        "apt install rustc",
    );
    let mut old = unloaded();
    old.0.release = "6.12.9-amd64".into();
    old.has("kernel", Verdict::Fail, "7.2 or later");
}

#[test]
fn the_build_is_no_failure_once_there_is_a_module() {
    Patient::healthy()
        .without(SOURCE)
        .has("Rust metadata", Verdict::Warn, "linux-source-7.3");
}

#[test]
fn each_obstacle_to_loading_has_its_fix() {
    unloaded().has("module", Verdict::Fail, "make install");
    unloaded().with(DEPENDENCIES, "updates/genpmu.ko.xz:").has(
        "module",
        Verdict::Fail,
        "sudo modprobe genpmu",
    );
    unloaded()
        .with(SECURE_BOOT, "\x06\0\0\0\x01")
        .with(
            "/sys/kernel/security/lockdown",
            "none [integrity] confidentiality",
        )
        .has("Secure Boot", Verdict::Warn, "mokutil --import");
}

#[test]
fn each_obstacle_to_counting_has_its_fix() {
    let mut guest =
        Patient::healthy().with(STATUS, "model: none\npath: none\nreason: No counters.");
    guest.0.cpu.hypervisor = true;
    guest.has("PMU", Verdict::Warn, "pmu=on");
    Patient::healthy()
        .with("/proc/sys/kernel/nmi_watchdog", "1")
        .has("NMI watchdog", Verdict::Warn, "nmi_watchdog=0");
    Patient::healthy()
        .with(STATUS, "model: netburst\npath: none\nreason: Taken.")
        .has("PMU", Verdict::Warn, "holds the counters");
    let strict = Patient::healthy().with(PARANOID, "3");
    strict.has(
        "perf_event_paranoid",
        Verdict::Fail,
        "perf_event_paranoid=2",
    );
    strict
        .with("/proc/self/status", "CapEff:\t0000004000000000")
        .has("perf_event_paranoid", Verdict::Ok, "");
}
