// SPDX-License-Identifier: GPL-2.0

//! A CPU with three types of core.

use crate::{
    check::{is_exact, saw_loops, within, STARTUP, TURNS},
    commands::{shell, stat},
    guest::{software, Guest, Mode, Twist, BOTH, DEFAULT, UNLOADED},
};
use anyhow::{bail, ensure, Result};
use harness::{
    sysfs::{self, Setting, NMI_WATCHDOG},
    task::{self, Child},
    workload::{spin, SPIN_INSTRUCTIONS},
    Cgroup, Event, Target,
};

crate::tests! {
    a_task_is_counted_on_every_type: BOTH, applies;
    cpus_and_cgroups_are_counted_on_every_type: BOTH, applies;
    each_type_has_its_pmu: DEFAULT, applies;
    a_bare_name_is_one_event: DEFAULT, applies;
    the_third_type_may_come_online_later: UNLOADED, applies;
}

/// The PMU of each CPU.
const PMUS: [&str; 4] = [
    "genpmu_core",
    "genpmu_atom",
    "genpmu_lowpower",
    "genpmu_core",
];
const LOW_POWER_CPU: usize = 2;

fn applies(guest: &Guest) -> bool {
    guest.twist == Twist::LowPower && guest.cpu == 1
}

/// Runs the loop once on CPU 0, twice on CPU 1 and so on, so that no CPU's count can pass for another's.
fn hop() -> Result<()> {
    (0..PMUS.len()).try_for_each(|cpu| task::pin(cpu).map(|()| spin((cpu as u64 + 1) * TURNS)))
}

/// The big cores encode conditional branches unlike the others.
fn a_task_is_counted_on_every_type(_: &Guest) -> Result<()> {
    let _watchdog = Setting::new(NMI_WATCHDOG, 1)?;
    let child = Child::stopped(|| Child::run(hop))?;
    let start = |name| {
        let event = software(name, "u")?.with(|attr| attr.set_inherit(1));
        event.start(Target::Task(child.pid()))
    };
    let (instructions, branches) = (start("hw-instructions")?, start("cond-branches")?);
    child.go()?;
    child.wait()?;
    saw_loops(&instructions, 10)?;
    let reading = branches.read()?;
    ensure!(reading.is_whole(), "it lost time: {reading:?}");
    within("branches", reading.value, 10 * TURNS..=10 * TURNS + 10_000)
}

fn cpus_and_cgroups_are_counted_on_every_type(_: &Guest) -> Result<()> {
    let (child, cgroup) = (Child::stopped(hop)?, Cgroup::new()?);
    cgroup.add(child.pid())?;
    let event = software("hw-instructions", "u")?;
    let start = |cpu| Ok([event.start(cgroup.on(cpu))?, event.start(Target::Cpu(cpu))?]);
    let counters = (0..PMUS.len()).map(start).collect::<Result<Vec<_>>>()?;
    child.go()?;
    child.wait()?;
    let mut counts = (1..).zip(counters);
    counts.try_for_each(|(loops, pair)| pair.iter().try_for_each(|each| saw_loops(each, loops)))
}

fn each_type_has_its_pmu(_: &Guest) -> Result<()> {
    let start = |pmu| Event::parse(&format!("{pmu}/hw-instructions/u"))?.start(Target::Me);
    let counters = [start(PMUS[0])?, start(PMUS[1])?, start(PMUS[2])?];
    hop()?;
    let mut counts = counters.iter().zip([1 + 4, 2, 3]);
    counts.try_for_each(|(counter, loops)| saw_loops(counter, loops))
}

fn a_bare_name_is_one_event(_: &Guest) -> Result<()> {
    task::unpin()?;
    let lines = stat(&mut shell(&format!(
        "perf stat -x ';' -e hw-instructions:u -- genpmu-workload hop {TURNS}"
    )))?;
    let [line] = &lines[..] else {
        bail!("perf printed {lines:?}")
    };
    ensure!(line.is_whole, "perf printed {line:?}");
    let known = TURNS * SPIN_INSTRUCTIONS;
    within("the count", line.count()?, known..=known + STARTUP)
}

fn the_third_type_may_come_online_later(_: &Guest) -> Result<()> {
    let offline = Setting::new(sysfs::cpu_online(LOW_POWER_CPU), 0)?;
    Mode::Default.enter()?;
    let event = software("hw-instructions", "u")?;
    let early = event.open(Target::Me)?;
    drop(offline);
    task::pin(LOW_POWER_CPU)?;
    is_exact(&early)?;
    is_exact(&event.open(Target::Me)?)
}
