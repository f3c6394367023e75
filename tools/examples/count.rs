// SPDX-License-Identifier: GPL-2.0

//! Counts the interrupts that this thread takes while it spins for 100 ms.

use anyhow::{Context, Result};
use perf_event::{events::Raw, Builder};
use std::{
    fs,
    time::{Duration, Instant},
};

// From <linux/genpmu.h>.
const GENPMU_TYPE_INTERRUPT: u64 = 6;
const GENPMU_INTERRUPTS: u64 = 0;

fn main() -> Result<()> {
    let pmu = fs::read_to_string("/sys/bus/event_source/devices/genpmu/type")
        .context("genpmu is not loaded")?;

    // With `config` zero, the pair in `config2` names the event.
    let pair = (GENPMU_TYPE_INTERRUPT << 32) | GENPMU_INTERRUPTS;
    let mut builder = Builder::new(Raw::new(0).config2(pair));
    builder.attrs_mut().type_ = pmu.trim().parse()?;
    let mut counter = builder
        .include_kernel()
        .include_hv()
        .build()
        .context("perf_event_open")?;

    counter.enable()?;
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(100) {}
    println!("{} interrupts", counter.read()?);
    Ok(())
}
