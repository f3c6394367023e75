// SPDX-License-Identifier: GPL-2.0

//! Decides each request's path, or its refusal. `event_init` and the `status` file both ask [`route`].

mod fit;
mod query;
mod refusal;
mod sum;

pub use query::{Attr, Binding, Conditions, Member};
pub use refusal::{DirectUnavailable, Refusal};
pub use sum::{Sum, SumRequest};

use self::fit::Demand;
use super::{
    cpu::CoreType,
    events::{Encoding, Event, Scheme},
    hal::HwConfig,
    listing::is_on_all,
    machine::{Kind, Machine},
    request::{Request, Unresolved},
};

/// Where an event goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The kernel's interrupt accounting counts the event that these values of `config` to `config3` name.
    Software([u64; 4]),
    /// The kernel's driver counts it.
    Shared {
        /// The number of the driver's PMU.
        pmu: u32,
        /// The raw event.
        encoding: Encoding,
        /// Why it is not direct.
        why: DirectUnavailable,
    },
    /// genpmu programs a counter for it.
    Direct(HwConfig),
    /// It is a weighted sum of counters that genpmu opens on the same task, cgroup or CPU.
    Composed,
    /// It takes differences of per-CPU counters that are left running, for this reason not direct ones.
    Pooled(DirectUnavailable),
    /// It can run on only one type of core, so that type's PMU decides.
    CoreType(CoreType),
    /// It is bound to a CPU that its PMU does not count on. An error would make `perf stat -a` drop it on every CPU.
    NeverRuns,
}

/// The path of an event that is opened on `attr.pmu`.
pub fn route(machine: &Machine, attr: &Attr, now: &dyn Conditions) -> Result<Route, Refusal> {
    if !attr.has_config2 && attr.words[0] == 0 {
        return Err(Refusal::ShortAttr);
    }
    let router = Router { machine, attr, now };
    let kind = machine.kind(attr.pmu);
    let request = Request::resolve(attr.words, kind.map(|kind| &kind.catalogue));
    match (request, kind) {
        (Ok(Request::Software(_)), _) => Ok(Route::Software(Request::without_raw(attr.words))),
        (Ok(_), _) if !attr.cpu.admits(attr.pmu) => Ok(Route::NeverRuns),
        (Ok(Request::Hardware(encoding)), Some(kind)) => router.one_counter(kind, encoding),
        (Ok(_), _) => router.sum(),
        (Err(Unresolved::Missing(event)), None) if machine.is_hybrid() => router.hybrid(event),
        (Err(Unresolved::NoCounters), None) if machine.is_hybrid() => Err(Refusal::RawOnHybrid),
        (Err(Unresolved::Missing(event)), _) => Err(router.missing(event)),
        (Err(unresolved), _) => Err(Refusal::Unresolved(unresolved)),
    }
}

/// What keeps every event off the direct path for as long as the module is loaded.
pub fn direct_is_possible(machine: &Machine) -> Result<(), DirectUnavailable> {
    let is_flawed = |kind: &Kind| kind.driver.is_some_and(|driver| driver.flaw.is_some());
    if machine.has_driver && !machine.wants_direct && !machine.kinds().any(is_flawed) {
        Err(DirectUnavailable::NotAsked)
    } else if machine.has_driver && !machine.kinds().all(Kind::can_be_reserved) {
        Err(DirectUnavailable::Unreservable)
    } else {
        Ok(())
    }
}

struct Router<'a> {
    machine: &'a Machine,
    attr: &'a Attr,
    now: &'a dyn Conditions,
}

/// What an event's group already has.
#[derive(Default)]
struct Group {
    has_direct: bool,
    /// An event of another hardware PMU.
    has_hardware: bool,
}

impl Router<'_> {
    /// A name on plain `genpmu`, on a hybrid CPU.
    fn hybrid(&self, event: Event) -> Result<Route, Refusal> {
        if !is_on_all(self.machine.catalogues(), event) {
            return Err(self.missing(event));
        }
        let mut kinds = self.machine.kinds();
        match (self.attr.cpu, kinds.next(), kinds.next()) {
            (_, Some(only), None) => Ok(Route::CoreType(only.core_type())),
            (Binding::Cpu(core_type), ..) if self.machine.kind(core_type).is_some() => {
                Ok(Route::CoreType(core_type))
            }
            (Binding::AnyCpu, ..) => self.alike_on_one_pmu(event).map_or_else(|| self.sum(), Ok),
            _ => Err(Refusal::UnknownCpu),
        }
    }

    /// Where the kernel has one PMU for all core types, an event that they encode alike needs no sum.
    fn alike_on_one_pmu(&self, event: Event) -> Option<Route> {
        let first = self.machine.kinds().next()?;
        first.driver.filter(|driver| driver.spans_core_types)?;
        let encode = |kind: &Kind| kind.catalogue.row(event)?.encoding();
        let encoding = encode(first)?;
        let is_alike = self
            .machine
            .kinds()
            .all(|kind| encode(kind) == Some(encoding));
        let route = self.counter_path(first, encoding).ok()?;
        (is_alike && matches!(route, Route::Shared { .. })).then_some(route)
    }

    /// Refuses an event that the PMU lacks, and names the PMU or the event to use instead.
    fn missing(&self, event: Event) -> Refusal {
        let has_it = |kind: &&Kind| kind.catalogue.row(event).is_some();
        if let Some(kind) = self.machine.kinds().find(has_it) {
            return Refusal::OnOtherPmu(event, kind.core_type());
        }
        let kind = self.machine.kinds_of(self.attr.pmu).next();
        match kind.and_then(|kind| kind.catalogue.substitute(event)) {
            Some(substitute) => Refusal::Substitute(event, substitute),
            None => Refusal::Unresolved(Unresolved::Missing(event)),
        }
    }

    /// An event that takes one counter on one kind of core.
    fn one_counter(&self, kind: &Kind, encoding: Encoding) -> Result<Route, Refusal> {
        let route = self.counter_path(kind, encoding)?;
        let sum = Sum::Raw(encoding);
        let Route::Shared { why, .. } = route else {
            self.group_fits(kind, &sum, Demand::Direct)?;
            return Ok(route);
        };
        if self.may_pool(kind) && fit::pool_takes(self.machine, kind, &sum, self.now) {
            return Ok(Route::Pooled(why));
        }
        // That PMU would count the event on the other core types too, where its encoding means something else.
        let spans = kind.driver.is_some_and(|driver| driver.spans_core_types);
        if spans && self.attr.cpu == Binding::AnyCpu && !self.attr.is_part {
            return self.sum();
        }
        self.group_fits(kind, &sum, Demand::Shared)?;
        Ok(route)
    }

    /// An event that takes several counters, or spans core types.
    fn sum(&self) -> Result<Route, Refusal> {
        if self.attr.samples {
            return Err(Refusal::SumCannotSample);
        }
        let part = Attr {
            is_part: true,
            is_in_group: false,
            is_recorded: false,
            ..*self.attr
        };
        let part = Router {
            attr: &part,
            ..*self
        };
        let (mut not_direct, mut is_pooled) = (None, true);
        for kind in self.machine.kinds_of(self.attr.pmu) {
            let sum = Sum::resolve(self.attr.words, kind).map_err(Refusal::Unresolved)?;
            for (_, encoding) in sum.terms() {
                if let Route::Shared { why, .. } = part.counter_path(kind, encoding)? {
                    not_direct = Some(why);
                }
            }
            if self.attr.has_group_reads {
                let demand = not_direct.map_or(Demand::Direct, |_| Demand::PinnedParts);
                fit::group_fits(self.machine, kind, self.attr, &sum, demand, self.now)?;
            }
            is_pooled = is_pooled
                && not_direct.is_some()
                && self.may_pool(kind)
                && fit::pool_takes(self.machine, kind, &sum, self.now);
        }
        Ok(not_direct
            .filter(|_| is_pooled)
            .map_or(Route::Composed, Route::Pooled))
    }

    /// The direct path if nothing stands in its way, and otherwise the shared one. A group takes only one of the two.
    fn counter_path(&self, kind: &Kind, encoding: Encoding) -> Result<Route, Refusal> {
        let why = match self.direct(kind, encoding) {
            Ok(config) => return Ok(Route::Direct(config)),
            Err(why) => why,
        };
        if self.group().has_direct {
            return Err(Refusal::DirectGroup(why));
        }
        let driver = kind.driver.ok_or(Refusal::NoDriver(why))?;
        if self.now.direct_is_counting() {
            return Err(Refusal::CountersHeld(why));
        }
        if driver.ignores_offcore && encoding.config1 != 0 {
            return Err(Refusal::OffcoreIgnored);
        }
        match kind.flaw_for(encoding, self.attr.samples) {
            Some(flaw) => Err(Refusal::DriverMiscounts(flaw, why)),
            None => Ok(Route::Shared {
                pmu: driver.pmu,
                encoding,
                why,
            }),
        }
    }

    fn direct(&self, kind: &Kind, encoding: Encoding) -> Result<HwConfig, DirectUnavailable> {
        let attr = self.attr;
        direct_is_possible(self.machine)?;
        // A sampling event may be about to join it, and could not if it were direct.
        let awaits_samples = attr.is_recorded
            && kind.driver.is_some()
            && kind.flaw_for(encoding, false).is_none()
            && !self.now.direct_is_counting();
        if attr.samples || awaits_samples {
            return Err(DirectUnavailable::Sampling);
        }
        if attr.excludes_host_or_idle {
            return Err(DirectUnavailable::Filter);
        }
        let config = HwConfig::of(&kind.catalogue, encoding, attr.rings)
            .and_then(|config| kind.layout.confine(config))
            .map_err(DirectUnavailable::Event)?;
        let has_sibling = kind.layout.smt || kind.catalogue.model.scheme != Scheme::NetBurst;
        if config.both_threads && has_sibling && !self.now.may_count_cpu() {
            return Err(DirectUnavailable::NotPermitted);
        }
        self.now.direct_is_free(attr.excludes_guest)?;
        if self.group().has_hardware {
            return Err(DirectUnavailable::ForeignGroup);
        }
        Ok(config)
    }

    /// A pooled counter also counts other tasks, and takes its turn like any flexible event of the CPU.
    fn may_pool(&self, kind: &Kind) -> bool {
        let attr = self.attr;
        let needs_own_counter = attr.samples
            || attr.is_recorded
            || attr.is_part
            || attr.is_pinned_or_exclusive
            || attr.has_group_reads;
        // Among a cgroup's multiplexed events, a pooled one may get no turn.
        let overflows = || self.now.opener_overflows(kind.core_type()) && self.now.is_cgroup();
        // perf's core refuses a cgroup's event to anyone who may not count whole CPUs.
        !needs_own_counter
            && (self.now.is_cgroup() || self.machine.wants_direct && self.now.may_count_cpu())
            && !self.group().has_hardware
            && !overflows()
    }

    fn group_fits(&self, kind: &Kind, sum: &Sum, demand: Demand) -> Result<(), Refusal> {
        match self.attr.is_in_group {
            true => fit::group_fits(self.machine, kind, self.attr, sum, demand, self.now),
            false => Ok(()),
        }
    }

    fn group(&self) -> Group {
        let mut group = Group::default();
        if self.attr.is_in_group {
            self.now.for_each_member(&mut |member| match member {
                Member::Direct(_) => group.has_direct = true,
                Member::Hardware { .. } => group.has_hardware = true,
                Member::Sum(_) => {}
            });
        }
        group
    }
}
