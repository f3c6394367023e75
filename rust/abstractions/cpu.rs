// SPDX-License-Identifier: GPL-2.0

//! CPUs: their identity and topology, and calls to them.

use super::compat;
use crate::bindings;
use core::{marker::PhantomData, ptr::NonNull};
use kernel::{
    cpu::{nr_cpu_ids, CpuId},
    error::to_result,
    prelude::*,
};

/// Proof that interrupts are off, so that the caller stays on its CPU and is in an RCU read-side critical section.
///
/// # Invariants
///
/// Interrupts are off for as long as it lives. While one is borrowed mutably, no other on this CPU is.
pub(crate) struct IrqsOff(PhantomData<*mut ()>);

impl IrqsOff {
    /// # Safety
    ///
    /// The caller must uphold the invariants. In an NMI, that means never borrowing the result mutably.
    #[inline]
    pub(super) unsafe fn new() -> Self {
        Self(PhantomData)
    }

    /// The same, borrowed mutably. Unlike a local variable's address, this does not stop a tail call.
    ///
    /// # Safety
    ///
    /// The caller must uphold the invariants for `'a`.
    #[inline]
    pub(super) unsafe fn unique<'a>() -> &'a mut Self {
        // SAFETY: The type has no size, so any aligned pointer is valid for it.
        unsafe { NonNull::dangling().as_mut() }
    }

    /// Runs `f` with interrupts off, in any context.
    pub(crate) fn with<R>(f: impl FnOnce(&Self) -> R) -> R {
        // SAFETY: The flags are restored as they were saved. In between, the proof is only shared.
        unsafe {
            let flags = bindings::genpmu_local_irq_save();
            let result = f(&Self::new());
            bindings::genpmu_local_irq_restore(flags);
            result
        }
    }
}

/// Every CPU that can ever be online.
pub(crate) fn possible() -> impl Iterator<Item = CpuId> {
    // SAFETY: Each is below `nr_cpu_ids`, which does not change after boot.
    (0..nr_cpu_ids()).map(|id| unsafe { CpuId::from_u32_unchecked(id) })
}

/// Whether a CPU is online at this moment.
pub(crate) fn is_online(cpu: CpuId) -> bool {
    // SAFETY: A `CpuId` is below `nr_cpu_ids`.
    unsafe { bindings::genpmu_cpu_online(cpu.as_u32()) }
}

/// Whether a CPU is in the machine, online or not.
pub(crate) fn is_present(cpu: CpuId) -> bool {
    // SAFETY: A `CpuId` is below `nr_cpu_ids`.
    unsafe { bindings::genpmu_cpu_present(cpu.as_u32()) }
}

/// Whether a CPU is set aside for work that must not be interrupted: by `isolcpus`, `nohz_full` or a cpuset.
pub(crate) fn is_isolated(cpu: CpuId) -> bool {
    // SAFETY: A `CpuId` is below `nr_cpu_ids`.
    unsafe { bindings::genpmu_cpu_isolated(cpu.as_u32()) }
}

/// Whether CPUID says that the package has more than one type of core.
pub(crate) fn is_hybrid() -> bool {
    // SAFETY: No requirements.
    unsafe { bindings::genpmu_cpu_hybrid() }
}

/// Whether cores have more than one thread, online or not.
pub(crate) fn has_smt() -> bool {
    // SAFETY: No requirements.
    unsafe { bindings::genpmu_threads_per_core() > 1 }
}

/// For a CPU that has been online: a number that is the same for its core's threads, and its index among them.
pub(crate) fn core_and_thread(cpu: CpuId) -> (CpuId, usize) {
    let id = cpu.as_u32();
    // SAFETY: A `CpuId` is below `nr_cpu_ids`, and on x86 each such CPU has per-CPU data.
    let (core, apic) = unsafe {
        (
            bindings::genpmu_logical_core_id(id),
            bindings::genpmu_apic_id(id),
        )
    };
    (
        CpuId::from_u32(core).unwrap_or(cpu),
        usize::from(has_smt() && apic & 1 != 0),
    )
}

/// EAX, EBX, ECX and EDX of a CPUID leaf on the current CPU.
pub(crate) fn cpuid(leaf: u32, subleaf: u32) -> [u32; 4] {
    let mut registers = [0; 4];
    // SAFETY: The helper writes four words.
    unsafe { bindings::genpmu_cpuid(leaf, subleaf, registers.as_mut_ptr()) };
    registers
}

/// Runs `f` on a CPU, with interrupts off, and waits for it.
///
/// It fails if the CPU is offline, or if the caller has interrupts off. So one `f` never runs inside another.
pub(crate) fn run_on<R: Send>(cpu: CpuId, f: impl FnOnce(&mut IrqsOff) -> R + Send) -> Result<R> {
    let (mut f, mut result) = (Some(f), None);
    call_on(cpu, &mut |irqs| result = f.take().map(|f| f(irqs)))?;
    result.ok_or(ENXIO)
}

type Call<'a> = dyn FnMut(&mut IrqsOff) + Send + 'a;

#[inline(never)]
fn call_on(cpu: CpuId, mut f: &mut Call<'_>) -> Result {
    /// # Safety
    ///
    /// `f` must point to a `&mut Call` that nothing else uses meanwhile. Interrupts must be off, and must have been on
    /// in the code that this call interrupts.
    unsafe extern "C" fn run(f: *mut c_void) {
        // SAFETY: By the safety requirements, which also mean that the interrupted code has no such proof.
        unsafe { (*f.cast::<&mut Call<'_>>())(IrqsOff::unique()) };
    }

    // SAFETY: No requirements.
    if unsafe { bindings::genpmu_irqs_disabled() } {
        return Err(compat::edeadlk());
    }
    let f = (&raw mut f).cast();
    // SAFETY: `f` is `Send`, and is not used until `run` has returned. That runs here with interrupts turned off, or in
    // the interrupt of a call that waits.
    unsafe {
        if IrqsOff::with(|_| (CpuId::current() == cpu).then(|| run(f))).is_some() {
            return Ok(());
        }
        to_result(bindings::genpmu_call_and_wait(cpu.as_u32(), Some(run), f))
    }
}
