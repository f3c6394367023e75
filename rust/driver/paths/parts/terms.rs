// SPDX-License-Identifier: GPL-2.0

//! Counts a composed or pooled event: the weighted differences of its parts while it is on a CPU.

use super::{
    pool::{Entry, PooledCounter},
    small_vec::SmallVec,
};
use crate::{
    abstractions::{
        cpu::IrqsOff,
        local::Local64,
        perf::{Event, OwnCounter, Reading},
    },
    engine::{
        cpu::CoreType,
        estimate::{rise, Pending},
    },
};
use kernel::{prelude::*, sync::Arc};

/// Where a part's counter is.
pub(super) enum Place {
    /// On the event's task or cgroup.
    Own(OwnCounter),
    /// In the pool.
    Pool(Arc<Entry>),
}

impl Place {
    pub(super) fn share(&self) -> Self {
        match self {
            Self::Own(counter) => Self::Own(counter.share()),
            Self::Pool(entry) => Self::Pool(entry.clone()),
        }
    }
}

/// One part of one event.
pub(super) struct Term {
    pub(super) place: Place,
    pub(super) core_type: CoreType,
    weight: i8,
    /// The bits in its counter.
    width: u8,
    /// Which counter the last reading was of, or [`NO_COUNTER`].
    counter: Local64,
    /// That reading.
    count: Local64,
    waited: Local64,
    /// The running time that a pooled counter had recorded when the event came onto the CPU.
    running_before: Local64,
    /// How far the last two readings were apart.
    count_change: Local64,
    wait_change: Local64,
    /// A [`Pending`].
    pending_count: Local64,
    pending_time: Local64,
}

/// The core numbers events from 1.
const NO_COUNTER: u64 = 0;
/// An event's own part is never replaced, so one number serves for all.
const OWN_COUNTER: u64 = 1;

impl Term {
    pub(super) fn new(place: Place, core_type: CoreType, weight: i8, width: u8) -> Self {
        Self {
            place,
            core_type,
            weight,
            width,
            counter: Local64::default(),
            count: Local64::default(),
            waited: Local64::default(),
            running_before: Local64::default(),
            count_change: Local64::default(),
            wait_change: Local64::default(),
            pending_count: Local64::default(),
            pending_time: Local64::default(),
        }
    }

    /// The same term, for a task that inherits the event.
    pub(super) fn inherit(&self) -> Self {
        Self::new(self.place.share(), self.core_type, self.weight, self.width)
    }

    #[inline(always)]
    fn pooled<'a>(&'a self, irqs: &'a IrqsOff) -> Option<PooledCounter<'a>> {
        match &self.place {
            Place::Pool(entry) => entry.here(irqs),
            Place::Own(_) => None,
        }
    }

    /// Takes a new reading, and returns it with the number of its counter.
    #[inline(always)]
    fn read<D>(&self, irqs: &IrqsOff, event: &Event<D>, batch: Option<u64>) -> (u64, Reading) {
        let found = match &self.place {
            Place::Pool(entry) => entry.read(irqs, event, self.width, batch),
            Place::Own(part) => match part.beside(irqs, event) {
                Some(counter) => counter
                    .reading(event, self.width)
                    .map(|reading| (OWN_COUNTER, reading)),
                // It opens before the event's system call returns, and counts from 0.
                None => part.is_pending().then(|| (OWN_COUNTER, Reading::default())),
            },
        };
        self.record(found.unwrap_or_default())
    }

    #[inline(always)]
    fn record(&self, (counter, reading): (u64, Reading)) -> (u64, Reading) {
        self.counter.set(counter);
        self.count.set(reading.count);
        self.waited.set(reading.waited);
        (counter, reading)
    }
}

/// The terms of an event, and what it has yet to pass on to perf's core.
pub(super) struct Terms {
    /// Those of one core type are adjacent.
    all: SmallVec<Term>,
    /// For each core type, the index of its first term and the number of them.
    by_core_type: [(u8, u8); CoreType::ALL.len()],
    /// Whether it is one pooled counter, with a weight of 1, on each type of core, and runs even while that waits.
    is_one_pooled_counter: bool,
    /// Whether the event runs only while all of its parts do.
    pub(super) is_all_or_nothing: bool,
    /// The event's enabled time at the last reading.
    read_at: Local64,
    /// Whether any term has had to wait, so that others may have something pending.
    has_waited: Local64,
    /// What the count must gain before it rises again.
    deficit: Local64,
    /// Running time that is still to be deducted.
    lost: Local64,
}

impl Terms {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            all: SmallVec::new(),
            by_core_type: Default::default(),
            is_one_pooled_counter: false,
            is_all_or_nothing: false,
            read_at: Local64::default(),
            has_waited: Local64::default(),
            deficit: Local64::default(),
            lost: Local64::default(),
        }
    }

    /// Prepares an empty one for this many terms.
    pub(super) fn prepare(&mut self, len: usize, is_all_or_nothing: bool) -> Result {
        self.is_all_or_nothing = is_all_or_nothing;
        self.is_one_pooled_counter = !is_all_or_nothing;
        self.all.reserve(len)
    }

    pub(super) fn push(&mut self, term: Term) -> Result {
        let (first, len) = &mut self.by_core_type[term.core_type as usize];
        self.is_one_pooled_counter &=
            *len == 0 && term.weight == 1 && matches!(term.place, Place::Pool(_));
        (*first, *len) = (
            (self.all.len() as u8).wrapping_sub(*len),
            len.wrapping_add(1),
        );
        self.all.push_within_capacity(term)
    }

    #[inline(always)]
    pub(super) fn all(&self) -> &[Term] {
        &self.all
    }

    /// The terms that count on one type of core.
    #[inline(always)]
    pub(super) fn on(&self, core_type: CoreType) -> &[Term] {
        let (first, len) = self.by_core_type[core_type as usize];
        let first = usize::from(first);
        self.all
            .get(first..first + usize::from(len))
            .unwrap_or_default()
    }

    /// The one term that a plain pooled event has on this CPU, with its counter.
    #[inline(always)]
    fn only_term<'a>(&'a self, irqs: &'a IrqsOff) -> Option<(&'a Term, PooledCounter<'a>)> {
        self.is_one_pooled_counter.then_some(())?;
        let term = match &self.all {
            SmallVec::Inline(term) => term.as_ref(),
            SmallVec::Heap(terms) => terms.iter().find(|term| term.pooled(irqs).is_some()),
        }?;
        Some((term, term.pooled(irqs)?))
    }

    /// What the only term has counted until this reading, if it has not waited and nothing is pending.
    #[inline(always)]
    fn plain_gain(&self, term: &Term, (counter, now): (u64, Reading)) -> Option<u64> {
        let is_plain = counter == term.counter.get()
            && now.waited == term.waited.get()
            && self.has_waited.get() | self.deficit.get() == 0;
        now.count.checked_sub(term.count.get()).filter(|_| is_plain)
    }

    /// Does all of [`Self::begin`] for a plain pooled event. Like the next two, it makes no call.
    #[inline(always)]
    pub(super) fn begin_fast<D>(&self, irqs: &IrqsOff, event: &Event<D>, batch: u64) -> Option<()> {
        let (term, counter) = self.only_term(irqs)?;
        term.running_before.set(counter.recorded_running());
        term.record(match counter.read_if_active(term.width, Some(batch)) {
            Some(reading) => reading,
            None => counter.read_if_waiting(event)?,
        });
        self.read_at.set(event.recorded_time_enabled());
        Some(())
    }

    /// Does all of [`Self::update`] for such an event, if its counter has run ever since the last reading.
    #[inline(always)]
    pub(super) fn update_fast<D>(&self, irqs: &IrqsOff, event: &Event<D>) -> Option<()> {
        let (term, counter) = self.only_term(irqs)?;
        let gain = self.plain_gain(term, counter.read_if_active(term.width, None)?)?;
        event.count().add(gain);
        term.count.add(gain);
        self.read_at.set(event.recorded_time_enabled());
        Some(())
    }

    /// Does the last update of such an event before it leaves the CPU, if its counter has only run or only waited.
    #[inline(always)]
    pub(super) fn end_fast<D>(
        &self,
        irqs: &mut IrqsOff,
        event: &Event<D>,
        batch: u64,
    ) -> Option<()> {
        let (term, counter) = self.only_term(irqs)?;
        if let Some(reading) = counter.read_if_active(term.width, Some(batch)) {
            event.count().add(self.plain_gain(term, reading)?);
            return Some(());
        }
        // A read in an NMI may have left some of this wait in `lost`.
        let is_plain = self.has_waited.get() == 0
            && counter.has_only_waited(term.counter.get(), term.running_before.get());
        is_plain.then(|| event.deduct_time_since(irqs, self.read_at.get()))
    }

    /// Takes the readings that the event counts from. Returns whether all of its parts are there.
    #[inline(always)]
    pub(super) fn begin<D>(
        &self,
        terms: &[Term],
        irqs: &IrqsOff,
        event: &Event<D>,
        batch: Option<u64>,
    ) -> bool {
        self.read_at.set(event.recorded_time_enabled());
        let mut is_complete = !terms.is_empty();
        for term in terms {
            is_complete &= term.read(irqs, event, batch).0 != NO_COUNTER;
        }
        is_complete
    }

    /// Adds what the parts have counted since the last readings to the event.
    #[inline(always)]
    pub(super) fn update<D>(
        &self,
        terms: &[Term],
        irqs: &IrqsOff,
        event: &Event<D>,
        batch: Option<u64>,
    ) {
        let mut change = 0i64;
        let mut waited = self.has_waited.get() | u64::from(terms.is_empty());
        for term in terms {
            let before = (term.counter.get(), term.count.get(), term.waited.get());
            let (count, wait) = match term.read(irqs, event, batch) {
                (counter, now) if counter == before.0 && counter != NO_COUNTER => (
                    now.count.wrapping_sub(before.1),
                    now.waited.saturating_sub(before.2),
                ),
                _ => (0, u64::MAX),
            };
            term.count_change.set(count);
            term.wait_change.set(wait);
            change = change.wrapping_add((count as i64).wrapping_mul(term.weight.into()));
            waited |= wait;
        }
        if waited != 0 {
            change = self.estimate(terms, irqs, event);
        }
        self.read_at.set(event.recorded_time_enabled());
        let (gain, deficit) = rise(change, self.deficit.get());
        self.deficit.set(deficit);
        event.count().add(gain);
    }

    /// The sum's change over the time in which all of its terms ran. The rest leaves the event's running time.
    #[cold]
    #[inline(never)]
    fn estimate<D>(&self, terms: &[Term], irqs: &IrqsOff, event: &Event<D>) -> i64 {
        let elapsed = event.time_enabled().saturating_sub(self.read_at.get());
        let pending = |term: &Term| Pending {
            count: term
                .pending_count
                .get()
                .wrapping_add(term.count_change.get()),
            time: term
                .pending_time
                .get()
                .wrapping_add(elapsed.saturating_sub(term.wait_change.get())),
        };
        let running = terms
            .iter()
            .map(|term| pending(term).time)
            .min()
            .unwrap_or(0);
        let mut change = 0i64;
        for term in terms {
            let mut pending = pending(term);
            change = change
                .wrapping_add((pending.take(running) as i64).wrapping_mul(term.weight.into()));
            term.pending_count.set(pending.count);
            term.pending_time.set(pending.time);
        }

        self.lost.add(elapsed.saturating_sub(running));
        if event.deduct_time_running(irqs, self.lost.get(), self.is_all_or_nothing) {
            self.lost.set(0);
        }
        let is_pending = |term: &Term| term.pending_time.get() | term.pending_count.get() != 0;
        self.has_waited
            .set((self.lost.get() != 0 || self.all.iter().any(is_pending)).into());
        change
    }
}
