// SPDX-License-Identifier: GPL-2.0

//! The CPU models, as data: one file for each family, written with the constructors in `table`.

mod amd_k;
mod amd_zen;
mod intel;
mod intel_atom;
mod intel_core;
mod intel_cove;
mod intel_netburst;
pub mod omissions;
mod table;
mod zhaoxin;

use super::{
    cpu::{CoreType, Counters, Signature, Vendor},
    encoding::{select, Encoding},
    event::Event,
};
use crate::Prose;
use core::ops::RangeInclusive;

/// A way of programming counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// Intel's event selects, which Zhaoxin has too.
    Intel,
    /// AMD's event selects.
    Amd,
    /// Pentium 4's ESCRs and CCCRs.
    NetBurst,
}

/// The PMU of one design of core.
#[derive(Debug)]
pub struct Model {
    /// A short name, in lower case.
    pub name: &'static str,
    /// The CPUs that have this core.
    pub cpus: &'static [Match],
    /// How its counters are programmed.
    pub scheme: Scheme,
    /// The counters that it has on bare metal, with SMT on. CPUID has the last word.
    pub counters: Counters,
    /// The lists that its rows come from: `pmu-events: skylake; libpfm4: skl`.
    pub source: Prose,
    /// Its events, in layers that models share. The first row for an event that CPUID allows counts.
    pub rows: &'static [&'static [Row]],
    /// The raw events that a fixed counter can count too, and its number. Intel's event code 0 has no other.
    pub fixed: &'static [(u16, u8)],
    /// The raw events that not every general counter can count. The first match counts.
    pub constraints: &'static [Constraint],
    /// Its offcore response registers.
    pub offcore: &'static [Offcore],
    /// What else is particular to it.
    pub quirks: &'static [Quirk],
}

impl Model {
    /// A bit for each general counter that could count the event select `config`, if the CPU had them all.
    pub fn general_counters(&self, config: u64) -> u32 {
        let code = match self.scheme {
            Scheme::Amd => select::AMD_EVENT,
            _ => select::EVENT,
        };
        let (code, umask) = (code.get(config) as u16, select::UMASK.get(config) as u8);
        let applies = |limit: &&Constraint| {
            limit.events.contains(&code) && limit.umask.is_none_or(|limited| limited == umask)
        };
        let limit = self.constraints.iter().find(applies);
        limit.map_or(u32::MAX, |limit| limit.counters)
    }
}

/// Some CPUs of one family.
#[derive(Debug)]
pub struct Match {
    /// Their maker.
    pub vendor: Vendor,
    /// Their family.
    pub family: u16,
    /// Their models.
    pub models: RangeInclusive<u8>,
    /// Their steppings.
    pub steppings: RangeInclusive<u8>,
    /// Their kind of core.
    pub core_type: CoreType,
}

/// How one model counts one event.
#[derive(Debug)]
pub struct Row {
    /// The generic event. The PMU's count of interrupts is [`Event::HwInterrupts`].
    pub event: Event,
    /// The vendor's name for what is counted. `A.B|C` has the unit masks of both `A.B` and `A.C`, and a final `:c6` or
    /// `:t0` sets the counter mask or the any-thread bit.
    pub vendor_event: Prose,
    /// What to program.
    pub encoding: Encoding,
    /// What one count is, where cores differ.
    pub unit: Option<Unit>,
    /// What a user should know before trusting the count, or nothing.
    pub caveat: Prose,
}

/// What one count of a vector event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// One operation on one element.
    Elements,
    /// One micro-op of any width.
    Uops,
    /// One instruction of any width.
    Instructions,
}

impl Unit {
    /// The text of the `.unit` file.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Elements => "elements",
            Self::Uops => "uops",
            Self::Instructions => "instructions",
        }
    }
}

/// Limits some raw events to some general counters.
#[derive(Debug)]
pub struct Constraint {
    /// The event codes.
    pub events: RangeInclusive<u16>,
    /// The one unit mask that is limited, or `None` for all.
    pub umask: Option<u8>,
    /// A bit for each counter that can count them. With none, only the kernel's driver can: they need an MSR that genpmu
    /// does not program, or a counter that cores share.
    pub counters: u32,
}

/// One offcore response register. An offcore event can use any of its model's.
#[derive(Debug)]
pub struct Offcore {
    /// The event code and unit mask that count through it.
    pub select: u16,
    /// Its address.
    pub msr: u32,
    /// Its bits that are not reserved.
    pub valid: u64,
}

/// Something that a model does differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// AAK100, AAP53, BD53: a newly programmed counter may miscount until a fixed sequence has run.
    EnableSequence,
    /// BJ122, BV98, HSD29: events 0xd0 to 0xd3 leak into the other thread's counter of the same number.
    CrossThreadLeak,
    /// A core's threads share the offcore response registers.
    SharedOffcore,
    /// Event 0x003 needs an even counter, with the Merge event on the next one.
    MergePairs,
    /// The hardware's count of interrupts misreads on real silicon.
    UntrustedInterrupts,
}

/// Every named model.
pub fn all() -> impl Iterator<Item = &'static Model> {
    static FAMILIES: [&[Model]; 7] = [
        intel_netburst::MODELS,
        intel_core::MODELS,
        intel_cove::MODELS,
        intel_atom::MODELS,
        amd_k::MODELS,
        amd_zen::MODELS,
        zhaoxin::MODELS,
    ];
    FAMILIES.iter().copied().flatten()
}

/// The entry of [`all`] for a CPU's cores of one type.
pub fn named(signature: &Signature, core_type: CoreType) -> Option<&'static Model> {
    all().find(|model| {
        model.cpus.iter().any(|cpus| {
            (cpus.vendor, cpus.family, cpus.core_type)
                == (signature.vendor, signature.family, core_type)
                && cpus.models.contains(&signature.model)
                && cpus.steppings.contains(&signature.stepping)
        })
    })
}

/// The model called `architectural`: the events that all of a vendor's CPUs encode alike.
pub fn fallback(vendor: Vendor) -> Option<&'static Model> {
    match vendor {
        Vendor::Intel => Some(&intel::FALLBACK),
        Vendor::Amd | Vendor::Hygon => Some(&amd_zen::FALLBACK),
        Vendor::Centaur | Vendor::Zhaoxin | Vendor::Other => None,
    }
}

/// The model of a CPU's cores of one type. An unknown CPU has one type, and gets its vendor's [`fallback`].
pub fn find(signature: &Signature, core_type: CoreType) -> Option<&'static Model> {
    named(signature, core_type).or_else(|| {
        let is_unknown =
            core_type == CoreType::Uniform && named(signature, CoreType::Core).is_none();
        fallback(signature.vendor).filter(|_| is_unknown)
    })
}
