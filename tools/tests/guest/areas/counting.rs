// SPDX-License-Identifier: GPL-2.0

//! Hardware events count the truth, by known loops, the lab port and the kernel's driver.

use crate::{
    bpf::TracepointReader,
    check::{await_ticks, bracket, errno, is_exact, loop_constant, undisturbed, within, TURNS},
    guest::{beside_driver, when_direct, with_pmu, Guest, Length, BOTH, DEFAULT, DIRECT},
    irq::Neighbour,
    machine::Pmu,
    registers::{self, Registers},
};
use anyhow::{ensure, Context, Result};
use harness::{
    abi,
    lab::{self, Total},
    workload::{spin, Churn, SPIN_INSTRUCTIONS},
    Counter, Event, Target,
};
use nix::{errno::Errno, unistd::getppid};
use std::{thread, time::Duration};

crate::tests! {
    known_loop: BOTH, with_pmu;
    every_event_counts: BOTH, with_pmu;
    registers_match_the_kernels: DIRECT, beside_driver;
    rings_match_the_lab: BOTH, with_pmu;
    hardware_interrupts_match_the_lab: BOTH, |guest| with_pmu(guest) && guest.machine.counts_interrupts;
    masked_cycles_are_the_kernels: DEFAULT, |guest| guest.is(&["nehalem", "core2", "goldmont", "k10"]);
    filters_are_never_ignored: BOTH, with_pmu;
    raw_events_are_masked: BOTH, |guest| with_pmu(guest) && guest.machine.pmu != Pmu::NetBurst;
    wraps_with_no_reader: BOTH, when_direct;
    wraps_on_a_steady_cpu: DIRECT, |guest| guest.is(&["core2"]) || (guest.is(&["zen4"]) && guest.length == Length::Long);
    wraps_between_reads: BOTH, when_direct;
    reads_from_an_nmi: DIRECT, |guest| guest.is(&["nehalem", "zen4", "prescott"]);
}

/// The loop reads the same here as through the kernel's driver, so both paths agree too.
fn known_loop(guest: &Guest) -> Result<()> {
    for (name, id, per_turn) in [
        (
            "hw-instructions",
            abi::PERF_COUNT_HW_INSTRUCTIONS,
            SPIN_INSTRUCTIONS,
        ),
        (
            "hw-branch-instructions",
            abi::PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
            1,
        ),
    ] {
        let constant = |event: &Event| {
            loop_constant(&event.open(Target::Me)?, per_turn).context(event.name.clone())
        };
        let event = guest.event(name, "u")?;
        let ours = constant(&event)?;
        if guest.has_true_driver() {
            let kernels = constant(&guest.native_generic(id)?)?;
            ensure!(
                ours == kernels,
                "measuring adds {ours} {name}, and {kernels} with the kernel"
            );
        }
    }
    Ok(())
}

/// Per task and per CPU alike, and as the same raw event does through the kernel's driver.
fn every_event_counts(guest: &Guest) -> Result<()> {
    let churn = Churn::new()?;
    let events = guest.hardware_events()?;
    let mut busy = 0;
    for (name, terms) in &events {
        let count = |event: &Event, target| {
            let counter = event.open(target)?;
            counter.measure(|| churn.run(1))?;
            let reading = undisturbed(|| counter.measure(|| churn.run(1)))?;
            ensure!(
                reading.is_whole(),
                "{} ran in part: {reading:?}",
                event.name
            );
            Ok(reading.value)
        };
        let event = guest.event(name, "u")?;
        let reference = if guest.has_true_driver() && guest.driver_can_place(&event) {
            guest.native(&guest.event(terms, "u")?)?
        } else {
            event.clone()
        };
        let kernels = count(&reference, Target::Me)?;
        let tolerance = kernels / 20 + 50;
        for target in [Target::Me, Target::Cpu(guest.cpu)] {
            let expected = kernels.saturating_sub(tolerance)..=kernels + tolerance;
            within(
                &format!("{name} of {target:?}"),
                count(&event, target)?,
                expected,
            )?;
        }
        busy += usize::from(kernels > 500);
    }
    ensure!(
        2 * busy >= events.len(),
        "only {busy} of {} events had work to count",
        events.len()
    );
    Ok(())
}

fn registers_match_the_kernels(guest: &Guest) -> Result<()> {
    let registers = Registers::of(guest)?;
    for ((name, terms), rings) in guest
        .hardware_events()?
        .iter()
        .zip(["", "u", "k"].iter().cycle())
    {
        let event = guest.event(name, rings)?;
        if !guest.driver_can_place(&event) {
            continue;
        }
        // The kernel goes second, since it leaves the extra registers behind.
        let ours = registers.live_for(&event)?;
        let kernels = registers.live_for(&guest.native(&guest.event(terms, rings)?)?)?;
        ensure!(
            !ours.is_empty() && ours == kernels,
            "{} is {ours:x?}, and {kernels:x?} with the kernel",
            event.name
        );
    }
    Ok(())
}

pub(super) fn rings_match_the_lab(guest: &Guest) -> Result<()> {
    let truth = || {
        let (user, kernel) = (
            Total::UserInstructions.get(),
            Total::KernelInstructions.get(),
        );
        Ok([user, kernel, user + kernel])
    };
    let work = || {
        spin(TURNS / 4);
        (0..2000).for_each(|_| _ = getppid());
        Ok(())
    };
    for target in [Target::Me, Target::Cpu(guest.cpu)] {
        for (index, rings) in ["u", "k", ""].into_iter().enumerate() {
            let event = guest.event("hw-instructions", rings)?;
            let counter = event.open(target)?;
            let ranges = undisturbed(|| bracket(&counter, truth, work))?;
            within(&event.name, counter.read()?.value, ranges[index].clone())?;
        }
    }
    Ok(())
}

fn hardware_interrupts_match_the_lab(guest: &Guest) -> Result<()> {
    let neighbour = Neighbour::new()?;
    let counter = guest.event("hw-interrupts", "")?.open(Target::Me)?;
    let truth = || Ok([Total::UserInterrupts.get() + Total::KernelInterrupts.get()]);
    let [range] = undisturbed(|| bracket(&counter, truth, || neighbour.ipis(50)))?;
    ensure!(*range.start() >= 50, "only {range:?} interrupts arrived");
    within("hw-interrupts", counter.read()?.value, range)
}

/// User mode never masks interrupts, and the kernel does for part of its time.
fn masked_cycles_are_the_kernels(guest: &Guest) -> Result<()> {
    let count = |rings| {
        let events = [
            guest.event("masked", rings)?,
            guest.event("hw-cpu-cycles", rings)?,
        ];
        let group = Event::open_group(&events, Target::Me)?;
        let masked = group[0].measure(|| (0..2000).for_each(|_| _ = getppid()))?;
        anyhow::Ok((masked.value, group[1].read()?.value))
    };
    within("masked cycles in user mode", count("u")?.0, 0..=0)?;
    let (masked, cycles) = count("k")?;
    within(
        "masked cycles in the kernel",
        masked,
        cycles / 20..=cycles * 19 / 20,
    )
}

/// perf sets `exclude_hv` and `exclude_guest` unasked. No guest runs here, so `exclude_host` leaves nothing.
fn filters_are_never_ignored(guest: &Guest) -> Result<()> {
    let usual = guest
        .event("hw-instructions", "uH")?
        .with(|attr| attr.set_exclude_hv(1));
    is_exact(&usual.open(Target::Me)?)?;

    let nothing = guest.event("hw-instructions", "uk")?.open(Target::Me)?;
    within(
        "the count in no ring",
        nothing.measure(|| spin(1000))?.value,
        0..=0,
    )?;
    drop(nothing);

    let in_guests = guest.event("hw-instructions", "uG")?.open(Target::Me);
    if !matches!(errno(&in_guests), Some(Errno::EOPNOTSUPP | Errno::EBUSY)) {
        within(
            "the count in guests",
            in_guests?.measure(|| spin(1000))?.value,
            0..=0,
        )?;
    }
    Ok(())
}

/// A forbidden bit is refused or dropped, and the rings come from the modifiers alone.
fn raw_events_are_masked(guest: &Guest) -> Result<()> {
    let registers = Registers::of(guest)?;
    let event = guest.raw("hw-branch-instructions", "u")?;
    let clean = registers.live_for(&event)?;
    // While this is open, no event leaves the direct path for the kernel's driver.
    let _anchor = when_direct(guest)
        .then(|| event.open(Target::Me))
        .transpose()?;
    for bit in [
        registers::OS,
        registers::PIN_CONTROL,
        registers::INT,
        1 << 39,
        1 << 63,
    ] {
        let dirty = event.clone().with(|attr| attr.config |= bit);
        let counter = dirty.start(Target::Cpu(guest.cpu));
        if matches!(
            errno(&counter),
            Some(Errno::EINVAL | Errno::EOPNOTSUPP | Errno::EBUSY)
        ) {
            continue;
        }
        let _counter = counter?;
        ensure!(
            registers.live()? == clean,
            "bit {bit:#x} reached the register"
        );
        ensure!(
            !when_direct(guest) || !registers.may_interrupt()?,
            "a counter may interrupt"
        );
    }
    Ok(())
}

/// Two and a half wraps, in quarters, with nothing but the driver's own tick to see them.
fn wraps_with_no_reader(guest: &Guest) -> Result<()> {
    let other = guest.event("hw-cpu-cycles", "u")?;
    wraps(guest, Target::Cpu(guest.cpu), 10, |_| {
        // The tick is quick only while events come and go.
        for _ in 0..5 {
            drop(other.start(Target::Me)?);
            thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    })
}

/// A CPU whose events never change has a slower tick, which may come an eighth late.
fn wraps_on_a_steady_cpu(guest: &Guest) -> Result<()> {
    let tick = if guest.machine.width < 48 { 32 } else { 512 };
    wraps(guest, Target::Cpu(guest.cpu), 5, |_| {
        thread::sleep(Duration::from_secs(tick + tick / 7));
        Ok(())
    })
}

fn wraps_between_reads(guest: &Guest) -> Result<()> {
    wraps(guest, Target::Me, 10, |counter| counter.read().map(drop))
}

fn wraps(
    guest: &Guest,
    target: Target<'_>,
    quarters: u64,
    pause: impl Fn(&Counter) -> Result<()>,
) -> Result<()> {
    let quarter = guest.machine.width - 2;
    // On Intel the first takes a fixed counter and the second a general one.
    for name in ["hw-instructions", "hw-branch-instructions"] {
        let counter = guest.event(name, "u")?.start(target)?;
        for _ in 0..quarters {
            lab::advance_counters(quarter);
            pause(&counter)?;
        }
        let added = quarters << quarter;
        within(name, counter.read()?.value, added..=added + (1 << 28))?;
    }
    Ok(())
}

fn reads_from_an_nmi(guest: &Guest) -> Result<()> {
    let neighbour = Neighbour::new()?;
    let counter = guest.instructions()?.open(Target::Cpu(guest.cpu))?;
    let reader = TracepointReader::attach(&counter, c"nmi_handler")?;
    let truth = || Ok([Total::UserInstructions.get()]);
    let [range] = bracket(&counter, truth, || {
        spin(TURNS);
        neighbour.nmis(2)
    })?;
    let total = counter.read()?.value;
    within(
        "the count in the NMI",
        reader.last()?,
        TURNS * SPIN_INSTRUCTIONS..=total,
    )?;
    within("the count afterwards", total, range)?;
    // BPF lets go of the event after a grace period.
    drop((reader, counter));
    await_ticks();
    Ok(())
}
