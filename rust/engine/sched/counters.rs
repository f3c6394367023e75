// SPDX-License-Identifier: GPL-2.0

//! One CPU's counters, which are left running.
//!
//! A counter keeps its event select when its event is descheduled. The event finds it unchanged when it comes back, so a
//! context switch writes no register.

use super::assign::assign;
use crate::engine::hal::{Constraint, CounterIdx, Layout, Msr, Selects};

const EVEN_COUNTERS: u32 = 0x5555_5555;

/// The events that have a counter at the moment.
pub trait ActiveEvents {
    /// Their counters are about to be written. They must update their counts now, and read new start values afterwards.
    fn pause(&self);
    /// They have been moved. `new_counter` maps each one's old counter to its new one.
    fn reassign(&self, new_counter: &dyn Fn(CounterIdx) -> CounterIdx);
}

/// For a caller that keeps no counts.
pub struct NoEvents;

impl ActiveEvents for NoEvents {
    fn pause(&self) {}

    fn reassign(&self, _: &dyn Fn(CounterIdx) -> CounterIdx) {}
}

/// The state of one CPU's counters.
#[derive(Default)]
pub struct HwCounters {
    /// What each counter is programmed with.
    selects: Selects,
    /// The batch in which each counter was last released.
    released_in: [u64; CounterIdx::COUNT],
    /// The value that each counter had then.
    released_at: [u64; CounterIdx::COUNT],
    /// The counters that each counter's event could be moved to.
    alternatives: [u32; CounterIdx::COUNT],
    /// The counters that events occupy.
    busy: u32,
    /// The even counters that are merged with the next.
    pairs: u32,
    /// The counters that may hold a count.
    dirty: u32,
    /// The number of the present batch.
    batch: u64,
    /// The global control's original value, if it had to be changed.
    saved_global: Option<u64>,
}

impl HwCounters {
    /// Takes `counter` if it is free and already programmed with `select`, as it is in a steady context switch.
    #[inline]
    pub(super) fn reuse(
        &mut self,
        counter: CounterIdx,
        constraint: Constraint,
        select: u64,
    ) -> bool {
        let reused = constraint.counters & counter.bit() != 0
            && self.reuse_same(counter, constraint.span(counter), select);
        if reused {
            self.alternatives[counter] = constraint.counters;
        }
        reused
    }

    /// [`Self::reuse`] for an event with no extra register. Equal selects then have equal constraints, which need no check.
    #[inline]
    pub(super) fn reuse_same(&mut self, counter: CounterIdx, span: u32, select: u64) -> bool {
        let is_ready = self.selects[counter] == select && self.busy & span == 0;
        if is_ready {
            self.busy |= span;
        }
        is_ready
    }

    /// Frees a counter and leaves it running. Its `value` is cached for an event that takes it in this batch.
    #[inline]
    pub(super) fn release(
        &mut self,
        counter: CounterIdx,
        constraint: Constraint,
        value: Option<u64>,
    ) {
        self.busy &= !constraint.span(counter);
        match value {
            Some(value) => {
                (self.released_in[counter], self.released_at[counter]) = (self.batch, value)
            }
            None => self.released_in[counter] = self.batch.wrapping_sub(1),
        }
    }

    /// A counter's value when it was released, if that was in this batch and it has not been programmed since.
    #[inline]
    pub fn cached_value(&self, counter: CounterIdx) -> Option<u64> {
        (self.released_in[counter] == self.batch).then_some(self.released_at[counter])
    }

    /// Starts the next batch, which invalidates the cached counter values.
    #[inline]
    pub fn end_batch(&mut self) {
        self.batch = self.batch.wrapping_add(1);
    }

    /// Finds a counter for an event and programs it, moving other events if that makes room.
    pub(super) fn acquire(
        &mut self,
        msr: &mut dyn Msr,
        layout: &Layout,
        constraint: Constraint,
        select: u64,
        active: &dyn ActiveEvents,
    ) -> Option<CounterIdx> {
        // While all counters are off they tie, so only the highest needs a look.
        let candidates = match constraint.counters.checked_ilog2() {
            Some(highest) if self.dirty == 0 => 1u32.wrapping_shl(highest),
            _ => constraint.counters,
        };
        let free = CounterIdx::each(candidates)
            .filter(|&counter| self.busy & constraint.span(counter) == 0);
        // Prefer a counter that needs no write, then the one that has been free for longest. The highest wins a tie:
        // fixed counters come last, and constrained events need the first general ones.
        let best = free.max_by_key(|&counter| {
            let [_, odd] = counter.pair();
            let age = match constraint.pair {
                true => self.free_for(counter).min(self.free_for(odd)),
                false => self.free_for(counter),
            };
            if self.selects[counter] == select {
                (true, 0)
            } else {
                (false, age)
            }
        });
        let Some(counter) = best else {
            return self.rearrange(msr, layout, constraint, select, active);
        };

        let written = self.program(msr, layout, counter, constraint, select);
        if written && layout.enable_sequence.is_some() && counter.fixed().is_none() {
            active.pause();
            self.run_enable_sequence(msr, layout);
        }
        Some(counter)
    }

    /// A quick test that is false only if an event cannot fit: neither it nor any active event can use a free counter.
    #[inline]
    pub(super) fn may_fit(&self, constraint: Constraint) -> bool {
        let any_free = |counters: u32| counters & !self.busy != 0;
        any_free(constraint.counters)
            || constraint.counters != 0
                && (constraint.pair
                    || self.busy & self.pairs != 0
                    || CounterIdx::each(self.busy)
                        .any(|counter| any_free(self.alternatives[counter])))
    }

    /// Whether no event has a counter.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.busy == 0
    }

    /// Whether no counter has been released since the batch with this number began.
    pub fn is_unused_since(&self, batch: u64) -> bool {
        CounterIdx::each(self.dirty).all(|counter| self.released_in[counter] < batch)
    }

    /// The number of the present batch.
    pub fn batch(&self) -> u64 {
        self.batch
    }

    /// Enables `counters` in the global control. Others write that register too, but always leave every counter enabled.
    pub(super) fn power_on(&mut self, msr: &mut dyn Msr, layout: &Layout, counters: u32) {
        // `release` and `write` mark a cached value as stale with the previous batch's number, so there must be one.
        self.end_batch();
        self.saved_global = layout.enable_globally(msr, counters);
    }

    /// Stops and zeroes every counter that was used, so that no count is left to read.
    ///
    /// Active events keep their counters, for [`Self::restore`].
    pub(super) fn power_off(&mut self, msr: &mut dyn Msr, layout: &Layout) {
        layout.reset(msr, self.dirty);
        if let Some(value) = self.saved_global.take() {
            layout.write_global(msr, value);
        }
        for counter in CounterIdx::each(self.dirty & !self.busy) {
            self.selects[counter] = 0;
        }
        self.dirty = self.busy;
        self.pairs &= self.busy;
        self.end_batch();
    }

    /// Programs the active events' counters again after [`Self::power_off`].
    pub(super) fn restore(&mut self, msr: &mut dyn Msr, layout: &Layout) {
        // A pair's odd counter must be programmed before its even one.
        for half in [!EVEN_COUNTERS, EVEN_COUNTERS] {
            for counter in CounterIdx::each(self.busy & half) {
                self.write(msr, layout, counter, self.selects[counter]);
            }
        }
        self.run_enable_sequence(msr, layout);
    }

    /// How many batches ago a free counter was released. One that is off counts as the oldest.
    fn free_for(&self, counter: CounterIdx) -> u64 {
        let [even, _] = counter.pair();
        let owner = if self.pairs & even.bit() != 0 {
            even
        } else {
            counter
        };
        match self.selects[owner] {
            0 => u64::MAX,
            _ => self.batch.wrapping_sub(self.released_in[owner]),
        }
    }

    /// Moves active events to make room for one whose counters are all busy.
    fn rearrange(
        &mut self,
        msr: &mut dyn Msr,
        layout: &Layout,
        constraint: Constraint,
        select: u64,
        active: &dyn ActiveEvents,
    ) -> Option<CounterIdx> {
        // Each active event is listed under its present counter, and the new one under any other.
        let present = self.busy & !(self.pairs << 1);
        let new = CounterIdx::new((!present).checked_ilog2()? as usize)?;
        let mut constraints = [Constraint::default(); CounterIdx::COUNT];
        let mut selects = self.selects;
        for counter in CounterIdx::each(present) {
            constraints[counter] = Constraint {
                counters: self.alternatives[counter],
                pair: self.pairs & counter.bit() != 0,
            };
        }
        (constraints[new], selects[new]) = (constraint, select);
        let owners = assign(&constraints)?;

        active.pause();
        self.end_batch();
        self.busy = 0;
        let mut moved_to = [CounterIdx::default(); CounterIdx::COUNT];
        for counter in CounterIdx::all() {
            if let Some(owner) = owners[counter] {
                self.program(msr, layout, counter, constraints[owner], selects[owner]);
                moved_to[owner] = counter;
            }
        }
        self.run_enable_sequence(msr, layout);
        active.reassign(&|counter| moved_to[counter]);
        Some(moved_to[new])
    }

    /// Gives an event a free counter. Returns whether a register had to be written.
    fn program(
        &mut self,
        msr: &mut dyn Msr,
        layout: &Layout,
        counter: CounterIdx,
        constraint: Constraint,
        select: u64,
    ) -> bool {
        self.alternatives[counter] = constraint.counters;
        self.busy |= constraint.span(counter);
        if self.selects[counter] == select {
            return false;
        }
        let [even, odd] = counter.pair();
        if constraint.pair != (self.pairs & even.bit() != 0) {
            self.pairs ^= even.bit();
            if constraint.pair {
                self.write(msr, layout, odd, layout.merge_select);
            } else {
                self.write(msr, layout, even, 0);
                self.write(msr, layout, odd, 0);
            }
        }
        self.write(msr, layout, counter, select);
        true
    }

    fn write(&mut self, msr: &mut dyn Msr, layout: &Layout, counter: CounterIdx, select: u64) {
        self.selects[counter] = select;
        self.released_in[counter] = self.batch.wrapping_sub(1);
        self.dirty |= counter.bit();
        let (address, value) = layout.select_register(counter, &self.selects);
        msr.write(address, value);
    }

    /// The sequence zeroes counters, so the active events must be paused.
    fn run_enable_sequence(&mut self, msr: &mut dyn Msr, layout: &Layout) {
        if let Some(sequence) = layout.enable_sequence {
            self.dirty |= sequence(msr, &self.selects);
            self.end_batch();
        }
    }
}
