// SPDX-License-Identifier: GPL-2.0

//! The PMUs that users name: `genpmu`, and on a hybrid CPU `genpmu_core` and its like.
//!
//! Direct events stay here, since the core must schedule them as hardware events. Every other path has a PMU of its own.

use super::{
    paths::{
        direct::{Direct, DirectEvent},
        parts::Pool,
        shared,
    },
    refusal::refuse,
    router::{Router, Subject},
};
use crate::{
    abstractions::{
        cpu::IrqsOff,
        perf::{Added, Adding, Event, EventList, NewEvent, Opened, Pmu, Purpose},
        workarounds::{cgroup_counter, cgroup_flag::is_cgroup},
    },
    engine::{
        cpu::CoreType,
        route::{Route, SumRequest},
    },
};
use kernel::{cpu::CpuId, prelude::*, sync::Arc};

pub(crate) struct NamedPmu {
    core_type: CoreType,
    router: Arc<Router>,
    /// The router's, one load nearer in a context switch.
    direct: Arc<Direct>,
}

impl NamedPmu {
    pub(crate) fn new(core_type: CoreType, router: Arc<Router>) -> Self {
        Self {
            core_type,
            direct: router.direct.clone(),
            router,
        }
    }

    /// Boxes an event's data, or closes the event if there is no memory.
    fn keep(&self, data: DirectEvent) -> Result<KBox<DirectEvent>> {
        let Ok(memory) = KBox::new_uninit(GFP_KERNEL) else {
            self.direct.close(data);
            return Err(ENOMEM);
        };
        Ok(memory.write(data))
    }
}

#[vtable]
impl Pmu for NamedPmu {
    type Event = DirectEvent;

    const SOFTWARE: bool = false;

    fn event_init(&self, event: &NewEvent<'_, DirectEvent>) -> Result<Opened<DirectEvent>> {
        if let Some(parent) = event.parent() {
            return Ok(Opened::Here(self.keep(self.direct.inherit(parent))?));
        }
        if event.purpose() == Some(Purpose::Rescheduling) {
            return Ok(Opened::Here(self.keep(None)?));
        }
        cgroup_counter::connect(event)?;

        let (router, pmu) = (&*self.router, self.core_type);
        let attr = router.attr(pmu, event);
        let to_parts = |is_pooled| {
            let request = SumRequest {
                pmu,
                words: attr.words,
                is_pooled,
            };
            Opened::Forwarded(router.parts_pmu, request.to_words())
        };
        // Only trying shows whether the counters can be reserved. If not, the second route is not direct.
        let mut direct = Ok(());
        loop {
            let route = router.route(&attr, Subject::Event(event), direct);
            return Ok(match route.map_err(refuse)? {
                Route::Software(words) => Opened::Forwarded(router.software_pmu, words),
                Route::Shared {
                    pmu: driver,
                    encoding,
                    ..
                } => {
                    if !attr.is_part && is_cgroup(event) {
                        Pool::note_shared(&router.pool, pmu, (encoding, event.filters()))?;
                    }
                    shared::open(driver, encoding)
                }
                Route::Composed => to_parts(false),
                Route::Pooled(_) => to_parts(true),
                Route::CoreType(core_type) => {
                    Opened::Forwarded(router.machine.number(core_type), attr.words)
                }
                Route::NeverRuns => Opened::Here(self.keep(None)?),
                Route::Direct(config) => match self.direct.open(&attr, config) {
                    Ok(data) => Opened::Here(self.keep(data)?),
                    Err(why) => {
                        direct = Err(why);
                        continue;
                    }
                },
            });
        }
    }

    fn destroy(&self, data: DirectEvent) {
        self.direct.close(data);
    }

    #[inline]
    fn add<'a>(&self, irqs: &mut IrqsOff, adding: Adding<'a, DirectEvent>) -> Added<'a> {
        self.direct.add(irqs, adding)
    }

    #[inline]
    fn del(&self, irqs: &mut IrqsOff, event: &Event<DirectEvent>) {
        self.direct.del(irqs, event);
    }

    #[inline]
    fn pmu_enable(&self, irqs: &mut IrqsOff) {
        self.direct.start_added(irqs);
    }

    fn start(&self, _: &IrqsOff, event: &Event<DirectEvent>) {
        Direct::with_count(event, |count| count.start());
    }

    fn stop(&self, _: &IrqsOff, event: &Event<DirectEvent>) {
        Direct::with_count(event, |count| count.stop());
    }

    #[inline]
    fn read(&self, _: &IrqsOff, event: &Event<DirectEvent>) {
        Direct::with_count(event, |count| count.update());
    }

    fn filter(&self, cpu: CpuId) -> bool {
        self.router.machine.core_type(cpu) != Some(self.core_type)
    }

    fn needs_filter(&self) -> bool {
        self.core_type != CoreType::Uniform
    }

    #[inline]
    fn active_events(&self) -> &EventList<DirectEvent> {
        &self.direct.events
    }
}
