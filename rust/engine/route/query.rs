// SPDX-License-Identifier: GPL-2.0

//! What routing needs to know: the new event, and the state of the machine at that moment.

use super::{refusal::DirectUnavailable, sum::SumRequest};
use crate::engine::{
    cpu::CoreType,
    events::Encoding,
    hal::{HwConfig, Rings},
};

/// A new event.
#[derive(Clone, Copy, Debug)]
pub struct Attr {
    /// The PMU that it is opened on. [`CoreType::Uniform`] is plain `genpmu`.
    pub pmu: CoreType,
    /// `config` to `config3`.
    pub words: [u64; 4],
    /// Whether `attr.size` let the kernel read `config2`.
    pub has_config2: bool,
    /// The CPU that it is bound to.
    pub cpu: Binding,
    /// The privilege levels that it counts.
    pub rings: Rings,
    /// `exclude_host` or `exclude_idle`.
    pub excludes_host_or_idle: bool,
    /// `exclude_guest`.
    pub excludes_guest: bool,
    /// Whether it takes samples.
    pub samples: bool,
    /// Whether it describes what a sample holds, as every event of `perf record` does.
    pub is_recorded: bool,
    /// Whether it has a leader.
    pub is_in_group: bool,
    /// Whether it or its leader has `PERF_FORMAT_GROUP`.
    pub has_group_reads: bool,
    /// Whether it or its leader is pinned or exclusive.
    pub is_pinned_or_exclusive: bool,
    /// Whether genpmu itself opens it, as a part of a composed or pooled event.
    pub is_part: bool,
}

impl Attr {
    /// A task's event that only counts, in every mode, on its own.
    pub const fn counting(pmu: CoreType, words: [u64; 4]) -> Self {
        Self {
            pmu,
            words,
            has_config2: true,
            cpu: Binding::AnyCpu,
            rings: Rings::ALL,
            excludes_host_or_idle: false,
            excludes_guest: false,
            samples: false,
            is_recorded: false,
            is_in_group: false,
            has_group_reads: false,
            is_pinned_or_exclusive: false,
            is_part: false,
        }
    }
}

/// Where an event can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// Wherever its task does.
    AnyCpu,
    /// On one CPU, of this type.
    Cpu(CoreType),
    /// On one CPU, which has not been online since the module was loaded.
    UnknownCpu,
}

impl Binding {
    /// Whether an event of a PMU can ever run.
    pub(super) fn admits(self, pmu: CoreType) -> bool {
        pmu == CoreType::Uniform || self == Self::AnyCpu || self == Self::Cpu(pmu)
    }
}

/// An event that is already in the group of a new one, and that needs counters.
#[derive(Clone, Copy, Debug)]
pub enum Member {
    /// A direct event.
    Direct(HwConfig),
    /// A composed or pooled event.
    Sum(SumRequest),
    /// An event of another hardware PMU.
    Hardware {
        /// The PMU's number.
        pmu: u32,
        /// If that is the kernel's x86 driver, the event select and extra register that it will write.
        encoding: Encoding,
    },
}

/// What can change from one open to the next. Routing asks only for what it needs, since some answers are costly.
pub trait Conditions {
    /// Whether the opener may count what other tasks do on a CPU.
    fn may_count_cpu(&self) -> bool;
    /// Whether the new event counts a cgroup.
    fn is_cgroup(&self) -> bool;
    /// Visits the members of the new event's group.
    fn for_each_member(&self, visit: &mut dyn FnMut(Member));

    /// What keeps a direct event off the counters now.
    fn direct_is_free(&self, excludes_guest: bool) -> Result<(), DirectUnavailable>;
    /// Whether direct events hold the counters.
    fn direct_is_counting(&self) -> bool;
    /// Whether the NMI watchdog has a counter.
    fn has_watchdog(&self) -> bool;

    /// Whether the opener's cgroup events have already needed more than the pool and its spare counter.
    fn opener_overflows(&self, core_type: CoreType) -> bool;
    /// Visits the counters of the pool on one type of core. The flag says that one has the new event's filters.
    fn for_each_pooled(&self, core_type: CoreType, visit: &mut dyn FnMut(Encoding, bool));
}
