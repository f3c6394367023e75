// SPDX-License-Identifier: GPL-2.0

//! One thread's counters, left running.
//!
//! A counter keeps its event select when its event leaves, and the bank keeps a shadow of it. An event that comes back
//! finds its counter as it left it, so a context switch writes nothing.

use super::{
    field::ones,
    hal::{amd, global_bits, intel, Layout, Msr, GENERAL},
    schedule::{self, bit, Want, FIRST_FIXED, SLOTS},
};

/// The events that have a counter at the moment.
pub trait Tenants {
    /// Their counters are about to change: they must take their counts, and start afresh afterwards.
    fn pause(&self);
    /// Each is now on the slot that `moved` gives for its old one.
    fn follow(&self, moved: &dyn Fn(usize) -> usize);
}

#[derive(Clone, Copy, Default)]
struct Slot {
    /// What the counter is set to count, or 0 if it is off.
    select: u64,
    /// The batch in which its last event left.
    left_in: u64,
    /// What the counter read then.
    reading: u64,
    /// The slots that its event could use instead.
    choices: u32,
}

/// The state of one thread's counters.
#[derive(Default)]
pub struct Bank {
    slots: [Slot; SLOTS],
    /// The slots that events occupy.
    busy: u32,
    /// The even slots whose next counter has the Merge event.
    pairs: u32,
    /// The slots that may hold a count.
    touched: u32,
    /// The number of the present batch of adds and removals.
    batch: u64,
    /// The global control's value, if it had to be changed.
    found_global: Option<u64>,
}

impl Bank {
    /// Takes `slot` if it is free and already counts `select`. In a steady context switch it is.
    #[inline]
    pub fn retake(&mut self, slot: usize, want: Want, select: u64) -> bool {
        let retaken =
            want.slots & bit(slot) != 0 && self.retake_same(slot, want.span(slot), select);
        if retaken {
            self.slots[slot % SLOTS].choices = want.slots;
        }
        retaken
    }

    /// The same for an event whose `select` alone decides its [`Want`], which the slot therefore knows.
    #[inline]
    pub fn retake_same(&mut self, slot: usize, span: u32, select: u64) -> bool {
        let is_ready = self.slots[slot % SLOTS].select == select && self.busy & span == 0;
        if is_ready {
            self.busy |= span;
        }
        is_ready
    }

    /// Gives up a slot, and leaves its counter running. Its last `reading` serves an event that takes it in this batch.
    #[inline]
    pub fn vacate(&mut self, slot: usize, want: Want, reading: Option<u64>) {
        self.busy &= !want.span(slot);
        let state = &mut self.slots[slot % SLOTS];
        match reading {
            Some(reading) => (state.left_in, state.reading) = (self.batch, reading),
            None => state.left_in = self.batch.wrapping_sub(1),
        }
    }

    /// What a counter read when its last event left, if that was in this batch and it has not been written since.
    #[inline]
    pub fn reading(&self, slot: usize) -> Option<u64> {
        let state = &self.slots[slot % SLOTS];
        (state.left_in == self.batch).then_some(state.reading)
    }

    /// Time passes, so no reading holds any more.
    #[inline]
    pub fn end_batch(&mut self) {
        self.batch = self.batch.wrapping_add(1);
    }

    /// Finds a slot for an event and programs it, moving other events if that makes room.
    pub fn take(
        &mut self,
        msr: &mut dyn Msr,
        layout: &Layout,
        want: Want,
        select: u64,
        tenants: &dyn Tenants,
    ) -> Option<usize> {
        let free = ones(want.slots).filter(|&slot| self.busy & want.span(slot) == 0);
        // A later slot wins a tie: fixed counters come last, and constraints favour the first general ones.
        let best = free.max_by_key(|&slot| match self.slots[slot % SLOTS].select {
            same if same == select => u64::MAX,
            _ => self
                .idle_time(slot)
                .min(self.idle_time(slot | usize::from(want.pair))),
        });
        let Some(slot) = best else {
            return self.rearrange(msr, layout, want, select, tenants);
        };

        if self.program(msr, layout, slot, want, select)
            && layout.enable_sequence
            && slot < FIRST_FIXED
        {
            tenants.pause();
            self.settle(msr, layout);
        }
        Some(slot)
    }

    /// Whether an event may fit, judged quickly: it or some other event can use a free slot.
    #[inline]
    pub fn has_room(&self, want: Want) -> bool {
        let is_free = |slots: u32| slots & !self.busy != 0;
        is_free(want.slots)
            || want.slots != 0
                && (want.pair
                    || self.busy & self.pairs != 0
                    || ones(self.busy).any(|slot| is_free(self.slots[slot % SLOTS].choices)))
    }

    /// Whether no event has a counter.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.busy == 0
    }

    /// Whether no event has left since the batch with this number began.
    pub fn is_unused_since(&self, batch: u64) -> bool {
        ones(self.touched).all(|slot| self.slots[slot % SLOTS].left_in < batch)
    }

    /// The number of the present batch.
    pub fn batch(&self) -> u64 {
        self.batch
    }

    /// Lets the counters in `slots` run. Others write the global control too, but only ever leave it all on.
    pub fn power_on(&mut self, msr: &mut dyn Msr, layout: &Layout, slots: u32) {
        // So that there is a batch before the present one.
        self.end_batch();
        if let Some(global) = layout.global {
            let found = msr.read(global.enable);
            let wanted = found | global_bits(slots);
            self.found_global = (wanted != found).then_some(found);
            if wanted != found {
                msr.write(global.enable, wanted);
            }
        }
    }

    /// Stops and zeroes every counter that was used, so that nothing of the counts is left to read.
    ///
    /// The events keep their slots, for [`Self::restore`].
    pub fn power_off(&mut self, msr: &mut dyn Msr, layout: &Layout) {
        for slot in ones(self.touched & GENERAL) {
            msr.write(layout.select(slot), 0);
        }
        if self.touched & !GENERAL != 0 {
            intel::write_fixed(msr, core::iter::empty());
        }
        for slot in ones(self.touched) {
            msr.write(layout.counter(slot), 0);
            if self.busy & bit(slot) == 0 {
                self.slots[slot % SLOTS].select = 0;
            }
        }
        if let Some(global) = layout.global.filter(|_| self.touched != 0) {
            msr.write(global.clear_overflow, global_bits(self.touched));
        }
        if let Some((global, found)) = layout.global.zip(self.found_global.take()) {
            msr.write(global.enable, found);
        }
        self.touched = self.busy;
        self.end_batch();
        self.pairs &= self.busy;
    }

    /// Programs the events' counters again after [`Self::power_off`].
    pub fn restore(&mut self, msr: &mut dyn Msr, layout: &Layout) {
        // Odd slots first, since a pair's Merge event must be on before its even counter.
        for slot in ones(self.busy & 0xaaaa_aaaa).chain(ones(self.busy & 0x5555_5555)) {
            self.write(msr, layout, slot, self.slots[slot % SLOTS].select);
        }
        self.settle(msr, layout);
    }

    /// For how long nobody has needed a slot as it is programmed.
    fn idle_time(&self, slot: usize) -> u64 {
        let owner = if self.pairs & bit(slot & !1) != 0 {
            slot & !1
        } else {
            slot
        };
        match self.slots[owner % SLOTS] {
            Slot { select: 0, .. } => u64::MAX - 1,
            Slot { left_in, .. } => self.batch.wrapping_sub(left_in),
        }
    }

    /// Makes room for an event whose slots are all taken.
    fn rearrange(
        &mut self,
        msr: &mut dyn Msr,
        layout: &Layout,
        want: Want,
        select: u64,
        tenants: &dyn Tenants,
    ) -> Option<usize> {
        let present = self.busy & !(self.pairs << 1);
        // The newcomer goes in the last entry, since no counter has that slot.
        const NEWCOMER: usize = SLOTS - 1;
        let mut wants = [Want::default(); SLOTS];
        let mut selects = self.slots.map(|slot| slot.select);
        for slot in ones(present) {
            wants[slot % SLOTS] = Want {
                slots: self.slots[slot % SLOTS].choices,
                pair: self.pairs & bit(slot) != 0,
            };
        }
        (wants[NEWCOMER], selects[NEWCOMER]) = (want, select);
        let owners = schedule::assign(&wants)?;

        tenants.pause();
        self.end_batch();
        self.busy = 0;
        let mut moved = [0u8; SLOTS];
        for (slot, owner) in (0..SLOTS).zip(owners) {
            let Some(owner) = owner.map(|owner| usize::from(owner) % SLOTS) else {
                continue;
            };
            self.program(msr, layout, slot, wants[owner], selects[owner]);
            moved[owner] = slot as u8;
        }
        self.settle(msr, layout);
        tenants.follow(&|slot| moved[slot % SLOTS].into());
        Some(moved[NEWCOMER].into())
    }

    /// Gives an event a free slot, and says whether that had to be programmed.
    fn program(
        &mut self,
        msr: &mut dyn Msr,
        layout: &Layout,
        slot: usize,
        want: Want,
        select: u64,
    ) -> bool {
        self.slots[slot % SLOTS].choices = want.slots;
        self.busy |= want.span(slot);
        if self.slots[slot % SLOTS].select == select {
            return false;
        }
        let (even, odd) = (slot & !1, slot | 1);
        if want.pair != (self.pairs & bit(even) != 0) {
            self.pairs ^= bit(even);
            if want.pair {
                self.write(msr, layout, odd, amd::MERGE);
            } else {
                self.write(msr, layout, even, 0);
                self.write(msr, layout, odd, 0);
            }
        }
        self.write(msr, layout, slot, select);
        true
    }

    fn write(&mut self, msr: &mut dyn Msr, layout: &Layout, slot: usize, select: u64) {
        let state = &mut self.slots[slot % SLOTS];
        (state.select, state.left_in) = (select, self.batch.wrapping_sub(1));
        self.touched |= bit(slot);
        if slot < FIRST_FIXED {
            msr.write(layout.select(slot), select);
        } else {
            intel::write_fixed(
                msr,
                self.slots[FIRST_FIXED..].iter().map(|slot| slot.select),
            );
        }
    }

    /// Does what the model needs after its counters were programmed. The tenants must be paused.
    fn settle(&mut self, msr: &mut dyn Msr, layout: &Layout) {
        if layout.enable_sequence {
            intel::run_enable_sequence(msr, self.slots.iter().map(|slot| slot.select));
            self.touched |= 0xf;
            self.end_batch();
        }
    }
}
