// SPDX-License-Identifier: GPL-2.0

//! Values that one CPU at a time changes, where an NMI may interrupt it: the kernel's `local64_t`.

use core::{arch::asm, cell::UnsafeCell};

/// A word on which each operation is one instruction, in program order, with no bus lock.
///
/// An NMI sees an operation done or not begun. Changes made on two CPUs at once can overwrite each other.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct Local64(UnsafeCell<u64>);

// SAFETY: Every access is one aligned instruction that the compiler cannot see into, so a race tears nothing and is not
// undefined.
unsafe impl Sync for Local64 {}

impl Local64 {
    /// Views a word of a C structure.
    ///
    /// # Safety
    ///
    /// For `'a`, `word` must be aligned and valid, and C must access it only by single instructions.
    #[inline]
    pub(super) unsafe fn from_ptr<'a>(word: *mut u64) -> &'a Self {
        // SAFETY: `Self` is a transparent cell, and the caller guarantees the rest.
        unsafe { &*word.cast() }
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        let value;
        // SAFETY: The instruction reads only the cell.
        unsafe {
            asm!("mov {}, [{}]", out(reg) value, in(reg) self.0.get(), options(nostack, preserves_flags))
        };
        value
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        // SAFETY: The instruction writes only the cell.
        unsafe {
            asm!("mov [{}], {}", in(reg) self.0.get(), in(reg) value, options(nostack, preserves_flags))
        };
    }

    /// Adds, wrapping.
    #[inline]
    pub(crate) fn add(&self, value: u64) {
        // SAFETY: The instruction accesses only the cell.
        unsafe { asm!("add [{}], {}", in(reg) self.0.get(), in(reg) value, options(nostack)) };
    }

    /// Stores `new` if the word still holds `old`, and says whether it did.
    #[inline]
    pub(crate) fn replace_if(&self, old: u64, new: u64) -> bool {
        let found: u64;
        // SAFETY: The instruction accesses only the cell.
        unsafe {
            asm!("cmpxchg [{}], {}", in(reg) self.0.get(), in(reg) new, inout("rax") old => found, options(nostack))
        };
        found == old
    }
}
