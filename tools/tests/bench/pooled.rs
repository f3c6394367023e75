// SPDX-License-Identifier: GPL-2.0

//! Pooled counters, with the NMI watchdog on as on a stock machine.

use crate::{
    cost::Cost,
    events::{self, on, Events},
    operations::{self as op, CPU},
    report::{
        Report,
        Target::{self, Accesses, AccessesOrTwoReads, NoWrmsr, Work},
    },
    targets::{both, both_above_floor, load, Operation},
};
use anyhow::{ensure, Context, Result};
use harness::{
    module,
    sysfs::{self, Setting, NMI_WATCHDOG},
    Cgroup, Counter, Event,
};
use nix::{
    sys::resource::{setrlimit, Resource},
    unistd::Pid,
};
use std::{path::Path, thread, time::Duration};

/// An interval between rotations that no measurement lasts for.
const NO_ROTATION: Duration = Duration::from_secs(2);

/// Loads genpmu with no parameter, beside the watchdog.
fn stock() -> Result<Setting> {
    let watchdog = Setting::new(NMI_WATCHDOG, 1)?;
    module::load("")?;
    let path = sysfs::status("genpmu", "cgroup-path")?;
    ensure!(path == "pooled", "cgroup events take the {path} path");
    Ok(watchdog)
}

/// Sets of events, from one to all that fit beside the watchdog and `spare` free counters.
fn sets(events: &Events, spare: usize) -> Vec<(String, Vec<Event>)> {
    // The watchdog takes the fixed counter for cycles, or else a general one.
    let most = events.general.len() - spare - usize::from(events.fixed.is_empty());
    let mut sets: Vec<_> = (1..=most)
        .map(|count| (count.to_string(), events.general[..count].to_vec()))
        .collect();
    let mut fixed = events.fixed.clone();
    fixed.retain(|event| !event.name.contains("cpu-cycles"));
    if !fixed.is_empty() {
        sets.push((
            format!("{most}+{} fixed", fixed.len()),
            [&events.general[..most], &fixed].concat(),
        ));
    }
    sets
}

fn between_counted(events: &[Event]) -> Result<Cost> {
    op::alternate_cgroups(1, events, events)
}

/// The cost under the kernel's driver and under genpmu, less that with no event.
fn both_added(operation: Operation<'_>, events: &[Event]) -> Result<(Cost, Cost)> {
    let bare = operation(&[])?;
    both(operation, events).map(|(kernel, ours)| (kernel.above(bare), ours.above(bare)))
}

type Measure = fn(Operation<'_>, &[Event]) -> Result<(Cost, Cost)>;

fn table(
    report: &mut Report,
    title: &str,
    sets: &[(String, Vec<Event>)],
    (measure, operation): (Measure, Operation<'_>),
    targets: impl Fn(&str, usize) -> Vec<Target>,
) -> Result<()> {
    if report.section(title, "kernel") {
        for (label, events) in sets {
            let (kernel, ours) = measure(operation, events)?;
            report.row(label, kernel, ours, &targets(label, events.len()));
        }
    }
    Ok(())
}

/// The switch with too many events, of which the pool takes the first `pooled`.
fn while_rotating(report: &mut Report, events: &[Event], pooled: usize) -> Result<()> {
    let title =
        "Pooled: cgroup switch while too many events rotate, the mean added to one with no event";
    if !report.section(title, "kernel") {
        return Ok(());
    }
    // Enough trips for each event to come round several times.
    const TRIPS: u32 = 10_000;
    let rotating = |events: &[Event]| op::alternate_cgroups(TRIPS, events, events);
    let bare = rotating(&[])?;
    let (kernel, ours) = both(&rotating, events)?;
    report.row(
        events.len(),
        kernel.above(bare),
        ours.above(bare),
        &[Work(1.25)],
    );

    // Only the first cgroup is pooled. Its counters follow it, beside events of a PMU that does nothing.
    let kernels = on(events::kernels(), events)?;
    let first = [on("floor", &events[..pooled])?, kernels.clone()].concat();
    let floor = op::alternate_cgroups(TRIPS, &first, &kernels)?;
    report.row("the floor", kernel.above(bare), floor.above(bare), &[]);
    Ok(())
}

pub(crate) fn run(report: &mut Report) -> Result<()> {
    let _watchdog = stock()?;
    let mut events = Events::find()?;
    let pooled = sets(&events, 1);
    let title = "Pooled: switch between two counted cgroups, above the floor";
    table(
        report,
        title,
        &pooled,
        (both_above_floor, &between_counted),
        |_, _| vec![NoWrmsr, Accesses(0.25), Work(0.1)],
    )?;
    let title = "Pooled: switch between two counted cgroups, added to one with no event";
    table(
        report,
        title,
        &pooled,
        (both_added, &between_counted),
        |_, count| if count >= 3 { vec![Work(0.45)] } else { vec![] },
    )?;
    let title = "Pooled: switch between a counted cgroup and another, above the floor";
    let to_another = |events: &[Event]| op::alternate_cgroups(1, events, &[]);
    table(
        report,
        title,
        &pooled,
        (both_above_floor, &to_another),
        |_, _| vec![NoWrmsr, Work(0.15)],
    )?;

    // One more than the pool takes, and twice as many as there are counters.
    let twice = [events.general.clone(), events.others(events.general.len())?].concat();
    let one_more = sets(&events, 0)
        .into_iter()
        .rfind(|(label, _)| !label.contains("fixed"));
    let too_many = [
        one_more.context("no counters")?,
        (twice.len().to_string(), twice),
    ];
    let takes = sets(&events, 1)
        .into_iter()
        .rfind(|(label, _)| !label.contains("fixed"));
    while_rotating(
        report,
        &too_many[1].1,
        takes.context("no counters")?.1.len(),
    )?;
    let title =
        "Pooled: cgroup switch with more events than the pool takes, added to one with no event";
    // Otherwise it is chance whether a rotation has made some of the pool's counters wait.
    let interval = sysfs::pmu(events::kernels()).join("perf_event_mux_interval_ms");
    let no_rotation = Setting::new(interval, NO_ROTATION.as_millis())?;
    table(
        report,
        title,
        &too_many,
        (both_added, &between_counted),
        |_, _| vec![Work(1.25)],
    )?;
    drop(no_rotation);
    // The timer that is already running must expire before events rotate again.
    thread::sleep(NO_ROTATION);

    let read_cgroup = |events: &[Event]| {
        let cgroup = Cgroup::new()?;
        cgroup.add(Pid::this())?;
        op::read_each(events, cgroup.on(CPU))
    };
    let as_cheap = |_: &str, _| vec![Accesses(1.0), Work(1.1)];
    table(
        report,
        "Pooled: read(2) of each of a cgroup's events, in all",
        &pooled,
        (both, &read_cgroup),
        as_cheap,
    )?;

    load("pooled")?;
    events.keep_to_smallest_core()?;
    let pooled = sets(&events, 0);
    let title = "Pooled with direct=1: switch out and in of a task, above the floor";
    table(
        report,
        title,
        &pooled,
        (both_above_floor, &op::switch),
        |label, count| {
            vec![
                NoWrmsr,
                AccessesOrTwoReads(if label.contains("fixed") { 0.5 } else { 0.4 }, count),
                Work(0.15),
            ]
        },
    )?;
    let read_task = |events: &[Event]| op::read_each(events, harness::Target::Me);
    table(
        report,
        "Pooled with direct=1: read(2) of each of a task's events, in all",
        &pooled,
        (both, &read_task),
        as_cheap,
    )
}

/// Cgroups that are nested three deep. The first two leaves are in different branches.
struct Tree {
    /// Children come before their parents, so that they are removed first.
    leaves: Vec<Cgroup>,
    _inner: Vec<Cgroup>,
}

impl Tree {
    fn new(leaves: usize) -> Result<Self> {
        let tops = [Cgroup::new()?, Cgroup::new()?];
        let middles: Vec<_> = tops
            .iter()
            .cycle()
            .take(10)
            .map(Cgroup::child)
            .collect::<Result<_>>()?;
        Ok(Self {
            leaves: middles
                .iter()
                .cycle()
                .take(leaves)
                .map(Cgroup::child)
                .collect::<Result<_>>()?,
            _inner: middles.into_iter().chain(tops).collect(),
        })
    }

    /// Opens the events for the first `count` leaves, on the first `cpus` CPUs.
    fn open(&self, events: &[Event], count: usize, cpus: usize) -> Result<Vec<Vec<Counter>>> {
        let targets = self.leaves[..count]
            .iter()
            .flat_map(|leaf| (0..cpus).map(|cpu| leaf.on(cpu)));
        targets.map(|target| op::start(events, target)).collect()
    }
}

/// The bytes in the kernel's slab objects.
fn slab_bytes() -> Result<f64> {
    let bytes = |line: &str| {
        let numbers: Vec<f64> = line
            .split_whitespace()
            .skip(1)
            .map_while(|word| word.parse().ok())
            .collect();
        Some(numbers.first()? * numbers.get(2)?)
    };
    Ok(sysfs::read("/proc/slabinfo")?
        .lines()
        .filter_map(bytes)
        .sum())
}

/// The kernel frees closed events a while later, which would be charged to the next ones.
fn await_frees() {
    thread::sleep(Duration::from_millis(500));
}

/// Empties the allocator's caches, whose free objects `/proc/slabinfo` counts as in use.
fn shrink_slabs() -> Result<()> {
    let mut caches = sysfs::list("/sys/kernel/slab")?;
    caches.retain(|name| !Path::new("/sys/kernel/slab").join(name).is_symlink());
    caches
        .iter()
        .try_for_each(|name| sysfs::write(format!("/sys/kernel/slab/{name}/shrink"), 1))
}

/// What some cgroups' events cost: a switch, and for each event its opening and its memory.
fn costs(tree: &Tree, events: &[Event], count: usize, cpus: usize) -> Result<[Cost; 3]> {
    let (mut counters, before) = (Vec::new(), slab_bytes()?);
    let opening = Cost::everywhere(|| {
        tree.open(events, count, cpus)
            .map(|opened| counters = opened)
    })?;
    let memory = Cost {
        work: slab_bytes()? - before,
        ..Cost::default()
    };
    // The child's cgroup has no events, so that the switch is the same one at every size.
    let outside = tree.leaves.last().context("no leaf")?;
    tree.leaves[0].add(Pid::this())?;
    let switch = op::round_trip(1, |child| outside.add(child))?;
    let opened = (events.len() * count * cpus) as f64;
    Ok([switch, opening.per(opened), memory.per(opened)])
}

pub(crate) fn sizes(report: &mut Report) -> Result<()> {
    setrlimit(Resource::RLIMIT_NOFILE, 1 << 15, 1 << 15)?;
    let _watchdog = stock()?;
    let events = &Events::find()?.general[..2];
    let cpus = sysfs::online_cpus()?.len();
    let tree = Tree::new(1002)?;

    if report.section(
        "Opening two events for 100 cgroups on every CPU, per event, on all CPUs",
        "kernel",
    ) {
        // The cost of allocating wanders, so the cheapest of three counts.
        let opening = |events: &[Event]| {
            let once = || {
                await_frees();
                anyhow::Ok(costs(&tree, events, 100, cpus)?[1])
            };
            Ok(once()?.cheaper(once()?).cheaper(once()?))
        };
        let (kernel, ours) = both(&opening, events)?;
        report.row(format!("100 x {cpus}"), kernel, ours, &[Work(1.0)]);
    }

    if !report.wants("Growth") {
        return Ok(());
    }
    let sizes = [
        (1, 1),
        (10, 2),
        (100, 4),
        (100, cpus),
        (1000, 1),
        (1000, cpus),
    ];
    let at_each_size = |events: &[Event]| -> Result<Vec<_>> {
        let costs = |&(count, cpus)| {
            await_frees();
            shrink_slabs()?;
            costs(&tree, events, count, cpus)
        };
        sizes.iter().map(costs).collect()
    };
    let (mut all, floor) = (at_each_size(events)?, at_each_size(&on("floor", events)?)?);
    // perf's core finds a cgroup's events in a tree, whose depth grows whatever the PMU.
    for (costs, [switch, ..]) in all.iter_mut().zip(&floor) {
        costs[0] = costs[0].above(switch.above(floor[0][0]));
    }
    // The kernel counts slab objects in batches, so the smallest sizes do not show their memory.
    let tables = [
        (
            "Growth with cgroups x CPUs: a switch, less the floor's growth",
            0,
            1.05,
        ),
        (
            "Growth with cgroups x CPUs: opening, per event, on all CPUs",
            0,
            1.0,
        ),
        (
            "Growth with cgroups x CPUs: bytes of slab, per event",
            2,
            1.1,
        ),
    ];
    for (index, (title, first, share)) in tables.into_iter().enumerate() {
        report.section(title, "smallest");
        for (&(count, cpus), costs) in sizes.iter().zip(&all).skip(first) {
            report.row(
                format!("{count} x {cpus}"),
                all[first][index],
                costs[index],
                &[Work(share)],
            );
        }
    }
    Ok(())
}
