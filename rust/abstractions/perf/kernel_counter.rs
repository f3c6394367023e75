// SPDX-License-Identifier: GPL-2.0

//! Events that the module opens itself.

use super::event::rewrite;
use crate::bindings;
use core::ptr;
use kernel::{cpu::CpuId, error::from_err_ptr, prelude::*};

/// An event that counts on one CPU.
///
/// # Invariants
///
/// It owns a valid event.
pub(crate) struct KernelCounter(*mut bindings::perf_event);

impl KernelCounter {
    /// Opens an event of a PMU, with these values of `config` to `config3`.
    pub(crate) fn new(pmu: u32, words: [u64; 4], cpu: CpuId) -> Result<Self> {
        Self::open(&mut attr(pmu, words), cpu, ptr::null_mut())
    }

    /// Whether a PMU accepts an event. Nothing is programmed.
    pub(crate) fn is_accepted(pmu: u32, words: [u64; 4], cpu: CpuId) -> bool {
        let mut attr = attr(pmu, words);
        attr.set_disabled(1);
        Self::open(&mut attr, cpu, ptr::null_mut()).is_ok()
    }

    fn open(attr: &mut bindings::perf_event_attr, cpu: CpuId, mark: *mut c_void) -> Result<Self> {
        /// The core keeps the mark only for an event that has a handler.
        extern "C" fn ignore(
            _: *mut bindings::perf_event,
            _: *mut bindings::perf_sample_data,
            _: *mut bindings::pt_regs,
        ) {
        }

        // SAFETY: The attr is valid, and the handler does not touch the mark.
        let event = unsafe {
            bindings::perf_event_create_kernel_counter(
                attr,
                cpu.into(),
                ptr::null_mut(),
                Some(ignore),
                mark,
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
}

impl Drop for KernelCounter {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe { bindings::perf_event_release_kernel(self.0) };
    }
}

/// Makes the core take all of a PMU's events off a CPU and add them again. It may sleep.
///
/// No function for this is exported, but the core does it to make room for a pinned event. The PMU must accept the event
/// for which [`super::NewEvent::is_for_rescheduling`] is true, and need not add it.
pub(crate) fn reschedule(pmu: u32, cpu: CpuId) -> Result {
    let mut attr = attr(pmu, [0; 4]);
    attr.set_pinned(1);
    KernelCounter::open(&mut attr, cpu, rescheduling_mark()).map(drop)
}

/// An address that no other event has as its handler's context.
pub(super) fn rescheduling_mark() -> *mut c_void {
    static MARK: u8 = 0;
    (&raw const MARK).cast_mut().cast()
}

fn attr(pmu: u32, words: [u64; 4]) -> bindings::perf_event_attr {
    let mut attr = bindings::perf_event_attr {
        size: size_of::<bindings::perf_event_attr>() as u32,
        ..pin_init::zeroed()
    };
    rewrite(&mut attr, pmu, words);
    attr
}
