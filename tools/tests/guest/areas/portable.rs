// SPDX-License-Identifier: GPL-2.0

//! One script of perf commands, the same on every machine with a PMU.

use super::perf::samples_in;
use crate::{
    check::{within, STARTUP},
    commands::{output, record_without_symbols, shell, stat_after, PERFS},
    guest::{Guest, Length, Twist, DEFAULT},
};
use anyhow::{ensure, Context, Result};
use harness::{
    sysfs::{Setting, NMI_WATCHDOG},
    task,
    workload::SPIN_INSTRUCTIONS,
    Cgroup,
};

crate::tests! {
    with_current_perf: DEFAULT, |guest| applies(guest, "pantherlake");
    with_old_perf: DEFAULT, |guest| applies(guest, "alderlake");
}

/// A hybrid is where perf needs most help. `make stress` has time for every machine.
fn applies(guest: &Guest, machine: &str) -> bool {
    let is_long = guest.length == Length::Long && guest.twist == Twist::Plain;
    guest.is_once(&[machine]) || (is_long && guest.has_pmu() && guest.cpu == 1)
}

const TURNS: u64 = 400_000;
const KNOWN: u64 = TURNS * SPIN_INSTRUCTIONS;

/// The arguments of `perf stat`, the columns that they put before a count, and how much else may be counted.
const SCRIPT: [(&str, usize, u64); 7] = [
    ("-e genpmu/hw-instructions/u $JOB", 0, STARTUP),
    ("-I 10 -e genpmu/hw-instructions/u $JOB", 1, STARTUP),
    (
        "-e '{genpmu/hw-instructions/,genpmu/interrupts/}:u' $JOB",
        0,
        STARTUP,
    ),
    // The shell that is counted waits for perf's command to release it, and is then the job.
    (
        "--per-thread -p $WAITER -e genpmu/hw-instructions/u sh -c 'echo > /tmp/go; cat /tmp/done'",
        1,
        2 * STARTUP,
    ),
    (
        "-a --per-socket -e genpmu/hw-instructions/u $JOB",
        2,
        10 * STARTUP,
    ),
    (
        "-e genpmu/hw-instructions/u -a -G $CGROUP sh -c \"$JOIN\"",
        0,
        STARTUP,
    ),
    (
        "-a -e genpmu/hw-instructions/u --for-each-cgroup $CGROUP sh -c \"$JOIN\"",
        0,
        STARTUP,
    ),
];

fn with_current_perf(guest: &Guest) -> Result<()> {
    run(guest, PERFS[0])
}

fn with_old_perf(guest: &Guest) -> Result<()> {
    run(guest, PERFS[1])
}

fn run(guest: &Guest, perf: &str) -> Result<()> {
    // The watchdog is on, as on a stock machine. Pentium 4 cannot count beside it.
    let _watchdog = Setting::new(NMI_WATCHDOG, u8::from(guest.has_true_driver()))?;
    let (cgroup, job) = (Cgroup::new()?, format!("genpmu-workload hop {TURNS}"));
    task::unpin()?;
    for (arguments, skip, slack) in SCRIPT {
        let mut text = format!("{perf} stat -x ';' {arguments}");
        if arguments.contains("$WAITER") {
            let waiter = "rm -f /tmp/go /tmp/done; mkfifo /tmp/go /tmp/done; sh -c 'read x < /tmp/go; exec $JOB 3> /tmp/done' &";
            text = format!("{waiter} WAITER=$!; {text}");
        }
        let mut command = shell(&text);
        command.env("JOB", &job).env("CGROUP", cgroup.name());
        command.env(
            "JOIN",
            format!("echo 0 > {} && exec {job}", cgroup.procs().display()),
        );
        let mut lines = stat_after(&mut command, skip)?;
        lines.retain(|line| line.event.contains("hw-instructions"));
        // An interval in which the job did not run has no count.
        let total = lines.iter().filter_map(|line| line.count().ok()).sum();
        ensure!(
            lines.iter().all(|line| line.is_whole),
            "{arguments} printed {lines:?}"
        );
        within("the count", total, KNOWN..=KNOWN + slack)
            .with_context(|| format!("{arguments} printed {lines:?}"))?;
    }

    const PERIOD: u64 = 100_000;
    output(&mut record_without_symbols(perf, &format!(
        "--no-bpf-event --no-buildid -c {PERIOD} -e genpmu/hw-instructions/u -o /tmp/perf.data {job}"
    )))?;
    // Each CPU keeps what is left of a period.
    within(
        "samples",
        samples_in("/tmp/perf.data")?,
        KNOWN / PERIOD - 2..=(KNOWN + STARTUP) / PERIOD,
    )
}
