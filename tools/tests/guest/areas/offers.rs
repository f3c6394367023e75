// SPDX-License-Identifier: GPL-2.0

//! What genpmu offers or accepts, it counts. The rest is refused, with its cause.

use crate::{
    check::{is_exact, refused, refused_for, within, TURNS},
    commands::{output, shell},
    guest::{software, Guest, Length, Mode, Twist, BOTH, DEFAULT, DIRECT, UNLOADED},
};
use anyhow::{ensure, Context, Result};
use harness::{
    abi,
    lab::Total,
    sysfs::{self, Setting, NMI_WATCHDOG},
    task::{self, Child},
    workload::{spin, Churn, SPIN_INSTRUCTIONS},
    Cgroup, Event, Target,
};
use nix::errno::Errno;
use std::{thread, time::Duration};

crate::tests! {
    filtered_events_are_not_offered: BOTH, |guest| guest.twist == Twist::Filtered;
    filtered_events_have_a_reason: DEFAULT, |guest| guest.twist == Twist::Filtered;
    an_honest_hypervisor_loses_nothing: DEFAULT, |guest| guest.twist == Twist::Vm;
    an_unknown_hybrid_counts_what_it_lists: BOTH, |guest| guest.twist == Twist::Unknown && guest.cpu == 1;
    a_group_cannot_have_the_watchdogs_counter: UNLOADED, |guest| guest.is(&["zen4", "k10"]);
    a_short_attr_cannot_name_an_event: UNLOADED, |guest| guest.is_once(&["nehalem", "alderlake"]);
    a_sampler_joins_a_counting_leader: DIRECT, |guest| guest.is(&["skylake", "zen4"]);
    a_steady_cpu_is_left_alone: DIRECT, |guest| guest.is(&["skylake"]);
    // The debug kernel has no cpusets.
    an_isolated_cpu_is_left_alone: DIRECT, |guest| guest.is(&["skylake"]) && guest.length != Length::Debug;
}

fn filtered_events_are_not_offered(guest: &Guest) -> Result<()> {
    let churn = Churn::new()?;
    let mut offered = guest.offered()?;
    offered.retain(|_, terms| !terms.starts_with("type=6"));
    for name in offered.keys() {
        let reading = guest
            .event(name, "")?
            .open(Target::Me)?
            .measure(|| churn.run(2))?;
        ensure!(
            reading.value > 0,
            "{name} is offered, and reads {reading:?}"
        );
    }
    for name in [
        "hw-cpu-cycles",
        "hw-instructions",
        "hw-branch-instructions",
        "hw-branch-misses",
    ] {
        ensure!(
            offered.contains_key(name),
            "{name} counts, but is not offered"
        );
    }
    for terms in ["type=3,id=0", "L1-dcache-loads", "type=5,id=0x102"] {
        refused(
            terms,
            guest.event(terms, "")?.open(Target::Me),
            Errno::ENOENT,
        )?;
    }
    is_exact(&guest.instructions()?.open(Target::Me)?)
}

fn filtered_events_have_a_reason(_: &Guest) -> Result<()> {
    let list = output(&mut shell("genpmu list --all cache-events"))?;
    let line = list
        .lines()
        .find(|line| line.contains("hw-l1-dcache-loads"));
    ensure!(
        line.is_some_and(|line| line.contains("hypervisor")),
        "{list}"
    );
    Ok(())
}

fn an_honest_hypervisor_loses_nothing(guest: &Guest) -> Result<()> {
    let offered = guest.offered()?;
    for name in [
        "hw-l1-dcache-loads",
        "hw-cache-misses",
        "hw-ref-cycles",
        "hw-dtlb-load-misses",
        "flops",
    ] {
        ensure!(offered.contains_key(name), "{name} is not offered");
    }
    Ok(())
}

/// The kernel's driver takes it for a plain CPU, and registers only `cpu`.
fn an_unknown_hybrid_counts_what_it_lists(_: &Guest) -> Result<()> {
    ensure!(
        sysfs::pmu("cpu").exists(),
        "the kernel knows this CPU now, so the boot needs another model"
    );
    for pmu in sysfs::list(sysfs::pmu(""))?
        .iter()
        .filter(|pmu| pmu.starts_with("genpmu") && sysfs::pmu(pmu).join("status").exists())
    {
        for name in sysfs::events(pmu)?.keys() {
            Event::parse(&format!("{pmu}/{name}/"))?.open(Target::Me)?;
        }
    }
    let counter = software("hw-instructions", "u")?.open(Target::Me)?;
    (0..2).try_for_each(|cpu| task::pin(cpu).and_then(|()| is_exact(&counter)))
}

/// On AMD the watchdog takes a general counter.
fn a_group_cannot_have_the_watchdogs_counter(guest: &Guest) -> Result<()> {
    let counters = if guest.machine.name == "k10" { 4 } else { 6 };
    for mode in [Mode::Default, Mode::Direct] {
        let _watchdog = Setting::new(NMI_WATCHDOG, 1)?;
        mode.enter()?;
        let branches = guest.event("hw-branch-instructions", "u")?;
        let group = Event::open_group(&vec![branches.clone(); counters - 1], Target::Me)?;
        let reading = group[0].measure(|| spin(TURNS))?;
        ensure!(reading.is_whole(), "a group that fits read {reading:?}");
        if mode == Mode::Default {
            refused_for(
                "watchdog",
                || branches.join(Target::Me, &group[0]),
                Errno::EINVAL,
            )?;
        } else if let Ok(last) = branches.join(Target::Me, &group[0]) {
            // Pooled events that are equal share a counter.
            group[0].measure(|| spin(TURNS))?;
            within(
                "the last member's count",
                last.read()?.value,
                TURNS..=TURNS + 100,
            )?;
        }
    }
    Mode::Default.enter()?;
    let group = Event::open_group(
        &vec![guest.event("hw-branch-instructions", "u")?; counters],
        Target::Me,
    )?;
    ensure!(
        group[0].measure(|| spin(TURNS))?.is_whole(),
        "with no watchdog, a full group does not run"
    );
    Ok(())
}

/// The kernel reads only the first 64 bytes, which end before `config2`.
fn a_short_attr_cannot_name_an_event(guest: &Guest) -> Result<()> {
    Mode::Default.enter()?;
    for size in [0, abi::PERF_ATTR_SIZE_VER0] {
        let named = software("type=0,id=1", "u")?.with(|attr| attr.size = size);
        refused_for("size", || named.open(Target::Me), Errno::EINVAL)?;
        let raw = guest
            .event("event=0xc0", "u")?
            .with(|attr| attr.size = size);
        is_exact(&raw.open(Target::Me)?)?;
    }
    Ok(())
}

/// `perf record` gives a leader that only counts the same `sample_type` as the members that sample.
fn a_sampler_joins_a_counting_leader(guest: &Guest) -> Result<()> {
    const SAMPLES: u64 = 8;
    let leader = guest
        .instructions()?
        .with(|attr| attr.sample_type = (abi::PERF_SAMPLE_IP | abi::PERF_SAMPLE_TID).into());
    let sampler = leader
        .clone()
        .with(|attr| attr.sample_period = TURNS * SPIN_INSTRUCTIONS / SAMPLES);
    let group = Event::open_group(&[leader, sampler], Target::Me)?;
    let before = Total::Nmis.get();
    group[0].measure(|| spin(TURNS + 1000))?;
    within("NMIs", Total::Nmis.get() - before, SAMPLES..=SAMPLES + 1)?;
    is_exact(&group[0])
}

/// How many of the module's timers expire on a CPU during `work`.
fn timers_during(cpu: usize, work: impl FnOnce() -> Result<()>) -> Result<u64> {
    let modules = sysfs::read("/proc/modules")?;
    let line = modules
        .lines()
        .find(|line| line.starts_with("genpmu "))
        .context("genpmu is not in /proc/modules")?;
    let start = line
        .split(' ')
        .find_map(|word| word.strip_prefix("0x"))
        .context("it has no address")?;
    let start = u64::from_str_radix(start, 16)?;
    let size: u64 = sysfs::read("/sys/module/genpmu/coresize")?.parse()?;

    let mut timers = Vec::new();
    for name in ["timer/timer_expire_entry", "timer/hrtimer_expire_entry"] {
        let counter = Event::tracepoint(name)?.start(Target::Cpu(cpu))?;
        counter.filter(&format!(
            "function >= {start:#x} && function < {:#x}",
            start + size
        ))?;
        counter.reset()?;
        timers.push(counter);
    }
    work()?;
    Ok(timers[0].read()?.value + timers[1].read()?.value)
}

/// 48 bits last for hours, so a CPU whose events never change needs no timer each second.
fn a_steady_cpu_is_left_alone(guest: &Guest) -> Result<()> {
    let idle = guest.other().cpu;
    let expired = timers_during(idle, || {
        let _counter = guest.instructions()?.start(Target::Cpu(idle))?;
        thread::sleep(Duration::from_secs(20));
        Ok(())
    })?;
    // The first shows that the filter sees the module's timers.
    within("the module's timers in 20 s", expired, 1..=2)
}

/// A task that sleeps and wakes changes its CPU's events, which elsewhere keeps the timer at one second.
fn an_isolated_cpu_is_left_alone(guest: &Guest) -> Result<()> {
    const CONTROLLERS: &str = "/sys/fs/cgroup/cgroup.subtree_control";
    let timers_in = |partition: &str| {
        let cgroup = Cgroup::new()?;
        let setting = |name, value| Setting::new(cgroup.procs().with_file_name(name), value);
        let _cpus = setting("cpuset.cpus", guest.cpu.to_string())?;
        let _partition = setting("cpuset.cpus.partition", partition.into())?;
        let sleeper = Child::stopped(|| {
            task::pin(guest.cpu)?;
            (0..25).for_each(|_| thread::sleep(Duration::from_millis(200)));
            Ok(())
        })?;
        cgroup.add(sleeper.pid())?;
        timers_during(guest.cpu, || {
            let _counter = guest.instructions()?.start(Target::Task(sleeper.pid()))?;
            sleeper.go()?;
            sleeper.wait()
        })
    };
    task::pin(guest.other().cpu)?;
    sysfs::write(CONTROLLERS, "+cpuset")?;
    let (isolated, plain) = (timers_in("isolated"), timers_in("member"));
    sysfs::write(CONTROLLERS, "-cpuset")?;
    within("timers in 5 s on a plain CPU", plain?, 3..=5)?;
    within("timers in 5 s on an isolated CPU", isolated?, 0..=0)
}
