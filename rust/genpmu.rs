// SPDX-License-Identifier: GPL-2.0

//! genpmu: names for x86 hardware, cache, vector and interrupt events that mean the same on every CPU.
//!
//! `Documentation/design.md` has the tour. Dependencies run one way: from here to [`driver`], and from there to
//! [`engine`] and [`abstractions`], which do not know each other.

mod abstractions;
mod bindings;
mod driver;
#[allow(dead_code, unreachable_pub, reason = "the tool uses the rest")]
mod engine;

use crate::{
    abstractions::{
        compat,
        modules::Watch,
        perf::{Backend, PowerHooks, RdpmcHook, Registration},
    },
    driver::{
        detect::{pmu_name, Machine},
        direct::{Direct, Lookout},
        files,
        front::Front,
        software::{Software, SoftwarePmu},
    },
    engine::cpu::CoreType,
};
use kernel::{prelude::*, str::CString, sync::Arc};

/// Text of the engine's tables that only people read. The tool shows it, so the module carries none.
#[derive(Debug, PartialEq, Eq)]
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
    _fronts: [Option<Pin<KBox<Registration<Front>>>>; CoreType::ALL.len()],
    _rdpmc_hooks: [Option<Pin<KBox<RdpmcHook<Lookout>>>>; CoreType::ALL.len()],
    _kvm_watch: Option<Pin<KBox<Watch<Lookout>>>>,
    _direct_hooks: Pin<KBox<PowerHooks<Direct>>>,
    _software_pmu: Pin<KBox<Registration<SoftwarePmu>>>,
    _software_hooks: Pin<KBox<PowerHooks<Software>>>,
}

impl kernel::Module for GenPmu {
    fn init(module: &'static ThisModule) -> Result<Self> {
        let wants_direct = compat::parameter(module_parameters::direct.value()) != 0;

        let software = Backend::new(Software::new()?)?;
        let software_hooks = PowerHooks::new(software.clone())?;
        let name = CString::try_from(c"genpmu_sw")?;
        let software_pmu = Registration::new(
            module,
            name,
            None,
            Arc::new(SoftwarePmu, GFP_KERNEL)?,
            software,
        )?;

        let machine = Machine::detect(|name| software_pmu.core_pmu(name))?;
        let direct = Backend::new(Direct::new(machine, wants_direct)?)?;
        let direct_hooks = PowerHooks::new(direct.clone())?;

        let (mut kvm_watch, mut rdpmc_hooks) = (None, [const { None }; CoreType::ALL.len()]);
        if direct.is_possible() {
            kvm_watch = Some(Watch::new(Lookout(direct.clone()), module)?);
            for (hook, pmu) in rdpmc_hooks.iter_mut().zip(direct.machine.core_pmus()) {
                *hook = Some(RdpmcHook::new(pmu, Lookout(direct.clone()))?);
            }
        }

        let mut fronts = [const { None }; CoreType::ALL.len()];
        let has_pmu = |&core_type: &CoreType| {
            core_type == CoreType::Uniform || direct.machine.kind(core_type).is_some()
        };
        // Plain `genpmu` comes last, so that whoever sees it finds the others too.
        for core_type in CoreType::ALL.into_iter().rev().filter(has_pmu) {
            let front = Arc::new(
                Front::new(&direct, core_type, software_pmu.number()),
                GFP_KERNEL,
            )?;
            let groups = Some(files::groups(&front, &direct)?);
            let pmu = Registration::new(
                module,
                pmu_name("genpmu", core_type)?,
                groups,
                front,
                direct.clone(),
            )?;
            direct.set_number(core_type, pmu.number());
            fronts[core_type as usize] = Some(pmu);
        }

        Ok(Self {
            _fronts: fronts,
            _rdpmc_hooks: rdpmc_hooks,
            _kvm_watch: kvm_watch,
            _direct_hooks: direct_hooks,
            _software_pmu: software_pmu,
            _software_hooks: software_hooks,
        })
    }
}
