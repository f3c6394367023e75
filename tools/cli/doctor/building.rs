// SPDX-License-Identifier: GPL-2.0

//! What `make` needs to build the module for the running kernel.

use super::{Finding, System};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// The oldest kernel that the module builds for.
const OLDEST: [u32; 2] = [7, 2];

/// One distribution's command for installing packages, and its names for them.
struct Packages {
    manager: &'static str,
    install: &'static str,
    headers: &'static str,
    rustc: &'static str,
    bindgen: &'static str,
}

#[rustfmt::skip]
const PACKAGES: [Packages; 3] = [
    Packages { manager: "apt", install: "install", headers: "linux-headers-$(uname -r)", rustc: "rustc rust-src", bindgen: "bindgen" },
    Packages { manager: "dnf", install: "install", headers: "kernel-devel-$(uname -r)", rustc: "rust rust-src", bindgen: "bindgen-cli" },
    Packages { manager: "pacman", install: "-S", headers: "linux-headers", rustc: "rust rust-src", bindgen: "rust-bindgen" },
];

pub(super) fn examine(system: &System) -> Vec<Finding> {
    let release = &system.release;
    let numbers = release
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok());
    let series: Vec<u32> = numbers.take(2).collect();
    let dotted = |series: &[u32]| {
        series
            .iter()
            .map(u32::to_string)
            .collect::<Vec<_>>()
            .join(".")
    };
    if series[..] < OLDEST[..] {
        let fix = format!("boot Linux {} or later; until then, `genpmu list --perf --raw` gives perf the encodings", dotted(&OLDEST));
        return vec![Finding::fail(
            "kernel",
            format!("{release} is too old"),
            fix,
        )];
    }
    let mut findings = vec![Finding::ok("kernel", release)];

    let packages = PACKAGES
        .iter()
        .find(|packages| system.path("/usr/bin").join(packages.manager).exists());
    let packages = packages.unwrap_or(&PACKAGES[0]);
    let install = |names: &str| format!("sudo {} {} {names}", packages.manager, packages.install);

    let headers = system.modules().join("build");
    let config = system.read(headers.join(".config"));
    findings.push(match config {
        Some(_) => Finding::ok("headers", headers.to_string_lossy()),
        None => Finding::fail(
            "headers",
            format!("{} has none", headers.display()),
            install(packages.headers),
        ),
    });
    let Some(config) = config.or_else(|| system.read(format!("/boot/config-{release}"))) else {
        return findings;
    };
    let setting = |name: &str| {
        let value = config
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_default().trim_matches('"')
    };
    if setting("CONFIG_RUST") != "y" {
        let fix = "boot a kernel with CONFIG_RUST=y, such as Debian's";
        findings.push(Finding::fail(
            "CONFIG_RUST",
            "this kernel was built without Rust",
            fix,
        ));
        return findings;
    }
    findings.push(Finding::ok("CONFIG_RUST", "y"));

    let wanted = setting("CONFIG_RUSTC_VERSION_TEXT");
    findings.push(
        match programs(system, "rustc").find(|rustc| version(rustc).as_deref() == Some(wanted)) {
            Some(rustc) => Finding::ok(
                "rustc",
                format!("{} is the one that built the kernel", rustc.display()),
            ),
            None => {
                let fix = match wanted.split_whitespace().collect::<Vec<_>>()[..] {
                    // A distribution's build adds words after the commit and its date.
                    [_, number, _, _] => {
                        format!("rustup toolchain install {number} --component rust-src")
                    }
                    _ => format!("{}, in that version", install(packages.rustc)),
                };
                Finding::fail(
                    "rustc",
                    format!("none is the one that built the kernel: {wanted}"),
                    fix,
                )
            }
        },
    );
    findings.push(match programs(system, "bindgen").next() {
        Some(bindgen) => Finding::ok("bindgen", bindgen.to_string_lossy()),
        None => Finding::fail("bindgen", "it is not installed", install(packages.bindgen)),
    });

    findings.push(metadata(system, &headers, &dotted(&series)));
    findings
}

/// Debian's headers lack the metadata, and `make` makes it from the source package of the very same version.
fn metadata(system: &System, headers: &Path, series: &str) -> Finding {
    const SUBJECT: &str = "Rust metadata";
    if system.path(headers.join("rust/libkernel.rmeta")).exists() {
        return Finding::ok(SUBJECT, "the headers have it");
    }
    let identity = system
        .read(headers.join("include/generated/package.h"))
        .unwrap_or_default();
    let Some((_, wanted)) = identity.trim_end_matches('"').split_once("Debian ") else {
        return Finding::fail(
            SUBJECT,
            "the headers lack it",
            "make KDIR=<the tree in which this kernel was built>",
        );
    };
    let package = format!("linux-source-{series}");
    let lines = [
        format!("Package: {package}"),
        "Status: install ok installed".into(),
        format!("Version: {wanted}"),
    ];
    let is_it = |entry: &str| {
        lines
            .iter()
            .all(|wanted| entry.lines().any(|line| line == wanted))
    };
    if system
        .read("/var/lib/dpkg/status")
        .unwrap_or_default()
        .split("\n\n")
        .any(is_it)
    {
        Finding::ok(
            SUBJECT,
            format!("the headers lack it, so `make` makes it from {package}, in a cache"),
        )
    } else {
        let detail =
            format!("the headers lack it, and {package} {wanted} is not installed to make it from");
        Finding::fail(
            SUBJECT,
            detail,
            format!("sudo apt install {package}={wanted}"),
        )
    }
}

/// Each `name` and `name-VERSION` on the path, in Debian's versioned folders and in rustup's toolchains.
fn programs<'a>(system: &System, name: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    let children = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|child| child.path())
    };
    let is_named = |path: &Path, name: &str| {
        let rest = path
            .file_name()
            .and_then(|file| file.to_str()?.strip_prefix(name));
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with("-1.") || rest.starts_with("-0.")
        })
    };
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let rustup = variable("RUSTUP_HOME").or_else(|| Some(variable("HOME")?.join(".rustup")));

    let path = variable("PATH").unwrap_or_default();
    let mut folders: Vec<_> = env::split_paths(&path)
        .map(|folder| system.path(folder))
        .collect();
    let debian = children(system.path("/usr/lib")).filter(|folder| is_named(folder, "rust"));
    let rustup = rustup
        .into_iter()
        .flat_map(|home| children(system.path(home.join("toolchains"))));
    folders.extend(debian.chain(rustup).map(|toolchain| toolchain.join("bin")));
    folders
        .into_iter()
        .flat_map(children)
        .filter(move |path| is_named(path, name))
}

fn version(program: &Path) -> Option<String> {
    // Where a project names a toolchain, rustup would download it.
    let output = Command::new(program)
        .arg("--version")
        .current_dir("/")
        .output()
        .ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}
