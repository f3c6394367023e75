// SPDX-License-Identifier: GPL-2.0

//! Counts an event by the differences between readings of something that never stops.
//!
//! An NMI may read or stop the event between any two steps here.

use crate::{
    abstractions::{local::Local64, perf::Event},
    engine::hal::advance,
};

/// Event data that knows what to read.
pub(super) trait Meter {
    /// Where the event's [`Dial`] is kept.
    fn dial(&self) -> &Dial;
    /// The reading of the meter that [`attach`] named.
    fn read(&self, meter: u32) -> u64;
}

/// Which meter an event reads, how wide that is, and whether it counts. One word, so that all change together.
#[derive(Default)]
pub(super) struct Dial(Local64);

const COUNTING: u64 = 1 << 40;
const STOPPED: u64 = 1 << 41;

impl Dial {
    /// The meter that the event reads, or last read.
    #[inline]
    pub(super) fn meter(&self) -> u32 {
        meter(self.0.get())
    }

    /// A dial that has last read the same meter.
    pub(super) fn idle_copy(&self) -> Self {
        let copy = Self::default();
        copy.0.set(self.meter().into());
        copy
    }
}

fn meter(dial: u64) -> u32 {
    dial as u32
}

fn width(dial: u64) -> u8 {
    (dial >> 32) as u8
}

/// Starts counting from a meter of `width` bits.
#[inline]
pub(super) fn attach(event: &Event<impl Meter>, meter: u32, width: u8) {
    event.previous().set(event.data().read(meter));
    event
        .data()
        .dial()
        .0
        .set(u64::from(meter) | (u64::from(width) << 32) | COUNTING);
}

/// Takes the count, after which the meter may show anything.
#[inline]
pub(super) fn detach(event: &Event<impl Meter>) {
    let data = event.data();
    let dial = data.dial().0.get();
    data.dial().0.set(meter(dial).into());
    if dial & COUNTING != 0 {
        event.count().add(advance(
            event.previous().get(),
            data.read(meter(dial)),
            width(dial),
        ));
    }
}

/// Brings the count up to date. This must happen before the meter comes full circle.
#[inline]
pub(super) fn fold(event: &Event<impl Meter>) {
    let dial = event.data().dial().0.get();
    while dial & COUNTING != 0 {
        let before = event.previous().get();
        let now = event.data().read(meter(dial));
        if event.previous().replace_if(before, now) {
            return event.count().add(advance(before, now, width(dial)));
        }
    }
}

/// Stops counting, and keeps the meter.
pub(super) fn stop(event: &Event<impl Meter>) {
    fold(event);
    let dial = &event.data().dial().0;
    let counting = dial.get() | COUNTING;
    dial.replace_if(counting, counting ^ COUNTING ^ STOPPED);
}

/// Goes on after [`stop`].
pub(super) fn start(event: &Event<impl Meter>) {
    let dial = event.data().dial().0.get();
    if dial & STOPPED != 0 {
        attach(event, meter(dial), width(dial));
    }
}

/// Whether the event is attached and not stopped.
#[inline]
pub(super) fn is_counting(event: &Event<impl Meter>) -> bool {
    event.data().dial().0.get() & COUNTING != 0
}
