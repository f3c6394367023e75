// SPDX-License-Identifier: GPL-2.0

//! The PMU as one hardware thread uses it: its counters, its extra registers, and those of its core.

use super::{
    bank::{Bank, Tenants},
    extras::{Cost, Extras},
    hal::{netburst, Layout, Msr},
    models::Offcore,
    placement::{Extra, Placement},
};

/// A way to the registers that a core's threads share: offcore responses, or Pentium 4's PEBS registers.
pub trait Core {
    /// Calls `f` with no other thread in between.
    fn lock(&self, f: &mut dyn FnMut(&mut Extras));
}

impl dyn Core + '_ {
    fn with<R: Default>(&self, mut f: impl FnMut(&mut Extras) -> R) -> R {
        let mut result = R::default();
        self.lock(&mut |registers| result = f(registers));
        result
    }
}

impl Core for core::cell::Cell<Extras> {
    fn lock(&self, f: &mut dyn FnMut(&mut Extras)) {
        let mut registers = self.take();
        f(&mut registers);
        self.set(registers);
    }
}

/// What an event holds while it is on a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    /// Its counter.
    pub slot: u8,
    /// The entry of its offcore response register or ESCR in the [`Extras`], if it has one.
    pub extra: u8,
}

/// Why an event has to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    /// The thread's other events have what it needs.
    OnThread,
    /// The core's other thread needs another value in a register that they share.
    BySibling,
}

/// One hardware thread's PMU. The default has no counters.
#[derive(Default)]
pub struct Thread {
    /// Its counters.
    pub bank: Bank,
    /// Whether it is its core's second thread.
    is_second: bool,
    layout: Layout,
    extras: Extras,
    /// How many of its events use a register of the core.
    core_users: u32,
}

impl Thread {
    /// A thread whose counters are off.
    pub fn new(layout: Layout, index: usize) -> Self {
        Self {
            bank: Bank::default(),
            is_second: index != 0,
            layout,
            extras: Extras::default(),
            core_users: 0,
        }
    }

    /// Does all of [`Self::add`], if what the event `last` had is free and unchanged and is all the thread's own.
    #[inline]
    pub fn retake(&mut self, placement: &Placement, last: Seat) -> bool {
        let (slot, want) = (last.slot.into(), placement.want(self.index()));
        match &placement.extra {
            Extra::None => self
                .bank
                .retake_same(slot, want.span(slot), placement.select),
            Extra::Escr {
                msrs,
                value,
                pebs_enable: 0,
                ..
            } => {
                let (escr, value) = (
                    msrs[self.index()].into(),
                    netburst::escr_on(self.index(), *value),
                );
                let retaken = self.extras.holds(last.extra, escr, value)
                    && self.bank.retake(slot, want, placement.select);
                if retaken {
                    self.extras.share(last.extra);
                }
                retaken
            }
            _ => false,
        }
    }

    /// Does all of [`Self::remove`] for an event that [`Self::retake`] could seat, and keeps its last `reading`.
    #[inline]
    pub fn vacate(&mut self, placement: &Placement, seat: Seat, reading: Option<u64>) -> bool {
        match placement.extra {
            Extra::None => {}
            Extra::Escr { pebs_enable: 0, .. } => self.extras.release(seat.extra),
            _ => return false,
        }
        self.bank
            .vacate(seat.slot.into(), placement.want(self.index()), reading);
        true
    }

    /// Whether an event needs a register that the core's threads share.
    #[inline]
    pub fn needs_core(&self, placement: &Placement) -> bool {
        match placement.extra {
            Extra::None => false,
            Extra::Offcore(_) => self.layout.shared_offcore,
            Extra::Escr { pebs_enable, .. } => pebs_enable != 0,
        }
    }

    /// Which of its core's threads it is, 0 or 1.
    #[inline]
    pub fn index(&self) -> usize {
        self.is_second.into()
    }

    /// The slots that it may use.
    pub fn usable(&self) -> u32 {
        self.layout.usable[self.index()]
    }

    /// Seats an event, by preference where it `last` sat.
    pub fn add(
        &mut self,
        msr: &mut dyn Msr,
        core: &dyn Core,
        tenants: &dyn Tenants,
        placement: &Placement,
        last: Seat,
    ) -> Result<Seat, Taken> {
        let want = placement.want(self.index());
        // An event that will find no counter should not disturb any other register.
        if !self.bank.has_room(want) {
            return Err(Taken::OnThread);
        }
        let (extra, code) = self
            .acquire_extra(msr, core, placement.extra)
            .map_err(|taken| match self.core_users {
                0 => taken,
                _ => Taken::OnThread,
            })?;
        self.core_users = self
            .core_users
            .wrapping_add(self.needs_core(placement).into());

        let select = placement.select | u64::from(code);
        if self.bank.retake(last.slot.into(), want, select) {
            return Ok(Seat { extra, ..last });
        }
        let Some(slot) = self.bank.take(msr, &self.layout, want, select, tenants) else {
            self.release_extra(msr, core, placement, extra);
            return Err(Taken::OnThread);
        };
        Ok(Seat {
            slot: slot as u8,
            extra,
        })
    }

    /// Takes an event off its seat.
    #[inline]
    pub fn remove(
        &mut self,
        msr: &mut dyn Msr,
        core: &dyn Core,
        placement: &Placement,
        seat: Seat,
    ) {
        self.bank
            .vacate(seat.slot.into(), placement.want(self.index()), None);
        self.release_extra(msr, core, placement, seat.extra);
    }

    /// Whether someone else, such as firmware, has enabled a counter. Ask only while the thread is off.
    pub fn in_use(&self, msr: &mut dyn Msr) -> bool {
        self.layout.in_use(msr, self.index())
    }

    /// Lets the counters run, with the events that were seated at [`Self::power_off`].
    pub fn power_on(&mut self, msr: &mut dyn Msr, core: &dyn Core) {
        self.bank.power_on(msr, &self.layout, self.usable());
        if !self.bank.is_idle() {
            self.extras.restore(msr);
            core.with(|registers| registers.restore(msr));
            self.bank.restore(msr, &self.layout);
        }
    }

    /// Leaves the hardware as it was found. Events that are seated must be paused.
    pub fn power_off(&mut self, msr: &mut dyn Msr, core: &dyn Core) {
        self.bank.power_off(msr, &self.layout);
        self.extras.clear_unused(msr);
        if self.layout.shared_offcore {
            core.with(|registers| registers.clear_unused(msr));
        }
    }

    /// Returns the entry of the extra register, and the event code that counts through it if it is an offcore one.
    fn acquire_extra(
        &mut self,
        msr: &mut dyn Msr,
        core: &dyn Core,
        extra: Extra,
    ) -> Result<(u8, u16), Taken> {
        let offcore = self.layout.offcore;
        match extra {
            Extra::None => Ok((0, 0)),
            Extra::Offcore(value) if self.layout.shared_offcore => core
                .with(|registers| acquire_offcore(registers, msr, offcore, value))
                .ok_or(Taken::BySibling),
            Extra::Offcore(value) => {
                acquire_offcore(&mut self.extras, msr, offcore, value).ok_or(Taken::OnThread)
            }
            Extra::Escr {
                msrs,
                value,
                pebs_enable,
                matrix_vert,
            } => {
                let (escr, value) = (
                    msrs[self.index()].into(),
                    netburst::escr_on(self.index(), value),
                );
                // A counter may count another event from now on, with no write of its own.
                self.bank.end_batch();
                let entry = self
                    .extras
                    .acquire(msr, escr, value)
                    .ok_or(Taken::OnThread)?;
                let matrix = [
                    (netburst::PEBS_ENABLE, pebs_enable.into()),
                    (netburst::PEBS_MATRIX_VERT, matrix_vert.into()),
                ];
                if pebs_enable != 0 && !core.with(|registers| acquire_all(registers, msr, matrix)) {
                    self.extras.release(entry);
                    return Err(Taken::BySibling);
                }
                Ok((entry, 0))
            }
        }
    }

    fn release_extra(
        &mut self,
        msr: &mut dyn Msr,
        core: &dyn Core,
        placement: &Placement,
        entry: u8,
    ) {
        let needs_core = self.needs_core(placement);
        self.core_users = self.core_users.wrapping_sub(needs_core.into());
        match placement.extra {
            Extra::None => {}
            Extra::Offcore(_) if needs_core => core.with(|registers| registers.release(entry)),
            Extra::Escr { .. } if needs_core => {
                self.extras.release(entry);
                core.with(|registers| {
                    registers.release_address(netburst::PEBS_ENABLE);
                    registers.release_address(netburst::PEBS_MATRIX_VERT);
                    registers.clear_unused(msr);
                });
            }
            Extra::Offcore(_) | Extra::Escr { .. } => self.extras.release(entry),
        }
    }
}

fn acquire_offcore(
    extras: &mut Extras,
    msr: &mut dyn Msr,
    registers: &[Offcore],
    value: u64,
) -> Option<(u8, u16)> {
    let register = registers
        .iter()
        .min_by_key(|register| extras.cost(register.msr, value))?;
    Some((extras.acquire(msr, register.msr, value)?, register.select))
}

/// Acquires every register, or none.
fn acquire_all(registers: &mut Extras, msr: &mut dyn Msr, values: [(u32, u64); 2]) -> bool {
    values
        .iter()
        .all(|&(address, value)| registers.cost(address, value) != Cost::Taken)
        && values
            .iter()
            .all(|&(address, value)| registers.acquire(msr, address, value).is_some())
}

/// Whether some events can all be on each thread of an otherwise idle core. Nothing is programmed.
pub fn fit_together<'a, I: Iterator<Item = &'a Placement>>(
    layout: &Layout,
    placements: impl Fn() -> I,
) -> bool {
    let threads_differ = layout.smt && layout.usable[0] != layout.usable[1];
    for index in 0..=usize::from(threads_differ) {
        let (mut thread, core) = (Thread::new(*layout, index), core::cell::Cell::default());
        for placement in placements() {
            if thread
                .add(&mut Nowhere, &core, &Nowhere, placement, Seat::default())
                .is_err()
            {
                return false;
            }
        }
    }
    true
}

/// No hardware, and no events to tell about it.
pub struct Nowhere;

impl Msr for Nowhere {
    fn read(&mut self, _: u32) -> u64 {
        0
    }

    fn write(&mut self, _: u32, _: u64) {}

    fn count(&mut self, _: u32) -> u64 {
        0
    }
}

impl Tenants for Nowhere {
    fn pause(&self) {}

    fn follow(&self, _: &dyn Fn(usize) -> usize) {}
}
