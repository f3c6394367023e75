// SPDX-License-Identifier: GPL-2.0

//! The circumstances of one test: the machine, how it was booted, how the module is loaded, and the CPU.

use crate::{
    commands::{output, shell},
    machine::{Machine, Pmu},
};
use anyhow::{bail, Context, Result};
use harness::{abi, module, sysfs, Event};
use regex_lite::Regex;
use std::{collections::BTreeMap, fmt, sync::OnceLock};

/// How the module is loaded while a test runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// With no parameters.
    Default,
    /// With `direct=1`.
    Direct,
    /// Not at all: the test loads it.
    Unloaded,
}

pub(crate) const DEFAULT: &[Mode] = &[Mode::Default];
pub(crate) const DIRECT: &[Mode] = &[Mode::Direct];
pub(crate) const BOTH: &[Mode] = &[Mode::Default, Mode::Direct];
pub(crate) const UNLOADED: &[Mode] = &[Mode::Unloaded];

impl Mode {
    /// Loads the module afresh in this mode.
    pub(crate) fn enter(self) -> Result<()> {
        module::unload_soon()?;
        match self {
            Self::Default => module::load(""),
            Self::Direct => module::load("direct=1"),
            Self::Unloaded => Ok(()),
        }
    }
}

/// What is special about a boot. scripts/testing/suites.sh has the options that make it so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Twist {
    /// Nothing. Time follows the instruction count.
    Plain,
    /// The kernel has no PMU driver.
    Alone,
    /// CPUID shows a hypervisor.
    Vm,
    /// A hypervisor promises a PMU whose MSRs fault.
    Faulting,
    /// A hypervisor promises a PMU whose MSRs read 0.
    Deaf,
    /// A hypervisor promises a PMU that never counts.
    Frozen,
    /// A hypervisor lets only a few events count.
    Filtered,
    /// The hybrid has a model number that the kernel does not know.
    Unknown,
    /// The hybrid is Arrow Lake H, with four CPUs. CPU 2 is a low-power core.
    LowPower,
    /// TSX takes counter 3.
    Tsx,
    /// Four CPUs run in parallel, for the tests that race.
    Load,
    /// The boot ends with a suspend.
    Suspend,
    /// Allocations fail.
    Starved,
}

/// How much a run repeats things.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Length {
    /// `make test`.
    Short,
    /// `make stress`.
    Long,
    /// `make stress` on the debug kernel, which takes ten times the instructions for everything.
    Debug,
}

/// How a hardware event is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Path {
    Direct,
    Pooled,
    Shared,
    None,
}

/// The word in `status`.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Guest {
    pub(crate) machine: &'static Machine,
    pub(crate) twist: Twist,
    pub(crate) mode: Mode,
    /// Whether events are those of plain `genpmu`: see [`Self::composed`].
    pub(crate) is_composed: bool,
    /// The CPU that the test starts on, 0 or 1.
    pub(crate) cpu: usize,
    pub(crate) length: Length,
}

impl Guest {
    /// The boot called `MACHINE[+TWIST]`.
    pub(crate) fn new(boot: &str, length: Length) -> Result<Self> {
        let (name, twist) = boot.split_once('+').unwrap_or((boot, ""));
        let machine = Machine::named(name)?;
        Ok(Self {
            machine,
            twist: match twist {
                "" => Twist::Plain,
                "alone" => Twist::Alone,
                "vm" => Twist::Vm,
                "faulting" => Twist::Faulting,
                "deaf" => Twist::Deaf,
                "tsx" => Twist::Tsx,
                "frozen" => Twist::Frozen,
                "filtered" => Twist::Filtered,
                "unknown" => Twist::Unknown,
                "lowpower" => Twist::LowPower,
                "load" => Twist::Load,
                "suspend" => Twist::Suspend,
                "starved" => Twist::Starved,
                _ => bail!("there is no twist called '{twist}'"),
            },
            mode: Mode::Unloaded,
            // The races of a hybrid are those of the events that span its core types.
            is_composed: twist == "load" && machine.is_hybrid(),
            cpu: 1,
            length,
        })
    }

    pub(crate) fn in_mode(&self, mode: Mode) -> Self {
        Self { mode, ..*self }
    }

    pub(crate) fn on(&self, cpu: usize) -> Self {
        Self { cpu, ..*self }
    }

    /// Makes [`Self::instructions`] a composed event: the sum over core types, or on a plain CPU `flops`.
    ///
    /// That counts the same in the loop within [`harness::workload::with_fmas`].
    pub(crate) fn composed(&self) -> Self {
        Self {
            is_composed: true,
            ..*self
        }
    }

    pub(crate) fn other(&self) -> Self {
        self.on(1 - self.cpu)
    }

    pub(crate) fn on_each_kind_of_core(self) -> impl Iterator<Item = Self> {
        let first = if self.machine.is_hybrid() { 0 } else { 1 };
        (first..2).map(move |cpu| self.on(cpu))
    }

    /// Whether this is the plain boot of one of these machines.
    pub(crate) fn is(&self, names: &[&str]) -> bool {
        self.twist == Twist::Plain && names.contains(&self.machine.name)
    }

    /// The same, for tests that need not run for each kind of core.
    pub(crate) fn is_once(&self, names: &[&str]) -> bool {
        self.is(names) && self.cpu == 1
    }

    pub(crate) fn has_pmu(&self) -> bool {
        self.machine.pmu != Pmu::Absent
            && !matches!(self.twist, Twist::Faulting | Twist::Deaf | Twist::Frozen)
    }

    /// Whether the kernel's own driver counts.
    pub(crate) fn has_driver(&self) -> bool {
        self.has_pmu() && self.twist != Twist::Alone
    }

    /// Whether its counts are true. On Pentium 4 it writes each counter a second time, with a stale value.
    pub(crate) fn has_true_driver(&self) -> bool {
        self.has_driver() && self.machine.pmu != Pmu::NetBurst
    }

    /// Whether it gives this raw event a counter that can count it.
    ///
    /// Built without `PERF_EVENTS_AMD_BRS` it loses family 15h's constraints, and the FPU's events land on counter 0.
    /// On Pentium 4's second thread it pairs event 27, mispredicted branches by type, with the wrong ESCR.
    pub(crate) fn driver_can_place(&self, event: &Event) -> bool {
        match self.machine.name {
            "piledriver" => event.attr.config & 0xf_0000_00e0 != 0,
            "prescott" => (event.attr.config >> 57) & 0x3f != 27,
            _ => true,
        }
    }

    /// The path that hardware events should take while the counters are free.
    pub(crate) fn path(&self) -> Path {
        // From PerfMon version 6 on, reserving the counters excludes nobody.
        let can_reserve = self.machine.name != "pantherlake";
        let is_preferred = self.mode == Mode::Direct || self.machine.name == "piledriver";
        if !self.has_pmu() {
            Path::None
        } else if !self.has_true_driver() || (is_preferred && can_reserve) {
            Path::Direct
        } else if self.mode == Mode::Direct {
            Path::Pooled
        } else {
            Path::Shared
        }
    }

    /// How often to repeat something in `make test`, and in `make stress`.
    pub(crate) fn times(&self, short: u64, long: u64) -> u64 {
        match self.length {
            Length::Short => short,
            Length::Long => long,
            Length::Debug => short.max(long / 10),
        }
    }

    /// The kernel's PMU for this CPU.
    pub(crate) fn native_pmu(&self) -> Result<&'static str> {
        if !self.machine.is_hybrid() || self.twist == Twist::Unknown {
            return Ok("cpu");
        }
        let cores = sysfs::ranges(&sysfs::read(sysfs::pmu("cpu_core").join("cpus"))?)?;
        Ok(if cores.contains(&self.cpu) {
            "cpu_core"
        } else {
            "cpu_atom"
        })
    }

    /// genpmu's PMU for this CPU's hardware events.
    pub(crate) fn pmu(&self) -> Result<String> {
        if self.is_composed {
            return Ok("genpmu".into());
        }
        Ok(self.native_pmu()?.replacen("cpu", "genpmu", 1))
    }

    pub(crate) fn status(&self, key: &str) -> Result<String> {
        sysfs::status(&self.pmu()?, key)
    }

    /// One of this CPU's events, from perf's terms and modifiers.
    pub(crate) fn event(&self, terms: &str, modifiers: &str) -> Result<Event> {
        Event::parse(&format!("{}/{terms}/{modifiers}", self.pmu()?))
    }

    /// genpmu's count of instructions in user mode.
    pub(crate) fn instructions(&self) -> Result<Event> {
        match self.is_composed && !self.machine.is_hybrid() {
            true => self.event("flops", "u"),
            false => self.event("hw-instructions", "u"),
        }
    }

    /// The kernel's count of the same.
    pub(crate) fn native_instructions(&self) -> Result<Event> {
        self.native_generic(abi::PERF_COUNT_HW_INSTRUCTIONS)
    }

    /// One of the kernel's ten hardware events, in user mode.
    pub(crate) fn native_generic(&self, id: u32) -> Result<Event> {
        let pmu = u64::from(sysfs::pmu_type(self.native_pmu()?)?);
        let pmu = if self.machine.is_hybrid() { pmu } else { 0 };
        Event::new(abi::PERF_TYPE_HARDWARE, (pmu << 32) | u64::from(id)).modified("u")
    }

    /// The same raw event, on the kernel's PMU.
    pub(crate) fn native(&self, event: &Event) -> Result<Event> {
        let mut native = event.clone();
        native.name = format!("the kernel's {}", event.name);
        native.attr.type_ = sysfs::pmu_type(self.native_pmu()?)?;
        Ok(native)
    }

    /// The names that this CPU's PMU takes, each with its terms.
    ///
    /// On a hybrid another PMU may have a name's file. The name is then a term of its own.
    pub(crate) fn offered(&self) -> Result<BTreeMap<String, String>> {
        let pmu = self.pmu()?;
        let mut events = sysfs::events(&pmu)?;
        if self.machine.is_hybrid() {
            let terms = sysfs::list(sysfs::pmu(&pmu).join("format"))?;
            for other in ["genpmu", "genpmu_core", "genpmu_atom"] {
                let names = sysfs::events(other)?
                    .into_keys()
                    .filter(|name| terms.contains(name));
                events.extend(names.map(|name| (name.clone(), name)));
            }
        }
        Ok(events)
    }

    /// This CPU's events that take one counter, each with its raw terms.
    pub(crate) fn hardware_events(&self) -> Result<BTreeMap<String, String>> {
        let mut events = self.offered()?;
        if self.machine.is_hybrid() {
            let mut raw = raw_terms(self.native_pmu()?)?;
            raw.retain(|name, _| events.contains_key(name));
            return Ok(raw);
        }
        events.retain(|_, terms| !terms.starts_with("type="));
        Ok(events)
    }

    /// One of those, by its raw terms.
    pub(crate) fn raw(&self, name: &str, modifiers: &str) -> Result<Event> {
        let events = self.hardware_events()?;
        self.event(
            events
                .get(name)
                .with_context(|| format!("{name} has no raw terms"))?,
            modifiers,
        )
    }
}

/// The encodings for one of a hybrid's core PMUs, which the tool knows and sysfs does not show.
fn raw_terms(pmu: &str) -> Result<BTreeMap<String, String>> {
    static LIST: OnceLock<String> = OnceLock::new();
    let list = match LIST.get() {
        Some(list) => list,
        None => {
            let list = output(&mut shell("genpmu list --perf --raw"))?;
            LIST.get_or_init(|| list)
        }
    };
    let suffix = pmu.trim_start_matches("cpu");
    let event = Regex::new(&format!("{pmu}/([^/]*),name=([^/]*){suffix}/"))?;
    Ok(event
        .captures_iter(list)
        .map(|event| (event[2].to_owned(), event[1].to_owned()))
        .collect())
}

/// What follows a test's name.
impl fmt::Display for Guest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mode {
            Mode::Default => f.write_str("default")?,
            Mode::Direct => f.write_str("direct")?,
            Mode::Unloaded => f.write_str("own-load")?,
        }
        if self.machine.is_hybrid() {
            write!(f, " cpu{}", self.cpu)?;
        }
        Ok(())
    }
}

/// An event of plain `genpmu`, which has the software events on every machine.
pub(crate) fn software(terms: &str, modifiers: &str) -> Result<Event> {
    Event::parse(&format!("genpmu/{terms}/{modifiers}"))
}

/// Applies to every boot but those that have one job.
pub(crate) fn anywhere(guest: &Guest) -> bool {
    !matches!(
        guest.twist,
        Twist::Tsx
            | Twist::Filtered
            | Twist::Unknown
            | Twist::LowPower
            | Twist::Load
            | Twist::Suspend
            | Twist::Starved
    )
}

/// Applies wherever hardware events count.
pub(crate) fn with_pmu(guest: &Guest) -> bool {
    anywhere(guest) && guest.has_pmu()
}

/// Applies wherever the kernel's driver can give a second opinion.
pub(crate) fn with_driver(guest: &Guest) -> bool {
    anywhere(guest) && guest.has_true_driver()
}

/// Applies wherever genpmu programs the counters itself, in the mode at hand.
pub(crate) fn when_direct(guest: &Guest) -> bool {
    anywhere(guest) && guest.path() == Path::Direct
}

/// Applies wherever genpmu has taken the counters from the kernel's driver.
pub(crate) fn beside_driver(guest: &Guest) -> bool {
    when_direct(guest) && guest.has_driver()
}

/// Applies wherever one hardware event can follow a task to both CPUs.
pub(crate) fn uniform(guest: &Guest) -> bool {
    with_pmu(guest) && !guest.machine.is_hybrid()
}
