// SPDX-License-Identifier: GPL-2.0

//! Bit ranges of registers.

use core::fmt;

/// Some bits of a 64-bit word. They need not be adjacent: AMD's event select is split in two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field(u64);

impl Field {
    /// Bits `high` down to `low`, as the manuals write them.
    pub const fn bits(high: u32, low: u32) -> Self {
        Self(u64::MAX.wrapping_shr(63u32.wrapping_sub(high)) & u64::MAX.wrapping_shl(low))
    }

    /// One bit.
    pub const fn bit(index: u32) -> Self {
        Self::bits(index, index)
    }

    /// This field, continued by the higher bits of `more`.
    pub const fn then(self, more: Self) -> Self {
        Self(self.0 | more.0)
    }

    /// The field's bits, in place.
    pub const fn mask(self) -> u64 {
        self.0
    }

    /// The field's value in `word`.
    #[inline(always)]
    pub const fn get(self, word: u64) -> u64 {
        let (low, width, high) = self.halves();
        ((word & low) >> (low.trailing_zeros() % 64))
            | (((word & high) >> (high.trailing_zeros() % 64)) << (width % 64))
    }

    /// A word that holds as much of `value` as fits the field.
    #[inline(always)]
    pub const fn with(self, value: u64) -> u64 {
        let (low, width, high) = self.halves();
        ((value << (low.trailing_zeros() % 64)) & low)
            | (((value >> (width % 64)) << (high.trailing_zeros() % 64)) & high)
    }

    /// The lowest run of bits, its length, and the run above it if there is one.
    #[inline(always)]
    const fn halves(self) -> (u64, u32, u64) {
        let high = self.0 & self.0.wrapping_add(self.0 & self.0.wrapping_neg());
        let low = self.0 ^ high;
        (low, low.count_ones(), high)
    }
}

/// The syntax of perf's `format/` files: `0-7,32-35`.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (low, _, high) = self.halves();
        for (run, separator) in [(low, ""), (high, ",")] {
            if run != 0 {
                write!(f, "{separator}{}", run.trailing_zeros())?;
            }
            if run.count_ones() > 1 {
                write!(f, "-{}", run.ilog2())?;
            }
        }
        Ok(())
    }
}

/// The indices of the bits that are set in `mask`, lowest first.
#[inline]
pub fn ones(mut mask: u32) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let index = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}
