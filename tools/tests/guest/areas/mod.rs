// SPDX-License-Identifier: GPL-2.0

//! The tests, by area.

mod composed;
mod contract;
mod counting;
mod debug;
mod differential;
mod files;
mod fuzz;
mod hybrid;
mod interrupts;
mod irq_command;
mod irq_counts;
mod irq_samples;
mod irq_time;
mod load;
mod low_power;
mod names;
mod neighbours;
mod netburst;
mod offers;
mod perf;
mod permissions;
mod pool;
mod portable;
mod power;
mod programs;
mod scheduling;
mod teardown;

pub(crate) const ALL: &[&[crate::Test]] = &[
    files::TESTS,
    names::TESTS,
    offers::TESTS,
    counting::TESTS,
    contract::TESTS,
    scheduling::TESTS,
    netburst::TESTS,
    hybrid::TESTS,
    low_power::TESTS,
    composed::TESTS,
    pool::TESTS,
    interrupts::TESTS,
    irq_time::TESTS,
    irq_samples::TESTS,
    irq_command::TESTS,
    irq_counts::TESTS,
    neighbours::TESTS,
    permissions::TESTS,
    perf::TESTS,
    portable::TESTS,
    programs::TESTS,
    fuzz::TESTS,
    teardown::TESTS,
    differential::TESTS,
    load::TESTS,
    power::TESTS,
    debug::TESTS,
];

/// The tests of a plain boot that repeat something more often in a long run.
pub(crate) const LONGER: [&str; 3] = ["::fuzz::", "::fuzz_with_rmmod", "::no_count_falls"];
