// SPDX-License-Identifier: GPL-2.0

//! Events that the module opens itself.

use super::NewEvent;
use crate::bindings;
use core::ptr;
use kernel::{cpu::CpuId, error::from_err_ptr, prelude::*, task::Task};

/// What an event leaves out. x86 has no use for `exclude_hv`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Filters {
    pub(crate) exclude_user: bool,
    pub(crate) exclude_kernel: bool,
    pub(crate) exclude_idle: bool,
    pub(crate) exclude_host: bool,
    pub(crate) exclude_guest: bool,
}

impl Filters {
    #[inline]
    pub(super) fn of(attr: &bindings::perf_event_attr) -> Self {
        Self {
            exclude_user: attr.exclude_user() != 0,
            exclude_kernel: attr.exclude_kernel() != 0,
            exclude_idle: attr.exclude_idle() != 0,
            exclude_host: attr.exclude_host() != 0,
            exclude_guest: attr.exclude_guest() != 0,
        }
    }
}

/// Describes a kernel counter. It only counts, and starts enabled.
#[derive(Clone, Copy)]
pub(crate) struct CounterAttr(bindings::perf_event_attr);

impl CounterAttr {
    /// An event of a PMU, with these values of `config` to `config3`.
    pub(crate) fn new(pmu: u32, words: [u64; 4]) -> Self {
        let mut attr = bindings::perf_event_attr {
            size: size_of::<bindings::perf_event_attr>() as u32,
            ..pin_init::zeroed()
        };
        set_event(&mut attr, pmu, words);
        Self(attr)
    }

    pub(crate) fn disabled(mut self) -> Self {
        self.0.set_disabled(1);
        self
    }

    pub(crate) fn pinned(mut self) -> Self {
        self.0.set_pinned(1);
        self
    }

    pub(crate) fn exclusive(mut self) -> Self {
        self.0.set_exclusive(1);
        self
    }

    pub(crate) fn filtered(mut self, filters: Filters) -> Self {
        self.0.set_exclude_user(filters.exclude_user.into());
        self.0.set_exclude_kernel(filters.exclude_kernel.into());
        self.0.set_exclude_idle(filters.exclude_idle.into());
        self.0.set_exclude_host(filters.exclude_host.into());
        self.0.set_exclude_guest(filters.exclude_guest.into());
        self
    }

    /// Has a part on a CPU count only the cgroup of the event with this id, which the current task has opened.
    ///
    /// The id travels to `cgroup_counter::connect` in `sig_data`, which the core ignores without `sigtrap`.
    pub(crate) fn in_cgroup_of(mut self, event_id: Option<u64>) -> Self {
        self.0.sig_data = event_id.unwrap_or(0);
        self
    }

    /// Has the same tasks inherit it as inherit `event`.
    pub(crate) fn inherited_with<D>(mut self, event: &NewEvent<'_, D>) -> Self {
        self.0.set_inherit(event.attr().inherit());
        self.0.set_inherit_thread(event.attr().inherit_thread());
        // When the core swaps two tasks' contexts, it pairs the counts of `inherit_stat` events by their places in a
        // list, where this counter would upset them. It never swaps a context that has an event with this sample type.
        if event.attr().inherit_stat() != 0 {
            self.0.sample_type = (bindings::PERF_SAMPLE_READ | bindings::PERF_SAMPLE_TID).into();
        }
        self
    }
}

/// Why the module opens an event. Its own PMUs can tell, and users cannot forge it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To learn something about the kernel's driver.
    Probe,
    /// As a part of a composed or pooled event.
    Part,
    /// To make the core reschedule a PMU.
    Rescheduling,
}

/// The address of an entry is the context of an event's overflow handler.
static PURPOSES: [Purpose; 3] = [Purpose::Probe, Purpose::Part, Purpose::Rescheduling];

impl Purpose {
    #[inline]
    pub(super) fn of(context: *mut c_void) -> Option<Self> {
        let index = context.addr().wrapping_sub(PURPOSES.as_ptr().addr());
        PURPOSES.get(index).copied()
    }
}

/// An open kernel counter.
///
/// Opening and dropping one take the mutex of its context, and dropping those of its children too.
///
/// # Invariants
///
/// It owns a valid event.
pub(crate) struct KernelCounter(*mut bindings::perf_event);

// SAFETY: Any thread can read or release an event.
unsafe impl Send for KernelCounter {}
// SAFETY: As above.
unsafe impl Sync for KernelCounter {}

impl KernelCounter {
    /// Opens an event on a CPU, on a task, or on a task while it is on a CPU.
    ///
    /// The core checks that the caller may count a whole CPU, but not that it may count the task.
    pub(crate) fn new(
        attr: &CounterAttr,
        cpu: Option<CpuId>,
        task: Option<&Task>,
        purpose: Purpose,
    ) -> Result<Self> {
        /// The core keeps the context only for an event that has a handler.
        extern "C" fn ignore(
            _: *mut bindings::perf_event,
            _: *mut bindings::perf_sample_data,
            _: *mut bindings::pt_regs,
        ) {
        }

        let mut attr = attr.0;
        // SAFETY: The attr and the task are valid, and the handler does not touch its context.
        let event = unsafe {
            bindings::perf_event_create_kernel_counter(
                &mut attr,
                cpu.map_or(-1, Into::into),
                task.map_or(ptr::null_mut(), |task| task.as_ptr().cast()),
                Some(ignore),
                ptr::from_ref(&PURPOSES[purpose as usize]).cast_mut().cast(),
            )
        };
        from_err_ptr(event).map(Self)
    }

    /// Its count, unless it has never had a counter.
    pub(crate) fn read(&self) -> Option<u64> {
        let (mut enabled, mut running) = (0, 0);
        // SAFETY: By the invariant, and both pointers are valid for writes.
        let count = unsafe { bindings::perf_event_read_value(self.0, &mut enabled, &mut running) };
        (running != 0).then_some(count)
    }

    pub(super) fn as_raw(&self) -> *mut bindings::perf_event {
        self.0
    }

    /// # Safety
    ///
    /// `event` must come from a `Self` that was forgotten, and be taken back once.
    pub(super) unsafe fn from_raw(event: *mut bindings::perf_event) -> Self {
        Self(event)
    }
}

impl Drop for KernelCounter {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe { bindings::perf_event_release_kernel(self.0) };
    }
}

/// Points an attr at a PMU, with these values of `config` to `config3`.
pub(super) fn set_event(attr: &mut bindings::perf_event_attr, number: u32, words: [u64; 4]) {
    attr.type_ = number;
    [
        attr.config,
        attr.__bindgen_anon_3.config1,
        attr.__bindgen_anon_4.config2,
        attr.config3,
    ] = words;
}
