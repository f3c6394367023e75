// SPDX-License-Identifier: GPL-2.0

//! The time of interrupts and softirqs, against handlers that spin for a known time.

use super::contract::cgroup_of;
use crate::{
    guest::{software, Guest, DEFAULT},
    irq::{group_of, is_probed, is_probed_and_quiet, values},
    irq_source::*,
};
use anyhow::{ensure, Result};
use harness::{task::Child, Target};
use std::os::fd::AsFd;

crate::tests! {
    each_time_lands_on_its_source: DEFAULT, is_probed;
    modes_follow_what_was_interrupted: DEFAULT, is_probed_and_quiet;
    tasks_and_cgroups_get_their_own: DEFAULT, is_probed;
}

const COUNT: u64 = 8;

/// Checks that a time is that of `COUNT` spins of `each`, or for none that it is well below the shortest spin.
fn took(guest: &Guest, overrun: Overrun, what: &str, time: u64, each: u64) -> Result<()> {
    let truth = COUNT * each;
    overrun.within(
        what,
        time,
        truth - truth / 20..=at_most(guest, truth).max(CHILD_NS),
    )
}

fn each_time_lands_on_its_source(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    source.ask(BIND_CHILD, 0)?;
    let (line, child) = (
        format!("interrupt-time,irq={LINE}"),
        format!("interrupt-time-device,irq={CHILD}"),
    );
    let names = [
        &line,
        &child,
        "softirq-time-tasklet",
        "interrupt-time-device",
        "interrupt-time-ipi",
        "interrupt-time-nmi",
        "interrupt-time-other",
        "interrupt-time-timer",
        "interrupt-time",
    ];
    let group = group_of(&names, Target::Me)?;
    let everything = THEN_CHILD | THEN_NMI | THEN_TASKLET | THEN_LINE_IN_TASKLET;
    for (request, plan, [line, child, tasklet, ipi, nmi]) in [
        (RAISE_LINE, 0, [LINE_NS, 0, 0, 0, 0]),
        (CALL, 0, [0, 0, 0, CALL_NS, 0]),
        (SEND_NMI, 0, [0, 0, 0, 0, NMI_NS]),
        (
            RAISE_LINE,
            everything,
            [2 * LINE_NS, CHILD_NS, TASKLET_NS, 0, NMI_NS],
        ),
        (
            CALL,
            everything,
            [LINE_NS, CHILD_NS, TASKLET_NS, CALL_NS, NMI_NS],
        ),
    ] {
        let times = source.measure(&group, request, plan, COUNT)?;
        let overrun = source.take_overrun()?;
        let truths = [line, child, tasklet, line + child, ipi, nmi, 0];
        for ((name, &time), each) in names.iter().zip(&times).zip(truths) {
            took(
                guest,
                overrun,
                &format!("{name} of request {request:#x} with plan {plan:#b}"),
                time,
                each,
            )?;
        }
        ensure!(
            times[3..8].iter().sum::<u64>() == times[8],
            "the sources do not add up: {times:?}"
        );
    }
    Ok(())
}

/// A softirq has the mode of the interrupt that it follows, and what interrupts the softirq has kernel mode.
fn modes_follow_what_was_interrupted(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let names = [
        "interrupt-time-device:u",
        "interrupt-time-device:k",
        "softirq-time-tasklet:u",
        "softirq-time-tasklet:k",
    ];
    let group = group_of(&names, Target::Me)?;
    let plan = THEN_TASKLET | THEN_LINE_IN_TASKLET;
    let in_user_mode = source.measure(&group, RAISE_LINE, plan, COUNT)?;
    group[0].reset().and_then(|()| group[0].enable())?;
    source.in_kernel_mode(RAISE_LINE, plan, COUNT)?;
    let overrun = source.take_overrun()?;
    for (times, truths) in [
        (in_user_mode, [LINE_NS, LINE_NS, TASKLET_NS, 0]),
        (values(&group)?, [0, 2 * LINE_NS, 0, TASKLET_NS]),
    ] {
        for ((name, time), each) in names.iter().zip(times).zip(truths) {
            took(guest, overrun, name, time, each)?;
        }
    }
    Ok(())
}

/// This task takes one batch, and a child in a cgroup of its own takes two.
fn tasks_and_cgroups_get_their_own(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let batch = || source.in_kernel_mode(RAISE_LINE, THEN_TASKLET, COUNT);
    for (name, each) in [
        (format!("interrupt-time,irq={LINE}"), LINE_NS),
        ("softirq-time-tasklet".into(), TASKLET_NS),
    ] {
        let event = software(&name, "")?;
        let family = event
            .clone()
            .with(|attr| attr.set_inherit(1))
            .start(Target::Me)?;
        let child = Child::stopped(|| batch().and_then(|()| batch()))?;
        let cgroup = cgroup_of(&child)?;
        let counters = [
            event.start(Target::Me)?,
            event.start(Target::Task(child.pid()))?,
            event.start(Target::Cgroup(cgroup.as_fd(), guest.cpu))?,
            event.start(Target::Cpu(guest.cpu))?,
            event.start(Target::Cpu(guest.other().cpu))?,
            family,
        ];
        batch()?;
        child.go()?;
        child.wait()?;
        let overrun = source.take_overrun()?;
        let targets = [
            ("this task", 1),
            ("the child", 2),
            ("its cgroup", 2),
            ("the CPU", 3),
            ("the other CPU", 0),
            ("both tasks", 3),
        ];
        for ((target, batches), time) in targets.into_iter().zip(values(&counters)?) {
            took(
                guest,
                overrun,
                &format!("{name} of {target}"),
                time,
                batches * each,
            )?;
        }
    }
    Ok(())
}
