// SPDX-License-Identifier: GPL-2.0

//! genpmu: names for x86 hardware, cache, vector and interrupt events that mean the same on every CPU.
//!
//! `Documentation/design.md` has the tour. Dependencies run one way: from here to [`driver`], and from there to
//! [`abstractions`] and [`engine`].

mod abstractions;
mod bindings;
mod driver;
#[allow(dead_code, unreachable_pub, reason = "the tool uses the rest")]
mod engine;

use crate::{
    abstractions::{compat, hotplug, perf, task_work, work, workarounds::survivors::Survivors},
    driver::{
        detect::detect,
        machine::pmu_name,
        paths::{
            direct::{Direct, DirectPath},
            parts::{PartsPath, Pool},
            software::SoftwarePath,
        },
        pmu::NamedPmu,
        router::Router,
        sysfs,
    },
    engine::cpu::CoreType,
};
use kernel::{prelude::*, sync::Arc};

/// Text of the engine's tables that only people read. The tool shows it, so the module carries none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Prose;

const fn prose(_: &'static str) -> Prose {
    Prose
}

module! {
    type: GenPmu,
    name: "genpmu",
    description: "Portable names for x86 performance events",
    license: "GPL",
    params: {
        direct: u8 {
            default: 0,
            description: "1 to program the counters directly whenever they are free",
        },
    },
}

/// The fields are dropped in this order, so the PMUs go before what serves them.
struct GenPmu {
    _named_pmus: [Option<Pin<KBox<perf::Registration<NamedPmu>>>>; CoreType::ALL.len()],
    _parts: PartsPath,
    _direct: Option<DirectPath>,
    _machine_hotplug: Pin<KBox<hotplug::Registration>>,
    _software: SoftwarePath,
    _survivors_work: work::Registration,
    _barrier: task_work::Barrier,
}

impl kernel::Module for GenPmu {
    fn init(module: &'static ThisModule) -> Result<Self> {
        let barrier = task_work::Barrier;
        let survivors = Survivors::new(module)?;
        let survivors_work = work::Registration::new(survivors.clone())?;
        let software = SoftwarePath::register(&survivors)?;

        let wants_direct = compat::parameter(module_parameters::direct.value()) != 0;
        let machine = detect(wants_direct, &|name| software.pmu.core_pmu(name))?;
        let machine_hotplug = hotplug::Registration::new(machine.clone())?;

        let (direct, pool) = (
            Direct::new(machine.clone())?,
            Pool::new(module, machine.clone())?,
        );
        let direct_path = DirectPath::register(module, &direct)?;
        let parts = PartsPath::register(module, &machine, &pool, &survivors)?;
        let router = Router {
            machine,
            direct,
            pool,
            software_pmu: software.pmu.number(),
            parts_pmu: parts.pmu.number(),
        };
        let router = Arc::new(router, GFP_KERNEL)?;

        let mut named_pmus = [const { None }; CoreType::ALL.len()];
        let has_pmu = |&core_type: &CoreType| {
            core_type == CoreType::Uniform || router.machine.kind(core_type).is_some()
        };
        // Plain `genpmu` comes last, so that whoever sees it finds the others too.
        for core_type in CoreType::ALL.into_iter().rev().filter(has_pmu) {
            let (name, groups) = (
                pmu_name("genpmu", core_type)?,
                sysfs::groups(core_type, &router)?,
            );
            let pmu = NamedPmu::new(core_type, router.clone());
            let pmu = perf::Registration::new(name, Some(groups), pmu, survivors.clone())?;
            router.machine.set_number(core_type, pmu.number());
            named_pmus[core_type as usize] = Some(pmu);
        }

        Ok(Self {
            _named_pmus: named_pmus,
            _parts: parts,
            _direct: direct_path,
            _machine_hotplug: machine_hotplug,
            _software: software,
            _survivors_work: survivors_work,
            _barrier: barrier,
        })
    }
}
