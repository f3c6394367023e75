// SPDX-License-Identifier: GPL-2.0

//! What only the debug kernel can do. This area comes last, so its verdicts are on the whole boot.

use super::load::mixed_group;
use crate::{
    check::is_exact,
    guest::{Guest, Length, Mode, Twist, UNLOADED},
};
use anyhow::{ensure, Context, Result};
use harness::{
    module,
    sysfs::{self, Setting},
    task::Child,
    Event, Target,
};
use std::{
    fs::{self, File},
    ops::Range,
    os::unix::fs::FileExt,
    thread,
    time::Duration,
};

crate::tests! {
    each_allocation_of_insmod_fails: UNLOADED, is_starved;
    each_allocation_of_open_and_fork_fails: UNLOADED, is_starved;
    nothing_leaks: UNLOADED, applies;
    lockdep_is_still_on: UNLOADED, applies;
}

const FAILSLAB: &str = "/sys/kernel/debug/failslab";

fn applies(guest: &Guest) -> bool {
    guest.length == Length::Debug && guest.cpu == 1
}

fn is_starved(guest: &Guest) -> bool {
    guest.twist == Twist::Starved
}

/// Runs `work` with its first allocation failing, then its second, and so on until it makes no more.
fn failing_in_turn<T>(
    mut work: impl FnMut() -> Result<T>,
    mut undo: impl FnMut(T) -> Result<()>,
) -> Result<u64> {
    let _quiet = Setting::new(format!("{FAILSLAB}/verbose"), 0)?;
    let _sleepers_too = Setting::new(format!("{FAILSLAB}/ignore-gfp-wait"), 'N')?;
    let countdown = File::options()
        .read(true)
        .write(true)
        .open("/proc/thread-self/fail-nth")?;
    for nth in 1.. {
        countdown.write_at(nth.to_string().as_bytes(), 0)?;
        let result = work();
        let mut left = [0; 16];
        countdown.read_at(&mut left, 0)?;
        countdown.write_at(b"0", 0)?;
        let has_failed = left.starts_with(b"0\n");
        match result {
            Ok(done) => undo(done).with_context(|| format!("after allocation {nth} failed"))?,
            Err(error) => ensure!(has_failed, "with no allocation failing: {error:#}"),
        }
        // A guest that stays silent is taken to have hung.
        if nth % 100 == 0 {
            println!("# {nth} allocations have failed");
        }
        if !has_failed {
            ensure!(nth > 1, "no allocation was made to fail");
            return Ok(nth - 1);
        }
    }
    unreachable!()
}

/// The addresses of a function of the kernel.
fn extent_of(function: &str) -> Result<Range<u64>> {
    let symbols = fs::read_to_string("/proc/kallsyms")?;
    let mut lines = symbols
        .lines()
        .skip_while(|line| line.split(' ').nth(2) != Some(function));
    let mut address = || u64::from_str_radix(lines.next()?.split(' ').next()?, 16).ok();
    let (start, end) = address().zip(address()).context(function.to_owned())?;
    Ok(start..end)
}

/// Lets an allocation fail only if its stack has (`require`) or lacks (`reject`) one of these addresses.
fn filter(rule: &str, addresses: Range<u64>) -> Result<[Setting; 2]> {
    Ok([
        Setting::new(format!("{FAILSLAB}/{rule}-start"), addresses.start)?,
        Setting::new(format!("{FAILSLAB}/{rule}-end"), addresses.end)?,
    ])
}

/// Linux 7.3 cannot take a failure everywhere: its module loader warns, and after one in `perf_pmu_register` itself,
/// `perf_pmu_free` follows a null pointer. So this fails the rest of what genpmu's code leads to, in two passes.
fn each_allocation_of_insmod_fails(_: &Guest) -> Result<()> {
    const MODULES: Range<u64> = 0xffff_ffff_a000_0000..0xffff_ffff_ff00_0000;
    let image = fs::read("genpmu.ko")?;
    let pass = || {
        failing_in_turn(
            || module::insert_image(&image, "direct=1"),
            |()| module::unload(),
        )
    };
    let own = {
        let _ours = filter("require", MODULES)?;
        let _spared = filter("reject", extent_of("perf_pmu_register")?)?;
        pass()?
    };
    let _registering = filter("require", extent_of("pmu_dev_alloc")?)?;
    println!("# failed {} allocations", own + pass()?);
    Ok(())
}

fn each_allocation_of_open_and_fork_fails(guest: &Guest) -> Result<()> {
    Mode::Direct.enter()?;
    let inherit = |event: Event| event.with(|attr| attr.set_inherit(1));
    let events: Vec<_> = mixed_group(guest)?.into_iter().map(inherit).collect();
    let opens = failing_in_turn(
        || Event::open_group(&events, Target::Me),
        |group| is_exact(&group[0]),
    )?;
    let group = Event::open_group(&events, Target::Me)?;
    let forks = failing_in_turn(
        || Child::stopped(|| Ok(())),
        |child| {
            // A living child would add its own instructions to the count.
            drop(child);
            is_exact(&group[0])?;
            // perf may hand this count to the next child, and no reset clears what a dead child has given back.
            group[0].reset()
        },
    )?;
    println!("# failed {opens} allocations of an open and {forks} of a fork");
    drop(group);
    module::unload()
}

fn nothing_leaks(_: &Guest) -> Result<()> {
    const KMEMLEAK: &str = "/sys/kernel/debug/kmemleak";
    // kmemleak reports an object once it is five seconds old and two scans have seen it unchanged.
    thread::sleep(Duration::from_secs(6));
    (0..2).try_for_each(|_| sysfs::write(KMEMLEAK, "scan"))?;
    let leaks = sysfs::read(KMEMLEAK)?;
    ensure!(leaks.is_empty(), "{leaks}");
    Ok(())
}

/// Lockdep turns itself off at its first complaint, and when one of its tables is full.
fn lockdep_is_still_on(_: &Guest) -> Result<()> {
    let statistics = sysfs::read("/proc/lockdep_stats")?;
    let is_on = |line: &str| line.split_whitespace().eq(["debug_locks:", "1"]);
    ensure!(statistics.lines().any(is_on), "{statistics}");
    Ok(())
}
