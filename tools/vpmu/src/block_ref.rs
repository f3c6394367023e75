// SPDX-License-Identifier: GPL-2.0

//! A reference to a block, with the block's extent in its spare bits.
//!
//! A guest's blocks do not fit the host's caches. Most of the kernel's need no more than this, and so cause no miss.

use crate::block::Block;
use crate::signal::Ring;
use std::ptr;

// From the lowest bit up. The rest is the address, less the bits that its alignment clears.
const LENGTH_BITS: u32 = 4;
const SIZE_BITS: u32 = 7;
const START_BITS: u32 = 10;
const EXTENT_BITS: u32 = LENGTH_BITS + SIZE_BITS + START_BITS;

/// # Invariants
///
/// The bits above [`EXTENT_BITS`] give the exposed address of a `&'static Block`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct BlockRef(usize);

impl BlockRef {
    pub(crate) fn new(block: &'static Block) -> Self {
        let number = ptr::from_ref(block).expose_provenance() / align_of::<Block>();
        assert!(number.leading_zeros() >= EXTENT_BITS);
        let (length, size) = (block.instructions.len(), usize::from(block.size));
        let is_short = length < 1 << LENGTH_BITS && size < 1 << SIZE_BITS;
        let start = block.address as usize % (1 << START_BITS);
        let extent = match block.ring {
            Ring::Kernel if is_short => (((start << SIZE_BITS) | size) << LENGTH_BITS) | length,
            _ => 0,
        };
        Self((number << EXTENT_BITS) | extent)
    }

    /// The word to give QEMU as a callback's data.
    pub(crate) fn into_raw(self) -> usize {
        self.0
    }

    /// # Safety
    ///
    /// `word` must come from [`Self::into_raw`].
    pub(crate) unsafe fn from_raw(word: usize) -> Self {
        Self(word)
    }

    pub(crate) fn get(self) -> &'static Block {
        // SAFETY: By the invariant.
        unsafe { &*ptr::with_exposed_provenance((self.0 >> EXTENT_BITS) * align_of::<Block>()) }
    }

    /// The number of its instructions, if it is a short block of the kernel's.
    #[inline]
    pub(crate) fn short_length(self) -> Option<usize> {
        Some(self.0 % (1 << LENGTH_BITS)).filter(|&length| length != 0)
    }

    /// Whether `next` may start inside it. Both must have a [`Self::short_length`].
    #[inline]
    pub(crate) fn may_contain(self, next: Self) -> bool {
        let start = |block: Self| block.0 >> (LENGTH_BITS + SIZE_BITS);
        let size = (self.0 >> LENGTH_BITS) % (1 << SIZE_BITS);
        start(next).wrapping_sub(start(self)) % (1 << START_BITS) < size
    }
}
