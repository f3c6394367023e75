// SPDX-License-Identifier: GPL-2.0

//! The fields of an event's encoding, and the terms that name them in `format/` and `events/`.

use super::{event::Event, field::Field, models::Scheme};
use core::fmt;

/// A hardware event, in the form that the kernel's `cpu` PMU takes too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// The event select.
    pub config: u64,
    /// The value of the event's extra MSR.
    pub config1: u64,
}

/// The event select of Intel's `IA32_PERFEVTSELx` and AMD's `PERF_CTLx`.
pub mod select {
    use super::Field;

    /// Intel's event code.
    pub const EVENT: Field = Field::bits(7, 0);
    /// AMD's event code.
    pub const AMD_EVENT: Field = EVENT.then(Field::bits(35, 32));
    /// The unit mask.
    pub const UMASK: Field = Field::bits(15, 8);
    /// The unit mask from PerfMon version 6.
    pub const WIDE_UMASK: Field = UMASK.then(Field::bits(47, 40));
    /// Count in rings 1 to 3.
    pub const USR: Field = Field::bit(16);
    /// Count in ring 0.
    pub const OS: Field = Field::bit(17);
    /// Count the starts of the condition.
    pub const EDGE: Field = Field::bit(18);
    /// Drive an external pin.
    pub const PC: Field = Field::bit(19);
    /// Interrupt on overflow.
    pub const INT: Field = Field::bit(20);
    /// Count the core's other threads too.
    pub const ANY: Field = Field::bit(21);
    /// Enable the counter.
    pub const EN: Field = Field::bit(22);
    /// Invert the comparison with [`CMASK`].
    pub const INV: Field = Field::bit(23);
    /// Count the cycles with at least this many events.
    pub const CMASK: Field = Field::bits(31, 24);
}

/// A named field of `perf_event_attr`: one file in `format/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    /// The file's name.
    pub name: &'static str,
    /// Which of `config` to `config3` holds the field.
    pub word: u8,
    /// Its bits there.
    pub field: Field,
}

const fn term(name: &'static str, word: u8, field: Field) -> Term {
    Term { name, word, field }
}

impl Term {
    /// The family in a generic pair.
    pub const TYPE: Self = term("type", 2, Field::bits(39, 32));
    /// The event in a generic pair.
    pub const ID: Self = term("id", 2, Field::bits(31, 0));
    /// The one IRQ line to count.
    pub const IRQ: Self = term("irq", 3, Field::bits(62, 43));
    /// Stands for line 0, since perf passes `irq=0` as it passes no `irq` at all.
    pub const IRQ0: Self = term("irq0", 3, Field::bit(63));
    /// The bits of all one-bit spellings.
    pub const SPELLINGS: Field = Field::bits(42, 0);

    const UMASK: Self = term("umask", 0, select::UMASK);
    const EDGE: Self = term("edge", 0, select::EDGE);
    const INV: Self = term("inv", 0, select::INV);
    const CMASK: Self = term("cmask", 0, select::CMASK);

    /// The terms of a scheme's raw events, in the order in which `events/` shows them.
    pub const fn raw(scheme: Scheme) -> &'static [Self] {
        match scheme {
            Scheme::Intel => {
                const {
                    &[
                        term("event", 0, select::EVENT),
                        term("umask", 0, select::WIDE_UMASK),
                        Self::EDGE,
                        term("pc", 0, select::PC),
                        term("any", 0, select::ANY),
                        Self::INV,
                        Self::CMASK,
                        term("offcore_rsp", 1, Field::bits(63, 0)),
                    ]
                }
            }
            Scheme::Amd => {
                const {
                    &[
                        term("event", 0, select::AMD_EVENT),
                        Self::UMASK,
                        Self::EDGE,
                        Self::INV,
                        Self::CMASK,
                    ]
                }
            }
            Scheme::NetBurst => {
                const {
                    &[
                        term("escr", 0, super::netburst::ESCR),
                        term("cccr", 0, super::netburst::CCCR),
                    ]
                }
            }
        }
    }

    /// The one-bit terms that keep perf's own names working between the slashes.
    pub fn spellings() -> impl Iterator<Item = (Self, Event)> {
        let perf_names = Event::ALL
            .iter()
            .filter_map(|&event| Some((event.perf_name()?, event)));
        perf_names
            .chain(Event::SPELLINGS.iter().copied())
            .map(|(name, event)| (term(name, 3, Field::bit(event as u32)), event))
    }
}

/// The text of the term's file: `config:0-7`.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.word {
            0 => write!(f, "config:{}", self.field),
            word => write!(f, "config{word}:{}", self.field),
        }
    }
}

/// An event in perf's syntax, as a file in `events/` holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terms {
    /// A hardware event: `event=0xcb,umask=0x01`.
    Raw(Scheme, Encoding),
    /// A generic pair: `type=6,id=0x200`.
    Pair(Event),
}

impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, encoding) = match *self {
            Self::Raw(scheme, encoding) => (scheme, encoding),
            Self::Pair(event) => {
                return write!(f, "type={},id={:#x}", event.family() as u8, event.id())
            }
        };
        for (index, term) in Term::raw(scheme).iter().enumerate() {
            let value = term.field.get(if term.word == 0 {
                encoding.config
            } else {
                encoding.config1
            });
            match (index, value, term.field.mask().count_ones()) {
                (0, _, _) => write!(f, "{}={value:#04x}", term.name)?,
                (_, 0, _) => {}
                (_, _, 1) => write!(f, ",{}", term.name)?,
                _ => write!(f, ",{}={value:#04x}", term.name)?,
            }
        }
        Ok(())
    }
}
