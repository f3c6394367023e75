// SPDX-License-Identifier: GPL-2.0

//! The project's other guest programs, which ride in the same boots.

use crate::{
    commands::shell,
    guest::{anywhere, Guest, Length, Twist, BOTH, DEFAULT, UNLOADED},
};
use anyhow::{ensure, Context, Result};
use harness::{
    sysfs::{Setting, NMI_WATCHDOG},
    task,
};
use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

crate::tests! {
    selftest: BOTH, |guest| (anywhere(guest) || guest.twist == Twist::Filtered) && guest.cpu == 1;
    // On the debug kernel these are too slow.
    tool: UNLOADED, |guest| guest.is_once(&["skylake", "alderlake", "zen4", "no-pmu"]) && guest.length != Length::Debug;
    the_manuals_examples: UNLOADED, |guest| guest.twist == Twist::Load && guest.cpu == 1 && matches!((guest.machine.name, guest.length), ("alderlake", Length::Short) | ("skylake", Length::Long));
    exact_runs: DEFAULT, |guest| guest.twist == Twist::Plain && guest.has_pmu() && guest.cpu == 1 && guest.length != Length::Debug;
    examples: DEFAULT, |guest| guest.is_once(&["alderlake", "sapphirerapids", "zen4", "no-pmu"]);
    compare_with_linux: DEFAULT, |guest| guest.twist == Twist::Plain && guest.has_pmu() && guest.cpu == 1;
}

/// Runs shell text that must succeed. Its lines become comments as they come, so that a long run does not look hung.
fn passes(text: &str) -> Result<()> {
    output_of(text).map(drop)
}

fn output_of(text: &str) -> Result<String> {
    let mut child = shell(&format!("exec 2>&1; {text}"))
        .stdout(Stdio::piped())
        .spawn()?;
    let mut output = String::new();
    for line in BufReader::new(child.stdout.take().context("no pipe")?).split(b'\n') {
        let line = format!("{}\n", String::from_utf8_lossy(&line?));
        print!("# {line}");
        output += &line;
    }
    let status = child.wait()?;
    ensure!(status.success(), "{text} ended with {status}");
    Ok(output)
}

fn selftest(guest: &Guest) -> Result<()> {
    // The tests run on one CPU, and a hybrid has a PMU for each of its first two.
    let command = match guest.machine.is_hybrid() {
        true => "taskset -c 0,1 genpmu selftest",
        false => "genpmu selftest",
    };
    crate::same_meaning::check(&output_of(command)?)
}

fn tool(guest: &Guest) -> Result<()> {
    passes(if guest.is(&["skylake"]) {
        "genpmu-cli-tests all"
    } else {
        "genpmu-cli-tests"
    })
}

/// They start from stock settings.
fn the_manuals_examples(_: &Guest) -> Result<()> {
    let _watchdog = Setting::new(NMI_WATCHDOG, 1)?;
    task::unpin()?;
    passes("/genpmu/scripts/testing/doc-examples")
}

fn exact_runs(_: &Guest) -> Result<()> {
    passes("genpmu-cli-tests loaded exact")
}

fn examples(_: &Guest) -> Result<()> {
    passes("genpmu-cli-tests loaded examples")
}

fn compare_with_linux(_: &Guest) -> Result<()> {
    passes("genpmu-compare")
}
