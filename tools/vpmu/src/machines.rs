// SPDX-License-Identifier: GPL-2.0

//! The machines' PMUs. `scripts/guest/machines` gives each its vendor, model and instruction set.
//!
//! The CPUID values are those of real parts.

use crate::events::{amd as amd_events, intel_atom, intel_core, intel_cove};
use crate::pmu::{amd, intel, netburst::Netburst, NoPmu, Scheme};

enum Kind {
    /// The cores take these models in turn.
    Intel(&'static [intel::Model]),
    Amd(amd::Model),
    Netburst,
    NoPmu,
}

pub(crate) struct Machine {
    pub(crate) name: &'static str,
    kind: Kind,
}

impl Machine {
    pub(crate) fn scheme(
        &'static self,
        core: usize,
        threads: usize,
        tsx_force_abort: bool,
    ) -> Box<dyn Scheme> {
        match &self.kind {
            Kind::Intel(models) => Box::new(intel::Intel::new(
                &models[core % models.len()],
                threads,
                tsx_force_abort,
            )),
            Kind::Amd(model) => Box::new(amd::Amd::new(model, threads)),
            Kind::Netburst => Box::new(Netburst::new(threads)),
            Kind::NoPmu => Box::new(NoPmu),
        }
    }
}

const CORE2: intel::Model = intel::Model {
    leaf_0a: [0x0728_0202, 0, 0, 0x503],
    core_type: 0,
    general: 2,
    fixed: 0b111,
    slots: 4,
    full_width_writes: false,
    leaks_memory_events: false,
    offcore: None,
    catalogue: &intel_core::CORE2,
};

/// It reports one fixed counter, and has three.
const BONNELL: intel::Model = intel::Model {
    leaf_0a: [0x0728_0203, 0, 0, 0x2501],
    slots: 2,
    catalogue: &intel_atom::BONNELL,
    ..CORE2
};

/// EBX withdraws the architectural event for mispredicted branches: erratum AAJ80.
const NEHALEM: intel::Model = intel::Model {
    leaf_0a: [0x0730_0403, 0x40, 0, 0x603],
    general: 4,
    offcore: Some(&intel_core::NEHALEM_OFFCORE),
    catalogue: &intel_core::NEHALEM,
    ..CORE2
};

const SANDY_BRIDGE: intel::Model = intel::Model {
    leaf_0a: [0x0730_0403, 0, 0, 0x603],
    full_width_writes: true,
    leaks_memory_events: true,
    offcore: Some(&intel_core::SANDY_BRIDGE_OFFCORE),
    catalogue: &intel_core::SANDY_BRIDGE,
    ..NEHALEM
};

const HASWELL: intel::Model = intel::Model {
    catalogue: &intel_core::HASWELL,
    ..SANDY_BRIDGE
};

const SKYLAKE: intel::Model = intel::Model {
    leaf_0a: [0x0730_0404, 0, 0, 0x603],
    leaks_memory_events: false,
    offcore: Some(&intel_core::SKYLAKE_OFFCORE),
    catalogue: &intel_core::SKYLAKE,
    ..SANDY_BRIDGE
};

const UNKNOWN: intel::Model = intel::Model {
    offcore: None,
    catalogue: &intel_core::UNKNOWN,
    ..SKYLAKE
};

const GOLDMONT: intel::Model = intel::Model {
    slots: 3,
    offcore: Some(&intel_atom::GOLDMONT_OFFCORE),
    catalogue: &intel_atom::GOLDMONT,
    ..SKYLAKE
};

const SAPPHIRE_RAPIDS: intel::Model = intel::Model {
    leaf_0a: [0x0830_0805, 0, 0xf, 0x8604],
    general: 8,
    fixed: 0b1111,
    slots: 6,
    offcore: Some(&intel_cove::GOLDEN_COVE_OFFCORE),
    catalogue: &intel_cove::GOLDEN_COVE,
    ..SKYLAKE
};

const GOLDEN_COVE: intel::Model = intel::Model {
    leaf_0a: [0x0730_0605, 0, 0x7, 0x8603],
    core_type: 0x4000_0001,
    ..SAPPHIRE_RAPIDS
};

const GRACEMONT: intel::Model = intel::Model {
    core_type: 0x2000_0001,
    general: 6,
    fixed: 0b111,
    slots: 5,
    offcore: Some(&intel_atom::GRACEMONT_OFFCORE),
    catalogue: &intel_atom::GRACEMONT,
    ..GOLDEN_COVE
};

const COUGAR_COVE: intel::Model = intel::Model {
    leaf_0a: [0x0d30_0806, 0x280, 0x7, 0x8603],
    core_type: 0x4000_0004,
    general: 10,
    slots: 8,
    offcore: Some(&intel_cove::COUGAR_COVE_OFFCORE),
    catalogue: &intel_cove::COUGAR_COVE,
    ..GOLDEN_COVE
};

const DARKMONT: intel::Model = intel::Model {
    core_type: 0x2000_0004,
    general: 8,
    fixed: 0b111_0111,
    offcore: Some(&intel_atom::DARKMONT_OFFCORE),
    catalogue: &intel_atom::DARKMONT,
    ..COUGAR_COVE
};

const LION_COVE: intel::Model = intel::Model {
    core_type: 0x4000_0003,
    catalogue: &intel_cove::LION_COVE,
    ..COUGAR_COVE
};

const SKYMONT: intel::Model = intel::Model {
    core_type: 0x2000_0003,
    catalogue: &intel_atom::CRESTMONT_AND_SKYMONT,
    ..DARKMONT
};

const CRESTMONT: intel::Model = intel::Model {
    core_type: 0x2000_0002,
    fixed: 0b111,
    slots: 6,
    ..SKYMONT
};

const K10: amd::Model = amd::Model {
    extended: false,
    merge: false,
    global_control: false,
    catalogue: &amd_events::K10,
};
const PILEDRIVER: amd::Model = amd::Model {
    extended: true,
    catalogue: &amd_events::PILEDRIVER,
    ..K10
};
const ZEN2: amd::Model = amd::Model {
    merge: true,
    catalogue: &amd_events::ZEN2,
    ..PILEDRIVER
};
const ZEN4: amd::Model = amd::Model {
    global_control: true,
    catalogue: &amd_events::ZEN4,
    ..ZEN2
};

const fn machine(name: &'static str, kind: Kind) -> Machine {
    Machine { name, kind }
}

/// Arrow Lake H. It has too few events to be one of [`MACHINES`].
pub(crate) static THREE_CORE_TYPES: Machine =
    machine("arrowlake-h", Kind::Intel(&[LION_COVE, SKYMONT, CRESTMONT]));

/// The first is the default.
pub(crate) static MACHINES: &[Machine] = &[
    machine("nehalem", Kind::Intel(&[NEHALEM])),
    machine("prescott", Kind::Netburst),
    machine("core2", Kind::Intel(&[CORE2])),
    machine("bonnell", Kind::Intel(&[BONNELL])),
    machine("sandybridge", Kind::Intel(&[SANDY_BRIDGE])),
    machine("haswell", Kind::Intel(&[HASWELL])),
    machine("skylake", Kind::Intel(&[SKYLAKE])),
    machine("goldmont", Kind::Intel(&[GOLDMONT])),
    machine("sapphirerapids", Kind::Intel(&[SAPPHIRE_RAPIDS])),
    machine("alderlake", Kind::Intel(&[GOLDEN_COVE, GRACEMONT])),
    machine("pantherlake", Kind::Intel(&[COUGAR_COVE, DARKMONT])),
    machine("unknown-intel", Kind::Intel(&[UNKNOWN])),
    machine("k10", Kind::Amd(K10)),
    machine("piledriver", Kind::Amd(PILEDRIVER)),
    machine("zen2", Kind::Amd(ZEN2)),
    machine("zen4", Kind::Amd(ZEN4)),
    machine("no-pmu", Kind::NoPmu),
];
