// SPDX-License-Identifier: GPL-2.0

//! Pentium 4's events: which ESCRs and counters each can use, and the replay metrics.
//!
//! An encoding is an ESCR above a CCCR, as for the kernel's `cpu` PMU. In place of the event select, which is not
//! unique, it holds the [`Source::index`] that Linux's ABI gives the event, and likewise a [`Metric::index`].

use super::field::Field;

/// The ESCR in an encoding.
pub const ESCR: Field = Field::bits(62, 32);
/// The CCCR in an encoding.
pub const CCCR: Field = Field::bits(31, 0);

/// The event selection control register.
pub mod escr {
    use super::Field;

    /// The event, among those that this ESCR can see.
    pub const EVENT_SELECT: Field = Field::bits(30, 25);
    /// The event's conditions.
    pub const EVENT_MASK: Field = Field::bits(24, 9);
    /// The tag to put on micro-ops, and its enable bit.
    pub const TAG: Field = Field::bits(8, 4);
    /// Count in ring 0, for thread 0 and thread 1.
    pub const OS: [Field; 2] = [Field::bit(3), Field::bit(1)];
    /// Count in rings 1 to 3, for thread 0 and thread 1.
    pub const USR: [Field; 2] = [Field::bit(2), Field::bit(0)];
}

/// The counter configuration control register.
pub mod cccr {
    use super::Field;

    /// Compare, complement, threshold and edge.
    pub const FILTER: Field = Field::bits(24, 18);
    /// Count while none, one, both or (3) any of the threads are active.
    pub const ACTIVE_THREAD: Field = Field::bits(17, 16);
    /// Which of the counter's ESCRs feeds it.
    pub const ESCR_SELECT: Field = Field::bits(15, 13);
    /// Enable the counter.
    pub const ENABLE: Field = Field::bit(12);
    /// In an encoding only: Linux may count cycles another way if their ESCR is taken.
    pub const ALIASABLE: Field = Field::bit(9);
    /// In an encoding only: the replay metric.
    pub const METRIC: Field = Field::bits(5, 0);
}

/// An event, and the hardware that can count it.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    /// Intel's name for it.
    pub name: &'static str,
    /// Its number in an encoding.
    pub index: u8,
    /// The value of [`escr::EVENT_SELECT`].
    pub event_select: u8,
    /// The value of [`cccr::ESCR_SELECT`].
    pub escr_select: u8,
    /// The bits of [`escr::EVENT_MASK`] that mean something.
    pub event_mask: u16,
    /// The ESCR that each thread uses.
    pub escrs: [u32; 2],
    /// A bit for each counter that those feed. Counter 1 is left out for an erratum.
    pub counters: [u32; 2],
    /// Whether it counts both threads, whatever the ESCR says.
    pub both_threads: bool,
}

/// What `replay_event` counts. The two registers belong to the core, not to a thread.
#[derive(Debug, PartialEq, Eq)]
pub struct Metric {
    /// Intel's name for it.
    pub name: &'static str,
    /// Its number in an encoding.
    pub index: u8,
    /// The value of `MSR_PEBS_ENABLE`.
    pub pebs_enable: u32,
    /// The value of `MSR_PEBS_MATRIX_VERT`.
    pub matrix_vert: u32,
}

/// The event that `config` selects.
pub fn source(config: u64) -> Option<&'static Source> {
    let index = escr::EVENT_SELECT.get(ESCR.get(config));
    SOURCES
        .iter()
        .find(|source| u64::from(source.index) == index)
}

/// The replay metric that `config` selects.
pub fn metric(config: u64) -> Option<&'static Metric> {
    let index = cccr::METRIC.get(config);
    METRICS
        .iter()
        .find(|metric| u64::from(metric.index) == index)
}

/// The encoding of an event, by the indices of its source and its metric (0 for none).
pub const fn config(source: u8, event_mask: u16, metric: u8) -> u64 {
    ESCR.with(escr::EVENT_SELECT.with(source as u64) | escr::EVENT_MASK.with(event_mask as u64))
        | cccr::METRIC.with(metric as u64)
}

const SOURCES: &[Source] = &[];

const METRICS: &[Metric] = &[];
