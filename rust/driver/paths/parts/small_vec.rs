// SPDX-License-Identifier: GPL-2.0

//! A vector that needs no allocation for one item. Most events have one part.

use core::ops::Deref;
use kernel::prelude::*;

pub(super) enum SmallVec<T> {
    Inline(Option<T>),
    Heap(KVec<T>),
}

impl<T> SmallVec<T> {
    pub(super) const fn new() -> Self {
        Self::Inline(None)
    }

    /// Gives an empty one room for this many items.
    pub(super) fn reserve(&mut self, capacity: usize) -> Result {
        if capacity > 1 {
            *self = Self::Heap(KVec::with_capacity(capacity, GFP_KERNEL)?);
        }
        Ok(())
    }

    pub(super) fn push_within_capacity(&mut self, item: T) -> Result {
        match self {
            Self::Inline(Some(_)) => return Err(EINVAL),
            Self::Inline(place) => *place = Some(item),
            Self::Heap(items) => items.push_within_capacity(item)?,
        }
        Ok(())
    }
}

impl<T> Deref for SmallVec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::Inline(item) => item.as_slice(),
            Self::Heap(items) => items,
        }
    }
}
