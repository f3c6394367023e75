// SPDX-License-Identifier: GPL-2.0

//! The PMU as one hardware thread uses it: its counters, its extra registers, and those of its core.

use super::{
    bank::{Bank, Tenants},
    extras::{Cost, Extras},
    hal::{netburst, Layout, Msr},
    models::Offcore,
    placement::{Extra, Placement},
};

/// The registers that a core's threads share: two offcore responses, or Pentium 4's two PEBS registers.
pub type CoreRegisters = Extras<2>;

/// A way to the registers of a thread's core.
pub trait Core {
    /// Calls `f` with no other thread in between.
    fn with<R>(&self, f: impl FnOnce(&mut CoreRegisters) -> R) -> R;
}

impl Core for core::cell::Cell<CoreRegisters> {
    fn with<R>(&self, f: impl FnOnce(&mut CoreRegisters) -> R) -> R {
        let mut registers = self.take();
        let result = f(&mut registers);
        self.set(registers);
        result
    }
}

/// What an event holds while it is on a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    /// Its counter.
    pub slot: u8,
    /// The index of its offcore response register, if it has one.
    pub offcore: u8,
}

/// Why an event has to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    /// The thread's other events have what it needs.
    OnThread,
    /// A register of the core holds another value.
    OnCore,
}

/// One hardware thread's PMU.
pub struct Thread {
    /// Its counters.
    pub bank: Bank,
    /// Which of its core's threads it is, 0 or 1.
    pub index: usize,
    layout: Layout,
    /// Enough for an ESCR for each of a thread's nine counters.
    extras: Extras<9>,
}

impl Thread {
    /// A thread whose counters are off.
    pub fn new(layout: Layout, index: usize) -> Self {
        Self {
            bank: Bank::default(),
            index,
            layout,
            extras: Extras::default(),
        }
    }

    /// Seats an event that needs no extra register where it last sat, if that takes no write.
    #[inline]
    pub fn retake(&mut self, placement: &Placement, last: Seat) -> bool {
        placement.extra == Extra::None
            && self.bank.retake(
                last.slot.into(),
                placement.want(self.index),
                placement.select,
            )
    }

    /// Seats an event, by preference where it `last` sat.
    pub fn add(
        &mut self,
        msr: &mut impl Msr,
        core: &impl Core,
        tenants: &impl Tenants,
        placement: &Placement,
        last: Seat,
    ) -> Result<Seat, Taken> {
        let want = placement.want(self.index);
        // An event that will find no counter should not disturb any other register.
        if !self.bank.has_room(want) {
            return Err(Taken::OnThread);
        }
        let (offcore, code) = self.acquire_extra(msr, core, placement.extra)?;
        let select = placement.select | u64::from(code);
        let slot = if self.bank.retake(last.slot.into(), want, select) {
            Some(last.slot)
        } else {
            self.bank
                .take(msr, &self.layout, want, select, tenants)
                .map(|slot| slot as u8)
        };
        slot.map(|slot| Seat { slot, offcore }).ok_or_else(|| {
            self.release_extra(msr, core, placement.extra, offcore);
            Taken::OnThread
        })
    }

    /// Takes an event off its seat.
    #[inline]
    pub fn remove(
        &mut self,
        msr: &mut impl Msr,
        core: &impl Core,
        placement: &Placement,
        seat: Seat,
    ) {
        self.bank
            .vacate(seat.slot.into(), placement.want(self.index));
        if placement.extra != Extra::None {
            self.release_extra(msr, core, placement.extra, seat.offcore);
        }
    }

    /// Whether someone else, such as firmware, has enabled a counter. Ask only while the thread is off.
    pub fn in_use(&self, msr: &mut impl Msr) -> bool {
        self.layout.in_use(msr, self.index)
    }

    /// Lets the counters run, with the events that were seated at [`Self::power_off`].
    pub fn power_on(&mut self, msr: &mut impl Msr, core: &impl Core) {
        self.bank
            .power_on(msr, &self.layout, self.layout.usable[self.index % 2]);
        if !self.bank.is_idle() {
            self.extras.restore(msr);
            core.with(|registers| registers.restore(msr));
            self.bank.restore(msr, &self.layout);
        }
    }

    /// Leaves the hardware as it was found. Events that are seated must be paused.
    pub fn power_off(&mut self, msr: &mut impl Msr, core: &impl Core) {
        self.bank.power_off(msr, &self.layout);
        self.extras.clear_unused(msr);
        if self.layout.shared_offcore {
            core.with(|registers| registers.clear_unused(msr));
        }
    }

    /// Returns the index of the offcore register, if any, and the event code that counts through it.
    fn acquire_extra(
        &mut self,
        msr: &mut impl Msr,
        core: &impl Core,
        extra: Extra,
    ) -> Result<(u8, u16), Taken> {
        let offcore = self.layout.offcore;
        match extra {
            Extra::None => Ok((0, 0)),
            Extra::Offcore(value) if self.layout.shared_offcore => core
                .with(|registers| acquire_offcore(registers, msr, offcore, value))
                .ok_or(Taken::OnCore),
            Extra::Offcore(value) => {
                acquire_offcore(&mut self.extras, msr, offcore, value).ok_or(Taken::OnThread)
            }
            Extra::Escr {
                msrs,
                value,
                pebs_enable,
                matrix_vert,
            } => {
                let escr = msrs[self.index % 2].into();
                self.extras
                    .acquire(msr, escr, netburst::escr_on(self.index, value))
                    .ok_or(Taken::OnThread)?;
                let matrix = [
                    (netburst::PEBS_ENABLE, pebs_enable.into()),
                    (netburst::PEBS_MATRIX_VERT, matrix_vert.into()),
                ];
                if pebs_enable != 0 && !core.with(|registers| acquire_all(registers, msr, matrix)) {
                    self.extras.release(escr);
                    return Err(Taken::OnCore);
                }
                Ok((0, 0))
            }
        }
    }

    fn release_extra(&mut self, msr: &mut impl Msr, core: &impl Core, extra: Extra, offcore: u8) {
        match (extra, self.layout.offcore.get(usize::from(offcore))) {
            (Extra::Offcore(_), Some(register)) if self.layout.shared_offcore => {
                core.with(|registers| registers.release(register.msr));
            }
            (Extra::Offcore(_), Some(register)) => self.extras.release(register.msr),
            (
                Extra::Escr {
                    msrs, pebs_enable, ..
                },
                _,
            ) => {
                self.extras.release(msrs[self.index % 2].into());
                if pebs_enable != 0 {
                    core.with(|registers| {
                        registers.release(netburst::PEBS_ENABLE);
                        registers.release(netburst::PEBS_MATRIX_VERT);
                        registers.clear_unused(msr);
                    });
                }
            }
            _ => {}
        }
    }
}

fn acquire_offcore<const N: usize>(
    extras: &mut Extras<N>,
    msr: &mut impl Msr,
    registers: &[Offcore],
    value: u64,
) -> Option<(u8, u16)> {
    let (index, register) = registers
        .iter()
        .enumerate()
        .min_by_key(|(_, register)| extras.cost(register.msr, value))?;
    extras.acquire(msr, register.msr, value)?;
    Some((index as u8, register.select))
}

/// Acquires every register, or none.
fn acquire_all(registers: &mut CoreRegisters, msr: &mut impl Msr, values: [(u32, u64); 2]) -> bool {
    values
        .iter()
        .all(|&(address, value)| registers.cost(address, value) != Cost::Taken)
        && values
            .iter()
            .all(|&(address, value)| registers.acquire(msr, address, value).is_some())
}

/// Whether some events can all be on one thread of an otherwise idle core. Nothing is programmed.
pub fn fit_together<'a>(
    layout: &Layout,
    index: usize,
    mut placements: impl Iterator<Item = &'a Placement>,
) -> bool {
    let (mut thread, core) = (Thread::new(*layout, index), core::cell::Cell::default());
    placements.all(|placement| {
        thread
            .add(&mut Nowhere, &core, &Nowhere, placement, Seat::default())
            .is_ok()
    })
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

    fn resume(&self, _: impl Fn(usize) -> usize) {}
}
