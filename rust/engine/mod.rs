// SPDX-License-Identifier: GPL-2.0

//! Every decision that needs no kernel: what an event is, and which registers count it.
//!
//! [`cpu`] turns CPUID values into a [`cpu::Cpu`]. [`catalogue`] picks its entry in [`models`], which maps each generic
//! [`event`] to an [`encoding`].
//!
//! Kbuild compiles this into the module, and cargo into the tool and the host tests.

#![forbid(unsafe_code)]

pub mod catalogue;
pub mod cpu;
pub mod encoding;
pub mod event;
pub mod field;
pub mod models;
pub mod netburst;
