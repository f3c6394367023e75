// SPDX-License-Identifier: GPL-2.0

//! The current CPU's registers, as the engine takes them.

use crate::{abstractions::msr, engine::hal::Msr};
use kernel::prelude::*;

/// Registers that a probe has shown to exist.
pub(super) struct Registers;

impl Msr for Registers {
    fn read(&mut self, msr: u32) -> u64 {
        msr::read(msr)
    }

    fn write(&mut self, msr: u32, value: u64) {
        msr::write(msr, value);
    }

    fn count(&mut self, index: u32) -> u64 {
        msr::count(index)
    }
}

/// Registers that may not exist. Those that fault read 0.
#[derive(Default)]
pub(super) struct Unproven {
    pub(super) faulted: bool,
}

impl Unproven {
    fn note<T: Default>(&mut self, access: Result<T>) -> T {
        self.faulted |= access.is_err();
        access.unwrap_or_default()
    }
}

impl Msr for Unproven {
    fn read(&mut self, msr: u32) -> u64 {
        self.note(msr::try_read(msr))
    }

    fn write(&mut self, msr: u32, value: u64) {
        self.note(msr::try_write(msr, value));
    }

    fn count(&mut self, index: u32) -> u64 {
        self.note(msr::try_count(index))
    }
}
