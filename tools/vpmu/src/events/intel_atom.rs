// SPDX-License-Identifier: GPL-2.0

//! Intel's small cores, from Intel's perfmon lists.

use super::intel_core::{ARCHITECTURAL, CORE2_AND_BONNELL, MEMORY_RETIRED, TLB};
use super::intel_cove::{GOLDEN_COVE_OFFCORE, PANTHER_LAKE_BRANCHES};
use super::{quantity::Weight, table::*};
use crate::signal::*;

const ICACHE: Event = bits(0x80, &[(0x01, L1_HIT), (0x02, L1_MISS)]).only(FETCHES);

pub(crate) const BONNELL: Catalogue = Catalogue {
    events: &[
        &[
            exact(0x05, 0x09, SPLIT_LOADS), // MISALIGN_MEM_REF.LD_SPLIT
            bits(0x88, &[(0x01, CONDITIONAL), (0x08, RETURN)]), // BR_INST_TYPE_RETIRED
            bits(0x89, &[(0x01, CONDITIONAL), (0x04, RETURN)]).only(MISPREDICTED), // BR_MISSP_TYPE_RETIRED
            exact(0x07, 0x10, HW_PREFETCH),                                        // PREFETCH
            bits(
                0x07,
                &[
                    (0x01, PREFETCH_T0),
                    (0x02, PREFETCH_OUTER),
                    (0x08, PREFETCH_NTA),
                ],
            ),
            bits(0x08, &[(0x01, LOAD_TLB), (0x02, STORE_TLB)])
                .by(&[(0x04, WALK), (0x08, TLB_MISS)]), // DATA_TLB_MISSES
            bits(0x10, &[(0x01, X87 & ARITHMETIC)]), // X87_COMP_OPS_EXE
            exact(0x40, 0x08, L1D_FILLS),            // L1D_CACHE
            exact(0x40, 0x48, STORES & L1_MISS),
            bits(0x40, &[(0x81, LOADS), (0x82, STORES)]),
            ICACHE,
            bits(0x82, &[(0x01, !WALK), (0x02, WALK)]).only(ITLB), // ITLB
            exact(0xc2, 0x10, INSTRUCTIONS),                       // UOPS_RETIRED.ANY
            bits(
                0xcb,
                &[
                    (0x01, LOADS & OUTER_HIT),
                    (0x02, LOADS & DRAM),
                    (0x04, LOAD_TLB & WALK),
                ],
            ), // MEM_LOAD_RETIRED
            exact(0xdc, 0x02, DIVIDER_STALL),                      // RESOURCE_STALLS.DIV_BUSY
        ],
        CORE2_AND_BONNELL,
        ARCHITECTURAL,
    ],
    constraints: &[],
};

const GOLDMONT_AND_GRACEMONT: &[Event] = &[
    bits(0xc2, &[(0x02, X87), (0x08, DIV), (0x10, INT_DIV)]), // UOPS_RETIRED
    exact(0xc4, 0x7e, CONDITIONAL),                           // BR_INST_RETIRED
    exact(0xc4, 0x80, TAKEN),
    exact(0xc4, 0xbf, FAR),
    exact(0xc4, 0xeb, INDIRECT),
    exact(0xc4, 0xf7, RETURN),
    exact(0xc4, 0xf9, CALL),
    exact(0xc4, 0xfe, COND_TAKEN),
    exact(0xc5, 0x7e, CONDITIONAL & MISPREDICTED), // BR_MISP_RETIRED
    exact(0xc5, 0xeb, INDIRECT & MISPREDICTED),
    exact(0xc5, 0xf7, RETURN & MISPREDICTED),
];

const SINCE_GOLDMONT: &[Event] = &[
    exact(0x0e, 0x00, INSTRUCTIONS), // UOPS_ISSUED.ANY
    ICACHE,
    exact(0xc2, 0x00, INSTRUCTIONS), // UOPS_RETIRED.ANY
];

pub(crate) const GOLDMONT: Catalogue = Catalogue {
    events: &[
        &[
            bits(0x05, &[(0x01, DATA_WALK_STALL), (0x02, FETCH_WALK_STALL)]), // PAGE_WALKS
            exact(0x2e, 0x4f, L1_MISS),     // LONGEST_LAT_CACHE.REFERENCE
            exact(0x81, 0x04, ITLB & WALK), // ITLB.MISS
            exact(0x86, 0x00, FETCH_STALL | FETCH_WALK_STALL), // FETCH_STALL
            bits(0x86, &[(0x01, FETCH_WALK_STALL), (0x02, FETCH_STALL)]),
            empty_slots(0x9c, 0x00, 3), // UOPS_NOT_DELIVERED.ANY
            exact(0xca, 0x00, BACK_END_STALL | RECOVERY_STALL).times(3), // ISSUE_SLOTS_NOT_CONSUMED
            bits(0xca, &[(0x01, BACK_END_STALL), (0x02, RECOVERY_STALL)]).times(3),
            bits(
                0xcb,
                &[
                    (0x01, INTERRUPTS),
                    (0x02, MASKED_CYCLES),
                    (0x04, PENDING_CYCLES),
                ],
            ), // HW_INTERRUPTS
            exact(0xcd, 0x00, DIVIDER_STALL), // CYCLES_DIV_BUSY
            bits(0xcd, &[(0x01, INT_DIVIDER_STALL), (0x02, FP_DIVIDER_STALL)]),
            // MEM_LOAD_UOPS_RETIRED
            bits(
                0xd1,
                &[
                    (0x01, L1_HIT),
                    (0x02, OUTER_HIT),
                    (0x08, L1_MISS),
                    (0x10, DRAM),
                    (0x80, DRAM),
                ],
            )
            .only(LOADS),
        ],
        GOLDMONT_AND_GRACEMONT,
        SINCE_GOLDMONT,
        MEMORY_RETIRED,
        ARCHITECTURAL,
    ],
    constraints: &[],
};

pub(crate) const GOLDMONT_OFFCORE: Offcore = Offcore {
    events: &[(0xb7, 0x01), (0xb7, 0x02)],
    valid: 0x76_8005_ffff,
    shared: false,
    requests: &[
        (0x01, LOADS),
        (0x02, STORES),
        (0x04, FETCHES),
        (0x2010, HW_PREFETCH),
        (0x1000, SW_PREFETCH),
    ],
    responses: &[
        (ANY_RESPONSE, u64::MAX, L1_MISS),
        (1 << 18, u64::MAX, OUTER_HIT),
        (1 << 33, u64::MAX, DRAM),
    ],
};

const SINCE_GRACEMONT: &[Event] = &[
    bits(0x08, TLB).only(LOAD_TLB),  // DTLB_LOAD_MISSES
    exact(0x3c, 0x01, CYCLES),       // CPU_CLK_UNHALTED.REF_TSC_P
    bits(0x49, TLB).only(STORE_TLB), // DTLB_STORE_MISSES
    bits(0x85, TLB).only(ITLB),      // ITLB_MISSES
    bits(
        0xcd,
        &[
            (0x01, INT_DIVIDER_STALL),
            (0x02, FP_DIVIDER_STALL),
            (0x04, INT_DIV),
            (0x08, DIV),
        ],
    ), // ARITH
];

pub(crate) const GRACEMONT: Catalogue = Catalogue {
    events: &[
        &[
            exact(0x05, 0xff, WAITING_FOR_LOAD), // LD_HEAD.ANY_AT_RET
            exact(0xc4, 0xc0, NEAR_TAKEN),       // BR_INST_RETIRED.NEAR_TAKEN
            exact(0x24, 0x00, L1_MISS),          // L2_REQUEST
            bits(0x24, &[(0x01, L2_MISS), (0x02, L2_HIT)]),
            empty_slots(0x71, 0x00, 5), // TOPDOWN_FE_BOUND.ALL
            exact(0x73, 0x00, RECOVERY_STALL).times(5), // TOPDOWN_BAD_SPECULATION.ALL
            exact(0x74, 0x00, BACK_END_STALL).times(5), // TOPDOWN_BE_BOUND.ALL
            // MEM_LOAD_UOPS_RETIRED
            bits(
                0xd1,
                &[
                    (0x01, L1_HIT),
                    (0x02, L2_HIT),
                    (0x04, L3_HIT),
                    (0x08, L1_MISS),
                    (0x10, L2_MISS),
                    (0x80, DRAM),
                ],
            )
            .only(LOADS),
        ],
        GOLDMONT_AND_GRACEMONT,
        SINCE_GRACEMONT,
        SINCE_GOLDMONT,
        MEMORY_RETIRED,
        ARCHITECTURAL,
    ],
    constraints: &[],
};

pub(crate) const GRACEMONT_OFFCORE: Offcore = Offcore {
    events: GOLDMONT_OFFCORE.events,
    ..GOLDEN_COVE_OFFCORE
};

/// Only the architectural events and conditional branches.
pub(crate) const CRESTMONT_AND_SKYMONT: Catalogue = Catalogue {
    events: &[&[exact(0xc4, 0x7e, CONDITIONAL)], ARCHITECTURAL], // BR_INST_RETIRED.COND
    constraints: &[],
};

pub(crate) const DARKMONT: Catalogue = Catalogue {
    events: &[
        &[
            // L2_REQUEST
            bits(
                0x24,
                &[
                    (0x01, LOADS),
                    (0x02, STORES),
                    (0x04, FETCHES),
                    (0x08, HW_PREFETCH),
                    (0x10, SW_PREFETCH),
                ],
            )
            .by(&[(0x40, L2_MISS), (0x80, L2_HIT)]),
            exact(0x73, 0x00, RECOVERY_STALL).times(8), // TOPDOWN_BAD_SPECULATION.ALL_P
            empty_slots(0x9c, 0x01, 8),                 // TOPDOWN_FE_BOUND.ALL_P
            exact(0xa4, 0x02, BACK_END_STALL).times(8), // TOPDOWN_BE_BOUND.ALL_P
            bits(0xb2, &[(0x02, VECTOR)]), // FP_VINT_UOPS_EXECUTED, all on the first port
            exact(0xc2, 0x02, INSTRUCTIONS), // TOPDOWN_RETIRING.ALL_P
            bits(0xc2, &[(0x40, DIV), (0x80, INT_DIV), (0x100, X87)]), // UOPS_RETIRED
            bits(0xc4, PANTHER_LAKE_BRANCHES), // BR_INST_RETIRED
            bits(0xc5, PANTHER_LAKE_BRANCHES).only(MISPREDICTED), // BR_MISP_RETIRED
            // FP_INST_RETIRED
            bits(
                0xc7,
                &[
                    (0x01, SS),
                    (0x02, SD),
                    (0x04, PS_128),
                    (0x08, PD_128),
                    (0x10, PS_256),
                    (0x20, PD_256),
                ],
            )
            .only(ARITHMETIC),
            bits(0xc8, &[(0x01, DOUBLE), (0x02, SINGLE)])
                .only(ARITHMETIC)
                .weighted(Weight::Flops), // FP_FLOPS_RETIRED
            // MEM_LOAD_UOPS_RETIRED
            bits(
                0xd1,
                &[
                    (0x01, L1_HIT),
                    (0x02, L2_HIT),
                    (0x04, L3_HIT),
                    (0x40, L1_MISS),
                    (0x80, L2_MISS),
                ],
            )
            .only(LOADS),
            bits(0xd3, &[(0x01, LOADS & DRAM)]), // MEM_LOAD_UOPS_L3_MISS_RETIRED.LOCAL_DRAM
        ],
        SINCE_GRACEMONT,
        SINCE_GOLDMONT,
        MEMORY_RETIRED,
        ARCHITECTURAL,
    ],
    constraints: &[],
};

pub(crate) const DARKMONT_OFFCORE: Offcore = Offcore {
    valid: 0x800f_f3ff_ffff_ffff,
    ..GRACEMONT_OFFCORE
};
