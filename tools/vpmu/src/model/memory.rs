// SPDX-License-Identifier: GPL-2.0

//! Three levels of cache, two of TLB, and a next-line prefetcher.

use crate::block::PAGE_SIZE;
use crate::signal::{Access, Level, Translation};

pub(crate) const LINE_SIZE: u64 = 64;
const LINES_PER_PAGE: u64 = PAGE_SIZE / LINE_SIZE;
const WAYS: usize = 8;
const EMPTY: u64 = u64::MAX;
const STREAMS: usize = 16;

/// A set-associative cache of keys. Each set has its most recently used key first.
struct Cache<const SETS: usize>(Box<[[u64; WAYS]; SETS]>);

impl<const SETS: usize> Default for Cache<SETS> {
    fn default() -> Self {
        Self(
            vec![[EMPTY; WAYS]; SETS]
                .try_into()
                .expect("the length is SETS"),
        )
    }
}

impl<const SETS: usize> Cache<SETS> {
    /// Whether `key` was there. It is now.
    fn touch(&mut self, key: u64) -> bool {
        let mut displaced = key;
        self.0[key as usize % SETS].iter_mut().any(|way| {
            displaced = std::mem::replace(way, displaced);
            displaced == key
        })
    }

    fn evict(&mut self, key: u64) {
        if let Some(way) = self.0[key as usize % SETS]
            .iter_mut()
            .find(|way| **way == key)
        {
            *way = EMPTY;
        }
    }
}

/// The sets of a cache of this many KiB.
const fn sets(kib: usize) -> usize {
    kib * 1024 / LINE_SIZE as usize / WAYS
}

/// One vCPU's caches and TLBs.
#[derive(Default)]
pub(crate) struct Memory {
    l1d: Cache<{ sets(32) }>,
    l1i: Cache<{ sets(32) }>,
    l2: Cache<{ sets(256) }>,
    l3: Cache<{ sets(2048) }>,
    dtlb: Cache<{ 64 / WAYS }>,
    itlb: Cache<{ 64 / WAYS }>,
    stlb: Cache<{ 512 / WAYS }>,
    /// The last line that was used in each of a few pages.
    streams: [u64; STREAMS],
}

impl Memory {
    #[inline]
    pub(crate) fn access(&mut self, access: Access, line: u64) -> Level {
        let first = match access {
            Access::Fetch => &mut self.l1i,
            _ => &mut self.l1d,
        };
        if first.touch(line) {
            Level::L1
        } else if self.l2.touch(line) {
            Level::L2
        } else if self.l3.touch(line) {
            Level::L3
        } else {
            Level::Memory
        }
    }

    #[inline]
    pub(crate) fn translate(&mut self, access: Access, line: u64) -> Translation {
        let page = line / LINES_PER_PAGE;
        let first = match access {
            Access::Fetch => &mut self.itlb,
            _ => &mut self.dtlb,
        };
        if first.touch(page) {
            Translation::FirstLevel
        } else if self.stlb.touch(page) {
            Translation::SecondLevel
        } else {
            Translation::Walk
        }
    }

    /// The line to prefetch, if using `line` continues a walk up through its page.
    pub(crate) fn follow_stream(&mut self, line: u64) -> Option<u64> {
        let last = &mut self.streams[(line / LINES_PER_PAGE) as usize % STREAMS];
        let next = line + 1;
        (std::mem::replace(last, line) + 1 == line && next % LINES_PER_PAGE != 0).then_some(next)
    }

    pub(crate) fn flush(&mut self, line: u64) {
        self.l1d.evict(line);
        self.l1i.evict(line);
        self.l2.evict(line);
        self.l3.evict(line);
    }
}
