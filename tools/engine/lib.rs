// SPDX-License-Identifier: GPL-2.0

//! Mounts the module's engine, so that the tool and the host tests run the same code.

#![no_std]

#[path = "../../rust/engine/mod.rs"]
pub mod engine;

pub use engine::*;

/// Text of the engine's tables that only people read.
pub type Prose = &'static str;

const fn prose(text: &'static str) -> Prose {
    text
}
