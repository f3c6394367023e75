// SPDX-License-Identifier: GPL-2.0

//! Per-CPU data, and the lock for what CPUs share inside the scheduler.

use super::cpu::{self, IrqsOff};
use crate::bindings;
use core::{
    arch::asm,
    cell::UnsafeCell,
    mem::MaybeUninit,
    ptr::{self, NonNull},
};
use kernel::{cpu::CpuId, prelude::*, types::Opaque};

/// The kernel's `raw_cpu_ptr()`: the current CPU's copy of what has the per-CPU address `base`.
#[inline]
pub(super) fn this_cpu_ptr<T>(base: *const T) -> *const T {
    let offset: usize;
    // SAFETY: In the kernel, GS addresses the current CPU's per-CPU area, and the instruction reads one variable of it.
    unsafe {
        asm!("mov {}, gs:[rip + {}]", out(reg) offset, sym bindings::this_cpu_off, options(nostack, preserves_flags, pure, readonly))
    };
    ptr::with_exposed_provenance(base.addr().wrapping_add(offset))
}

/// The kernel's `per_cpu_ptr()`: a CPU's copy of what has the per-CPU address `base`.
#[inline]
pub(super) fn per_cpu_ptr<T>(base: *const T, cpu: CpuId) -> *const T {
    let offsets = (&raw const bindings::__per_cpu_offset).cast::<usize>();
    // SAFETY: The array has an entry for each CPU below `nr_cpu_ids`, which does not change after boot.
    let offset = unsafe { offsets.add(cpu.as_u32() as usize).read() };
    ptr::with_exposed_provenance(base.addr().wrapping_add(offset))
}

/// A pinned `T` for each possible CPU.
///
/// # Invariants
///
/// `base` is a per-CPU allocation that this owns, with an initialised `T` for each CPU below `nr_cpu_ids`. On x86 those
/// are the possible CPUs (`topology_init_possible_cpus`).
pub(crate) struct PerCpu<T> {
    base: NonNull<T>,
}

// SAFETY: It owns its `T`s.
unsafe impl<T: Send> Send for PerCpu<T> {}
// SAFETY: A shared reference gives only shared references to them.
unsafe impl<T: Sync> Sync for PerCpu<T> {}

impl<T> PerCpu<T> {
    pub(crate) fn new<I: PinInit<T>>(init: impl Fn() -> I) -> Result<Self>
    where
        T: 'static,
    {
        // SAFETY: A type's size and alignment are a valid request.
        let base = unsafe { bindings::genpmu_alloc_percpu(size_of::<T>(), align_of::<T>()) };
        let this = Self {
            base: NonNull::new(base.cast()).ok_or(ENOMEM)?,
        };
        for cpu in cpu::possible() {
            // SAFETY: The slot is valid and unused. The reference ends here, and the value is dropped in place.
            let slot: &'static mut MaybeUninit<T> = unsafe { &mut *this.slot(cpu).cast() };
            let Ok(_) = slot.write_pin_init(init());
        }
        // INVARIANT: The loop cannot fail, and it covered every CPU.
        Ok(this)
    }

    fn slot(&self, cpu: CpuId) -> *mut T {
        per_cpu_ptr(self.base.as_ptr(), cpu).cast_mut()
    }

    pub(crate) fn get(&self, cpu: CpuId) -> &T {
        // SAFETY: By the invariant.
        unsafe { &*self.slot(cpu) }
    }

    /// The `T` of the CPU that the caller is on, or was on if it can migrate.
    #[inline]
    pub(crate) fn here(&self) -> &T {
        // SAFETY: By the invariant, since a running CPU is possible.
        unsafe { &*this_cpu_ptr(self.base.as_ptr()) }
    }
}

impl<T> Drop for PerCpu<T> {
    fn drop(&mut self) {
        for cpu in cpu::possible() {
            // SAFETY: By the invariant, and nothing borrows from `self` any more.
            unsafe { self.slot(cpu).drop_in_place() };
        }
        // SAFETY: By the invariant, the allocation is ours.
        unsafe { bindings::free_percpu(self.base.as_ptr().cast()) };
    }
}

/// A `T` for each CPU, which only that CPU uses, with interrupts off.
pub(crate) struct CpuLocal<T>(PerCpu<UnsafeCell<T>>);

// SAFETY: One context at a time gets each `T`.
unsafe impl<T: Send> Sync for CpuLocal<T> {}

impl<T: Default + 'static> CpuLocal<T> {
    pub(crate) fn new() -> Result<Self> {
        PerCpu::new(UnsafeCell::default).map(Self)
    }

    /// The current CPU's `T`, and the proof again for whatever needs only to share it.
    #[inline]
    pub(crate) fn get<'a>(&'a self, irqs: &'a mut IrqsOff) -> (&'a mut T, &'a IrqsOff) {
        // SAFETY: The caller stays on this CPU, where nothing else has the proof mutably for `'a`.
        (unsafe { &mut *self.0.here().get() }, irqs)
    }
}

/// A lock that never sleeps, even on `PREEMPT_RT`, and turns interrupts off.
#[pin_data]
pub(crate) struct RawSpinLock<T> {
    #[pin]
    lock: Opaque<bindings::raw_spinlock_t>,
    data: UnsafeCell<T>,
}

// SAFETY: The C lock can be moved between threads while it is not held.
unsafe impl<T: Send> Send for RawSpinLock<T> {}
// SAFETY: The lock gives `data` to one thread at a time.
unsafe impl<T: Send> Sync for RawSpinLock<T> {}

impl<T> RawSpinLock<T> {
    pub(crate) fn new(data: T) -> impl PinInit<Self> {
        pin_init!(Self {
            // SAFETY: `lock` is valid for writes.
            lock <- Opaque::ffi_init(|lock| unsafe { bindings::genpmu_raw_spin_lock_init(lock) }),
            data: UnsafeCell::new(data),
        })
    }

    pub(crate) fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: The lock is initialised.
        let flags = unsafe { bindings::genpmu_raw_spin_lock_irqsave(self.lock.get()) };
        // SAFETY: The lock is held, and it is not recursive.
        let result = f(unsafe { &mut *self.data.get() });
        // SAFETY: It was taken above, with these flags.
        unsafe { bindings::genpmu_raw_spin_unlock_irqrestore(self.lock.get(), flags) };
        result
    }
}
