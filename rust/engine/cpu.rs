// SPDX-License-Identifier: GPL-2.0

//! A CPU and its counters.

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
        } = *self;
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

impl Counters {
    /// Pentium 4's, which a core's threads divide between them.
    pub const NETBURST: Self = Self {
        general: 0x3_ffff,
        fixed: 0,
        width: 40,
        version: 0,
    };

    /// AMD's, of which there are at most 15.
    pub(super) const fn amd(count: u32, version: u8) -> Self {
        Self {
            general: !(u32::MAX << (count % 16)),
            fixed: 0,
            width: 48,
            version,
        }
    }

    /// Intel's, given a mask of each kind.
    pub(super) const fn intel(general: u32, fixed: u32, width: u8, version: u8) -> Self {
        Self {
            general,
            fixed,
            width,
            version,
        }
    }
}

/// One CPU, as CPUID describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// Its model.
    pub signature: Signature,
    /// Its kind of core. Only the models that genpmu knows to be hybrid have more than one.
    pub core_type: CoreType,
    /// Its counters, if it has any.
    pub counters: Option<Counters>,
    /// A bit for each of the first seven architectural events that leaf 0AH says is not available.
    pub unavailable: u32,
    /// Whether it runs under a hypervisor.
    pub hypervisor: bool,
    /// Whether another thread may run on its core. A guest cannot know, so there it may.
    pub shares_core: bool,
    /// Whether TSX takes general counter 3 for itself.
    pub tsx_force_abort: bool,
}
