// SPDX-License-Identifier: GPL-2.0

//! Intel's big cores from Golden Cove on, from Intel's perfmon lists.

use super::intel_core::{
    ARCHITECTURAL, MEMORY_RETIRED, SINCE_HASWELL, SINCE_SANDY_BRIDGE, SINCE_SKYLAKE,
    SKYLAKE_OFFCORE, SOFTWARE_PREFETCHES, TLB,
};
use super::table::*;
use crate::signal::*;

const SINCE_GOLDEN_COVE: &[Event] = &[
    exact(0x12, 0x10, LOAD_WALK_STALL), // DTLB_LOAD_MISSES.WALK_ACTIVE
    exact(0x13, 0x10, STORE_WALK_STALL), // DTLB_STORE_MISSES.WALK_ACTIVE
    exact(0x25, 0x1f, L2_MISS),         // L2_LINES_IN.ALL
    exact(0xa6, 0x21, WAITING_FOR_LOAD).times(5), // EXE_ACTIVITY.BOUND_ON_LOADS
    bits(0x11, TLB).only(ITLB),         // ITLB_MISSES
    bits(0x12, TLB).only(LOAD_TLB),     // DTLB_LOAD_MISSES
    bits(0x13, TLB).only(STORE_TLB),    // DTLB_STORE_MISSES
    exact(0x3c, 0x01, CYCLES),          // CPU_CLK_UNHALTED.REF_TSC_P
    bits(0x40, SOFTWARE_PREFETCHES),    // SW_PREFETCH_ACCESS
    bits(0xa2, &[(0x08, STORE_STALL)]), // RESOURCE_STALLS.SB
    exact(0xae, 0x01, INSTRUCTIONS),    // UOPS_ISSUED.ANY
    bits(0xb0, &[(0x01, FP_DIVIDER_STALL), (0x08, INT_DIVIDER_STALL)]), // ARITH
    bits(0xb3, &[(0x01, ARITHMETIC & SSE_FP)]), // FP_ARITH_DISPATCHED, all on the first port
    exact(0xc2, 0x02, INSTRUCTIONS),    // UOPS_RETIRED.SLOTS
    bits(0xe7, &[(0x13, INT_128), (0xac, INT_256)]), // INT_VEC_RETIRED
];

const TOPDOWN_SLOTS: Bits = &[
    (0x01, CYCLES),
    (0x02, BACK_END_STALL),
    (0x04, RECOVERY_STALL),
    (0x08, RECOVERY_STALL),
    (0x10, MEMORY_STALL),
];
const GOLDEN_COVE_BRANCHES: Bits = &[
    (0x01, COND_TAKEN),
    (0x02, CALL),
    (0x08, RETURN),
    (0x10, NOT_TAKEN),
    (0x20, NEAR_TAKEN),
    (0x40, FAR),
    (0x80, INDIRECT),
];

pub(crate) const GOLDEN_COVE: Catalogue = Catalogue {
    events: &[
        &[
            bits(0x51, &[(0x01, L1D_FILLS), (0x20, HW_PREFETCH & L1_MISS)]), // L1D
            empty_slots(0x9c, 0x01, 6),                                      // IDQ_BUBBLES.CORE
            bits(0xa4, TOPDOWN_SLOTS).times(6),                              // TOPDOWN
            bits(0xc4, GOLDEN_COVE_BRANCHES),                                // BR_INST_RETIRED
            bits(0xc5, GOLDEN_COVE_BRANCHES).only(MISPREDICTED),             // BR_MISP_RETIRED
            bits(
                0xcb,
                &[
                    (0x01, INTERRUPTS),
                    (0x02, MASKED_CYCLES),
                    (0x04, PENDING_CYCLES),
                ],
            ), // HW_INTERRUPTS
        ],
        SINCE_GOLDEN_COVE,
        SINCE_SKYLAKE,
        SINCE_HASWELL,
        SINCE_SANDY_BRIDGE,
        MEMORY_RETIRED,
        ARCHITECTURAL,
    ],
    constraints: &[
        confine(0x2e..=0x2e, 0xff),
        confine(0x3c..=0x3c, 0xff),
        confine(0x01..=0x8f, 0x0f),
        confine_umask(0xa4, 0x04, 0x01),
        confine_umask(0xa4, 0x08, 0x01),
        confine(0xd0..=0xdf, 0x0f),
    ],
};

pub(crate) const GOLDEN_COVE_OFFCORE: Offcore = Offcore {
    events: &[(0x2a, 0x01), (0x2b, 0x01)],
    valid: 0x3f_ffff_ffff,
    requests: &[
        (0x01, LOADS),
        (0x02, STORES),
        (0x04, FETCHES),
        (0x10, HW_PREFETCH),
        (0x400, SW_PREFETCH),
    ],
    ..SKYLAKE_OFFCORE
};

/// Panther Lake's two cores number their branches alike.
pub(super) const PANTHER_LAKE_BRANCHES: Bits = &[
    (0x03, COND_TAKEN),
    (0x04, NOT_TAKEN),
    (0x08, RETURN),
    (0x10, INDIRECT_CALL),
    (0x20, DIRECT_CALL),
    (0x40, INDIRECT_JUMP),
    (0x80, JUMP),
];

/// Only the architectural events and conditional branches, which are taken backward, taken forward or not taken.
pub(crate) const LION_COVE: Catalogue = Catalogue {
    events: &[
        &[bits(0xc4, &[(0x101, COND_TAKEN), (0x10, NOT_TAKEN)])], // BR_INST_RETIRED
        ARCHITECTURAL,
    ],
    constraints: &[],
};

pub(crate) const COUGAR_COVE: Catalogue = Catalogue {
    events: &[
        &[
            bits(0x51, &[(0x01, L1D_FILLS), (0x04, L1D_FILLS)]), // L1D
            empty_slots(0x9c, 0x01, 8),                          // IDQ_BUBBLES.CORE
            bits(0xa4, TOPDOWN_SLOTS).times(8),                  // TOPDOWN
            bits(0xc4, PANTHER_LAKE_BRANCHES),                   // BR_INST_RETIRED
            bits(0xc5, PANTHER_LAKE_BRANCHES).only(MISPREDICTED), // BR_MISP_RETIRED
        ],
        SINCE_GOLDEN_COVE,
        SINCE_SKYLAKE,
        SINCE_HASWELL,
        SINCE_SANDY_BRIDGE,
        MEMORY_RETIRED,
        ARCHITECTURAL,
    ],
    constraints: &[
        confine_umask(0xa4, 0x04, 0x01),
        confine_umask(0xa4, 0x08, 0x01),
        confine_umask(0xa4, 0x10, 0x08),
        confine_umask(0xb1, 0x01, 0x08),
        confine_umask(0xd0, 0x87, 0x3ff),
        confine(0xd0..=0xd4, 0x0f),
    ],
};

pub(crate) const COUGAR_COVE_OFFCORE: Offcore = Offcore {
    valid: 0xfff_ffff_ffff,
    responses: &[
        (ANY_RESPONSE, u64::MAX, L2_MISS),
        (0x01e0_0000, 0b111 << 37, L3_HIT),
        (1 << 31, 0b111 << 37, DRAM),
    ],
    ..GOLDEN_COVE_OFFCORE
};
