// SPDX-License-Identifier: GPL-2.0

//! A virtual x86 PMU, as a QEMU TCG plugin. `Documentation/virtual-pmu.md` is its manual.
//!
//! [`block`] decodes the guest's code once. As it runs, each [`vcpu`] adds what happened to a tally
//! of [`signal`]s, with the help of a [`model`] of the caches and the branch predictor. The [`pmu`]
//! turns register values into sums over those tallies, by the vendors' tables in [`events`].
//! [`qemu`], [`sys`] and [`block_ref`] hold all of the unsafe code.

#![deny(unsafe_code)]

mod block;
#[allow(unsafe_code)]
mod block_ref;
mod events;
mod guest;
mod journal;
mod machines;
mod model;
mod options;
mod pause;
mod pmu;
mod port;
#[allow(unsafe_code)]
mod qemu;
mod signal;
#[allow(unsafe_code)]
mod sys;
#[cfg(test)]
mod tests;
mod vcpu;
mod vector;
