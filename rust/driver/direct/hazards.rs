// SPDX-License-Identifier: GPL-2.0

//! What can begin to spoil direct counting while events are open. Those that it would spoil stop until it ends.

use super::{cpu, Direct, Obstacle};
use crate::abstractions::{
    cpu::possible,
    modules::{State, Watcher},
    msr,
    perf::{Backend, RdpmcWatcher},
};
use kernel::{
    prelude::*,
    sync::{
        atomic::{Atomic, Full, Relaxed},
        Arc,
    },
};

const USER_RDPMC: u8 = 1 << 0;
const KVM_INTEL: u8 = 1 << 1;
const KVM_MEDIATED: u8 = 1 << 2;
const KVM_AMD: u8 = 1 << 3;

const OBSTACLES: [(u8, Obstacle); 4] = [
    (USER_RDPMC, Obstacle::UserRdpmc),
    (KVM_INTEL, Obstacle::KvmIntel),
    (KVM_MEDIATED, Obstacle::KvmMediated),
    (KVM_AMD, Obstacle::KvmAmd),
];

/// The hazards that stop an event.
pub(super) fn feared(excludes_guest: bool) -> u8 {
    USER_RDPMC | KVM_INTEL | KVM_MEDIATED | if excludes_guest { KVM_AMD } else { 0 }
}

/// The hazards that a [`Lookout`] has reported.
pub(super) struct Hazards(Atomic<u32>);

impl Hazards {
    pub(super) fn new() -> Self {
        Self(Atomic::new(0))
    }

    /// The hazards that are present.
    pub(super) fn look(&self) -> u8 {
        // Once the `rdpmc` file is 2, that shows in every CPU's CR4.
        self.0.load(Relaxed) as u8 | if msr::user_can_count() { USER_RDPMC } else { 0 }
    }

    /// Names one of these, if any is present.
    pub(super) fn check(&self, feared: u8) -> Result<(), Obstacle> {
        let present = self.look() & feared;
        OBSTACLES
            .iter()
            .find(|(hazard, _)| present & hazard != 0)
            .map_or(Ok(()), |&(_, obstacle)| Err(obstacle))
    }

    fn set(&self, which: u8, present: u8) {
        let mut old = self.0.load(Relaxed);
        while old as u8 & which != present {
            let new = (old & !u32::from(which)) | u32::from(present);
            old = self
                .0
                .cmpxchg(old, new, Full)
                .map_or_else(|found| found, |_| new);
        }
    }
}

/// Hears of hazards before they begin.
pub(crate) struct Lookout(pub(crate) Arc<Backend<Direct>>);

impl Lookout {
    /// Notes which of some hazards are present, then stops the events that fear them and the counters that those leave.
    fn report(&self, which: u8, present: u8) {
        let backend = &self.0;
        backend.hazards.set(which, present);
        if present != 0 && backend.is_counting() {
            // An offline CPU has neither events nor running counters.
            for cpu in possible() {
                let _ = backend.on(cpu, cpu::note_hazards);
                backend.reschedule(cpu);
                let _ = backend.on(cpu, cpu::park_if_idle);
            }
        }
    }
}

/// KVM's modules program the counters without reserving them.
impl Watcher for Lookout {
    const MODULES: &'static [&'static CStr] = &[c"kvm_intel", c"kvm_amd"];

    fn changed(&self, name: &CStr, state: State<'_>) {
        let which = if name == c"kvm_intel" {
            KVM_INTEL
        } else {
            KVM_AMD | KVM_MEDIATED
        };
        let present = match state {
            State::Gone => 0,
            State::Live(parameters) if !parameters.is_set(c"enable_mediated_pmu") => {
                which & !KVM_MEDIATED
            }
            State::Coming | State::BuiltIn | State::Live(_) => which,
        };
        self.report(which, present);
    }
}

impl RdpmcWatcher for Lookout {
    fn opening(&self, open: &mut dyn FnMut()) {
        self.report(USER_RDPMC, USER_RDPMC);
        open();
        self.report(USER_RDPMC, 0);
    }
}
