// SPDX-License-Identifier: GPL-2.0

//! Registers that events need beside their counters: offcore responses, ESCRs and the PEBS matrix.
//!
//! Events share such a register if they need the same value in it. It keeps the value when they leave.

use super::hal::Msr;

/// Enough for an ESCR for each of a Pentium 4 thread's nine counters, and a power of two for cheap indexing.
const ENTRIES: usize = 16;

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
    registers: [Register; ENTRIES],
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

    /// Becomes a user of a register, unless its users need another value. Returns its entry.
    pub fn acquire(&mut self, msr: &mut dyn Msr, address: u32, value: u64) -> Option<u8> {
        let find = |is_it: &dyn Fn(&Register) -> bool| {
            (0..ENTRIES).find(|&entry| is_it(&self.registers[entry % ENTRIES]))
        };
        let entry = find(&|register| register.msr == address)
            .or_else(|| find(&|register| register.msr == 0))
            .or_else(|| find(&|register| register.users == 0))?;
        let register = &mut self.registers[entry % ENTRIES];
        if (register.msr, register.value) != (address, value) {
            (register.users == 0).then_some(())?;
            if register.msr != 0 && register.msr != address {
                msr.write(register.msr, 0);
            }
            (register.msr, register.value) = (address, value);
            msr.write(address, value);
        }
        register.users = register.users.wrapping_add(1);
        Some(entry as u8)
    }

    /// Whether an entry is still that of a register, with this value.
    #[inline]
    pub fn holds(&self, entry: u8, address: u32, value: u64) -> bool {
        let register = &self.registers[usize::from(entry) % ENTRIES];
        register.msr == address && register.value == value
    }

    /// Becomes a user of the register of an entry, as it is.
    #[inline]
    pub fn share(&mut self, entry: u8) {
        let users = &mut self.registers[usize::from(entry) % ENTRIES].users;
        *users = users.wrapping_add(1);
    }

    /// Stops using the register of an entry.
    #[inline]
    pub fn release(&mut self, entry: u8) {
        let users = &mut self.registers[usize::from(entry) % ENTRIES].users;
        *users = users.wrapping_sub(1);
    }

    /// Stops using a register.
    pub fn release_address(&mut self, address: u32) {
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
}
