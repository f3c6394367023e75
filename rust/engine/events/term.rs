// SPDX-License-Identifier: GPL-2.0

//! The terms that name an encoding's fields, and the events, in `format/` and `events/`.

use super::{
    encoding::{select, Encoding, Scheme},
    event::Event,
};
use crate::engine::{field::Field, netburst};
use core::fmt;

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
                        term("escr", 0, netburst::ESCR),
                        term("cccr", 0, netburst::CCCR),
                    ]
                }
            }
        }
    }

    /// The one-bit term that has a hardware event's name. A bit of `config1` means the event only while `config` and
    /// `config2` are 0, when it cannot be an offcore response.
    pub fn of(event: Event) -> Option<Self> {
        let (word, bit) = event.bit()?;
        Some(term(event.name(), word, Field::bit(bit.into())))
    }

    /// The one-bit terms that keep perf's own names working between the slashes. Each has the bit of [`Self::of`].
    pub fn spellings() -> impl Iterator<Item = (Self, Event)> {
        let perf_names = Event::ALL
            .iter()
            .filter_map(|&event| Some((event.perf_name()?, event)));
        perf_names
            .chain(Event::SPELLINGS.iter().copied())
            .filter_map(|(name, event)| {
                Some((
                    Self {
                        name,
                        ..Self::of(event)?
                    },
                    event,
                ))
            })
    }
}

const _: () = {
    /// Adds the bits of `terms` to those `taken` in each word, and fails the build if any were taken already.
    const fn claim(mut taken: [u64; 4], mut terms: &[Term]) -> [u64; 4] {
        while let [term, rest @ ..] = terms {
            let word = &mut taken[term.word as usize];
            assert!(*word & term.field.mask() == 0, "two terms overlap");
            *word |= term.field.mask();
            terms = rest;
        }
        taken
    }

    let generic = claim([0; 4], &[Term::TYPE, Term::ID, Term::IRQ, Term::IRQ0]);
    claim(generic, &[term("", 3, Term::SPELLINGS)]);
    claim(generic, Term::raw(Scheme::Intel));
    claim(generic, Term::raw(Scheme::Amd));
    claim(generic, Term::raw(Scheme::NetBurst));

    let (mut taken, mut events) = (generic, Event::ALL);
    while let [event, rest @ ..] = events {
        if let Some((word, bit)) = event.bit() {
            assert!(bit < 64, "an event's bit is outside its word");
            taken = claim(taken, &[term("", word, Field::bit(bit as u32))]);
        }
        events = rest;
    }
};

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
            let is_first = index == 0;
            if is_first || value != 0 {
                write!(f, "{}{}", if is_first { "" } else { "," }, term.name)?;
                if !term.field.mask().is_power_of_two() {
                    write!(f, "={value:#04x}")?;
                }
            }
        }
        Ok(())
    }
}
