// SPDX-License-Identifier: GPL-2.0

//! An open `struct perf_event`.

use crate::{
    abstractions::{cpu::IrqsOff, local::Local64},
    bindings,
};
use core::marker::PhantomData;
use kernel::types::Opaque;

/// An open event that carries a `D`.
///
/// # Invariants
///
/// The event is valid, and its `pmu_private` points to a `D`. Drivers get one only while it is active on their CPU.
#[repr(transparent)]
pub(crate) struct Event<D>(Opaque<bindings::perf_event>, PhantomData<D>);

impl<D> Event<D> {
    /// # Safety
    ///
    /// `event` must meet the invariants for `'a`.
    #[inline]
    pub(in crate::abstractions) unsafe fn from_raw<'a>(
        event: *mut bindings::perf_event,
    ) -> &'a Self {
        // SAFETY: `Self` is transparent, and the caller guarantees the rest.
        unsafe { &*event.cast() }
    }

    #[inline]
    pub(in crate::abstractions) fn as_raw(&self) -> *mut bindings::perf_event {
        self.0.get()
    }

    #[inline]
    pub(crate) fn data(&self) -> &D {
        // SAFETY: By the invariant.
        unsafe { &*(*self.as_raw()).pmu_private.cast() }
    }

    /// What the event has counted.
    #[inline]
    pub(crate) fn count(&self) -> &Local64 {
        // SAFETY: The field is a `local64_t` of a valid event.
        unsafe { Local64::from_ptr((&raw mut (*self.as_raw()).count).cast()) }
    }

    /// `hw.prev_count`: a place for the counter's value when it was last read.
    #[inline]
    pub(crate) fn previous(&self) -> &Local64 {
        // SAFETY: The field is a `local64_t` of a valid event.
        unsafe { Local64::from_ptr((&raw mut (*self.as_raw()).hw.prev_count).cast()) }
    }

    /// Whether the event's group must stay on the CPU, or fail.
    pub(crate) fn is_pinned(&self) -> bool {
        // SAFETY: The leader is allocated. The bit does not change, but the rest of the attr can, so this takes no reference.
        unsafe { bindings::perf_event_attr::pinned_raw(&raw const (*self.leader()).attr) != 0 }
    }

    /// An event is freed an RCU grace period after it has stopped being anyone's leader, and interrupts are off.
    fn leader(&self) -> *mut bindings::perf_event {
        // SAFETY: By the invariant.
        unsafe { (&raw const (*self.as_raw()).group_leader).read_volatile() }
    }

    /// `total_time_enabled`, which the core brings up to date before `add` and before a system call's `read`.
    #[inline]
    pub(crate) fn recorded_time_enabled(&self) -> u64 {
        // SAFETY: By the invariant.
        unsafe { (&raw const (*self.as_raw()).total_time_enabled).read_volatile() }
    }

    /// For how long the event has been enabled, up to its context's last update.
    #[inline(always)]
    pub(crate) fn time_enabled(&self) -> u64 {
        self.recorded_time_enabled()
            .wrapping_add(self.unrecorded_time())
    }

    #[inline(always)]
    fn unrecorded_time(&self) -> u64 {
        let (event, clocks) = (self.as_raw(), self.clocks());
        // SAFETY: By the invariant, and the clocks are the event's.
        unsafe { time_on(event, clocks, (*clocks).time).wrapping_sub((*event).tstamp) }
    }

    #[inline(always)]
    pub(super) fn clocks(&self) -> *const bindings::perf_time_ctx {
        // SAFETY: The event is active on this CPU.
        unsafe { clocks_of(self.as_raw()) }
    }

    /// Takes `lost` nanoseconds out of the event's running time, and out of its leader's too if `is_groups`.
    ///
    /// It returns false in an NMI, which may have interrupted the core's own update of the times.
    pub(crate) fn deduct_time_running(&self, _: &IrqsOff, lost: u64, is_groups: bool) -> bool {
        let (event, leader) = (self.as_raw(), self.leader());
        // SAFETY: Only this CPU changes the times of an active event or its leader, with interrupts off.
        unsafe {
            if bindings::genpmu_in_nmi() {
                return false;
            }
            let passed = self.record_time_enabled();
            let running = (*event).total_time_running.wrapping_add(passed);
            (*event).total_time_running = running.saturating_sub(lost);
            if is_groups && leader != event {
                (*leader).total_time_running = (*leader).total_time_running.saturating_sub(lost);
            }
        }
        true
    }

    /// Takes all of the time since [`Self::recorded_time_enabled`] was `since` out of the running time.
    #[inline(always)]
    pub(crate) fn deduct_time_since(&self, _: &mut IrqsOff, since: u64) {
        let event = self.as_raw();
        // SAFETY: As above. An NMI never has the proof mutably.
        unsafe {
            let recorded = (*event).total_time_enabled.wrapping_sub(since);
            self.record_time_enabled();
            (*event).total_time_running = (*event).total_time_running.wrapping_sub(recorded);
        }
    }

    /// Does `perf_event_update_time` for the enabled time alone, and returns what it has added.
    ///
    /// The core then adds nothing for a time that has been deducted, so no reader sees the running time go back.
    ///
    /// # Safety
    ///
    /// Interrupts must be off, and this must not be an NMI.
    #[inline(always)]
    unsafe fn record_time_enabled(&self) -> u64 {
        let (event, passed) = (self.as_raw(), self.unrecorded_time());
        // SAFETY: By the safety requirements, nothing else changes the times meanwhile.
        unsafe {
            (*event).total_time_enabled = (*event).total_time_enabled.wrapping_add(passed);
            (*event).tstamp = (*event).tstamp.wrapping_add(passed);
        }
        passed
    }
}

/// The total time that an event's own times follow. The guest time comes after it.
///
/// # Safety
///
/// `event` must be in a context that is on this CPU, and interrupts must be off.
#[inline(always)]
pub(super) unsafe fn clocks_of(event: *mut bindings::perf_event) -> *const bindings::perf_time_ctx {
    // SAFETY: Such an event holds its cgroup, whose `info` is a per-CPU allocation.
    unsafe {
        #[cfg(CONFIG_CGROUP_PERF)]
        if !(*event).cgrp.is_null() {
            let info = crate::abstractions::percpu::this_cpu_ptr((*(*event).cgrp).info);
            return &raw const (*info).time;
        }
        &raw const (*(*event).ctx).time
    }
}

/// What `total`, a time of a context or cgroup, is for an event: a guest's time does not pass for one that excludes it.
///
/// # Safety
///
/// `event` must be valid, and `clocks` must point to the total and the guest time of its context or cgroup.
#[inline]
pub(super) unsafe fn time_on(
    event: *mut bindings::perf_event,
    clocks: *const bindings::perf_time_ctx,
    total: u64,
) -> u64 {
    // SAFETY: By the safety requirements.
    unsafe {
        match bindings::perf_event_attr::exclude_guest_raw(&raw const (*event).attr) {
            0 => total,
            _ => total.wrapping_sub((*clocks.add(1)).time),
        }
    }
}
