// SPDX-License-Identifier: GPL-2.0

//! Counts of the interrupts that are hard to count, and of softirqs.

use crate::{
    bpf::TracepointReader,
    check::{await_ticks, bracket, refused, within, Skip},
    guest::{software, Guest, Twist, DEFAULT},
    irq::{self, group_of, is_probed, is_probed_and_quiet, values, Neighbour},
    irq_source::*,
};
use anyhow::{ensure, Result};
use harness::{
    abi,
    lab::Total,
    task::{self, Child},
    workload::spin,
    Event, Target,
};
use nix::errno::Errno;
use std::{path::Path, thread, time::Duration};

crate::tests! {
    no_count_falls: DEFAULT, |guest| is_probed(guest) || guest.twist == Twist::Load;
    no_count_dips_inside_an_interrupt: DEFAULT, is_probed;
    a_demultiplexed_interrupt_counts_once: DEFAULT, is_probed;
    a_demultiplexer_may_come_later: DEFAULT, is_probed;
    a_line_follows_its_number: DEFAULT, is_probed;
    a_line_in_a_thread_counts: DEFAULT, is_probed;
    interrupts_takes_a_line_everywhere: DEFAULT, |guest| guest.is(&["skylake", "k10", "no-pmu"]);
    softirqs_match_proc_softirqs: DEFAULT, is_probed_and_quiet;
    plain_counts_place_no_probe: DEFAULT, is_probed;
    vectors_without_a_tracepoint_have_a_mode: DEFAULT, is_probed;
}

const COUNT: u64 = 10;

/// A task takes a stream of timer interrupts in user mode while another CPU reads its counts.
fn no_count_falls(guest: &Guest) -> Result<()> {
    let child = Child::spawn(|| {
        let _clock = Event::new(abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_CPU_CLOCK.into())
            .with(|attr| attr.sample_period = 20_000)
            .start(Target::Me)?;
        loop {
            spin(1000);
        }
    })?;
    task::pin(guest.other().cpu)?;
    let names = [
        ("sw-interrupts-timer", "k"),
        ("sw-interrupts", "k"),
        ("softirqs", "k"),
        ("interrupt-time", "k"),
    ];
    for (name, modes) in names {
        let counter = software(name, modes)?.start(Target::Task(child.pid()))?;
        let mut last = 0;
        for _ in 0..guest.times(30, 3000) {
            let value = counter.read()?.value;
            ensure!(
                (last..1 << 40).contains(&value),
                "{name}:{modes} went from {last} to {value}"
            );
            last = value;
        }
    }
    Ok(())
}

/// BPF reads `:k` after genpmu's probe has seen an interrupt of user mode, and before the kernel has counted it.
fn no_count_dips_inside_an_interrupt(guest: &Guest) -> Result<()> {
    let counter = software("sw-interrupts-timer", "k")?.start(Target::Cpu(guest.cpu))?;
    let reader = TracepointReader::attach(&counter, c"local_timer_entry")?;
    for _ in 0..5 {
        thread::sleep(Duration::from_millis(1));
        let (before, interrupts) = (counter.read()?.value, Total::UserInterrupts.get());
        while Total::UserInterrupts.get() < interrupts + 2 {}
        let inside = reader.last()?;
        within("the count", inside, before.max(1)..=counter.read()?.value)?;
    }
    // BPF lets go of the event after a grace period.
    drop((reader, counter));
    await_ticks();
    Ok(())
}

/// The lab port counts the vectors that the CPU took.
fn lab_total() -> Result<[u64; 1]> {
    Ok([Total::UserInterrupts.get() + Total::KernelInterrupts.get()])
}

fn a_demultiplexed_interrupt_counts_once(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    source.ask(BIND_CHILD, 0)?;
    let neighbour = Neighbour::new()?;
    let (parent, child) = (
        format!("sw-interrupts,irq={LINE}"),
        format!("sw-interrupts,irq={CHILD}"),
    );
    // Alone, a total is the only reason for probes.
    for names in [
        &["sw-interrupts"][..],
        &[
            "sw-interrupts",
            "sw-interrupts:u",
            "sw-interrupts:k",
            &parent,
            &child,
        ],
    ] {
        let group = group_of(names, Target::Cpu(guest.cpu))?;
        let [total] = bracket(&group[0], lab_total, || {
            source.in_user_mode(&neighbour, RAISE_LINE, THEN_CHILD, COUNT)?;
            source.in_user_mode(&neighbour, CALL, THEN_CHILD, COUNT)?;
            source.in_kernel_mode(RAISE_LINE, THEN_CHILD, COUNT)
        })?;
        let counts = values(&group)?;
        within("the total", counts[0], total)?;
        if let [all, user, kernel, parent, child] = counts[..] {
            ensure!(
                user + kernel == all && (parent, child) == (2 * COUNT, 3 * COUNT),
                "{names:?} are {counts:?}"
            );
        }
    }
    Ok(())
}

fn a_demultiplexer_may_come_later(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let counter = software("sw-interrupts", "")?.open(Target::Cpu(guest.cpu))?;
    let [total] = bracket(&counter, lab_total, || {
        source.ask(BIND_CHILD, 0)?;
        // The module looks once a second, but wakes no idle CPU for it.
        (0..150).for_each(|_| thread::sleep(Duration::from_millis(10)));
        source.in_kernel_mode(RAISE_LINE, THEN_CHILD, COUNT)
    })?;
    within("the total", counter.read()?.value, total)
}

fn a_line_follows_its_number(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    source.ask(BIND_CHILD, 0)?;
    let event = software(&format!("sw-interrupts,irq={CHILD}"), "")?;
    let counters = [
        event.start(Target::Cpu(guest.cpu))?,
        event.start(Target::Me)?,
    ];
    for _ in 0..3 {
        source.in_kernel_mode(RAISE_LINE, THEN_CHILD, COUNT)?;
        source.ask(UNBIND_CHILD, 0)?;
        source.ask(BIND_CHILD, 0)?;
    }
    let counts = values(&counters)?;
    ensure!(
        counts == [3 * COUNT; 2],
        "three devices' {COUNT} interrupts each are {counts:?}"
    );
    Ok(())
}

/// Such a line passes no tracepoint, and is no interrupt of the CPU.
fn a_line_in_a_thread_counts(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    source.ask(BIND_CHILD, 1)?;
    let line = format!("sw-interrupts,irq={CHILD}");
    let group = group_of(&["sw-interrupts", &line], Target::Cpu(guest.cpu))?;
    let [total] = bracket(&group[0], lab_total, || {
        source.in_kernel_mode(RUN_CHILD_IN_THREAD, 0, COUNT)?;
        values(&group)?;
        source.ask(UNBIND_CHILD, 0)?;
        source.ask(BIND_CHILD, 1)?;
        source.in_kernel_mode(RUN_CHILD_IN_THREAD, 0, COUNT / 2)
    })?;
    let counts = values(&group)?;
    within("the total", counts[0], total)?;
    within(&line, counts[1], COUNT * 3 / 2..=COUNT * 3 / 2)?;
    let time = software(&format!("interrupt-time,irq={CHILD}"), "")?;
    refused("its time", time.open(Target::Me), Errno::EOPNOTSUPP)
}

/// Where `interrupts` is the PMU's event, its file holds raw fields.
fn interrupts_takes_a_line_everywhere(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let counter = software(&format!("interrupts,irq={LINE}"), "")?.start(Target::Cpu(guest.cpu))?;
    source.in_kernel_mode(RAISE_LINE, 0, COUNT)?;
    within("the line's count", counter.read()?.value, COUNT..=COUNT)
}

fn softirqs_match_proc_softirqs(guest: &Guest) -> Result<()> {
    let source = IrqSource::new(guest.cpu)?;
    let neighbour = Neighbour::new()?;
    let kinds = irq::SOFTIRQS.map(|kind| format!("softirqs-{kind}"));
    let mut names: Vec<_> = kinds.iter().map(String::as_str).collect();
    names.extend([
        "softirqs",
        "softirqs:u",
        "softirqs:k",
        "softirqs-tasklet:u",
        "softirqs-tasklet:k",
    ]);
    let group = group_of(&names, Target::Cpu(guest.cpu))?;
    let mine = software("softirqs-tasklet", "")?.start(Target::Me)?;
    let ranges = bracket(
        &group[0],
        || irq::softirqs(guest.cpu),
        || {
            source.in_user_mode(&neighbour, CALL, THEN_TASKLET, COUNT)?;
            source.in_kernel_mode(RAISE_LINE, THEN_TASKLET, 2 * COUNT)
        },
    )?;
    let counts = values(&group)?;
    for ((name, &count), range) in names.iter().zip(&counts).zip(ranges) {
        within(name, count, range)?;
    }
    let (by_kind, rest) = counts.split_at(kinds.len());
    ensure!(
        by_kind.iter().sum::<u64>() == rest[0] && rest[1] + rest[2] == rest[0],
        "they do not add up: {counts:?}"
    );
    // Another task may have had the CPU for one or two.
    within("tasklets after user mode", rest[3], COUNT - 2..=COUNT)?;
    within("tasklets in all", rest[3] + rest[4], 3 * COUNT..=3 * COUNT)?;
    within(
        "this task's tasklets",
        mine.read()?.value,
        3 * COUNT - 2..=3 * COUNT,
    )
}

/// An interrupt costs the same instructions as with no event, also after probes have come and gone.
fn plain_counts_place_no_probe(guest: &Guest) -> Result<()> {
    const RESCHEDULE: u32 = 0xfd;
    let source = IrqSource::new(guest.cpu)?;
    let cost = || {
        let one = |_| {
            let before = Total::KernelInstructions.get();
            source
                .ask(SEND_VECTOR, RESCHEDULE)
                .map(|()| Total::KernelInstructions.get() - before)
        };
        Ok::<_, anyhow::Error>(
            (0..9)
                .map(one)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .min(),
        )
    };
    let bare = cost()?;
    let plain = group_of(&["sw-interrupts", "softirqs"], Target::Me)?;
    plain[0].enable()?;
    let timed = software("interrupt-time", "")?.start(Target::Me)?;
    ensure!(
        cost()? > bare,
        "timing costs nothing, so this test is blind"
    );
    drop(timed);
    let counted = cost()?;
    ensure!(
        counted == bare,
        "an interrupt takes {counted:?} instructions, and {bare:?} with no event"
    );
    Ok(())
}

/// KVM's posted interrupts. `PIW` has a handler that a kprobe can reach, and the other two have none.
fn vectors_without_a_tracepoint_have_a_mode(guest: &Guest) -> Result<()> {
    let has_kvm = irq::rows(0)?.contains_key("PIN");
    ensure!(
        has_kvm && Path::new("/sys/bus/event_source/devices/kprobe").exists(),
        Skip("the kernel lacks KVM or kprobes")
    );
    let source = IrqSource::new(guest.cpu)?;
    for vector in [0xf2, 0xf1, 0xf0] {
        source.in_kernel_mode(SEND_VECTOR, vector, 1)?;
        let names = [
            "sw-interrupts-other:u",
            "sw-interrupts-other:k",
            "interrupt-time-other:u",
            "interrupt-time-other:k",
            "sw-interrupts:u",
        ];
        let group = group_of(&names, Target::Me)?;
        // One may come while a softirq runs.
        let counts = source.measure(&group, SEND_VECTOR, vector, COUNT)?;
        ensure!(
            counts[0] + counts[1] == COUNT
                && counts[0] >= COUNT - 1
                && counts[2] > 0
                && counts[4] >= counts[0],
            "{vector:#x} in user mode: {counts:?}"
        );
        group[0].reset().and_then(|()| group[0].enable())?;
        source.in_kernel_mode(SEND_VECTOR, vector, COUNT)?;
        let counts = values(&group)?;
        ensure!(
            counts[..3] == [0, COUNT, 0] && counts[3] > 0,
            "{vector:#x} in kernel mode: {counts:?}"
        );
    }
    Ok(())
}
