// SPDX-License-Identifier: GPL-2.0

//! The PMUs of the kernel's own x86 driver.

use crate::bindings;
use core::ptr::{self, NonNull};
use kernel::{container_of, prelude::*};

/// A PMU that is built into the kernel.
///
/// # Invariants
///
/// The PMU is registered, has a device, and stays so for ever.
#[derive(Clone, Copy)]
pub(crate) struct CorePmu(NonNull<bindings::pmu>);

// SAFETY: The methods only read.
unsafe impl Send for CorePmu {}
// SAFETY: As above.
unsafe impl Sync for CorePmu {}

impl CorePmu {
    /// # Safety
    ///
    /// `bus` must be the bus of all PMUs.
    pub(super) unsafe fn find(bus: *const bindings::bus_type, name: &CStr) -> Option<Self> {
        name.to_bytes().starts_with(b"cpu").then_some(())?;
        let name = name.as_char_ptr().cast();
        // SAFETY: Each device on the bus has its `struct pmu` as driver data (`pmu_dev_alloc`).
        // INVARIANT: On the bus, only the x86 driver has such names and no module. It never unregisters its PMUs.
        unsafe {
            let device = bindings::bus_find_device(
                bus,
                ptr::null_mut(),
                name,
                Some(bindings::device_match_name),
            );
            let pmu = NonNull::new(
                NonNull::new(device)?
                    .as_ref()
                    .driver_data
                    .cast::<bindings::pmu>(),
            );
            let pmu = pmu.filter(|pmu| (*pmu.as_ptr()).module.is_null());
            bindings::put_device(device);
            pmu.map(Self)
        }
    }

    /// Its number, for `attr.type`.
    pub(crate) fn number(self) -> u32 {
        // SAFETY: By the invariant.
        unsafe { (*self.0.as_ptr()).type_ as u32 }
    }

    /// Whether it had any event a moment ago.
    pub(crate) fn has_events(self) -> bool {
        // SAFETY: By the invariant. This is `list_empty`, which needs no lock.
        unsafe {
            let head = &raw mut (*self.0.as_ptr()).events;
            (&raw const (*head).next).read_volatile() != head
        }
    }

    /// Whether the NMI watchdog has a counter of it.
    pub(crate) fn has_watchdog(self) -> bool {
        // SAFETY: By the invariant. The events are allocated, and the attr of a kernel counter does not change.
        unsafe {
            any_event(self.as_raw(), &|event| {
                let attr = &raw const (*event).attr;
                // The owner of a kernel counter is `TASK_TOMBSTONE`.
                (&raw const (*event).owner).read_volatile().addr() == usize::MAX
                    && (*event).hw.target.is_null()
                    && bindings::perf_event_attr::pinned_raw(attr) != 0
                    && (*attr).__bindgen_anon_1.sample_period != 0
            })
        }
    }

    pub(in crate::abstractions) fn as_raw(self) -> *mut bindings::pmu {
        self.0.as_ptr()
    }
}

/// Whether `is_it` holds for any event of a PMU. The events stay allocated meanwhile, but may be half built or dying.
///
/// # Safety
///
/// `pmu` must be registered. The caller must not be in an interrupt.
pub(in crate::abstractions) unsafe fn any_event(
    pmu: *mut bindings::pmu,
    is_it: &dyn Fn(*mut bindings::perf_event) -> bool,
) -> bool {
    // SAFETY: The lock protects the list, and `__free_event` takes an event off it before it is freed.
    unsafe {
        let (head, lock) = (&raw mut (*pmu).events, &raw mut (*pmu).events_lock);
        kernel::bindings::spin_lock(lock.cast());
        // The oldest come first, and the watchdog's usually are.
        let mut entry = (*head).prev;
        while entry != head && !is_it(container_of!(entry, bindings::perf_event, pmu_list)) {
            entry = (*entry).prev;
        }
        kernel::bindings::spin_unlock(lock.cast());
        entry != head
    }
}
