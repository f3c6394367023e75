// SPDX-License-Identifier: GPL-2.0

//! Reads kernel counters from the callbacks of another event, which they are parts of.
//!
//! This would be `perf_event_read_local`, if that were exported and took inherited events.

use super::{
    event::{clocks_of, time_on},
    Event, KernelCounter,
};
use crate::{
    abstractions::{
        cpu::{self, IrqsOff},
        local::Local64,
        msr::rdpmc,
        percpu::PerCpu,
    },
    bindings,
    engine::hal::advance,
};
use core::{marker::PhantomData, mem::ManuallyDrop, ptr};
use kernel::{
    container_of,
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::{Atomic, Full},
        Arc, SetOnce,
    },
};

/// A counter's totals.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    pub(crate) count: u64,
    /// For how many nanoseconds it has been enabled with no counter.
    pub(crate) waited: u64,
}

/// A kernel counter that can run only on the current CPU, for as long as interrupts are off.
///
/// # Invariants
///
/// The event is allocated for `'a`, and has a context. If it is active, it is so on this CPU.
#[derive(Clone, Copy)]
pub(crate) struct LocalCounter<'a>(*mut bindings::perf_event, PhantomData<&'a IrqsOff>);

impl LocalCounter<'_> {
    #[inline]
    fn state(self) -> bindings::perf_event_state {
        // SAFETY: By the invariant.
        unsafe { (&raw const (*self.0).state).read_volatile() }
    }

    #[inline]
    fn is_active(self) -> bool {
        self.state() == bindings::PERF_EVENT_STATE_ACTIVE
    }

    /// Whether it is enabled, and has no counter.
    #[inline]
    pub(crate) fn is_waiting(self) -> bool {
        self.state() == bindings::PERF_EVENT_STATE_INACTIVE
    }

    /// The x86 driver starts an event that it has added only at the end of the batch.
    #[inline]
    fn is_stopped(self) -> bool {
        // SAFETY: By the invariant.
        let hw_state = unsafe { (*self.0).hw.state } as u32;
        hw_state & bindings::PERF_HES_STOPPED != 0
    }

    /// A number that no other event has had.
    #[inline]
    pub(crate) fn id(self) -> u64 {
        // SAFETY: By the invariant.
        unsafe { (*self.0).id }
    }

    #[inline]
    fn count(self) -> u64 {
        // SAFETY: By the invariant, and the field is a `local64_t`.
        unsafe { Local64::from_ptr((&raw mut (*self.0).count).cast()) }.get()
    }

    /// `total_time_running`.
    #[inline]
    pub(crate) fn recorded_running(self) -> u64 {
        // SAFETY: By the invariant. Only this CPU changes the times.
        unsafe { (*self.0).total_time_running }
    }

    #[inline]
    fn recorded_wait(self) -> u64 {
        // SAFETY: As above.
        unsafe { (*self.0).total_time_enabled }.wrapping_sub(self.recorded_running())
    }

    /// Its totals, if it is active and [`Self::peek`] can read it.
    #[inline(always)]
    pub(crate) fn reading_if_active(self, width: u8) -> Option<Reading> {
        self.is_active().then_some(())?;
        let count = self.peek(width)?;
        let waited = self.recorded_wait();
        Some(Reading { count, waited })
    }

    /// The count of an active event that is stopped, or to which the x86 driver has given a counter of at least `width` bits.
    ///
    /// It reads the counter as a program does through the mapped page, at a third of the cost of the driver's `read`.
    #[inline]
    fn peek(self, width: u8) -> Option<u64> {
        if self.is_stopped() {
            return Some(self.count());
        }
        // SAFETY: By the invariant. The unions of `hw` hold only integers and pointers, and `prev_count` is a `local64_t`.
        let (base, index, previous) = unsafe {
            let hw = &raw mut (*self.0).hw;
            let x86 = &raw const (*hw).__bindgen_anon_1.__bindgen_anon_1;
            (
                (*x86).event_base,
                (*x86).event_base_rdpmc,
                Local64::from_ptr((&raw mut (*hw).prev_count).cast()),
            )
        };
        (base != 0).then(|| loop {
            let before = previous.get();
            let count = self
                .count()
                .wrapping_add(advance(before, rdpmc(index as u32), width));
            // Otherwise the counter has overflowed meanwhile, and its NMI has changed both.
            if previous.get() == before {
                break count;
            }
        })
    }

    /// Its totals when the time of `event` was last updated, if it is waiting for a counter.
    #[inline(always)]
    pub(crate) fn reading_if_waiting<D>(self, event: &Event<D>) -> Option<Reading> {
        self.is_waiting().then_some(())?;
        // SAFETY: By the invariants of both. A waiting counter is still in its context.
        let unrecorded = unsafe {
            let (clocks, now) = (clocks_of(self.0), (*event.clocks()).stamp);
            let time = time_on(self.0, clocks, (*clocks).offset.wrapping_add(now));
            time.saturating_sub((*self.0).tstamp)
        };
        Some(Reading {
            count: self.count(),
            waited: self.recorded_wait().wrapping_add(unrecorded),
        })
    }

    /// The same in any state, unless it has stopped for good.
    #[inline]
    pub(crate) fn reading<D>(self, event: &Event<D>, width: u8) -> Option<Reading> {
        if !self.is_active() {
            return self.reading_if_waiting(event);
        }
        let count = self.peek(width).unwrap_or_else(|| {
            // SAFETY: It is active on this CPU with interrupts off, which is all that `read` needs. Every PMU has that.
            unsafe { (*(*self.0).pmu).read.unwrap_unchecked()(self.0) };
            self.count()
        });
        let waited = self.recorded_wait();
        Some(Reading { count, waited })
    }

    /// Stops or restarts a counter of the kernel's driver, which does not itself keep one running across a suspend.
    pub(crate) fn set_suspended(self, suspended: bool) {
        // SAFETY: The event is active on this CPU with interrupts off. Each call is made only from the state that it
        // expects, between `pmu_disable` and `pmu_enable`, which the x86 driver allows at any time.
        unsafe {
            if !self.is_active() || self.is_stopped() == suspended {
                return;
            }
            let pmu = (*self.0).pmu;
            let (change, flags) = match suspended {
                true => ((*pmu).stop, bindings::PERF_EF_UPDATE),
                false => ((*pmu).start, bindings::PERF_EF_RELOAD),
            };
            if let (true, Some(disable), Some(change), Some(enable)) = (
                (*pmu).module.is_null(),
                (*pmu).pmu_disable,
                change,
                (*pmu).pmu_enable,
            ) {
                disable(pmu);
                change(self.0, flags as c_int);
                enable(pmu);
            }
        }
    }
}

/// A kernel counter on a task or cgroup, as the event beside it sees it. A task that inherits the event inherits it too.
///
/// # Invariants
///
/// `local` is null, or the counter or a child of it, in the context of the event whose id is `found_for`.
pub(crate) struct OwnCounter {
    /// It is `None` if the counter could not be opened.
    opened: Arc<SetOnce<Option<KernelCounter>>>,
    found_for: Local64,
    local: Local64,
}

impl OwnCounter {
    /// One that is not open yet.
    pub(crate) fn new() -> Result<Self> {
        Ok(Self::sharing(Arc::new(SetOnce::new(), GFP_KERNEL)?))
    }

    fn sharing(opened: Arc<SetOnce<Option<KernelCounter>>>) -> Self {
        Self {
            opened,
            found_for: Local64::default(),
            local: Local64::default(),
        }
    }

    /// Another view of the same counter. The last one to be dropped releases it.
    pub(crate) fn share(&self) -> Self {
        Self::sharing(self.opened.clone())
    }

    /// Supplies the counter, or says that there will be none. Only the first call has an effect.
    pub(crate) fn set(&self, counter: Option<KernelCounter>) {
        self.opened.populate(counter);
    }

    /// Whether [`Self::set`] is still to come.
    pub(crate) fn is_pending(&self) -> bool {
        (*self.opened).as_ref().is_none()
    }

    /// The counter, or its child, that is in the context of `event`.
    #[inline]
    pub(crate) fn beside<'a, D>(
        &'a self,
        _: &'a IrqsOff,
        event: &'a Event<D>,
    ) -> Option<LocalCounter<'a>> {
        // SAFETY: The event is valid.
        if self.found_for.get() != unsafe { (*event.as_raw()).id } {
            self.find(event.as_raw())?;
        }
        let local =
            ptr::with_exposed_provenance_mut::<bindings::perf_event>(self.local.get() as usize);
        // INVARIANT: A child lasts until its parent is released, which `opened` prevents, or until its task exits, when
        // the whole context is first taken off its CPU for good. That context is this CPU's, since `event` is active.
        (!local.is_null()).then_some(LocalCounter(local, PhantomData))
    }

    #[cold]
    #[inline(never)]
    fn find(&self, event: *mut bindings::perf_event) -> Option<()> {
        let parent = (*self.opened).as_ref()?.as_ref().map(KernelCounter::as_raw);
        // SAFETY: The event is active, so it has a context. That has an RCU list of events, and interrupts are off.
        unsafe {
            let context = (*event).ctx;
            let head = &raw mut (*context).event_list;
            let next = |entry: &*mut bindings::list_head| {
                Some((&raw const (**entry).next).read_volatile())
            };
            let local = parent.and_then(|parent| match (*parent).ctx == context {
                true => Some(parent),
                false => core::iter::successors(next(&head), next)
                    .take_while(|&entry| entry != head)
                    .map(|entry| container_of!(entry, bindings::perf_event, event_entry))
                    .find(|&other| (*other).parent == parent),
            });
            // INVARIANT: `found_for` changes last.
            self.found_for.set(0);
            self.local
                .set(local.map_or(0, |local| local.expose_provenance() as u64));
            self.found_for.set((*event).id);
        }
        Some(())
    }
}

/// A place on each CPU for a kernel counter of that CPU, with a `T` beside it.
///
/// # Invariants
///
/// Each pointer is null, or owns an event that is bound to its CPU and to no task.
pub(crate) struct CpuCounters<T>(PerCpu<(Atomic<*mut c_void>, T)>);

impl<T: Default + 'static> CpuCounters<T> {
    pub(crate) fn new() -> Result<Self> {
        PerCpu::new(|| (Atomic::new(ptr::null_mut()), T::default())).map(Self)
    }
}

impl<T> CpuCounters<T> {
    /// Whether a CPU has a counter that can still run. Its events die when it goes offline.
    pub(crate) fn is_open(&self, cpu: CpuId) -> bool {
        IrqsOff::with(|_| {
            let event = self.load(self.0.get(cpu));
            // SAFETY: It is not null when this is called, and is freed an RCU grace period after it is released.
            let state = || unsafe { (&raw const (*event).state).read_volatile() };
            !event.is_null() && state() >= bindings::PERF_EVENT_STATE_INACTIVE
        })
    }

    /// Gives a CPU a counter that is bound to it, and releases any that it had.
    pub(crate) fn set(&self, cpu: CpuId, counter: KernelCounter) -> Result {
        let event = counter.as_raw();
        // SAFETY: The counter is valid.
        if unsafe { (*event).cpu != cpu.into() || !(*event).hw.target.is_null() } {
            return Err(EINVAL);
        }
        self.replace(cpu, ManuallyDrop::new(counter).as_raw());
        Ok(())
    }

    /// Releases a CPU's counter, if it has one.
    pub(crate) fn close(&self, cpu: CpuId) {
        self.replace(cpu, ptr::null_mut());
    }

    fn replace(&self, cpu: CpuId, event: *mut bindings::perf_event) {
        let old = self.0.get(cpu).0.xchg(event.cast(), Full);
        if !old.is_null() {
            // SAFETY: By the invariant, and the exchange gave it to this caller alone.
            drop(unsafe { KernelCounter::from_raw(old.cast()) });
        }
    }

    /// The `T` of a CPU.
    pub(crate) fn data(&self, cpu: CpuId) -> &T {
        &self.0.get(cpu).1
    }

    /// The current CPU's counter and its `T`.
    #[inline]
    pub(crate) fn here<'a>(&'a self, _: &'a IrqsOff) -> Option<(LocalCounter<'a>, &'a T)> {
        let place = self.0.here();
        let event = self.load(place);
        // INVARIANT: If it is released meanwhile, RCU keeps it allocated, and taking it off the CPU needs an interrupt.
        (!event.is_null()).then_some((LocalCounter(event, PhantomData), &place.1))
    }

    /// `Atomic::load` is a call, unless the kernel inlines its helpers.
    #[inline]
    fn load(&self, place: &(Atomic<*mut c_void>, T)) -> *mut bindings::perf_event {
        // SAFETY: This is `READ_ONCE` of an aligned pointer.
        unsafe { place.0.as_ptr().read_volatile().cast() }
    }
}

impl<T> Drop for CpuCounters<T> {
    fn drop(&mut self) {
        cpu::possible().for_each(|cpu| self.close(cpu));
    }
}
