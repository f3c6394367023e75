// SPDX-License-Identifier: GPL-2.0

//! The direct path: genpmu reserves the counters and programs them itself.
//!
//! This file opens and closes events, and holds the reservation from the first to the last. [`cpu_events`] has what
//! happens in a context switch, and [`upkeep`] what timers, hotplug and suspend set off.

mod conflicts;
mod count;
mod cpu_events;
pub(in crate::driver) mod reserve;
mod state;
mod upkeep;
mod usage;
mod watcher;

pub(crate) use state::{Direct, DirectEvent};

use self::{conflicts::Conflicts, state::Counting, watcher::ConflictWatcher};
use crate::{
    abstractions::{
        cpu::{possible, run_on},
        hotplug,
        msr::Probed,
        perf::CorePmu,
        syscore, timer, work,
        workarounds::{kvm_watch::Watch, rdpmc_file::RdpmcHook},
    },
    engine::{
        cpu::CoreType,
        hal::{HwConfig, Msr},
        probe,
        route::{direct_is_possible, Attr, DirectUnavailable},
        sched::Assignment,
    },
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{
        atomic::{Acquire, Relaxed},
        Arc,
    },
};

/// What the direct path registers with the kernel, in the order in which it is dropped.
pub(crate) struct DirectPath {
    _rdpmc_hooks: [Option<Pin<KBox<RdpmcHook<ConflictWatcher>>>>; CoreType::ALL.len()],
    _kvm_watch: Pin<KBox<Watch<ConflictWatcher>>>,
    _syscore: Pin<KBox<syscore::Registration>>,
    _hotplug: Pin<KBox<hotplug::Registration>>,
    _timer: timer::Registration,
    _work: work::Registration,
}

impl DirectPath {
    /// Registers nothing if no event could ever take the path.
    pub(crate) fn register(
        module: &'static ThisModule,
        direct: &Arc<Direct>,
    ) -> Result<Option<Self>> {
        if direct_is_possible(&direct.machine).is_err() || direct.machine.kinds().next().is_none() {
            return Ok(None);
        }
        let mut rdpmc_hooks = [const { None }; CoreType::ALL.len()];
        for (hook, pmu) in rdpmc_hooks.iter_mut().zip(direct.machine.core_pmus()) {
            *hook = Some(RdpmcHook::new(pmu, ConflictWatcher(direct.clone()))?);
        }
        let path = Self {
            _work: work::Registration::new(direct.clone())?,
            _timer: timer::Registration::new(direct.clone())?,
            _hotplug: hotplug::Registration::new(direct.clone())?,
            _syscore: syscore::Registration::new(direct.clone())?,
            _kvm_watch: Watch::new(ConflictWatcher(direct.clone()), module)?,
            _rdpmc_hooks: rdpmc_hooks,
        };
        direct.try_out();
        Ok(Some(path))
    }
}

impl Direct {
    /// Makes an event a user of the counters. The first reserves them.
    pub(in crate::driver) fn open(
        &self,
        attr: &Attr,
        config: HwConfig,
    ) -> Result<DirectEvent, DirectUnavailable> {
        let kind = self.machine.kind(attr.pmu).ok_or(DirectUnavailable::Dead)?;
        let probed = self
            .reservation
            .enter_with(|| self.reserve(), Probed::clone)?;
        let (width, conflicts) = (
            kind.catalogue.counters.width,
            Conflicts::of_event(attr.excludes_guest),
        );
        Ok(Some(Counting::new(
            config,
            width,
            Assignment::default(),
            conflicts,
            probed,
        )))
    }

    pub(in crate::driver) fn inherit(&self, parent: &DirectEvent) -> DirectEvent {
        let parent = parent.as_ref()?;
        self.reservation.share();
        let (width, probed) = (parent.state.counter().width, parent.probed.clone());
        Some(Counting::new(
            parent.config,
            width,
            parent.assignment(),
            parent.conflicts,
            probed,
        ))
    }

    pub(in crate::driver) fn close(&self, mut event: DirectEvent) {
        // Its reference goes first, so that the last user frees the counters at once.
        if event.take().map(drop).is_some() {
            self.reservation.leave(|| {
                for cpu in possible().filter(|&cpu| self.shared.get(cpu).is_powered.load(Acquire)) {
                    // A CPU that has gone offline has powered its counters off itself.
                    let _ = run_on(cpu, |irqs| self.power_off_if_idle(irqs));
                }
            });
        }
    }

    /// What keeps an event off the counters, as far as that shows without a look at the registers.
    pub(in crate::driver) fn is_free(&self, excludes_guest: bool) -> Result<(), DirectUnavailable> {
        self.present_conflicts()
            .check(Conflicts::of_event(excludes_guest))?;
        if self.machine.core_pmus().any(CorePmu::has_events) && !self.is_counting() {
            return Err(DirectUnavailable::Busy);
        }
        self.trial.as_ref().copied().unwrap_or(Ok(()))
    }

    /// What a look at the current CPU's registers adds to [`Self::is_free`].
    pub(in crate::driver) fn inspect(&self) -> Result<(), DirectUnavailable> {
        let cpu = CpuId::current();
        self.reservation
            .inspect(|is_held| match self.machine.kind_of(cpu) {
                Some(kind) if !is_held => reserve::inspect(&kind.layout, cpu),
                _ => Ok(()),
            })
    }

    /// Tries the counters out if they are free, so that the first event need not.
    fn try_out(&self) {
        if self.reservation.enter(|| self.reserve()).is_ok() {
            self.reservation.leave(|| ());
        }
    }

    fn reserve(&self) -> Result<Probed, DirectUnavailable> {
        let cpu = CpuId::current();
        let kind = self.machine.kind_of(cpu).ok_or(DirectUnavailable::Busy)?;
        let mut trial =
            |msr: &mut dyn Msr, hw: &mut _| probe::counters_count(msr, &kind.catalogue, hw);
        let needs_trial = self.trial.as_ref().is_none();
        let result = reserve::reserve(
            &kind.layout,
            cpu,
            if needs_trial { Some(&mut trial) } else { None },
        );
        match result {
            Ok(_) if needs_trial => _ = self.trial.populate(Ok(())),
            Err(why @ (DirectUnavailable::Faults | DirectUnavailable::Dead)) => {
                _ = self.trial.populate(Err(why))
            }
            _ => {}
        }
        self.examined.store(cpu.as_u32(), Relaxed);
        result
    }
}
