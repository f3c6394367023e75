// SPDX-License-Identifier: GPL-2.0

//! Whether a group, or the pool, fits the counters with a new event.

use super::{
    query::{Attr, Conditions, Member},
    refusal::Refusal,
    sum::Sum,
};
use crate::engine::{
    events::{Encoding, Event, Scheme, Term},
    hal::{Constraint, HwConfig, Layout, Rings, SmtThread, GENERAL},
    machine::{Kind, Machine},
    sched::fit_together,
};

/// More events than any CPU has counters.
const TOO_MANY: usize = 20;

/// How a group's new member gets its counters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Demand {
    /// From the direct path.
    Direct,
    /// From the kernel's driver, which validates the group itself.
    Shared,
    /// From the kernel's driver, which does not see the parts as a group.
    PinnedParts,
}

/// Events that must be on one kind of core at the same time.
struct Events<'a> {
    kind: &'a Kind,
    layout: Layout,
    configs: [HwConfig; TOO_MANY],
    len: usize,
}

impl<'a> Events<'a> {
    fn new(kind: &'a Kind, is_direct: bool) -> Self {
        Self {
            kind,
            // Only the direct path divides the counters between a core's threads.
            layout: match is_direct {
                true => kind.layout,
                false => Layout::of(&kind.catalogue, false),
            },
            configs: [HwConfig::default(); TOO_MANY],
            len: 0,
        }
    }

    fn config(&self, encoding: Encoding, rings: Rings) -> Option<HwConfig> {
        let config = HwConfig::of(&self.kind.catalogue, encoding, rings).ok()?;
        self.layout.confine(config).ok()
    }

    fn push_config(&mut self, config: HwConfig) {
        if let Some(entry) = self.configs.get_mut(self.len) {
            *entry = config;
            self.len = self.len.wrapping_add(1);
        }
    }

    /// Adds a raw event, unless only the kernel's driver knows what it needs.
    fn push(&mut self, encoding: Encoding, rings: Rings) -> bool {
        let config = self.config(encoding, rings);
        config.map(|config| self.push_config(config)).is_some()
    }

    fn push_sum(&mut self, sum: &Sum, rings: Rings) {
        for (_, encoding) in sum.terms() {
            self.push(encoding, rings);
        }
    }

    /// The counters that the NMI watchdog can use. It counts cycles.
    fn watchdog(&self) -> Option<Constraint> {
        let cycles = self.kind.catalogue.row(Event::CpuCycles)?.encoding()?;
        Some(
            self.config(cycles, Rings::ALL)?
                .constraint(SmtThread::First),
        )
    }

    fn fit(&self, held_back: &[Constraint]) -> bool {
        fit_together(&self.layout, held_back, || {
            self.configs.iter().take(self.len)
        })
    }
}

/// Refuses a new member with which its group could never run.
pub(super) fn group_fits(
    machine: &Machine,
    kind: &Kind,
    attr: &Attr,
    sum: &Sum,
    mut demand: Demand,
    now: &dyn Conditions,
) -> Result<(), Refusal> {
    let scheme = kind.catalogue.model.scheme;
    // On Pentium 4 the kernel's driver has its own way to share out the ESCRs.
    if scheme == Scheme::NetBurst && demand != Demand::Direct {
        return Ok(());
    }
    let raw_fields = Term::raw(scheme).iter().filter(|term| term.word == 0);
    let raw_bits = raw_fields.fold(0, |bits, term| bits | term.field.mask());

    let mut events = Events::new(kind, demand == Demand::Direct);
    events.push_sum(sum, attr.rings);
    now.for_each_member(&mut |member| match member {
        Member::Direct(config) => events.push_config(config),
        Member::Sum(request) if attr.has_group_reads => {
            let mut kinds = machine.kinds_of(request.pmu);
            let runs_here = kinds.any(|other| other.core_type() == kind.core_type());
            if let (true, Ok(sum)) = (runs_here, Sum::resolve(request.words, kind)) {
                events.push_sum(&sum, attr.rings);
                if demand == Demand::Shared {
                    demand = Demand::PinnedParts;
                }
            }
        }
        Member::Hardware { pmu, mut encoding }
            if kind.driver.is_some_and(|driver| driver.pmu == pmu) =>
        {
            encoding.config &= raw_bits;
            events.push(encoding, attr.rings);
        }
        Member::Sum(_) | Member::Hardware { .. } => {}
    });

    match (events.fit(&[]), demand) {
        (true, Demand::Direct) | (false, Demand::Shared) => Ok(()),
        (false, _) => Err(Refusal::GroupTooBig),
        (true, _) if events.fit(events.watchdog().as_slice()) || !now.has_watchdog() => Ok(()),
        (true, _) => Err(Refusal::NeedsWatchdogCounter),
    }
}

/// Whether the pool has the terms of `sum` already, or can take them.
pub(super) fn pool_takes(machine: &Machine, kind: &Kind, sum: &Sum, now: &dyn Conditions) -> bool {
    let is_new = |encoding: Encoding| {
        let mut is_new = true;
        now.for_each_pooled(kind.core_type(), &mut |pooled, has_same_filters| {
            is_new &= !(has_same_filters && pooled == encoding);
        });
        is_new
    };
    !sum.terms().any(|(_, encoding)| is_new(encoding))
        || pool_has_room(machine, kind, sum, &is_new, now)
}

#[inline(never)]
fn pool_has_room(
    machine: &Machine,
    kind: &Kind,
    sum: &Sum,
    is_new: &dyn Fn(Encoding) -> bool,
    now: &dyn Conditions,
) -> bool {
    let mut events = Events::new(kind, false);
    now.for_each_pooled(kind.core_type(), &mut |encoding, _| {
        events.push(encoding, Rings::ALL);
    });
    let mut new_terms = sum.terms().filter(|&(_, encoding)| is_new(encoding));
    if !new_terms.all(|(_, encoding)| events.push(encoding, Rings::ALL)) {
        return false;
    }

    // perf's core puts a CPU's events before a task's. With no counter to spare, a task's would never run. `direct=1`
    // leaves none, so there the pool takes every event, and its counters take turns.
    if machine.wants_direct {
        return true;
    }
    events.push_config(HwConfig {
        counters: events.layout.usable.map(|usable| usable & GENERAL),
        ..HwConfig::default()
    });
    events.fit(&[]) && (events.fit(events.watchdog().as_slice()) || !now.has_watchdog())
}
