// SPDX-License-Identifier: GPL-2.0

//! Counts an event by the differences between readings of a meter that never stops.
//!
//! An NMI may read or stop the event between any two steps here.

use crate::{
    abstractions::{local::Local64, perf::Event},
    engine::{field::Field, hal::advance},
};

/// Event data that can read a meter.
pub(super) trait Metered {
    fn dial(&self) -> &Dial;
    /// The reading of the meter with this [`Meter::index`].
    fn read(&self, index: u32) -> u64;
}

/// Something that counts upwards and wraps.
#[derive(Clone, Copy)]
pub(super) struct Meter {
    pub(super) index: u32,
    pub(super) width: u8,
    /// Whatever else the event's owner wants to remember about it.
    pub(super) note: u16,
}

/// An event's meter, and whether it counts from it. One word, so that both change together.
pub(super) struct Dial(Local64);

const COUNTING: u64 = 1 << 0;
const STOPPED: u64 = 1 << 1;
const WIDTH: Field = Field::bits(15, 8);
const NOTE: Field = Field::bits(31, 16);
const INDEX: Field = Field::bits(63, 32);

impl Meter {
    #[inline]
    fn pack(self) -> u64 {
        INDEX.with(self.index.into()) | WIDTH.with(self.width.into()) | NOTE.with(self.note.into())
    }

    #[inline]
    fn unpack(dial: u64) -> Self {
        Self {
            index: INDEX.get(dial) as u32,
            width: WIDTH.get(dial) as u8,
            note: NOTE.get(dial) as u16,
        }
    }
}

impl Dial {
    pub(super) fn new(meter: Meter) -> Self {
        let dial = Self(Local64::default());
        dial.set(meter);
        dial
    }

    /// The meter that the event reads, or last read.
    #[inline]
    pub(super) fn meter(&self) -> Meter {
        Meter::unpack(self.0.get())
    }

    /// Names another meter, for an event that is detached.
    #[inline]
    pub(super) fn set(&self, meter: Meter) {
        self.0.set(meter.pack());
    }

    /// Whether the event is attached and not stopped.
    #[inline]
    pub(super) fn is_counting(&self) -> bool {
        self.0.get() & COUNTING != 0
    }
}

/// Starts counting from the dial's meter, from the reading that `known` gives for it or else a new one. Returns false if
/// the event is attached already.
#[inline]
pub(super) fn attach(
    event: &Event<impl Metered>,
    known: impl FnOnce(Meter) -> Option<u64>,
) -> bool {
    let data = event.data();
    let dial = data.dial().0.get();
    let is_detached = dial & (COUNTING | STOPPED) == 0;
    if is_detached {
        let meter = Meter::unpack(dial);
        event
            .previous()
            .set(known(meter).unwrap_or_else(|| data.read(meter.index)));
        data.dial().0.set(dial | COUNTING);
    }
    is_detached
}

/// Takes the count, after which the meter may show anything. Returns the meter, with its last reading if the event was counting.
#[inline]
pub(super) fn detach(event: &Event<impl Metered>) -> (Meter, Option<u64>) {
    let data = event.data();
    let dial = data.dial().0.get();
    data.dial().0.set(dial & !(COUNTING | STOPPED));
    let meter = Meter::unpack(dial);
    let reading = (dial & COUNTING != 0).then(|| {
        let now = data.read(meter.index);
        event
            .count()
            .add(advance(event.previous().get(), now, meter.width));
        now
    });
    (meter, reading)
}

/// Brings the count up to date. This must happen before the meter comes full circle.
#[inline]
pub(super) fn fold(event: &Event<impl Metered>) {
    let dial = event.data().dial().0.get();
    if dial & COUNTING == 0 {
        return;
    }
    let meter = Meter::unpack(dial);
    loop {
        let before = event.previous().get();
        let now = event.data().read(meter.index);
        if event.previous().replace_if(before, now) {
            return event.count().add(advance(before, now, meter.width));
        }
    }
}

/// Stops counting, and keeps the meter.
pub(super) fn stop(event: &Event<impl Metered>) {
    fold(event);
    let dial = &event.data().dial().0;
    let counting = dial.get() | COUNTING;
    dial.replace_if(counting, counting ^ COUNTING ^ STOPPED);
}

/// Goes on after [`stop`].
pub(super) fn start(event: &Event<impl Metered>) {
    let dial = &event.data().dial().0;
    let stopped = dial.get() | STOPPED;
    if dial.replace_if(stopped, stopped ^ STOPPED) {
        attach(event, |_| None);
    }
}
