// SPDX-License-Identifier: GPL-2.0

//! The current CPU's PMU registers, and the reservation that keeps the kernel's driver off them.

use crate::bindings;
use core::arch::asm;
use kernel::{error::to_result, prelude::*};

/// Refuses the addresses of registers that do more than select and count events.
fn check(msr: u32) -> Result {
    match msr {
        0xc1..=0xc8 | 0x186..=0x18d | 0x1a6 | 0x1a7 | 0x1900..=0x195f => Ok(()),
        0x300..=0x311 | 0x360..=0x371 | 0x38d..=0x390 | 0x3a0..=0x3e3 | 0x3f1 | 0x3f2 => Ok(()),
        0xc000_0301 | 0xc000_0302 | 0xc001_0000..=0xc001_0007 | 0xc001_0200..=0xc001_021f => Ok(()),
        _ => Err(EPERM),
    }
}

/// RDMSR. A fault is a warning in the log, and reads 0.
pub(crate) fn read(msr: u32) -> u64 {
    // SAFETY: Reading an MSR changes nothing, and the instruction has an exception table entry.
    unsafe { bindings::genpmu_rdmsr(msr) }
}

/// WRMSR. A fault is a warning in the log.
pub(crate) fn write(msr: u32, value: u64) {
    if check(msr).is_err() {
        return pr_err!("not writing MSR {msr:#x}, which is not the PMU's\n");
    }
    // SAFETY: These registers cannot affect memory: PEBS writes only to a buffer that the kernel's driver has set up.
    // The instruction has an exception table entry.
    unsafe { bindings::genpmu_wrmsr(msr, value) }
}

/// RDPMC. A fault is an oops, so [`try_count`] must have worked first.
///
/// A call to the kernel's `rdpmc()` would add a third to what a context switch costs here.
#[inline]
pub(crate) fn count(index: u32) -> u64 {
    let (low, high): (u64, u64);
    // SAFETY: Reading a counter changes nothing but these two registers.
    unsafe { asm!("rdpmc", in("ecx") index, out("rax") low, out("rdx") high, options(nostack)) };
    (high << 32) | low
}

/// RDMSR of a register that may not exist.
pub(crate) fn try_read(msr: u32) -> Result<u64> {
    let mut value = 0;
    // SAFETY: As in `read`, and `value` is valid for writes.
    to_result(unsafe { bindings::genpmu_rdmsr_safe(msr, &mut value) })?;
    Ok(value)
}

/// WRMSR of a register that may not exist.
pub(crate) fn try_write(msr: u32, value: u64) -> Result {
    check(msr)?;
    // SAFETY: As in `write`.
    to_result(unsafe { bindings::genpmu_wrmsr_safe(msr, value) })
}

/// RDPMC of a counter that may not exist.
pub(crate) fn try_count(index: u32) -> Result<u64> {
    let (mut low, mut high) = (0, 0);
    // SAFETY: As in `count`, and both pointers are valid for writes.
    to_result(unsafe { bindings::genpmu_rdpmc_safe(index, &mut low, &mut high) })?;
    Ok((u64::from(high) << 32) | u64::from(low))
}

/// Whether the current task may use RDPMC.
pub(crate) fn user_can_count() -> bool {
    // SAFETY: No requirements.
    unsafe { bindings::genpmu_read_cr4() & (1 << bindings::X86_CR4_PCE_BIT) != 0 }
}

/// The first counter, on every CPU. The kernel's driver takes all counters or none, so this keeps it off them all.
///
/// # Invariants
///
/// It owns the reservation bits of both registers.
pub(crate) struct Reservation {
    counter: u32,
    select: u32,
}

impl Reservation {
    /// Reserves a counter by the addresses of its registers, unless someone has it.
    pub(crate) fn new(counter: u32, select: u32) -> Option<Self> {
        // SAFETY: These functions accept any address, and only a bit that was just taken is released.
        unsafe {
            (bindings::reserve_perfctr_nmi(counter) != 0).then_some(())?;
            if bindings::reserve_evntsel_nmi(select) == 0 {
                bindings::release_perfctr_nmi(counter);
                return None;
            }
        }
        // INVARIANT: Both were just taken.
        Some(Self { counter, select })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: By the invariant, the bits are ours.
        unsafe {
            bindings::release_evntsel_nmi(self.select);
            bindings::release_perfctr_nmi(self.counter);
        }
    }
}
