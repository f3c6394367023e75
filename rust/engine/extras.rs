// SPDX-License-Identifier: GPL-2.0

//! Registers that events need beside their counters: offcore responses, ESCRs and the PEBS matrix.
//!
//! Events share such a register if they need the same value in it. It keeps the value when they leave.

use super::hal::Msr;

#[derive(Clone, Copy, Default)]
struct Register {
    /// Its address, or 0 for an unused entry.
    msr: u32,
    users: u32,
    value: u64,
}

/// What it takes to use a register, cheapest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    /// It holds the value already.
    Nothing,
    /// It holds nothing.
    Write,
    /// It holds a value that an absent event may come back for.
    Overwrite,
    /// Its users need another value.
    Taken,
}

/// Shadows of such registers.
#[derive(Default)]
pub struct Extras {
    /// Enough for an ESCR for each of a Pentium 4 thread's nine counters.
    registers: [Register; 9],
}

impl Extras {
    /// What it would take to put `value` in a register.
    pub fn cost(&self, address: u32, value: u64) -> Cost {
        match self
            .registers
            .iter()
            .find(|register| register.msr == address)
        {
            None => Cost::Write,
            Some(register) if register.value == value => Cost::Nothing,
            Some(register) if register.users == 0 => Cost::Overwrite,
            Some(_) => Cost::Taken,
        }
    }

    /// Becomes a user of a register, unless its users need another value.
    #[inline]
    pub fn acquire(&mut self, msr: &mut dyn Msr, address: u32, value: u64) -> Option<()> {
        let register = match self
            .registers
            .iter_mut()
            .find(|register| register.msr == address)
        {
            Some(register) if register.value == value => register,
            _ => self.load(msr, address, value)?,
        };
        register.users = register.users.wrapping_add(1);
        Some(())
    }

    /// Stops using a register.
    #[inline]
    pub fn release(&mut self, address: u32) {
        if let Some(register) = self
            .registers
            .iter_mut()
            .find(|register| register.msr == address)
        {
            register.users = register.users.wrapping_sub(1);
        }
    }

    /// Zeroes the registers that nobody uses.
    pub fn clear_unused(&mut self, msr: &mut dyn Msr) {
        for register in self
            .registers
            .iter_mut()
            .filter(|register| register.msr != 0 && register.users == 0)
        {
            msr.write(core::mem::take(register).msr, 0);
        }
    }

    /// Writes every register again, after the hardware has lost them.
    pub fn restore(&self, msr: &mut dyn Msr) {
        for register in self.registers.iter().filter(|register| register.msr != 0) {
            msr.write(register.msr, register.value);
        }
    }

    #[cold]
    fn load(&mut self, msr: &mut dyn Msr, address: u32, value: u64) -> Option<&mut Register> {
        let register = self
            .registers
            .iter_mut()
            .min_by_key(|register| (register.msr != address, register.msr != 0, register.users))
            .filter(|register| register.users == 0)?;
        if register.msr != 0 && register.msr != address {
            msr.write(register.msr, 0);
        }
        *register = Register {
            msr: address,
            users: 0,
            value,
        };
        msr.write(address, value);
        Some(register)
    }
}
