// SPDX-License-Identifier: GPL-2.0

//! Joins perf's callbacks to the engine.
//!
//! Users open events on a [`front`] PMU. It counts a hardware event itself with [`direct`], or forwards it to the kernel's
//! driver, which is the shared path. It forwards an interrupt count to the PMU of [`software`].

#![forbid(unsafe_code)]

pub(crate) mod detect;
pub(crate) mod direct;
pub(crate) mod files;
pub(crate) mod front;
pub(crate) mod software;

mod refusal;
mod registers;
mod tally;
mod usage;
