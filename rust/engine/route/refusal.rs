// SPDX-License-Identifier: GPL-2.0

//! Why an event is not direct, or cannot be opened at all.

use crate::engine::{
    cpu::CoreType, events::Event, hal::NotDirect, machine::Flaw, request::Unresolved,
};
use core::fmt;

/// Why an event does not take the direct path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectUnavailable {
    /// The module was loaded without `direct=1`.
    NotAsked,
    /// The kernel's driver would ignore the reservation.
    Unreservable,
    /// The kernel's driver has the counters.
    Busy,
    /// Firmware has enabled a counter.
    Firmware,
    /// The registers fault.
    Faults,
    /// The counters do not count.
    Dead,
    /// Any task may read the counters.
    UserRdpmc,
    /// `kvm_intel` is loaded.
    KvmIntel,
    /// `kvm_amd` is loaded, and the event excludes guests.
    KvmAmd,
    /// `kvm_amd` may hand the counters to guests.
    KvmMediated,
    /// The event samples.
    Sampling,
    /// The event excludes the host or the idle task.
    Filter,
    /// The event counts the core's other thread, without the right to.
    NotPermitted,
    /// Its group has an event of another hardware PMU.
    ForeignGroup,
    /// The direct path cannot program the raw event.
    Event(NotDirect),
    /// There is no memory for the reservation.
    NoMemory,
}

impl fmt::Display for DirectUnavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotAsked => "genpmu was loaded without direct=1",
            Self::Unreservable => "from PerfMon version 6, reserving the counters does not keep the kernel's driver off them",
            Self::Busy => "another perf user holds the counters, or the NMI watchdog does (sysctl kernel.nmi_watchdog=0 frees them)",
            Self::Firmware => "firmware or a tool has enabled a counter",
            Self::Faults => "CPUID promises counters, but their registers fault",
            Self::Dead => "CPUID promises counters, but they do not count",
            Self::UserRdpmc => "tasks could read the running counters, since the core PMU's rdpmc file is 2",
            Self::KvmIntel => "kvm_intel is loaded, and direct counting cannot tell guests from the host",
            Self::KvmAmd => "kvm_amd is loaded, and direct counting cannot exclude guests",
            Self::KvmMediated => "kvm_amd may hand the counters to guests (enable_mediated_pmu)",
            Self::Sampling => "direct counting cannot sample",
            Self::Filter => "direct counting cannot exclude the host or the idle task",
            Self::NotPermitted => "counting the core's other thread needs CAP_PERFMON or perf_event_paranoid 0",
            Self::ForeignGroup => "its group belongs to another PMU",
            Self::NoMemory => "there is no memory to reserve the counters",
            Self::Event(why) => return why.fmt(f),
        })
    }
}

/// Why an event cannot be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// `attr.size` ends before the pair.
    ShortAttr,
    /// The attr names nothing that can be counted.
    Unresolved(Unresolved),
    /// This CPU cannot count the first event. The second is the nearest that it can.
    Substitute(Event, Event),
    /// Only some core types count the event, or not in one unit. This is one of them.
    OnOtherPmu(Event, CoreType),
    /// A raw event on plain `genpmu`, where the core types would read it differently.
    RawOnHybrid,
    /// The event is bound to a CPU whose core type is not known.
    UnknownCpu,
    /// The event cannot be direct, and there is no other driver.
    NoDriver(DirectUnavailable),
    /// The event cannot be direct, and the other driver would count it wrongly.
    DriverMiscounts(Flaw, DirectUnavailable),
    /// The event cannot be direct, and direct events have the counters.
    CountersHeld(DirectUnavailable),
    /// The event cannot be direct, and its group is.
    DirectGroup(DirectUnavailable),
    /// The kernel's driver would not program the offcore response register.
    OffcoreIgnored,
    /// The group needs more counters than there are.
    GroupTooBig,
    /// The group needs the counter that the NMI watchdog has.
    NeedsWatchdogCounter,
    /// The event is a sum, and asks for samples.
    SumCannotSample,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Unresolved(unresolved) => return unresolved.fmt(f),
            Self::Substitute(event, substitute) => {
                return write!(f, "this CPU cannot count {}; the nearest that it can is {}", event.name(), substitute.name())
            }
            Self::OnOtherPmu(event, pmu) => {
                return write!(f, "not all core types count {} alike; open it on genpmu{}", event.name(), pmu.suffix())
            }
            Self::NoDriver(why) => return write!(f, "the kernel has no PMU driver to take it, and {why}"),
            Self::DriverMiscounts(flaw, why) => return write!(f, "{flaw}, and {why}"),
            Self::CountersHeld(why) => {
                return write!(f, "{why}, and direct events hold the counters; close them, or load without direct=1")
            }
            Self::DirectGroup(why) => {
                return write!(f, "its group is counted directly, but {why}; close the group, and open this event first, as the leader")
            }
            Self::ShortAttr => "attr.size ends before config2, which names the event; set it to sizeof(attr)",
            Self::RawOnHybrid => "this CPU is hybrid; open raw events on genpmu_core or genpmu_atom",
            Self::UnknownCpu => "its CPU is offline, so the core type is not known",
            Self::OffcoreIgnored => "the kernel's driver does not know this CPU's offcore registers; use a newer kernel",
            Self::GroupTooBig => "its group can never fit the counters; split the group",
            Self::NeedsWatchdogCounter => {
                "its group needs the counter that the NMI watchdog has; split the group, or run sysctl kernel.nmi_watchdog=0"
            }
            Self::SumCannotSample => "it is a sum of counters or core types, which cannot sample; sample one term, on one CPU or core type",
        })
    }
}
