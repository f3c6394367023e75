// SPDX-License-Identifier: GPL-2.0

//! A branch predictor: gshare for directions, the last target for indirect branches, and a stack
//! for returns.

use crate::block::page_offset;
use crate::signal::Branch;

const DIRECTIONS: usize = 1 << 14;
const TARGETS: usize = 1 << 10;
const RETURNS: usize = 32;

pub(crate) struct Predictor {
    /// The directions of the last eight conditional branches.
    history: u8,
    /// Two-bit counters; 2 and 3 predict taken.
    directions: Box<[u8; DIRECTIONS]>,
    targets: Box<[u64; TARGETS]>,
    returns: [u16; RETURNS],
    depth: usize,
}

impl Default for Predictor {
    fn default() -> Self {
        Self {
            history: 0,
            directions: Box::new([1; DIRECTIONS]),
            targets: Box::new([0; TARGETS]),
            returns: [0; RETURNS],
            depth: 0,
        }
    }
}

impl Predictor {
    /// Learns from the branch that ends at `end` and went to `target`.
    #[inline]
    pub(crate) fn mispredicts(&mut self, branch: Branch, end: u64, target: u64) -> bool {
        if matches!(branch, Branch::Call | Branch::IndirectCall) {
            self.depth = (self.depth + 1) % RETURNS;
            self.returns[self.depth] = page_offset(end);
        }
        match branch {
            Branch::ConditionalTaken | Branch::ConditionalNotTaken => {
                let taken = branch == Branch::ConditionalTaken;
                let counter = &mut self.directions
                    [(end as usize ^ (usize::from(self.history) << 6)) % DIRECTIONS];
                let predicted = *counter >= 2;
                *counter = if taken {
                    (*counter + 1).min(3)
                } else {
                    counter.saturating_sub(1)
                };
                self.history = (self.history << 1) | u8::from(taken);
                predicted != taken
            }
            Branch::IndirectJump | Branch::IndirectCall => {
                std::mem::replace(&mut self.targets[end as usize % TARGETS], target) != target
            }
            Branch::Return => {
                let predicted = self.returns[self.depth];
                self.depth = (self.depth + RETURNS - 1) % RETURNS;
                predicted != page_offset(target)
            }
            Branch::Jump | Branch::Call | Branch::Far => false,
        }
    }
}
