// SPDX-License-Identifier: GPL-2.0

//! Direct counting on one CPU.
//!
//! A CPU's counters start running at its first event. They are parked, as they were found, when the last event closes,
//! when the CPU goes offline, and when no event has needed them for a whole tick.

use super::{Counting, Direct, Obstacle};
use crate::{
    abstractions::{
        cpu::{core_and_thread, cpuid, possible},
        percpu::RawSpinLock,
        perf::{Backend, Event, Local, Residents},
    },
    driver::{
        registers::{Registers, Unproven},
        tally::{self, Meter},
    },
    engine::{
        bank::Tenants,
        cpu::{CoreType, Cpu},
        extras::Extras,
        hal::rdpmc_index,
        probe,
        thread::{Core, Seat, Taken, Thread},
    },
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::atomic::{Acquire, Atomic, Full, Relaxed, Release},
    time::Delta,
};

/// How often counts are folded. The narrowest counters take over a minute to wrap.
const TICK: Delta = Delta::from_secs(1);
/// How long a thread waits for a register of its core before its sibling has to give it up.
const TURN: Delta = Delta::from_millis(10);

const NOBODY: u32 = u32::MAX;

// With the timers and lists of both backends, the state stays under 2 KiB for each CPU.
const _: () = assert!(size_of::<State>() + size_of::<Shared>() <= 1536);

/// What only the CPU itself uses.
#[derive(Default)]
pub(crate) struct State {
    /// Nothing if the CPU has no counters that genpmu knows.
    unit: Option<Unit>,
}

struct Unit {
    thread: Thread,
    /// The hazards that were present when this CPU last looked.
    hazards: u8,
    /// Whether to park as soon as the last event leaves, since the CPU is going offline.
    closing: bool,
    cpu: CpuId,
    /// Whose [`Shared`] has this CPU's core's registers.
    core: CpuId,
    running: bool,
    /// The bank's clock at the last tick.
    last_clock: u32,
}

/// What other CPUs use too.
#[pin_data]
pub(super) struct Shared {
    core_type: Atomic<u32>,
    running: Atomic<bool>,
    /// The core whose register this CPU waits for.
    waiting_for: Atomic<u32>,
    /// The core that this CPU is a thread of.
    core: Atomic<u32>,
    /// The only CPU that may take the registers of the core that has this number.
    turn: Atomic<u32>,
    #[pin]
    registers: RawSpinLock<Extras>,
}

impl Shared {
    pub(super) fn new() -> impl PinInit<Self> {
        pin_init!(Self {
            core_type: Atomic::new(NOBODY),
            running: Atomic::new(false),
            waiting_for: Atomic::new(NOBODY),
            core: Atomic::new(NOBODY),
            turn: Atomic::new(NOBODY),
            registers <- RawSpinLock::new(Extras::default()),
        })
    }

    pub(super) fn core_type(&self) -> Option<CoreType> {
        CoreType::ALL
            .get(self.core_type.load(Relaxed) as usize)
            .copied()
    }

    pub(super) fn is_running(&self) -> bool {
        self.running.load(Acquire)
    }
}

/// The way to a core's registers. Most events never take it, so it looks nothing up before it must.
struct CoreOf<'a>(&'a Direct, CpuId);

impl Core for CoreOf<'_> {
    fn lock(&self, f: &mut dyn FnMut(&mut Extras)) {
        self.0.cpus.get(self.1).registers.with(f);
    }
}

impl Tenants for Residents<'_, Direct> {
    fn pause(&self) {
        for event in self.iter() {
            tally::detach(event);
        }
    }

    fn follow(&self, moved: &dyn Fn(usize) -> usize) {
        for event in self.iter() {
            let old = last_seat(event);
            set_seat(
                event,
                Seat {
                    slot: moved(old.slot.into()) as u8,
                    ..old
                },
            );
        }
    }
}

/// The counter of a seat.
pub(super) fn meter(seat: Seat, width: u8) -> Meter {
    Meter {
        index: rdpmc_index(seat.slot.into()),
        width,
        note: [seat.slot, seat.extra],
    }
}

#[inline]
fn last_seat(event: &Event<Counting>) -> Seat {
    let [slot, extra] = event.data().dial.meter().note;
    Seat { slot, extra }
}

#[inline]
fn set_seat(event: &Event<Counting>, seat: Seat) {
    let dial = &event.data().dial;
    dial.set(meter(seat, dial.meter().width));
}

impl State {
    /// The steady context switch: the event finds the counter that it last had as it left it.
    #[inline]
    pub(super) fn add_quickly(&mut self, event: &Event<Counting>) -> bool {
        let (data, last) = (event.data(), last_seat(event));
        self.unit.as_mut().is_some_and(|unit| {
            unit.hazards & data.fears == 0 && unit.thread.retake(&data.placement, last)
        })
    }

    #[inline]
    pub(super) fn del_quickly(&mut self, event: &Event<Counting>) -> bool {
        let (data, seat) = (event.data(), last_seat(event));
        let Some(unit) = self.unit.as_mut().filter(|unit| !unit.closing) else {
            return false;
        };
        let vacated = unit.thread.vacate(&data.placement, seat);
        if vacated {
            if let Some(reading) = tally::detach(event) {
                unit.thread.bank.note_reading(seat.slot.into(), reading);
            }
        }
        vacated
    }
}

/// Starts the events that were added. Those of a group that did not fit are gone by now, and have counted nothing.
#[inline]
pub(super) fn settle(local: &mut Local<'_, Direct>) {
    let Some(unit) = &mut local.state.unit else {
        return;
    };
    for event in local.residents.iter() {
        // One that only stepped off for the batch goes on from where it stopped.
        let known = |meter: Meter| unit.thread.bank.reading(meter.note[0].into());
        // The newest events come first.
        if !tally::attach(event, known) {
            break;
        }
    }
    unit.thread.bank.forget_readings();
}

/// Tells the quick path which hazards are present now.
pub(super) fn note_hazards(local: &mut Local<'_, Direct>) {
    let hazards = &local.backend().hazards;
    if let Some(unit) = &mut local.state.unit {
        unit.hazards = hazards.look();
    }
}

#[inline]
pub(super) fn add(local: &mut Local<'_, Direct>, event: &Event<Counting>) -> Option<()> {
    let (backend, data) = (local.backend(), event.data());
    let unit = local.state.unit.as_mut().filter(|_| data.reserved)?;
    let running = unit.running;
    if !running || unit.hazards & data.fears != 0 {
        unit.hazards = backend.hazards.look();
        (unit.hazards & data.fears == 0).then_some(())?;
    }
    if !running {
        power_on(local)?;
    }

    let unit = local.state.unit.as_mut()?;
    let yields = unit.thread.needs_core(&data.placement) && !event.is_pinned() && {
        let turn = backend.cpus.get(unit.core).turn.load(Relaxed);
        turn != NOBODY && turn != unit.cpu.as_u32()
    };
    let core = CoreOf(backend, unit.core);
    let result = match yields {
        true => Err(Taken::OnThread),
        false => unit.thread.add(
            &mut Registers,
            &core,
            &local.residents,
            &data.placement,
            last_seat(event),
        ),
    };
    match result {
        Ok(seat) => {
            set_seat(event, seat);
            return Some(());
        }
        Err(Taken::BySibling)
            if backend
                .cpus
                .here()
                .waiting_for
                .xchg(unit.core.as_u32(), Full)
                == NOBODY =>
        {
            local.set_timer(TURN)
        }
        Err(_) => {}
    }
    if !local.is_online() {
        park_if_idle(local);
    }
    None
}

#[inline]
pub(super) fn del(local: &mut Local<'_, Direct>, event: &Event<Counting>) {
    tally::detach(event);
    let backend = local.backend();
    if let Some(unit) = &mut local.state.unit {
        unit.thread.remove(
            &mut Registers,
            &CoreOf(backend, unit.core),
            &event.data().placement,
            last_seat(event),
        );
    }
    if !local.is_online() {
        park_if_idle(local);
    }
}

fn power_on(local: &mut Local<'_, Direct>) -> Option<()> {
    let backend = local.backend();
    let unit = local.state.unit.as_mut()?;
    // Firmware may use a counter on this CPU only.
    if unit.thread.in_use(&mut Registers) {
        return None;
    }
    unit.thread
        .power_on(&mut Registers, &CoreOf(backend, unit.core));
    unit.running = true;
    backend.cpus.here().running.store(true, Relaxed);
    local.set_timer(TICK);
    Some(())
}

#[cold]
pub(super) fn park_if_idle(local: &mut Local<'_, Direct>) {
    let backend = local.backend();
    let Some(unit) = local
        .state
        .unit
        .as_mut()
        .filter(|unit| unit.running && unit.thread.bank.is_idle())
    else {
        return;
    };
    unit.thread
        .power_off(&mut Registers, &CoreOf(backend, unit.core));
    unit.running = false;
    local.cancel_timer();
    let shared = backend.cpus.here();
    shared.waiting_for.store(NOBODY, Relaxed);
    shared.running.store(false, Release);
}

pub(super) fn tick(local: &mut Local<'_, Direct>) {
    let backend = local.backend();
    let Some(unit) = local.state.unit.as_mut().filter(|unit| unit.running) else {
        return;
    };
    local.residents.iter().for_each(tally::fold);

    let is_waiting = backend.cpus.here().waiting_for.load(Relaxed) != NOBODY;
    if is_waiting {
        backend.schedule_work();
    }

    let clock = unit.thread.bank.clock();
    let is_unused = core::mem::replace(&mut unit.last_clock, clock) == clock && !is_waiting;
    local.set_timer(TICK);
    if is_unused {
        park_if_idle(local);
    }
}

/// Gives each CPU that waits for a register of its core a turn with it. The sibling's events have no cause to rotate, so
/// they would keep it for ever.
pub(super) fn take_turns(backend: &Backend<Direct>) {
    for waiter in possible() {
        let Some(core) = CpuId::from_u32(backend.cpus.get(waiter).waiting_for.load(Relaxed)) else {
            continue;
        };
        let turn = &backend.cpus.get(core).turn;
        turn.store(waiter.as_u32(), Relaxed);
        possible()
            .filter(|&cpu| {
                cpu != waiter && backend.cpus.get(cpu).core.load(Relaxed) == core.as_u32()
            })
            .for_each(|sibling| backend.reschedule(sibling));
        backend.cpus.get(waiter).waiting_for.store(NOBODY, Relaxed);
        backend.reschedule(waiter);
        turn.store(NOBODY, Relaxed);
    }
}

pub(super) fn hotplug(local: &mut Local<'_, Direct>) {
    if local.state.unit.is_none() {
        identify(local);
    }
    let online = local.is_online();
    if let Some(unit) = &mut local.state.unit {
        unit.closing = !online;
        if unit.running {
            local.set_timer(TICK);
        }
    }
    park_if_idle(local);
}

fn identify(local: &mut Local<'_, Direct>) {
    let (backend, cpu) = (local.backend(), CpuId::current());
    let core_type = Cpu::identify(cpuid).core_type;
    let (core, index) = core_and_thread(cpu);
    let shared = backend.cpus.here();
    shared.core_type.store(core_type as u32, Relaxed);
    shared.core.store(core.as_u32(), Relaxed);
    local.state.unit = backend.machine.kind(core_type).map(|kind| Unit {
        thread: Thread::new(kind.layout, index),
        hazards: 0,
        closing: false,
        cpu,
        core,
        running: false,
        last_clock: 0,
    });
}

pub(super) fn suspend(local: &mut Local<'_, Direct>) {
    let backend = local.backend();
    if let Some(unit) = local.state.unit.as_mut().filter(|unit| unit.running) {
        local.residents.pause();
        unit.thread
            .power_off(&mut Registers, &CoreOf(backend, unit.core));
    }
}

pub(super) fn resume(local: &mut Local<'_, Direct>) {
    let backend = local.backend();
    if let Some(unit) = local.state.unit.as_mut().filter(|unit| unit.running) {
        unit.thread
            .power_on(&mut Registers, &CoreOf(backend, unit.core));
        settle(local);
    }
}

/// Checks that this CPU's counters are there and free, and with `probe` that they count. No event may have them.
pub(super) fn examine(local: &mut Local<'_, Direct>, probe: bool) -> Result<(), Obstacle> {
    let backend = local.backend();
    let unit = local.state.unit.as_mut().ok_or(Obstacle::Busy)?;
    let mut registers = Unproven::default();
    let in_use = unit.thread.in_use(&mut registers);
    let mut counts = true;
    if probe && !in_use {
        let kind = backend
            .cpus
            .here()
            .core_type()
            .and_then(|core_type| backend.machine.kind(core_type));
        probe::read_counters(&mut registers, &unit.thread);
        counts = !registers.faulted
            && kind.is_some_and(|kind| {
                probe::counters_count(&mut registers, &kind.catalogue, &mut unit.thread)
            });
    }
    match (registers.faulted, in_use, counts) {
        (true, _, _) => Err(Obstacle::Faults),
        (_, true, _) => Err(Obstacle::Firmware),
        (_, _, false) => Err(Obstacle::Dead),
        _ => Ok(()),
    }
}
