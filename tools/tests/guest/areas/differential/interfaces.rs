// SPDX-License-Identifier: GPL-2.0

//! The three ways to count one case.

use crate::{
    check::errno,
    commands::{output, shell, stat},
    guest::software,
};
use anyhow::{ensure, Context, Result};
use harness::{abi, job::Job, sysfs, task::Child, Cgroup, Counter, Event, Reading, Target};
use nix::errno::Errno;
use serde_json::Value;
use std::{os::unix::process::CommandExt, process::Command, thread, time::Duration};

/// Whom a case counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    /// The job and its descendants, from its exec.
    Command,
    /// Every CPU.
    Machine,
    /// A cgroup that has only the job, on every CPU.
    Cgroup,
}

#[derive(Debug)]
pub(super) struct Case {
    /// Names of plain `genpmu`.
    pub(super) events: Vec<String>,
    pub(super) modifier: &'static str,
    pub(super) scope: Scope,
    pub(super) job: Job,
    /// Whether the second event joins the first one's group, if it fits. Only the system call can find that out.
    pub(super) is_grouped: bool,
}

#[derive(Debug)]
pub(super) struct Count {
    /// The count, unless it is an estimate.
    pub(super) value: Option<u64>,
    pub(super) is_exact: bool,
}

/// Runs a case's job, and returns a count for each of its events.
pub(super) type Interface = fn(&Case) -> Result<Vec<Count>>;

/// A process that becomes the job when it is told to go.
pub(super) fn prepare(job: &Job) -> Result<Child> {
    let line = job.to_string();
    let words: Vec<_> = line.split(' ').collect();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]);
    Child::stopped(|| Err(command.exec().into()))
}

/// Makes an event count a task and its descendants, from its exec.
pub(super) fn from_exec(event: Event) -> Event {
    event.with(|attr| {
        attr.set_inherit(1);
        attr.set_disabled(1);
        attr.set_enable_on_exec(1);
    })
}

fn open_all(case: &Case, events: &[Event], target: Target<'_>) -> Result<Vec<Counter>> {
    let mut counters: Vec<Counter> = Vec::new();
    for event in events {
        let joined = match &counters[..] {
            [leader] if case.is_grouped => Some(event.join(target, leader)),
            _ => None,
        };
        counters.push(match joined {
            Some(joined) if errno(&joined) != Some(Errno::EINVAL) => joined?,
            _ => event.start(target)?,
        });
    }
    Ok(counters)
}

/// Reads every counter, and checks it against its last reading.
fn read_again(
    events: &[Event],
    counters: &[Vec<Counter>],
    last: &mut [Vec<Reading>],
) -> Result<()> {
    for (counters, last) in counters.iter().zip(last) {
        for ((event, counter), last) in events.iter().zip(counters).zip(last) {
            let mut now = counter.read()?;
            // perf's core loads the two times with no lock, so the event can run in between. A true excess would last.
            if now.running > now.enabled {
                ensure!(now.value >= last.value, "{} fell to {now:?}", event.name);
                *last = now;
                now = counter.read()?;
            }
            ensure!(
                now.value >= last.value && now.value < 1 << 48 && now.running <= now.enabled,
                "{} went from {last:?} to {now:?}",
                event.name
            );
            *last = now;
        }
    }
    Ok(())
}

pub(super) fn system_call(case: &Case) -> Result<Vec<Count>> {
    let (child, cgroup) = (prepare(&case.job)?, Cgroup::new()?);
    let mut events: Vec<_> = case
        .events
        .iter()
        .map(|name| software(name, case.modifier))
        .collect::<Result<_>>()?;
    let cpus = sysfs::online_cpus()?.into_iter();
    let targets: Vec<_> = match case.scope {
        Scope::Command => {
            // perf's core loses the enabled time of a child's event that is waiting for a counter when the child exits.
            // This one never waits, so it has the true time.
            events.push(Event::new(
                abi::PERF_TYPE_SOFTWARE,
                abi::PERF_COUNT_SW_DUMMY.into(),
            ));
            events = events.into_iter().map(from_exec).collect();
            vec![Target::Task(child.pid())]
        }
        Scope::Machine => cpus.map(Target::Cpu).collect(),
        Scope::Cgroup => {
            cgroup.add(child.pid())?;
            cpus.map(|cpu| cgroup.on(cpu)).collect()
        }
    };
    let counters: Vec<_> = targets
        .iter()
        .map(|&target| open_all(case, &events, target))
        .collect::<Result<_>>()?;
    let mut readings = vec![vec![Reading::default(); events.len()]; counters.len()];

    child.go()?;
    thread::scope(|scope| {
        let waiter = scope.spawn(|| child.wait());
        while !waiter.is_finished() {
            read_again(&events, &counters, &mut readings)?;
            thread::sleep(Duration::from_millis(10));
        }
        waiter.join().ok().context("the waiter panicked")?
    })?;
    read_again(&events, &counters, &mut readings)?;

    let count = |index: usize| {
        let is_exact = |readings: &Vec<Reading>| {
            let clock = readings
                .get(case.events.len())
                .map_or(0, |clock| clock.running);
            readings[index].running == readings[index].enabled
                && is_all_of(readings[index].running, clock)
        };
        Count {
            value: Some(readings.iter().map(|readings| readings[index].value).sum()),
            is_exact: readings.iter().all(is_exact),
        }
    };
    Ok((0..case.events.len()).map(count).collect())
}

/// Whether an event ran as long as the clock. The kernel stops an exiting task's events one by one.
fn is_all_of(running: u64, clock: u64) -> bool {
    running >= clock - clock / 1000
}

pub(super) fn perf(case: &Case) -> Result<Vec<Count>> {
    let events: Vec<_> = case
        .events
        .iter()
        .map(|name| format!("genpmu/{name}/{}", case.modifier))
        .collect();
    let (events, job, cgroup) = (events.join(","), case.job, Cgroup::new()?);
    let arguments = match case.scope {
        Scope::Command => format!("-e {events},page-faults {job}"),
        Scope::Machine => format!("-a -e {events} {job}"),
        Scope::Cgroup => format!(
            "-a -e {events} -G {} sh -c 'echo 0 > {} && exec {job}'",
            cgroup.name(),
            cgroup.procs().display()
        ),
    };
    let mut lines = stat(&mut shell(&format!(
        "exec perf stat -x ';' --no-scale {arguments}"
    )))?;
    let clock = match case.scope {
        Scope::Command => lines.pop().map_or(0, |line| line.running),
        _ => 0,
    };
    ensure!(lines.len() == case.events.len(), "perf printed {lines:?}");
    Ok(lines
        .iter()
        .map(|line| Count {
            value: line.count().ok(),
            is_exact: line.count.is_some() && line.is_whole && is_all_of(line.running, clock),
        })
        .collect())
}

pub(super) fn tool(case: &Case) -> Result<Vec<Count>> {
    let spelled = |name: &String| match case.modifier {
        "" => name.clone(),
        modifier => format!("{name}:{modifier}"),
    };
    // The tool counts a name once, however often it is given.
    let mut names = case.events.clone();
    names.sort();
    names.dedup();
    let events: Vec<_> = names.iter().map(spelled).collect();
    let all = if case.scope == Scope::Machine {
        "-a"
    } else {
        ""
    };
    let text = output(&mut shell(&format!(
        "exec genpmu stat --json {all} -e {} -- {}",
        events.join(","),
        case.job
    )))?;
    let report: Value = serde_json::from_str(&text).context(text.clone())?;
    let rows = report["events"]
        .as_array()
        .filter(|rows| rows.len() == names.len())
        .context(text)?;
    let count = |name| {
        let row = &rows[names.partition_point(|other| other < name)];
        let is_exact = row["status"] == "counted";
        Count {
            value: row["count"].as_u64().filter(|_| is_exact),
            is_exact,
        }
    };
    Ok(case.events.iter().map(count).collect())
}
