// SPDX-License-Identifier: GPL-2.0

//! Gives each event a counter, whenever some assignment fits.
//!
//! Counters of every scheme are numbered slots here, and a set of slots is a bit mask.

use super::field::ones;

/// How many slots a mask can name.
pub const SLOTS: usize = 32;

/// The slot of fixed counter 0. General counters have their own numbers.
pub const FIRST_FIXED: usize = 24;

/// The mask of one slot.
#[inline]
pub const fn bit(slot: usize) -> u32 {
    1 << (slot % SLOTS)
}

/// What an event needs from the scheduler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Want {
    /// The slots that can count it. For a pair they are even.
    pub slots: u32,
    /// Whether it occupies the next slot too.
    pub pair: bool,
}

impl Want {
    /// The slots that the event occupies when it is on `slot`.
    #[inline]
    pub const fn span(self, slot: usize) -> u32 {
        (if self.pair { 3 } else { 1 }) << (slot % SLOTS)
    }
}

/// For each slot, the index of the want that has it.
pub type Assignment = [Option<u8>; SLOTS];

/// Finds a slot for every want that names any.
///
/// Want `i` tries slot `i` first, so a caller that lists events by their present slots sees few of them move.
pub fn assign(wants: &[Want; SLOTS]) -> Option<Assignment> {
    let pairs = || wants.iter().filter(|want| want.pair);
    let possible = pairs().fold(0, |slots, want| slots | want.slots);
    let needed = pairs().fold(0u32, |count, _| count.wrapping_add(1));

    // Once the places of the pairs are chosen, the rest is a bipartite matching.
    let mut places = possible;
    loop {
        if places.count_ones() == needed {
            if let Some(assignment) = Matching::new(wants, places).complete() {
                return Some(assignment);
            }
        }
        places = places.checked_sub(1)? & possible;
    }
}

struct Matching<'a> {
    wants: &'a [Want; SLOTS],
    pair_places: u32,
    owners: Assignment,
    visited: u32,
}

impl<'a> Matching<'a> {
    fn new(wants: &'a [Want; SLOTS], pair_places: u32) -> Self {
        Self {
            wants,
            pair_places,
            owners: [None; SLOTS],
            visited: 0,
        }
    }

    fn complete(mut self) -> Option<Assignment> {
        let mut homeless = 0;
        for (index, _) in (0..SLOTS)
            .zip(self.wants)
            .filter(|(_, want)| want.slots != 0)
        {
            if self.allowed(index) & bit(index) != 0 {
                self.owners[index % SLOTS] = Some(index as u8);
            } else {
                homeless |= bit(index);
            }
        }
        for index in ones(homeless) {
            self.visited = 0;
            self.augment(index).then_some(())?;
        }
        Some(self.owners)
    }

    fn allowed(&self, index: usize) -> u32 {
        let want = self.wants[index % SLOTS];
        let places = self.pair_places;
        want.slots
            & if want.pair {
                places
            } else {
                !(places | (places << 1))
            }
    }

    /// Places one more want, moving others on. Each level of recursion uses up a slot.
    fn augment(&mut self, index: usize) -> bool {
        let candidates = self.allowed(index) & !self.visited;
        self.visited |= candidates;
        let found = ones(candidates)
            .find(|&slot| self.owners[slot % SLOTS].is_none())
            .or_else(|| {
                ones(candidates).find(|&slot| {
                    self.owners[slot % SLOTS].is_some_and(|owner| self.augment(owner.into()))
                })
            });
        if let Some(slot) = found {
            self.owners[slot % SLOTS] = Some(index as u8);
        }
        found.is_some()
    }
}
