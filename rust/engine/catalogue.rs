// SPDX-License-Identifier: GPL-2.0

//! The hardware events that one CPU offers: its model's rows, less what CPUID withdraws.

use super::{
    cpu::{Counters, Cpu, Signature},
    event::Event,
    models::{self, Model, Quirk, Row},
};

/// The hardware events of one kind of core.
#[derive(Clone, Copy, Debug)]
pub struct Catalogue {
    /// The core.
    pub cpu: Cpu,
    /// Its model.
    pub model: &'static Model,
    /// Its counters, where CPUID is known to be wrong corrected.
    pub counters: Counters,
}

impl Catalogue {
    /// The catalogue of a live CPU, or `None` if it has no counters that genpmu knows.
    pub fn of(cpu: Cpu) -> Option<Self> {
        let model = models::find(&cpu.signature, cpu.core_type)?;
        Some(Self {
            cpu,
            model,
            counters: cpu.counters?,
        })
    }

    /// A catalogue for each kind of core that such a CPU has on bare metal.
    pub fn typical(signature: Signature) -> impl Iterator<Item = Self> {
        super::cpu::CoreType::ALL
            .into_iter()
            .filter_map(move |core_type| {
                let counters = Some(models::find(&signature, core_type)?.counters);
                Self::of(Cpu {
                    signature,
                    core_type,
                    counters,
                    unavailable: 0,
                    hypervisor: false,
                    tsx_force_abort: false,
                })
            })
    }

    /// How the hardware counts `event`. [`Event::Interrupts`] has a row only where hardware is its best source.
    pub fn row(&self, event: Event) -> Option<&'static Row> {
        let trusted =
            !self.cpu.hypervisor && !self.model.quirks.contains(&Quirk::UntrustedInterrupts);
        let event = if event == Event::Interrupts && trusted {
            Event::HwInterrupts
        } else {
            event
        };
        self.model
            .rows
            .iter()
            .copied()
            .flatten()
            .find(|row| row.event == event)
    }

    /// Every event that the hardware counts.
    pub fn rows(&self) -> impl Iterator<Item = (Event, &'static Row)> + '_ {
        Event::ALL
            .iter()
            .filter_map(|&event| Some((event, self.row(event)?)))
    }
}
