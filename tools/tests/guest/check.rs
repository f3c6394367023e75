// SPDX-License-Identifier: GPL-2.0

//! Ways to hold a count against the truth that do not depend on timing.

use crate::{guest::Guest, kmsg::Kmsg};
use anyhow::{bail, ensure, Context, Result};
use harness::{
    workload::{spin, SPIN_INSTRUCTIONS},
    Counter, Target,
};
use nix::{
    errno::Errno,
    sys::resource::{getrusage, UsageWho},
};
use std::{array, env, fmt, ops::RangeInclusive, thread, time::Duration};

/// The error of a test that cannot run here.
#[derive(Debug)]
pub(crate) struct Skip(pub(crate) &'static str);

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// The error of a test whose workload was measured to be other than planned. The test runs again.
#[derive(Debug)]
pub(crate) struct Disturbed;

impl fmt::Display for Disturbed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("another CPU's turn disturbed the workload")
    }
}

/// Turns of the loop that outweigh everything else a test does in user mode.
pub(crate) const TURNS: u64 = 200_000;

/// The most user instructions that a test spends around its loops, forks included.
const SLACK: u64 = 50_000;

/// The most user instructions that `genpmu-workload` spends outside its loops.
pub(crate) const STARTUP: u64 = 600_000;

/// The seed of the random tests.
pub(crate) fn seed() -> Result<u64> {
    Ok(env::var("SEED").map_or(Ok(1), |seed| seed.parse())?)
}

pub(crate) fn within(what: &str, value: u64, range: RangeInclusive<u64>) -> Result<()> {
    ensure!(
        range.contains(&value),
        "{what} is {value}, not in {range:?}"
    );
    Ok(())
}

/// Checks that a counter of user instructions saw `loops` runs of [`TURNS`] turns, and little else.
pub(crate) fn saw_loops(counter: &Counter, loops: u64) -> Result<()> {
    let least = loops * TURNS * SPIN_INSTRUCTIONS;
    let what = format!("the count of {loops} loops");
    within(&what, counter.read()?.value, least..=least + SLACK)
}

/// Checks that a counter in user mode gains exactly `per_turn` in each turn of the loop.
///
/// Returns the constant that measuring adds.
pub(crate) fn loop_constant(counter: &Counter, per_turn: u64) -> Result<u64> {
    #[inline(never)]
    fn count(counter: &Counter, turns: u64) -> Result<u64> {
        Ok(counter.measure(|| spin(turns))?.value)
    }
    // The first run takes the page faults.
    count(counter, 1)?;
    let constant = count(counter, 1)?.wrapping_sub(per_turn);
    within("the cost of measuring", constant, 0..=200)?;
    for turns in [1000, TURNS] {
        let expected = turns * per_turn + constant;
        let what = format!("the count of {turns} turns");
        within(&what, count(counter, turns)?, expected..=expected)?;
    }
    Ok(constant)
}

/// Checks that a counter of this thread's user instructions is exact.
pub(crate) fn is_exact(counter: &Counter) -> Result<()> {
    loop_constant(counter, SPIN_INSTRUCTIONS).map(drop)
}

/// Checks that the kernel's driver can have the counters, and counts as well as it ever does.
pub(crate) fn kernel_can_count(guest: &Guest) -> Result<()> {
    let counter = guest.native_instructions()?.open(Target::Me)?;
    if guest.has_true_driver() {
        is_exact(&counter)?;
    }
    Ok(())
}

/// The errno in a failure.
pub(crate) fn errno<T>(result: &Result<T>) -> Option<Errno> {
    result.as_ref().err()?.downcast_ref().copied()
}

/// Checks that something failed with this errno.
pub(crate) fn refused<T>(what: &str, result: Result<T>, expected: Errno) -> Result<()> {
    match result {
        _ if errno(&result) == Some(expected) => Ok(()),
        Ok(_) => bail!("{what} was served, not refused with {expected}"),
        Err(error) => Err(error.context(format!("{what} should get {expected}"))),
    }
}

/// Checks that `open` fails with this errno, and that the module logs a cause with this word.
///
/// The log is rate-limited, so the module should be freshly loaded.
pub(crate) fn refused_for<T>(
    word: &str,
    open: impl FnOnce() -> Result<T>,
    expected: Errno,
) -> Result<()> {
    let mut log = Kmsg::from_now()?;
    refused("the event", open(), expected)?;
    let lines = log.genpmu_lines()?;
    ensure!(
        lines.iter().any(|line| line.contains(word)),
        "the log lacks '{word}': {lines:?}"
    );
    Ok(())
}

/// Runs `work` with `leader` enabled, and returns the ranges that true counts must lie in.
///
/// `truth` is read on both sides of each edge, so the ranges allow for what happens meanwhile and no more.
pub(crate) fn bracket<const N: usize>(
    leader: &Counter,
    truth: impl Fn() -> Result<[u64; N]>,
    work: impl FnOnce() -> Result<()>,
) -> Result<[RangeInclusive<u64>; N]> {
    leader.reset()?;
    let before = truth()?;
    leader.enable()?;
    let first = truth()?;
    work()?;
    let last = truth()?;
    leader.disable()?;
    let after = truth()?;
    Ok(array::from_fn(|n| {
        last[n] - first[n]..=after[n] - before[n]
    }))
}

/// Repeats `work` until it has run once with no other task taking this thread's CPU.
pub(crate) fn undisturbed<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    let switches = || {
        let usage = getrusage(UsageWho::RUSAGE_THREAD)?;
        anyhow::Ok(usage.voluntary_context_switches() + usage.involuntary_context_switches())
    };
    for _ in 0..1000 {
        let before = switches()?;
        let result = work()?;
        if switches()? == before {
            return Ok(result);
        }
    }
    bail!("other tasks kept taking the CPU")
}

/// Sleeps until the direct path's one-second tick, which may come an eighth late, has run twice.
pub(crate) fn await_ticks() {
    thread::sleep(Duration::from_millis(2500));
}

/// Checks that an enabled counter has stopped, and that its running time says so.
pub(crate) fn has_stopped(counter: &Counter) -> Result<()> {
    let before = counter
        .read()
        .context("a stopped event should still read")?;
    spin(TURNS);
    let after = counter.read()?;
    ensure!(
        (after.value, after.running) == (before.value, before.running)
            && after.running < after.enabled,
        "the event should have stopped, but went from {before:?} to {after:?}"
    );
    Ok(())
}
