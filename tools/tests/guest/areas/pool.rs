// SPDX-License-Identifier: GPL-2.0

//! Pooled counters, with the NMI watchdog on.

use super::{
    permissions::as_nobody,
    power,
    scheduling::{keep_busy, rotate_quickly},
};
use crate::{
    check::{has_stopped, is_exact, refused, saw_loops, within, TURNS},
    guest::{software, Guest, Length, Mode, Twist, BOTH, DEFAULT, DIRECT, UNLOADED},
    registers::Registers,
};
use anyhow::{bail, ensure, Context, Result};
use harness::{
    abi,
    lab::Total,
    module,
    sysfs::{self, Setting, NMI_WATCHDOG, PARANOID},
    task::{self, Child},
    workload::{spin, with_fmas, FMA_FLOPS, SPIN_INSTRUCTIONS},
    Cgroup, Counter, Event, Reading, Target,
};
use nix::{errno::Errno, sched::sched_yield, unistd::Pid};
use std::{thread, time::Duration};

crate::tests! {
    a_cgroup_switch_writes_nothing: DEFAULT, applies;
    a_task_switch_writes_nothing: DIRECT, applies;
    a_hundred_cgroups_share_four_counters: DEFAULT, applies;
    ten_monitors_share_four_counters: DIRECT, applies;
    sums_are_pooled_too: DEFAULT, |guest| guest.is_once(&["sapphirerapids", "pantherlake"]);
    a_neighbour_is_not_starved: DEFAULT, applies;
    lost_counters_show_in_the_running_time: BOTH, applies;
    too_many_events_scale_truly: BOTH, scales;
    a_cgroup_that_runs_seldom_gets_its_turns: DEFAULT, scales;
    too_many_events_leave_with_their_cgroup: DEFAULT, applies;
    sums_get_their_turns_in_each_cgroup: DEFAULT, |guest| scales(guest) && guest.is(&["skylake", "pantherlake"]);
    a_counter_that_follows_a_cgroup_serves_a_new_user: DEFAULT, applies;
    a_tasks_events_all_get_turns: DIRECT, scales;
    it_lives_beside_a_sampler: DEFAULT, applies;
    it_lives_beside_kvm: DEFAULT, |guest| guest.is(&["zen4"]);
    a_user_is_never_pooled: DIRECT, applies;
    it_survives_hotplug: DIRECT, applies;
    it_goes_with_its_last_user: UNLOADED, applies;
}

fn applies(guest: &Guest) -> bool {
    guest.is_once(&["skylake", "alderlake", "pantherlake", "zen4"]) || guest.twist == Twist::Vm
}

/// Scaling takes time for work, and the debug kernel's ticks take much of the time.
fn scales(guest: &Guest) -> bool {
    applies(guest) && guest.length != Length::Debug
}

fn watchdog() -> Result<Setting> {
    Setting::new(NMI_WATCHDOG, 1)
}

/// A cgroup that has this process.
fn my_cgroup() -> Result<Cgroup> {
    let cgroup = Cgroup::new()?;
    cgroup.add(Pid::this())?;
    Ok(cgroup)
}

/// Also starts a cgroup's clock, which perf's core does only when it switches to the cgroup.
fn switch_out_and_in() {
    thread::sleep(Duration::from_millis(1));
}

fn instructions() -> Result<Event> {
    software("hw-instructions", "u")
}

/// Four events that fit beside the watchdog and a spare counter on every machine here.
fn four_events() -> Result<Vec<Event>> {
    let names = [
        "hw-instructions",
        "hw-branch-instructions",
        "hw-branch-misses",
        "hw-cache-misses",
    ];
    names.iter().map(|name| software(name, "u")).collect()
}

fn expect_pooled(key: &str) -> Result<()> {
    let said = sysfs::status("genpmu", key)?;
    ensure!(said == "pooled", "{key} is {said}");
    Ok(())
}

/// Swaps the CPU with a child that does three times the work. `count` opens this task's counter and the child's.
fn swap_with_no_write(count: impl FnOnce(Pid) -> Result<[Counter; 2]>) -> Result<()> {
    const SWAPS: u64 = 100;
    let work = |loops| {
        (0..SWAPS).try_for_each(|_| {
            spin(loops * TURNS / SWAPS);
            Ok(sched_yield()?)
        })
    };
    let child = Child::stopped(|| work(3))?;
    let [mine, its] = count(child.pid())?;
    mine.reset()?;
    let before = Total::Wrmsr.get();
    child.go()?;
    work(1)?;
    let written = Total::Wrmsr.get() - before;
    child.wait()?;
    saw_loops(&mine, 1)?;
    saw_loops(&its, 3)?;
    ensure!(mine.read()?.is_whole(), "it lost time: {:?}", mine.read()?);
    within("WRMSRs", written, 0..=0)
}

fn a_cgroup_switch_writes_nothing(guest: &Guest) -> Result<()> {
    let _watchdog = watchdog()?;
    expect_pooled("cgroup-path")?;
    let (mine, its) = (my_cgroup()?, Cgroup::new()?);
    swap_with_no_write(|child| {
        its.add(child)?;
        Ok([
            instructions()?.start(mine.on(guest.cpu))?,
            instructions()?.start(its.on(guest.cpu))?,
        ])
    })
}

fn a_task_switch_writes_nothing(_: &Guest) -> Result<()> {
    let _watchdog = watchdog()?;
    expect_pooled("path")?;
    swap_with_no_write(|child| {
        Ok([
            instructions()?.start(Target::Me)?,
            instructions()?.start(Target::Task(child))?,
        ])
    })
}

/// Opens the four events on each target. They must take four counters, and all that count this task must be exact.
fn share_four_counters(guest: &Guest, idle: &[Target<'_>], counting: &[Target<'_>]) -> Result<()> {
    let (events, registers) = (four_events()?, Registers::of(guest)?);
    let before = registers.live()?.len() as u64;
    let open = |targets: &[Target<'_>]| -> Result<Vec<Vec<Counter>>> {
        targets
            .iter()
            .map(|&target| events.iter().map(|event| event.open(target)).collect())
            .collect()
    };
    let (idle, counting) = (open(idle)?, open(counting)?);
    idle.iter()
        .chain(&counting)
        .flatten()
        .try_for_each(Counter::enable)?;
    within(
        "the counters in use",
        registers.live()?.len() as u64,
        before + 4..=before + 4,
    )?;

    switch_out_and_in();
    counting.iter().flatten().try_for_each(Counter::reset)?;
    spin(TURNS);
    let readings: Vec<_> = counting
        .iter()
        .flatten()
        .map(Counter::read)
        .collect::<Result<_>>()?;
    ensure!(
        readings.iter().all(Reading::is_whole),
        "an event waited: {readings:?}"
    );
    counting.iter().flatten().try_for_each(Counter::disable)?;
    for counters in &counting {
        saw_loops(&counters[0], 1)?;
        within(
            "branches",
            counters[1].read()?.value,
            TURNS..=TURNS + 10_000,
        )?;
    }
    idle.iter().try_for_each(|counters| {
        within("an empty cgroup's count", counters[0].read()?.value, 0..=0)
    })
}

/// This task is in three of them, which are nested.
fn a_hundred_cgroups_share_four_counters(guest: &Guest) -> Result<()> {
    let _watchdog = watchdog()?;
    let others: Vec<_> = (0..97).map(|_| Cgroup::new()).collect::<Result<_>>()?;
    let outer = Cgroup::new()?;
    let middle = outer.child()?;
    let inner = middle.child()?;
    inner.add(Pid::this())?;
    let idle: Vec<_> = others.iter().map(|cgroup| cgroup.on(guest.cpu)).collect();
    share_four_counters(
        guest,
        &idle,
        &[&outer, &middle, &inner].map(|cgroup| cgroup.on(guest.cpu)),
    )
}

fn ten_monitors_share_four_counters(guest: &Guest) -> Result<()> {
    let _watchdog = watchdog()?;
    share_four_counters(
        guest,
        &[],
        &[[Target::Cpu(guest.cpu), Target::Me]; 5].concat(),
    )
}

fn sums_are_pooled_too(guest: &Guest) -> Result<()> {
    let (_watchdog, cgroup) = (watchdog()?, my_cgroup()?);
    let counter = software("flops", "u")?.start(cgroup.on(guest.cpu))?;
    let before = Total::Wrmsr.get();
    with_fmas(|| {
        spin(TURNS);
        switch_out_and_in();
        spin(TURNS);
        Ok(())
    })?;
    within("WRMSRs", Total::Wrmsr.get() - before, 0..=0)?;
    within(
        "flops",
        counter.read()?.value,
        2 * TURNS * FMA_FLOPS..=2 * TURNS * FMA_FLOPS,
    )
}

/// Starts twelve different events. The first counts branches in user mode.
fn more_than_fit(target: Target<'_>) -> Result<Vec<Counter>> {
    let names = [
        "hw-branch-instructions",
        "hw-branch-misses",
        "hw-cache-misses",
        "hw-cache-references",
    ];
    let events = names
        .into_iter()
        .flat_map(|name| ["u", "", "k"].map(|rings| software(name, rings)));
    events.map(|event| event?.start(target)).collect()
}

/// perf's core puts a CPU's events before a task's, so a pool that filled the counters would starve a task for ever.
fn a_neighbour_is_not_starved(guest: &Guest) -> Result<()> {
    let (_watchdog, elsewhere) = (watchdog()?, Cgroup::new()?);
    let _counters = more_than_fit(elsewhere.on(guest.cpu))?;
    let branches = guest.native_generic(abi::PERF_COUNT_HW_BRANCH_INSTRUCTIONS)?;
    let reading = branches.open(Target::Me)?.measure(|| spin(TURNS))?;
    ensure!(reading.is_whole(), "the neighbour read {reading:?}");
    Ok(())
}

/// Checks that an event of [`more_than_fit`] took turns, and scales to within 5% of `turns`.
fn scales_to(counters: &[Counter], turns: u64) -> Result<()> {
    let readings: Vec<_> = counters.iter().map(Counter::read).collect::<Result<_>>()?;
    let took_turns = |it: &Reading| !it.is_whole() && it.running > it.enabled / 10;
    ensure!(readings.iter().all(took_turns), "they read {readings:?}");
    let range = turns / 100 * 95..=turns / 100 * 105;
    within("the scaled count", readings[0].scaled() as u64, range)
}

/// Two cgroups swap the CPU after these many turns each, while their events rotate.
///
/// `start` starts a cgroup's events. The first must count `each_turn` in each turn.
fn swap_while_rotating(
    guest: &Guest,
    slices: [u64; 2],
    start: fn(Target<'_>) -> Result<Vec<Counter>>,
    each_turn: u64,
) -> Result<()> {
    // The first rotation has the workers' start too, so there must be many.
    const SWAPS: u64 = 400;
    let _watchdog = watchdog()?;
    let _rotation = rotate_quickly(&guest.in_mode(Mode::Default))?;
    // Scaling needs steady work. The fair scheduler may ignore a yield, and a slice with no switch is quicker.
    let _strictly_in_turn = task::FifoPolicy::new()?;
    let worker = |slice| {
        Child::stopped(move || {
            (0..SWAPS).try_for_each(|_| {
                spin(slice);
                Ok(sched_yield()?)
            })
        })
    };
    let cgroups = [Cgroup::new()?, Cgroup::new()?];
    let workers = [worker(slices[0])?, worker(slices[1])?];
    let mut counters = Vec::new();
    for (cgroup, worker) in cgroups.iter().zip(&workers) {
        cgroup.add(worker.pid())?;
        counters.push(start(cgroup.on(guest.cpu))?);
    }
    workers.iter().try_for_each(Child::go)?;
    workers.into_iter().try_for_each(Child::wait)?;
    scales_to(&counters[0], SWAPS * slices[0] * each_turn).context("the first cgroup")?;
    scales_to(&counters[1], SWAPS * slices[1] * each_turn).context("the second cgroup")
}

fn too_many_events_scale_truly(guest: &Guest) -> Result<()> {
    swap_while_rotating(guest, [20_000, 20_000], more_than_fit, 1)
}

/// perf's core rotates a cgroup's own events only while it runs, and the pool's counters at any time.
fn a_cgroup_that_runs_seldom_gets_its_turns(guest: &Guest) -> Result<()> {
    swap_while_rotating(guest, [50_000, 10_000], more_than_fit, 1)
}

/// The first cgroup's sum is opened before the pool overflows, and the second's after.
fn sums_get_their_turns_in_each_cgroup(guest: &Guest) -> Result<()> {
    fn start(target: Target<'_>) -> Result<Vec<Counter>> {
        let mut counters = vec![software("flops", "u")?.start(target)?];
        counters.extend(more_than_fit(target)?);
        Ok(counters)
    }
    // A switch must be short beside a slice, or the work in a turn depends on how many switches it has.
    for slices in [[40_000, 160_000], [160_000, 40_000]] {
        with_fmas(|| swap_while_rotating(guest, slices, start, FMA_FLOPS))?;
    }
    Ok(())
}

/// The first events are pooled before anything shows that there will be too many.
fn too_many_events_leave_with_their_cgroup(guest: &Guest) -> Result<()> {
    let (_watchdog, elsewhere, registers) = (watchdog()?, Cgroup::new()?, Registers::of(guest)?);
    let before = registers.live()?.len() as u64;
    let counters = more_than_fit(elsewhere.on(guest.cpu))?;
    within(
        "the counters in use",
        registers.live()?.len() as u64,
        before..=before,
    )?;

    drop(counters);
    drop(elsewhere);
    // The kernel frees a cgroup some RCU grace periods after its last reference goes.
    for _ in 0..300 {
        if sysfs::read("/sys/fs/cgroup/cgroup.stat")?.contains("nr_dying_subsys_perf_event 0") {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(100));
    }
    bail!("a counter has kept its cgroup")
}

/// One event keeps the pool's counter, which follows its cgroup, while another process opens the same for this one.
fn a_counter_that_follows_a_cgroup_serves_a_new_user(guest: &Guest) -> Result<()> {
    let (_watchdog, mine, elsewhere) = (watchdog()?, my_cgroup()?, Cgroup::new()?);
    let mut idle = more_than_fit(elsewhere.on(guest.cpu))?;
    idle.truncate(1);
    let monitor = Child::stopped(|| {
        let branches = software("hw-branch-instructions", "u")?.open(mine.on(guest.cpu))?;
        switch_out_and_in();
        let reading = branches.measure(|| spin(TURNS))?;
        ensure!(reading.is_whole(), "it lost time: {reading:?}");
        within("branches", reading.value, TURNS..=TURNS + 10_000)
    })?;
    monitor.go()?;
    monitor.wait()?;
    within("an empty cgroup's count", idle[0].read()?.value, 0..=0)
}

/// Shared events of a task would never run beside a pool that has every counter.
fn a_tasks_events_all_get_turns(guest: &Guest) -> Result<()> {
    const LONG: u64 = 40 * TURNS;
    let _watchdog = watchdog()?;
    let _rotation = rotate_quickly(&guest.in_mode(Mode::Default))?;
    let child = Child::stopped(|| {
        spin(LONG);
        Ok(())
    })?;
    let counters = more_than_fit(Target::Task(child.pid()))?;
    child.go()?;
    child.wait()?;
    scales_to(&counters, LONG)
}

/// Another user pins every general counter for a while.
fn lost_counters_show_in_the_running_time(guest: &Guest) -> Result<()> {
    let (_watchdog, cgroup) = (watchdog()?, my_cgroup()?);
    let target = if guest.mode == Mode::Direct {
        Target::Me
    } else {
        cgroup.on(guest.cpu)
    };
    let counter = software("hw-branch-instructions", "u")?.start(target)?;
    switch_out_and_in();
    spin(TURNS);
    let pinned = guest
        .native_generic(abi::PERF_COUNT_HW_BRANCH_MISSES)?
        .modified("D")?;
    let pinned: Vec<_> = (0..Registers::of(guest)?.general)
        .map(|_| pinned.start(Target::Cpu(guest.cpu)))
        .collect::<Result<_>>()?;
    has_stopped(&counter)?;
    drop(pinned);
    keep_busy(10, || spin(1000));

    let before = counter.read()?;
    spin(TURNS);
    let after = counter.read()?;
    within(
        "the branches afterwards",
        after.value - before.value,
        TURNS..=TURNS + 1000,
    )?;
    let waited = [before, after].map(|reading| reading.enabled - reading.running);
    within(
        "the time that it waited afterwards",
        waited[1],
        waited[0] - 20_000..=waited[0] + 20_000,
    )
}

fn it_lives_beside_a_sampler(guest: &Guest) -> Result<()> {
    const SAMPLES: u64 = 8;
    let (_watchdog, cgroup) = (watchdog()?, my_cgroup()?);
    let counter = instructions()?.open(cgroup.on(guest.cpu))?;
    let sampler = guest
        .native_instructions()?
        .with(|attr| attr.sample_period = TURNS * SPIN_INSTRUCTIONS / SAMPLES);
    let _sampler = sampler.start(Target::Me)?;
    let before = Total::Nmis.get();
    is_exact(&counter)?;
    within("NMIs", Total::Nmis.get() - before, SAMPLES..=SAMPLES + 2)
}

fn it_lives_beside_kvm(guest: &Guest) -> Result<()> {
    super::neighbours::need_kvm()?;
    let (_watchdog, mine, its) = (watchdog()?, my_cgroup()?, Cgroup::new()?);
    module::probe("kvm_amd")?;
    let result = swap_with_no_write(|child| {
        its.add(child)?;
        let host_only = software("hw-instructions", "uH")?;
        Ok([
            host_only.start(mine.on(guest.cpu))?,
            host_only.start(its.on(guest.cpu))?,
        ])
    });
    module::remove("kvm_amd")?;
    result
}

/// A pooled counter runs on for other tasks, where RDPMC could read it.
fn a_user_is_never_pooled(guest: &Guest) -> Result<()> {
    let (_watchdog, _level) = (watchdog()?, Setting::new(PARANOID, 2)?);
    let event = instructions()?;
    // Not even when the pool has the very same event.
    let _roots = event.start(Target::Cpu(guest.cpu))?;
    let cgroup = Cgroup::new()?;
    as_nobody(|| {
        for cpu in 0..2 {
            let result = event.start(cgroup.on(cpu));
            refused("a cgroup's event", result, Errno::EACCES)?;
        }
        let counter = event.start(Target::Me)?;
        let before = Total::Wrmsr.get();
        switch_out_and_in();
        within(
            "the WRMSRs of a switch",
            Total::Wrmsr.get() - before,
            2..=u64::MAX,
        )?;
        is_exact(&counter)
    })
}

fn it_survives_hotplug(guest: &Guest) -> Result<()> {
    let _watchdog = watchdog()?;
    let counter = instructions()?.open(Target::Me)?;
    power::counts_survive_hotplug(guest)?;
    task::pin(guest.cpu)?;
    is_exact(&counter)?;
    ensure!(
        counter.read()?.is_whole(),
        "it lost time: {:?}",
        counter.read()?
    );
    Ok(())
}

fn it_goes_with_its_last_user(guest: &Guest) -> Result<()> {
    let (_watchdog, cgroup, registers) = (watchdog()?, Cgroup::new()?, Registers::of(guest)?);
    Mode::Default.enter()?;
    let before = registers.live()?;
    let [first, last] = [(); 2].map(|()| instructions()?.start(cgroup.on(guest.cpu)));
    drop(first?);
    ensure!(
        registers.live()?.len() == before.len() + 1,
        "one user has {:x?}",
        registers.live()?
    );
    drop(last?);
    ensure!(
        registers.live()? == before,
        "no user has {:x?}",
        registers.live()?
    );
    module::unload_soon()
}
