// SPDX-License-Identifier: GPL-2.0

//! What CPUID says about a CPU and its counters.

use super::field::Field;
use core::fmt;

/// A maker of x86 CPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// Intel.
    Intel,
    /// AMD.
    Amd,
    /// Hygon.
    Hygon,
    /// Zhaoxin, under VIA's older name.
    Centaur,
    /// Zhaoxin.
    Zhaoxin,
    /// Anyone else.
    Other,
}

impl Vendor {
    /// The vendors that CPUID can name.
    pub const KNOWN: [Self; 5] = [
        Self::Intel,
        Self::Amd,
        Self::Hygon,
        Self::Centaur,
        Self::Zhaoxin,
    ];

    /// The string in CPUID leaf 0, without its padding.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Intel => "GenuineIntel",
            Self::Amd => "AuthenticAMD",
            Self::Hygon => "HygonGenuine",
            Self::Centaur => "CentaurHauls",
            Self::Zhaoxin => "Shanghai",
            Self::Other => "Unknown",
        }
    }
}

/// What tells one CPU model from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The maker.
    pub vendor: Vendor,
    /// The family, with its extension added.
    pub family: u16,
    /// The model, with its extension.
    pub model: u8,
    /// The stepping.
    pub stepping: u8,
}

/// perf's spelling: `GenuineIntel-6-5E-3`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            vendor,
            family,
            model,
            stepping,
        } = self;
        write!(f, "{}-{family}-{model:X}-{stepping:X}", vendor.name())
    }
}

/// Which of a package's kinds of core a CPU is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CoreType {
    /// The only kind: the package is not hybrid.
    Uniform,
    /// A performance core.
    Core,
    /// An efficient core.
    Atom,
    /// An efficient core of an older design than the package's others.
    LowPower,
}

impl CoreType {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Uniform, Self::Core, Self::Atom, Self::LowPower];

    /// What follows `genpmu`, or the kernel's `cpu`, in the name of this kind's PMU.
    pub const fn suffix(self) -> &'static str {
        match self {
            Self::Uniform => "",
            Self::Core => "_core",
            Self::Atom => "_atom",
            Self::LowPower => "_lowpower",
        }
    }
}

/// The counters that one hardware thread has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters {
    /// A bit for each general counter.
    pub general: u32,
    /// A bit for each fixed counter.
    pub fixed: u32,
    /// How many bits the narrowest counter has.
    pub width: u8,
    /// Intel's architectural PerfMon version, or AMD's: 0 with the legacy MSRs, 1 with the core ones, 2 with global
    /// control. 0 on Pentium 4.
    pub version: u8,
}

/// One CPU, as CPUID describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// Its model.
    pub signature: Signature,
    /// Its kind of core.
    pub core_type: CoreType,
    /// Its counters, if it has any.
    pub counters: Option<Counters>,
    /// A bit for each architectural event that leaf 0AH says is not available.
    pub unavailable: u32,
    /// Whether it runs under a hypervisor.
    pub hypervisor: bool,
    /// Whether TSX takes general counter 3 for itself.
    pub tsx_force_abort: bool,
}

impl Cpu {
    /// Describes the CPU on which `cpuid(leaf, subleaf)` returns EAX, EBX, ECX and EDX.
    pub fn identify(cpuid: impl Fn(u32, u32) -> [u32; 4]) -> Self {
        let [_, b, c, d] = cpuid(0, 0);
        let text = [b.to_le_bytes(), d.to_le_bytes(), c.to_le_bytes()];
        let is_named =
            |vendor: &Vendor| vendor.name().as_bytes() == text.as_flattened().trim_ascii();
        let vendor = Vendor::KNOWN
            .into_iter()
            .find(is_named)
            .unwrap_or(Vendor::Other);
        let [version, _, features, _] = cpuid(1, 0);
        let get = |word: u32, high, low| Field::bits(high, low).get(word.into());
        let signature = Signature {
            vendor,
            family: (get(version, 11, 8) + get(version, 27, 20)) as u16,
            model: ((get(version, 19, 16) << 4) | get(version, 7, 4)) as u8,
            stepping: get(version, 3, 0) as u8,
        };
        let [a, unavailable, _, d] = cpuid(0xa, 0);
        let counters = match vendor {
            Vendor::Amd => Counters {
                general: 0xf,
                fixed: 0,
                width: 48,
                version: 0,
            },
            _ => Counters {
                general: (1 << get(a, 15, 8)) - 1,
                fixed: (1 << get(d, 4, 0)) - 1,
                width: get(a, 23, 16) as u8,
                version: get(a, 7, 0) as u8,
            },
        };
        Self {
            signature,
            core_type: CoreType::Uniform,
            counters: Some(counters).filter(|counters| counters.general != 0),
            unavailable,
            hypervisor: get(features, 31, 31) != 0,
            tsx_force_abort: false,
        }
    }
}
