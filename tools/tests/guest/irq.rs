// SPDX-License-Identifier: GPL-2.0

//! Causes interrupts, and reads the kernel's own record of them.

use crate::{
    check::undisturbed,
    guest::{software, Guest, Length},
};
use anyhow::{Context, Result};
use harness::{
    sysfs::{self, Setting},
    task, Counter, Event, Target,
};
use nix::{errno::Errno, libc, sched::sched_getcpu};
use std::{
    collections::BTreeMap,
    fs, hint,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc, Arc,
    },
    thread,
    time::Duration,
};

/// The endings of the events that split `sw-interrupts` by source.
pub(crate) const SOURCES: [&str; 5] = ["timer", "ipi", "device", "nmi", "other"];

/// The endings of the events that split `softirqs` by kind.
pub(crate) const SOFTIRQS: [&str; 10] = [
    "hi", "timer", "net-tx", "net-rx", "block", "irq-poll", "tasklet", "sched", "hrtimer", "rcu",
];

/// The boot that tests the probes, which do not depend on the CPU.
pub(crate) fn is_probed(guest: &Guest) -> bool {
    guest.is(&["no-pmu"])
}

/// The same, for a test that needs its handlers to stand out, or to find the CPU in user mode. On the debug kernel, RCU's
/// callbacks take an eighth of the time.
pub(crate) fn is_probed_and_quiet(guest: &Guest) -> bool {
    is_probed(guest) && guest.length != Length::Debug
}

/// Opens software events, each `TERMS[:MODIFIERS]`, as a group that is disabled.
pub(crate) fn group_of(names: &[&str], target: Target<'_>) -> Result<Vec<Counter>> {
    let event = |name: &&str| {
        let (terms, modifiers) = name.split_once(':').unwrap_or((name, ""));
        software(terms, modifiers)
    };
    Event::open_group(
        &names.iter().map(event).collect::<Result<Vec<_>>>()?,
        target,
    )
}

pub(crate) fn values(counters: &[Counter]) -> Result<Vec<u64>> {
    counters
        .iter()
        .map(|counter| Ok(counter.read()?.value))
        .collect()
}

/// The rows of /proc/softirqs for one CPU, in the order of [`SOFTIRQS`].
pub(crate) fn softirqs(cpu: usize) -> Result<[u64; 10]> {
    let rows = column("/proc/softirqs", cpu)?;
    Ok(SOFTIRQS.map(|kind| rows[&kind.to_uppercase().replace('-', "_")]))
}

/// The rows of /proc/interrupts, for one CPU.
pub(crate) fn rows(cpu: usize) -> Result<BTreeMap<String, u64>> {
    column("/proc/interrupts", cpu)
}

fn column(table: &str, cpu: usize) -> Result<BTreeMap<String, u64>> {
    let text = sysfs::read(table)?;
    let row = |line: &str| {
        let (label, counts) = line.split_once(':')?;
        let count = counts.split_whitespace().nth(cpu)?.parse().ok()?;
        Some((label.trim().to_owned(), count))
    };
    Ok(text.lines().filter_map(row).collect())
}

/// The totals of /proc/interrupts for one CPU, in the order of [`SOURCES`].
pub(crate) fn by_source(cpu: usize) -> Result<[u64; 5]> {
    let mut totals = [0; 5];
    for (label, count) in rows(cpu)? {
        let source = match label.as_str() {
            "LOC" => 0,
            "RES" | "CAL" | "IWI" => 1,
            line if line.parse::<u32>().is_ok() => 2,
            "NMI" => 3,
            // These repeat other rows, or are not interrupts.
            "TLB" | "PMI" | "RTR" | "MCE" | "MCP" | "MIS" => continue,
            _ => 4,
        };
        totals[source] += count;
    }
    Ok(totals)
}

type Job = Box<dyn FnOnce() -> Result<()> + Send>;

/// A thread on the other CPU, which interrupts the one that made it.
pub(crate) struct Neighbour {
    jobs: mpsc::Sender<Job>,
    results: mpsc::Receiver<Result<()>>,
    is_done: Arc<AtomicBool>,
}

impl Neighbour {
    pub(crate) fn new() -> Result<Self> {
        membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)?;
        let (jobs, queue) = mpsc::channel::<Job>();
        let (report, results) = mpsc::channel();
        let is_done = Arc::new(AtomicBool::new(false));
        let flag = is_done.clone();
        thread::spawn(move || {
            for job in queue {
                _ = report.send(job());
                flag.store(true, Ordering::Release);
            }
        });
        let neighbour = Self {
            jobs,
            results,
            is_done,
        };
        let other = 1 - sched_getcpu()?;
        neighbour.start(move || task::pin(other))?;
        neighbour.results.recv()??;
        neighbour.spin_until_done();
        Ok(neighbour)
    }

    /// Stays in user mode while `count` IPIs arrive. Those sent while another task has the CPU are dropped.
    pub(crate) fn ipis(&self, count: u64) -> Result<()> {
        let send = |_| membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED);
        self.run(move || (0..count).try_for_each(send))
    }

    /// Stays in user mode while `count` NMIs arrive.
    pub(crate) fn nmis(&self, count: u64) -> Result<()> {
        // Only a request for backtraces sends NMIs with no counter. The console would take those for a crash.
        let _quiet = Setting::new("/proc/sys/kernel/printk", 1)?;
        let send = |_| {
            // This thread must first leave the system call that woke the neighbour, or the last NMI's aftermath.
            thread::sleep(Duration::from_millis(2));
            sysfs::write("/proc/sysrq-trigger", 'l')
        };
        self.run(move || (0..count).try_for_each(send))?;
        thread::sleep(Duration::from_millis(200));
        Ok(())
    }

    /// Stays in user mode while the neighbour does `job`.
    pub(crate) fn run(&self, job: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        self.start(job)?;
        self.spin_until_done();
        self.results.recv()?
    }

    fn start(&self, job: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        self.jobs
            .send(Box::new(job))
            .ok()
            .context("the neighbour has gone")
    }

    fn spin_until_done(&self) {
        while !self.is_done.swap(false, Ordering::Acquire) {
            hint::spin_loop();
        }
    }
}

/// Makes the calling thread, which must be pinned, take at least `count` IPIs.
pub(crate) fn take_ipis(count: u64) -> Result<()> {
    let neighbour = Neighbour::new()?;
    (0..count).try_for_each(|_| undisturbed(|| neighbour.ipis(1)))
}

/// Makes `count` requests to the host's file server, each of which ends with an interrupt from its device.
pub(crate) fn ask_device(count: u64) {
    for request in 0..count {
        _ = fs::metadata(format!("/media/absent-{}", fastrand::u64(request..)));
    }
}

/// The CPU and the line that [`ask_device`] interrupts.
pub(crate) fn device_line() -> Result<(usize, u32)> {
    let before = [rows(0)?, rows(1)?];
    ask_device(40);
    let mut grown = Vec::new();
    for (cpu, before) in before.iter().enumerate() {
        for (label, count) in rows(cpu)? {
            grown.extend(
                label
                    .parse::<u32>()
                    .map(|line| (count - before[&label], cpu, line)),
            );
        }
    }
    let (_, cpu, line) = grown.into_iter().max().context("no device interrupted")?;
    Ok((cpu, line))
}

fn membarrier(command: libc::c_int) -> Result<()> {
    // SAFETY: The call takes only numbers.
    Errno::result(unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) })?;
    Ok(())
}
