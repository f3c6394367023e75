// SPDX-License-Identifier: GPL-2.0

//! Keeps the guest's spin loops from wasting the host's time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::Arc;
use std::time::Duration;

/// After this many `pause`s a vCPU sleeps for a moment, since the one that it waits for may need its core of the host.
const SLEEP_AFTER: u32 = 64;
const SLEEP: Duration = Duration::from_micros(20);
/// About a millisecond of spinning. While Linux boots, only its calibration of timers takes so long.
pub(crate) const REMOVE_AFTER: u32 = 1 << 16;

/// One vCPU's `pause`s.
pub(crate) struct Pauses {
    is_parallel: bool,
    /// Whether Linux has started a second CPU.
    is_smp: Arc<AtomicBool>,
    address: u64,
    count: u32,
}

impl Pauses {
    pub(crate) fn new(is_parallel: bool, is_smp: Arc<AtomicBool>) -> Self {
        Self {
            is_parallel,
            is_smp,
            address: 0,
            count: 0,
        }
    }

    pub(crate) fn note_second_cpu(&self) {
        self.is_smp.store(true, Relaxed);
    }

    /// The `pause` that ends at `address` is about to run. It may sleep, and returns whether to make it a no-op.
    ///
    /// Where vCPUs take turns, each `pause` goes through QEMU's main loop to find the next, even if there is none.
    pub(crate) fn spin(&mut self, address: u64) -> bool {
        self.count = self.count.wrapping_add(1);
        if self.is_parallel {
            if self.count % SLEEP_AFTER == 0 {
                std::thread::sleep(SLEEP);
            }
            return false;
        }
        if std::mem::replace(&mut self.address, address) != address {
            self.count = 1;
        }
        self.count == REMOVE_AFTER && !self.is_smp.load(Relaxed)
    }
}
