// SPDX-License-Identifier: GPL-2.0

//! The kernel's counts of the interrupts that each CPU has taken: those of `/proc/interrupts`.

pub(crate) mod probes;

use super::percpu::this_cpu_ptr;
use crate::bindings;
use core::{mem::offset_of, ptr::NonNull};
use kernel::{container_of, cpu::CpuId, sync::rcu};

/// A row of `/proc/interrupts` that has a name in place of a number.
///
/// # Invariants
///
/// The value is an index into `irq_cpustat_t::counts`.
#[derive(Clone, Copy)]
pub(crate) struct Row(u32);

/// The rows that this kernel was configured with.
macro_rules! rows {
    ($($(#[$configured:meta])* $name:ident),* $(,)?) => {
        &[$($(#[$configured])* Row(bindings::$name)),*]
    };
}

// Left out: TLB and PMI repeat interrupts of other rows, PMN repeats numbered ones, and the rest are not interrupts.
impl Row {
    /// `NMI`.
    pub(crate) const NMI: &[Self] = rows![IRQ_COUNT_NMI];
    /// `LOC`.
    pub(crate) const APIC_TIMER: &[Self] = rows![IRQ_COUNT_APIC_TIMER];
    /// `HVS`.
    pub(crate) const HYPERV_TIMER: &[Self] = rows![
        #[cfg(CONFIG_HYPERV)]
        IRQ_COUNT_HYPERV_STIMER0
    ];
    /// `RES`, `CAL` and `IWI`.
    pub(crate) const IPI: &[Self] = rows![
        IRQ_COUNT_RESCHEDULE,
        IRQ_COUNT_CALL_FUNCTION,
        IRQ_COUNT_IRQ_WORK
    ];
    /// `SPU`, `ERR`, `PLT`, `TRM`, `THR` and `DFR`.
    pub(crate) const PLATFORM: &[Self] = rows![
        IRQ_COUNT_SPURIOUS,
        IRQ_COUNT_PIC_APIC_ERROR,
        IRQ_COUNT_X86_PLATFORM_IPI,
        #[cfg(CONFIG_X86_THERMAL_VECTOR)]
        IRQ_COUNT_THERMAL_APIC,
        #[cfg(CONFIG_X86_MCE_THRESHOLD)]
        IRQ_COUNT_THRESHOLD_APIC,
        #[cfg(CONFIG_X86_MCE_AMD)]
        IRQ_COUNT_DEFERRED_ERROR,
    ];
    /// `HYP`.
    pub(crate) const HYPERVISOR: &[Self] = rows![
        #[cfg(CONFIG_X86_HV_CALLBACK_VECTOR)]
        IRQ_COUNT_HYPERVISOR_CALLBACK
    ];
    /// `HRE`, `PIN`, `NPI`, `PIW` and `VPMI`.
    pub(crate) const VIRTUALISATION: &[Self] = rows![
        #[cfg(CONFIG_HYPERV)]
        IRQ_COUNT_HYPERV_REENLIGHTENMENT,
        #[cfg(CONFIG_KVM)]
        IRQ_COUNT_POSTED_INTR,
        #[cfg(CONFIG_KVM)]
        IRQ_COUNT_POSTED_INTR_NESTED,
        #[cfg(CONFIG_KVM)]
        IRQ_COUNT_POSTED_INTR_WAKEUP,
        #[cfg(CONFIG_GUEST_PERF_EVENTS)]
        IRQ_COUNT_PERF_GUEST_MEDIATED_PMI,
    ];
}

/// One CPU's column of the named rows.
///
/// # Invariants
///
/// The pointer is to a CPU's `irq_stat.counts`, which is never freed.
#[derive(Clone, Copy)]
pub(crate) struct Counts(*const u32);

impl Counts {
    /// Those of the current CPU.
    #[inline]
    pub(crate) fn here() -> Self {
        Self(this_cpu_ptr(Self::base()))
    }

    /// Those of any CPU.
    pub(crate) fn of(cpu: CpuId) -> Self {
        // SAFETY: The address is a per-CPU one, and on x86 every `CpuId` is a possible CPU.
        let counts =
            unsafe { bindings::genpmu_per_cpu_ptr(Self::base().cast_mut().cast(), cpu.as_u32()) };
        Self(counts.cast())
    }

    #[inline]
    fn base() -> *const u32 {
        (&raw const bindings::irq_stat)
            .wrapping_byte_add(offset_of!(bindings::irq_cpustat_t, counts))
            .cast()
    }

    /// The sum of some rows, wrapping.
    #[inline]
    pub(crate) fn sum(self, rows: &[Row]) -> u32 {
        // SAFETY: By the invariants of both types. The kernel changes each count with one instruction.
        let count = |row: &Row| unsafe { self.0.add(row.0 as usize).read_volatile() };
        rows.iter().map(count).fold(0, u32::wrapping_add)
    }
}

/// The sum of the current CPU's numbered rows, wrapping.
#[inline]
pub(crate) fn numbered_sum() -> u32 {
    // SAFETY: `kstat` is a per-CPU variable, whose sum the kernel changes with one instruction.
    unsafe {
        (&raw const (*this_cpu_ptr(&raw const bindings::kstat)).irqs_sum).read_volatile() as u32
    }
}

/// Whether the kernel runs under Xen.
pub(crate) fn under_xen() -> bool {
    // SAFETY: No requirements.
    unsafe { bindings::genpmu_xen_domain() }
}

/// A numbered row. If its device goes away, it stops counting.
///
/// # Invariants
///
/// It holds a reference on the descriptor's kobject, whose release frees the descriptor and its counts.
pub(crate) struct Line(NonNull<bindings::irq_desc>);

// SAFETY: A kobject can be put from any thread.
unsafe impl Send for Line {}
// SAFETY: The methods only read, or take a reference atomically.
unsafe impl Sync for Line {}

impl Line {
    /// The line with this number, if there is one.
    pub(crate) fn find(irq: u32) -> Option<Self> {
        let _rcu = rcu::read_lock();
        // SAFETY: It takes any number.
        let data = NonNull::new(unsafe { bindings::irq_get_irq_data(irq) })?;
        // SAFETY: The data is embedded in a descriptor, whose own kobject reference is put only an RCU grace period
        // after it can no longer be found (`delayed_free_desc`).
        Some(unsafe { Self::get(container_of!(data.as_ptr(), bindings::irq_desc, irq_data)) })
    }

    /// # Safety
    ///
    /// `desc` must be a descriptor whose kobject has a reference.
    unsafe fn get(desc: *mut bindings::irq_desc) -> Self {
        // SAFETY: By the safety requirements.
        // INVARIANT: This takes the reference.
        unsafe {
            bindings::kobject_get(&raw mut (*desc).kobj);
            Self(NonNull::new_unchecked(desc))
        }
    }

    /// Whether a number means this line now. A later device may have been given it.
    pub(crate) fn is(&self, irq: u32) -> bool {
        // SAFETY: By the invariant the descriptor is valid, and its number does not change. The look-up takes any number.
        unsafe {
            let data = &raw mut (*self.0.as_ptr()).irq_data;
            (*data).irq == irq && bindings::irq_get_irq_data(irq) == data
        }
    }

    /// Its count on the current CPU, wrapping.
    #[inline]
    pub(crate) fn count(&self) -> u32 {
        // SAFETY: By the invariant, `kstat_irqs` is a live per-CPU allocation. The kernel changes the count with one
        // instruction.
        unsafe {
            let stat = this_cpu_ptr((*self.0.as_ptr()).kstat_irqs);
            (&raw const (*stat).cnt).read_volatile()
        }
    }
}

impl Clone for Line {
    fn clone(&self) -> Self {
        // SAFETY: By the invariant.
        unsafe { Self::get(self.0.as_ptr()) }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        // SAFETY: By the invariant, the reference is ours.
        unsafe { bindings::kobject_put(&raw mut (*self.0.as_ptr()).kobj) };
    }
}
