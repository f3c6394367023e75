// SPDX-License-Identifier: GPL-2.0

//! The plugin's `NAME=VALUE` arguments.

use crate::journal::Journal;
use crate::machines::{Machine, MACHINES, THREE_CORE_TYPES};
use crate::pmu::{Fault, Pmu};
use crate::signal::Tally;
use std::sync::Arc;

pub(crate) struct Options {
    pub(crate) machine: &'static Machine,
    pub(crate) threads: usize,
    pub(crate) hypervisor: bool,
    pub(crate) fault: Option<Fault>,
    pub(crate) firmware: bool,
    pub(crate) tsx_force_abort: bool,
    /// Whether CPUID states the clocks' frequency.
    pub(crate) crystal: bool,
    /// Whether each vCPU has a thread of its own.
    pub(crate) parallel: bool,
    pub(crate) log: Journal,
    pub(crate) violations: Journal,
}

fn choose<T: Copy>(name: &str, value: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices
        .iter()
        .find(|(choice, _)| choice.eq_ignore_ascii_case(value));
    chosen.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(choice, _)| choice).collect();
        format!("{name} is one of {}, not '{value}'", names.join(", "))
    })
}

impl Options {
    pub(crate) fn parse<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let machines: Vec<_> = MACHINES
            .iter()
            .map(|machine| (machine.name, machine))
            .collect();
        let mut options = Self {
            machine: &MACHINES[0],
            threads: 1,
            hypervisor: false,
            fault: None,
            firmware: false,
            tsx_force_abort: false,
            crystal: false,
            parallel: false,
            log: Journal::default(),
            violations: Journal::default(),
        };
        let mut has_three_core_types = false;
        for argument in arguments {
            let (name, value) = argument.split_once('=').unwrap_or((argument, "on"));
            let (name, value) = (name.trim().to_lowercase(), value.trim());
            let switch = || choose(&name, value, &[("on", true), ("off", false)]);
            match name.as_str() {
                "machine" => options.machine = choose(&name, value, &machines)?,
                "threads" => options.threads = choose(&name, value, &[("1", 1), ("2", 2)])?,
                "hypervisor" => options.hypervisor = switch()?,
                "fault" => {
                    let faults = [("msrs", Fault::Msrs), ("zero", Fault::Zero), ("frozen", Fault::Frozen), ("filtered", Fault::Filtered)];
                    options.fault = Some(choose(&name, value, &faults)?);
                }
                "firmware" => options.firmware = switch()?,
                "tsx-force-abort" => options.tsx_force_abort = switch()?,
                "three-core-types" => has_three_core_types = switch()?,
                "crystal" => options.crystal = switch()?,
                "parallel" => options.parallel = switch()?,
                "log" => options.log = Journal::open(value)?,
                "violations" => options.violations = Journal::open(value)?,
                _ => {
                    return Err(format!(
                        "there is no option '{name}'; use hypervisor, fault, firmware, tsx-force-abort or three-core-types"
                    ))
                }
            }
        }
        options.hypervisor |= options.fault.is_some();
        if options.tsx_force_abort && options.machine.name != "skylake" {
            return Err("only skylake has tsx-force-abort".into());
        }
        if options.fault == Some(Fault::Filtered) && options.machine.name == "prescott" {
            return Err("prescott has no event selects to filter".into());
        }
        if has_three_core_types {
            if options.machine.name != "pantherlake" {
                return Err("only pantherlake has three-core-types".into());
            }
            options.machine = &THREE_CORE_TYPES;
        }
        Ok(options)
    }

    /// The PMU of the core with this number, whose threads add to `tallies`.
    pub(crate) fn pmu(&self, core: usize, tallies: Vec<Arc<Tally>>) -> Pmu {
        let scheme = self
            .machine
            .scheme(core, self.threads, self.tsx_force_abort);
        Pmu::new(scheme, self.fault, self.firmware, tallies)
    }
}
