// SPDX-License-Identifier: GPL-2.0

//! `genpmu interrupts`, and the software events in `genpmu stat` and `perf record`.

use super::permissions::NOBODY;
use crate::{
    check::within,
    commands::record_without_symbols,
    guest::{Guest, DEFAULT},
    irq::{self, is_probed, is_probed_and_quiet},
    irq_source::*,
};
use anyhow::{bail, ensure, Context, Result};
use harness::{
    sysfs::{Setting, PARANOID},
    task::Child,
};
use nix::{
    sys::signal::{kill, Signal},
    unistd::Pid,
};
use serde_json::{json, Value};
use std::{
    io::{BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

crate::tests! {
    rows_have_the_known_answers: DEFAULT, is_probed_and_quiet;
    a_noisy_device_comes_first: DEFAULT, is_probed_and_quiet;
    lost_samples_are_reported: DEFAULT, is_probed;
    users_get_user_mode_in_intervals: DEFAULT, is_probed;
    stat_takes_a_devices_name: DEFAULT, is_probed;
    perf_report_shows_where_time_was_lost: DEFAULT, is_probed;
}

const COUNT: u64 = 10;

fn genpmu(arguments: &str) -> Command {
    let mut command = Command::new("genpmu");
    command.args(arguments.split(' '));
    command
}

fn report_of(arguments: &str, work: impl FnOnce(Pid) -> Result<()>) -> Result<String> {
    output_of(genpmu(arguments), work)
}

/// What a tool writes to stderr about the time in which `work` runs. That is given the tool's process.
fn output_of(mut command: Command, work: impl FnOnce(Pid) -> Result<()>) -> Result<String> {
    let mut tool = command
        .args(["--", "cat"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    // Once `cat` answers, the events are open.
    writeln!(tool.stdin.as_ref().context("no pipe")?)?;
    BufReader::new(tool.stdout.as_mut().context("no pipe")?).read_line(&mut String::new())?;
    let worked = work(Pid::from_raw(tool.id() as i32));
    let output = tool.wait_with_output()?;
    let said = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{command:?} failed: {said}");
    worked.map(|()| said)
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(u64::MAX)
}

/// Under `--icount` the CPUs take turns on one clock, so the other's turn can make a handler truly longer than it spins.
fn rows_have_the_known_answers(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    source.ask(BIND_CHILD, 0)?;
    for _ in 0..3 {
        if check_rows(&source)? {
            return Ok(());
        }
    }
    bail!("in each of three reports a longest time was more than 5% off")
}

/// A process starts a child after the events are open, and the child takes the interrupts.
///
/// Returns whether each row's longest time was right too.
fn check_rows(source: &IrqSource) -> Result<bool> {
    let plan = THEN_CHILD | THEN_NMI | THEN_TASKLET;
    let process = Child::stopped(|| Child::run(|| source.in_kernel_mode(RAISE_LINE, plan, COUNT)))?;
    let arguments = format!("interrupts --json -p {}", process.pid());
    let report: Value =
        report_of(&arguments, |_| process.go().and_then(|()| process.wait()))?.parse()?;
    let expected = [
        (json!(["softirq", null, [], "tasklet"]), TASKLET_NS),
        (json!(["nmi", null, [], null]), NMI_NS),
        (
            json!(["device", LINE, ["source-a", "source-b"], null]),
            LINE_NS,
        ),
        (json!(["device", CHILD, ["source-child"], null]), CHILD_NS),
    ];
    let mut is_longest_right = true;
    for (place, (origin, each)) in expected.into_iter().enumerate() {
        let row = &report["rows"][place];
        let is_it = json!([row["source"], row["irq"], row["devices"], row["softirq"]]) == origin;
        let bucket =
            json!([{"from_ns": 1 << each.ilog2(), "below_ns": 2 << each.ilog2(), "count": COUNT}]);
        ensure!(
            is_it && row["count"] == COUNT && row["histogram"] == bucket,
            "row {place} is not {origin}: {report}"
        );
        let near = |truth: u64| truth * 95 / 100..=truth * 105 / 100;
        for (key, truth) in [("time_ns", COUNT * each), ("mean_ns", each)] {
            within(
                &format!("{key} of {origin}"),
                number(&row[key]),
                near(truth),
            )?;
        }
        is_longest_right &= near(each).contains(&number(&row["longest_ns"]));
    }
    ensure!(
        report["lost_samples"] == 0 && report["user_only"] == false,
        "{report}"
    );
    Ok(is_longest_right)
}

fn a_noisy_device_comes_first(_: &Guest) -> Result<()> {
    let (_, line) = irq::device_line()?;
    let table = harness::sysfs::read("/proc/interrupts")?;
    let row = table
        .lines()
        .find(|row| row.trim_start().starts_with(&format!("{line}:")));
    let name = row
        .and_then(|row| row.split_whitespace().last())
        .context("the line has no row")?;
    let report = report_of("interrupts -a --histogram", |_| {
        irq::ask_device(300);
        Ok(())
    })?;
    let first = report
        .lines()
        .skip_while(|line| !line.contains("longest"))
        .nth(1)
        .unwrap_or_default();
    ensure!(
        name.starts_with("virtio")
            && first.contains(&format!("irq {line} "))
            && first.contains(name),
        "{name} is not first: {report}"
    );
    ensure!(
        report.contains(&format!("{name}:\n")) && report.contains('#'),
        "there is no histogram: {report}"
    );
    Ok(())
}

/// The tool is stopped while more interrupts come than its ring buffer holds.
fn lost_samples_are_reported(guest: &Guest) -> Result<()> {
    const RESCHEDULE: u32 = 0xfd;
    const FLOOD: u64 = 17_000;
    let source = IrqSource::new(guest.cpu)?;
    let before = irq::by_source(guest.cpu)?.iter().sum::<u64>()
        + irq::softirqs(guest.cpu)?.iter().sum::<u64>();
    let report = report_of(&format!("interrupts --json -C {}", guest.cpu), |tool| {
        kill(tool, Signal::SIGSTOP)?;
        let flooded = (0..FLOOD).try_for_each(|_| source.ask(SEND_VECTOR, RESCHEDULE));
        kill(tool, Signal::SIGCONT)?;
        flooded
    })?;
    let after = irq::by_source(guest.cpu)?.iter().sum::<u64>()
        + irq::softirqs(guest.cpu)?.iter().sum::<u64>();
    let report: Value = report.parse()?;
    let seen: u64 = report["rows"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|row| number(&row["count"]))
        .sum();
    let lost = number(&report["lost_samples"]);
    ensure!(
        lost > 0 && report["notes"].to_string().contains("lost"),
        "nothing was lost: {report}"
    );
    within(
        "the samples that were seen or lost",
        seen + lost,
        FLOOD..=after - before,
    )
}

fn users_get_user_mode_in_intervals(_: &Guest) -> Result<()> {
    let _level = Setting::new(PARANOID, 2)?;
    let output = genpmu("interrupts --json -I 1 -- genpmu-tests --take-ipis 20")
        .uid(NOBODY)
        .output()?;
    let said = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "it failed: {said}");
    let reports = said
        .lines()
        .map(str::parse)
        .collect::<Result<Vec<Value>, _>>()?;
    ensure!(
        reports.len() > 1 && reports.iter().all(|report| report["user_only"] == true),
        "{said}"
    );
    let rows = reports
        .iter()
        .filter_map(|report| report["rows"].as_array())
        .flatten();
    within(
        "the IPIs",
        rows.filter(|row| row["source"] == "ipi")
            .map(|row| number(&row["count"]))
            .sum(),
        10..=100,
    )?;

    let output = genpmu("interrupts -a -- true").uid(NOBODY).output()?;
    let said = String::from_utf8(output.stderr)?;
    ensure!(
        !output.status.success() && said.contains("perf_event_paranoid"),
        "a user may watch all CPUs: {said}"
    );
    Ok(())
}

fn stat_takes_a_devices_name(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    source.ask(BIND_CHILD, 0)?;
    let arguments =
        "stat --json -a -e genpmu/sw-interrupts,irq=Source/,genpmu/interrupt-time,irq=source-b/";
    let report: Value = report_of(arguments, |_| {
        source
            .in_kernel_mode(RAISE_LINE, THEN_CHILD, COUNT)
            .and_then(|()| source.in_kernel_mode(RAISE_LINE, 0, COUNT))
    })?
    .parse()?;
    let counts = Vec::from_iter(
        report["events"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|event| number(&event["count"])),
    );
    ensure!(
        counts.len() == 3 && counts[..2] == [2 * COUNT, COUNT],
        "{report}"
    );
    source.take_overrun()?.within(
        "the line's time",
        counts[2],
        2 * COUNT * LINE_NS..=at_most(guest, 2 * COUNT * LINE_NS),
    )?;

    let output = genpmu("stat -e genpmu/sw-interrupts,irq=absent/ -- true").output()?;
    let said = String::from_utf8(output.stderr)?;
    ensure!(
        !output.status.success() && said.contains("'absent'"),
        "an unknown device gets: {said}"
    );
    Ok(())
}

/// With perf's default frequency.
fn perf_report_shows_where_time_was_lost(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let record = format!("-q -B -N --no-bpf-event --synth=no -o /tmp/interrupts.data -C {} -e genpmu/interrupt-time,irq={LINE}/", guest.cpu);
    let perf = record_without_symbols("perf", &record);
    output_of(perf, |_| source.in_kernel_mode(RAISE_LINE, 0, COUNT))?;
    let report = Command::new("perf")
        .args(
            "report -i /tmp/interrupts.data --stdio --kallsyms /dev/null -s comm -F period,comm"
                .split(' '),
        )
        .output()?;
    let report = String::from_utf8(report.stdout)?;
    let ours = report.lines().find_map(|line| {
        line.trim()
            .strip_suffix(&format!(":{}", Pid::this()))?
            .trim()
            .parse()
            .ok()
    });
    source.take_overrun()?.within(
        "the weight of this task",
        ours.with_context(|| report.clone())?,
        COUNT * LINE_NS * 9 / 10..=COUNT * LINE_NS * 105 / 100,
    )
}
