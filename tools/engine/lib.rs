// SPDX-License-Identifier: GPL-2.0

//! Mounts the module's engine, so that the tool and the host tests run the same code.

#![no_std]

#[path = "../../rust/engine/mod.rs"]
pub mod engine;

pub use engine::*;
