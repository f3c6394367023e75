// SPDX-License-Identifier: GPL-2.0

//! The PMUs of the kernel's own x86 driver.

use crate::{abstractions::is_named, bindings};
use core::ptr::{self, NonNull};
use kernel::{container_of, error::to_result, prelude::*, types::Opaque};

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

    fn kobject(self) -> *mut bindings::kobject {
        // SAFETY: By the invariant.
        unsafe { &raw mut (*(*self.0.as_ptr()).dev).kobj }
    }

    /// The attribute behind the `rdpmc` file, which `arch/x86/events/core.c` lists first.
    fn rdpmc_attribute(self) -> Option<NonNull<bindings::device_attribute>> {
        // SAFETY: Both arrays are null-terminated and static, like all that they point to. A device's attributes are
        // each the first field of a `device_attribute`.
        unsafe {
            let group = (*(*self.0.as_ptr()).attr_groups.as_ref()?).as_ref()?;
            let attribute = NonNull::new(*group.__bindgen_anon_2.attrs.as_ref()?)?;
            (group.name.is_null() && is_named(attribute.as_ref().name, c"rdpmc"))
                .then_some(attribute.cast())
        }
    }
}

/// Wants to act before all tasks are allowed RDPMC.
pub(crate) trait RdpmcWatcher: Send + Sync + 'static {
    /// Calls `open`, which allows it. Both may sleep.
    fn opening(&self, open: &mut dyn FnMut());
}

/// Stands in for a core PMU's `rdpmc` file, and passes every access on.
///
/// Writing 2 there makes the kernel zero each counter that its driver has ever used, reserved or not
/// (`perf_clear_dirty_counters`). Nothing else tells a module in time to save its counts.
///
/// # Invariants
///
/// The PMU's `rdpmc` file is that of `attribute`, in place of that of `original`.
#[pin_data(PinnedDrop)]
pub(crate) struct RdpmcHook<T: RdpmcWatcher> {
    watcher: T,
    pmu: CorePmu,
    original: NonNull<bindings::device_attribute>,
    #[pin]
    attribute: Opaque<bindings::device_attribute>,
}

// SAFETY: The file can be put back from any thread.
unsafe impl<T: RdpmcWatcher> Send for RdpmcHook<T> {}
// SAFETY: A shared reference gives access to nothing.
unsafe impl<T: RdpmcWatcher> Sync for RdpmcHook<T> {}

impl<T: RdpmcWatcher> RdpmcHook<T> {
    pub(crate) fn new(pmu: CorePmu, watcher: T) -> Result<Pin<KBox<Self>>> {
        let original = pmu.rdpmc_attribute().ok_or(ENODEV)?;
        // SAFETY: The attribute is static and never changes.
        let mut attribute = unsafe { original.read() };
        attribute.__bindgen_anon_2.store = Some(Self::store);
        // SAFETY: The attribute is valid for writes. Lockdep's key in the original works only in static memory.
        unsafe { bindings::genpmu_sysfs_attr_init(&mut attribute.attr) };
        let this = KBox::pin(
            Self {
                watcher,
                pmu,
                original,
                attribute: Opaque::new(attribute),
            },
            GFP_KERNEL,
        )?;
        // SAFETY: The attribute is pinned, and dropping `this` removes its file.
        unsafe { this.show_file(this.attribute.get()) }?;
        Ok(this)
    }

    /// Makes `attribute` the one behind the file. Accesses to the old one are over when this returns.
    ///
    /// # Safety
    ///
    /// `attribute` must stay valid until it is replaced in turn.
    unsafe fn show_file(&self, attribute: *mut bindings::device_attribute) -> Result {
        // SAFETY: By the safety requirements. Files are removed by name, and both attributes have the same.
        to_result(unsafe {
            bindings::genpmu_sysfs_replace_file(self.pmu.kobject(), attribute.cast())
        })
    }

    /// # Safety
    ///
    /// Only sysfs may call this, for the attribute of a `Self`.
    unsafe extern "C" fn store(
        device: *mut bindings::device,
        attribute: *mut bindings::device_attribute,
        text: *const c_char,
        size: usize,
    ) -> isize {
        // SAFETY: Dropping the `Self` waits for this call.
        let this = unsafe { &*container_of!(Opaque::cast_from(attribute), Self, attribute) };
        let (mut value, mut result) = (0, EIO.to_errno() as isize);
        // SAFETY: The original gets the arguments that sysfs would have given it.
        let mut pass_on = || unsafe {
            if let Some(store) = this.original.as_ref().__bindgen_anon_2.store {
                result = store(device, this.original.as_ptr(), text, size);
            }
        };
        // SAFETY: sysfs terminates the text. This is how the original parses it.
        if unsafe { bindings::kstrtoull(text, 0, &mut value) } == 0 && value == 2 {
            this.watcher.opening(&mut pass_on);
        } else {
            pass_on();
        }
        result
    }
}

#[pinned_drop]
impl<T: RdpmcWatcher> PinnedDrop for RdpmcHook<T> {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: The original is static.
        if unsafe { self.show_file(self.original.as_ptr()) }.is_err() {
            pr_warn!("no memory to put back the core PMU's rdpmc file\n");
        }
    }
}
