// SPDX-License-Identifier: GPL-2.0

//! What `make` needs to build the module. These are `make`'s own checks, so the two cannot disagree.

use super::Finding;
use anyhow::{ensure, Context, Result};
use std::process::Command;

const CHECKS: &str = concat!(
    include_str!("../../../scripts/install/kernel.sh"),
    include_str!("building.sh")
);

pub(super) fn examine() -> Vec<Finding> {
    run_checks().unwrap_or_else(|error| {
        let fix =
            "make needs bash, coreutils, sed and awk, and the right to read the kernel's headers";
        vec![Finding::fail("build", format!("{error:#}"), fix)]
    })
}

fn run_checks() -> Result<Vec<Finding>> {
    let output = Command::new("bash")
        .args(["-euo", "pipefail", "-c", CHECKS, "genpmu"])
        .output()
        .context("cannot run bash")?;
    ensure!(
        output.status.success(),
        "the checks broke off: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    let finding = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
        [subject, detail] => Some(Finding::ok(subject, detail)),
        [subject, detail, fix] => Some(Finding::fail(subject, detail, fix)),
        _ => None,
    };
    let lines = String::from_utf8_lossy(&output.stdout);
    let findings: Option<_> = lines.lines().map(finding).collect();
    findings.with_context(|| format!("the checks printed {lines:?}"))
}
