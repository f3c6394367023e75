// SPDX-License-Identifier: GPL-2.0

//! Tells the engine's routing what it asks about the machine's present state.

use super::{
    machine::LiveMachine,
    paths::{
        direct::{Direct, DirectEvent},
        parts::Pool,
    },
};
use crate::{
    abstractions::{
        perf::{self, CorePmu, Filters, NewEvent, Purpose},
        workarounds::cgroup_flag::is_cgroup,
    },
    engine::{
        cpu::CoreType,
        events::Encoding,
        hal::Rings,
        route::{
            route, Attr, Binding, Conditions, DirectUnavailable, Member, Refusal, Route, SumRequest,
        },
    },
};
use kernel::sync::Arc;

/// What every PMU that users name needs to route an event.
pub(crate) struct Router {
    pub(crate) machine: Arc<LiveMachine>,
    pub(crate) direct: Arc<Direct>,
    pub(crate) pool: Arc<Pool>,
    /// The number of the PMU of the software path.
    pub(crate) software_pmu: u32,
    /// The number of the PMU of the composed and pooled paths.
    pub(crate) parts_pmu: u32,
}

/// Whom routing is asked about.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Event(&'a NewEvent<'a, DirectEvent>),
    /// A task's event that the reader of `status` might open.
    Task,
    /// A cgroup's event, which only those who may count CPUs can open.
    Cgroup,
}

struct Now<'a> {
    router: &'a Router,
    subject: Subject<'a>,
    direct: Result<(), DirectUnavailable>,
}

impl Router {
    /// Routes an event. `direct` is what a look at the registers has found, if there has been one.
    pub(super) fn route(
        &self,
        attr: &Attr,
        subject: Subject<'_>,
        direct: Result<(), DirectUnavailable>,
    ) -> Result<Route, Refusal> {
        route(
            &self.machine,
            attr,
            &Now {
                router: self,
                subject,
                direct,
            },
        )
    }

    /// Describes a new event of the PMU for this core type.
    pub(super) fn attr(&self, pmu: CoreType, event: &NewEvent<'_, DirectEvent>) -> Attr {
        let filters = event.filters();
        let binding = |cpu| {
            self.machine
                .core_type(cpu)
                .map_or(Binding::UnknownCpu, Binding::Cpu)
        };
        Attr {
            pmu,
            words: event.words(),
            has_config2: event.has_config2(),
            cpu: event.cpu().map_or(Binding::AnyCpu, binding),
            rings: Rings {
                user: !filters.exclude_user,
                kernel: !filters.exclude_kernel,
            },
            excludes_host_or_idle: filters.exclude_host || filters.exclude_idle,
            excludes_guest: filters.exclude_guest,
            samples: event.wants_samples(),
            is_recorded: event.is_recorded() && event.purpose().is_none(),
            is_in_group: event.is_in_group(),
            has_group_reads: event.has_group_reads(),
            is_pinned_or_exclusive: event.is_pinned() || event.is_exclusive(),
            is_part: event.purpose() == Some(Purpose::Part),
        }
    }
}

impl Conditions for Now<'_> {
    fn may_count_cpu(&self) -> bool {
        matches!(self.subject, Subject::Cgroup) || perf::may_count_cpu()
    }

    fn is_cgroup(&self) -> bool {
        match self.subject {
            Subject::Event(event) => is_cgroup(event),
            Subject::Task => false,
            Subject::Cgroup => true,
        }
    }

    fn for_each_member(&self, visit: &mut dyn FnMut(Member)) {
        let Subject::Event(event) = self.subject else {
            return;
        };
        for member in event.group() {
            match member {
                perf::Member::Ours(Some(direct)) => visit(Member::Direct(direct.config)),
                perf::Member::Software(pmu, words) if pmu == self.router.parts_pmu => {
                    visit(Member::Sum(SumRequest::from_words(words)));
                }
                perf::Member::Hardware(pmu, [config, config1]) => visit(Member::Hardware {
                    pmu,
                    encoding: Encoding { config, config1 },
                }),
                perf::Member::Ours(None) | perf::Member::Software(..) => {}
            }
        }
    }

    fn direct_is_free(&self, excludes_guest: bool) -> Result<(), DirectUnavailable> {
        self.router.direct.is_free(excludes_guest).and(self.direct)
    }

    fn direct_is_counting(&self) -> bool {
        self.router.direct.is_counting()
    }

    fn has_watchdog(&self) -> bool {
        self.router.machine.core_pmus().any(CorePmu::has_watchdog)
    }

    fn opener_overflows(&self, core_type: CoreType) -> bool {
        self.router.pool.overflow.is_by_current(core_type)
    }

    fn for_each_pooled(&self, core_type: CoreType, visit: &mut dyn FnMut(Encoding, bool)) {
        let filters = match self.subject {
            Subject::Event(event) => event.filters(),
            Subject::Task | Subject::Cgroup => Filters::default(),
        };
        self.router.pool.for_each(&mut |part| {
            if part.core_type == core_type {
                visit(part.encoding, part.is_flexible_with(filters));
            }
        });
    }
}
