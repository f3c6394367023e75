// SPDX-License-Identifier: GPL-2.0

//! The PMU registers of one kind of core, as data that a scheme fills in.

use super::{
    config::{HwConfig, NotDirect},
    counter::{CounterIdx, SmtThread, FIRST_FIXED, GENERAL},
    fixed,
    msr::Msr,
};
use crate::engine::{events::select, field::Field, models::Offcore};

/// The event select of each counter, or 0 for one that is off.
pub type Selects = [u64; CounterIdx::COUNT];

/// A register that enables counters by a bit each, and the one that clears their overflow flags.
#[derive(Clone, Copy, Debug)]
pub(super) struct GlobalControl {
    pub(super) enable: u32,
    pub(super) clear_overflow: u32,
}

/// The PMU registers of one kind of core.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The counters that each of a core's threads may use.
    pub usable: [u32; 2],
    /// Whether a core has a second thread.
    pub smt: bool,
    /// The offcore response registers.
    pub offcore: &'static [Offcore],
    /// Whether a core's threads share those.
    pub shared_offcore: bool,
    /// The event select of a pair's odd counter.
    pub merge_select: u64,
    /// An erratum's workaround, to run whenever a general counter has been programmed. Returns the counters that it zeroed.
    pub enable_sequence: Option<fn(&mut dyn Msr, &Selects) -> u32>,
    /// The address of general counter 0's event select, or CCCR.
    pub(super) first_select: u32,
    /// The address of general counter 0.
    pub(super) first_counter: u32,
    /// How far apart the registers of neighbouring counters are.
    pub(super) stride: u32,
    /// The bit that enables a general counter.
    pub(super) enable: Field,
    pub(super) global: Option<GlobalControl>,
    /// Recognises the scheme's extra registers, other than the offcore ones.
    pub(super) is_extra_register: fn(u32) -> bool,
}

impl Default for Layout {
    /// No counters at all.
    fn default() -> Self {
        Self::plain(0, 0, 0, 0, false)
    }
}

impl Layout {
    /// A layout with general counters only.
    pub(super) const fn plain(
        first_select: u32,
        first_counter: u32,
        stride: u32,
        general: u32,
        smt: bool,
    ) -> Self {
        Self {
            usable: [general & GENERAL; 2],
            smt,
            offcore: &[],
            shared_offcore: false,
            merge_select: 0,
            enable_sequence: None,
            first_select,
            first_counter,
            stride,
            enable: select::EN,
            global: None,
            is_extra_register: |_| false,
        }
    }

    /// Keeps an event to the usable counters. It must have one on each thread, or a task could not migrate.
    pub fn confine(&self, mut config: HwConfig) -> Result<HwConfig, NotDirect> {
        for thread in SmtThread::all() {
            config.counters[thread] &= self.usable[thread];
        }
        match config.counters {
            [0, _] => Err(NotDirect::NoCounter),
            [_, 0] if self.smt => Err(NotDirect::NoCounter),
            _ => Ok(config),
        }
    }

    /// The address of the register that selects what a counter counts. The fixed counters share theirs.
    pub fn select(&self, counter: CounterIdx) -> u32 {
        match counter.fixed() {
            Some(_) => fixed::FIXED_CTR_CTRL,
            None => self
                .first_select
                .wrapping_add(self.stride.wrapping_mul(counter as u32)),
        }
    }

    /// The address of a counter.
    pub fn counter(&self, counter: CounterIdx) -> u32 {
        match counter.fixed() {
            Some(number) => fixed::FIXED_CTR0.wrapping_add(number),
            None => self
                .first_counter
                .wrapping_add(self.stride.wrapping_mul(counter as u32)),
        }
    }

    /// Whether `msr` is one of these registers. They only select and count events; the engine writes no others.
    pub fn owns(&self, msr: u32) -> bool {
        let [first, second] = self.usable;
        let usable = first | second;
        // Whether `msr` is the register of one of the counters in `set`, where `base` is that of the first.
        let is_in = |set: u32, base: u32, stride: u32| {
            let offset = msr.wrapping_sub(base);
            let number = offset
                .checked_div(stride)
                .filter(|number| number.wrapping_mul(stride) == offset);
            number
                .and_then(|number| set.checked_shr(number))
                .is_some_and(|set| set & 1 != 0)
        };
        is_in(usable & GENERAL, self.first_select, self.stride)
            || is_in(usable & GENERAL, self.first_counter, self.stride)
            || is_in(usable >> FIRST_FIXED, fixed::FIXED_CTR0, 1)
            || (usable & !GENERAL != 0 && msr == fixed::FIXED_CTR_CTRL)
            || self
                .global
                .is_some_and(|global| msr == global.enable || msr == global.clear_overflow)
            || self.offcore.iter().any(|register| register.msr == msr)
            || (self.is_extra_register)(msr)
    }

    /// Whether someone has enabled one of a thread's counters.
    pub fn in_use(&self, msr: &mut dyn Msr, thread: SmtThread) -> bool {
        let usable = self.usable[thread];
        CounterIdx::each(usable & GENERAL)
            .any(|counter| self.enable.get(msr.read(self.select(counter))) != 0)
            || (usable & !GENERAL != 0 && fixed::in_use(msr))
    }

    /// The MSR and the value that program one counter with its entry of `selects`.
    pub fn select_register(&self, counter: CounterIdx, selects: &Selects) -> (u32, u64) {
        let value = match counter.fixed() {
            Some(_) => fixed::control(&selects[FIRST_FIXED..]),
            None => selects[counter],
        };
        (self.select(counter), value)
    }

    /// Stops and zeroes a set of counters. If it has a fixed counter, all of those stop.
    pub fn reset(&self, msr: &mut dyn Msr, counters: u32) {
        for counter in CounterIdx::each(counters & GENERAL) {
            msr.write(self.select(counter), 0);
        }
        if counters & !GENERAL != 0 {
            msr.write(fixed::FIXED_CTR_CTRL, 0);
        }
        for counter in CounterIdx::each(counters) {
            msr.write(self.counter(counter), 0);
        }
        if let Some(global) = self.global.filter(|_| counters != 0) {
            msr.write(global.clear_overflow, global_bits(counters));
        }
    }

    /// Enables a set of counters in the global control. Returns its old value, if that had to change.
    pub fn enable_globally(&self, msr: &mut dyn Msr, counters: u32) -> Option<u64> {
        let found = msr.read(self.global?.enable);
        let wanted = found | global_bits(counters);
        (wanted != found).then(|| {
            self.write_global(msr, wanted);
            found
        })
    }

    /// Writes the global control, if there is one.
    pub fn write_global(&self, msr: &mut dyn Msr, value: u64) {
        if let Some(global) = self.global {
            msr.write(global.enable, value);
        }
    }
}

/// The bits of a set of counters in a global control register.
fn global_bits(counters: u32) -> u64 {
    u64::from(counters & GENERAL) | (u64::from(counters >> FIRST_FIXED) << 32)
}
