// SPDX-License-Identifier: GPL-2.0

//! AMD's Zen cores, and Hygon's.
//!
//! A stall row that ends in `:c6` sets the counter mask to the core's width: it counts the cycles that lose every slot.

use super::table::*;

#[rustfmt::skip]
pub(super) const MODELS: &[Model] = &[
    ZEN1,
    Model {
        // Hygon publishes no list. Its core derives from Zen 1.
        name: "hygon",
        cpus: &[cpus(Vendor::Hygon, 0x18, 0..=0xff)],
        rows: &[ARCHITECTURAL, COMMON, DISPATCHED_ACCESSES, EARLY_ZEN, ZEN1_ROWS],
        ..ZEN1
    },
    Model {
        name: "zen2",
        cpus: &[amd(0x17, 0x30..=0x4f), amd(0x17, 0x60..=0xff)],
        source: prose("pmu-events: amdzen2"),
        rows: &[ARCHITECTURAL, COMMON, DISPATCHED_ACCESSES, EARLY_ZEN, FROM_ZEN2, ZEN2_AND_3, ZEN2_ROWS],
        ..ZEN1
    },
    Model {
        name: "zen3",
        cpus: &[amd(0x19, 0x00..=0x0f), amd(0x19, 0x20..=0x5f)],
        source: prose("pmu-events: amdzen3"),
        rows: &[ARCHITECTURAL, COMMON, DISPATCHED_ACCESSES, FROM_ZEN2, ZEN2_AND_3, INSTRUCTION_TAGS, ZEN3_ROWS],
        ..ZEN1
    },
    Model {
        name: "zen4",
        cpus: &[amd(0x19, 0x10..=0x1f), amd(0x19, 0x60..=0xff)],
        source: prose("pmu-events: amdzen4"),
        rows: &[ARCHITECTURAL, COMMON, DISPATCHED_ACCESSES, FROM_ZEN2, FROM_ZEN4, INSTRUCTION_TAGS, ZEN4_AND_5, ZEN4_ROWS],
        ..FALLBACK
    },
    Model {
        name: "zen5",
        cpus: &[amd(0x1a, 0x00..=0x2f), amd(0x1a, 0x40..=0x4f), amd(0x1a, 0x60..=0x7f), amd(0x1a, 0xd0..=0xd7)],
        source: prose("pmu-events: amdzen5"),
        rows: &[ARCHITECTURAL, COMMON, DISPATCHED_ACCESSES, FROM_ZEN2, FROM_ZEN4, INSTRUCTION_TAGS, ZEN4_AND_5, FROM_ZEN5],
        ..FALLBACK
    },
    Model {
        name: "zen6",
        cpus: &[amd(0x1a, 0x30..=0x3f), amd(0x1a, 0x50..=0x5f), amd(0x1a, 0x80..=0xcf), amd(0x1a, 0xd8..=0xff)],
        source: prose("pmu-events: amdzen6"),
        rows: &[ARCHITECTURAL, COMMON, FROM_ZEN2, FROM_ZEN4, FROM_ZEN5, ZEN6_ROWS],
        ..FALLBACK
    },
];

/// What an unknown CPU gets: the four events that every family since K8 encodes alike.
pub(super) const FALLBACK: Model = Model {
    name: "architectural",
    cpus: &[],
    scheme: Scheme::Amd,
    counters: Counters::amd(6, 2),
    source: prose("pmu-events: amdzen1, amdzen6"),
    rows: &[ARCHITECTURAL],
    fixed: &[],
    constraints: &[code(0x003, 0x5555), code(0xfff, NONE)],
    offcore: &[],
    quirks: &[Quirk::MergePairs],
};

#[rustfmt::skip]
const ZEN1: Model = Model {
    name: "zen1",
    cpus: &[amd(0x17, 0x00..=0x2f), amd(0x17, 0x50..=0x5f)],
    counters: Counters::amd(6, 1),
    source: prose("pmu-events: amdzen1; libpfm4: amd64_fam17h_zen1"),
    rows: &[
        ARCHITECTURAL, COMMON, DISPATCHED_ACCESSES, EARLY_ZEN, ZEN1_ROWS,
        &[row(HwInterrupts, 0x002c, "ls_int_taken").note(MEASURED_ONLY)],
    ],
    ..FALLBACK
};

#[rustfmt::skip]
const ARCHITECTURAL: Layer = &[
    row(CpuCycles,          0x0076, "ls_not_halted_cyc"),
    row(Instructions,       0x00c0, "ex_ret_instr"),
    row(BranchInstructions, 0x00c2, "ex_ret_brn"),
    row(BranchMisses,       0x00c3, "ex_ret_brn_misp"),
];

#[rustfmt::skip]
const COMMON: Layer = &[
    row(CacheReferences,  0xff64, "l2_cache_req_stat.ic_dc_hit_in_l2|ic_dc_miss_in_l2").note(LEVEL_2),
    row(CacheMisses,      0x0964, "l2_cache_req_stat.ic_dc_miss_in_l2").note(LEVEL_2),
    row(L1dStoreMisses,   0x4060, "l2_request_g1.rd_blk_x").note(PER_LINE),
    row(BranchLoads,      0x00c2, "ex_ret_brn"),
    row(BranchLoadMisses, 0x00c3, "ex_ret_brn_misp"),
];

/// Zen 1 to Zen 5.
#[rustfmt::skip]
const DISPATCHED_ACCESSES: Layer = &[
    row(L1dLoads,   0x0529, "ls_dispatch.ld_dispatch|ld_st_dispatch").note(SPECULATIVE),
    row(L1dStores,  0x0629, "ls_dispatch.store_dispatch|ld_st_dispatch").note(SPECULATIVE),
    row(DtlbLoads,  0x0529, "ls_dispatch.ld_dispatch|ld_st_dispatch").note(SPECULATIVE),
    row(DtlbStores, 0x0629, "ls_dispatch.store_dispatch|ld_st_dispatch").note(SPECULATIVE),
];

/// Zen 1 and Zen 2.
#[rustfmt::skip]
const EARLY_ZEN: Layer = &[
    row(L1dLoadMisses,     0x0141, "ls_mab_alloc.loads").note(PER_LINE),
    row(L1dPrefetchMisses, 0x0841, "ls_mab_alloc.dc_prefetcher"),
    row(L1iLoadMisses,     0x0081, "ic_fw32_miss"),
];

#[rustfmt::skip]
const ZEN1_ROWS: Layer = &[
    row(StalledCyclesFrontend, 0x0287, "ic_fetch_stall.ic_stall_dq_empty"),
    row(StalledCyclesBackend,  0x0187, "ic_fetch_stall.ic_stall_back_pressure"),
    row(DtlbLoadMisses,        0xf045, "l2_dtlb_misses").note(WITH_STORES),
    row(ItlbLoadMisses,        0x0085, "bp_l1_tlb_miss_l2_miss"),
    row(VecAdds,               0x1103, "fp_ret_sse_avx_ops.sp_add_sub_flops|dp_add_sub_flops").of(Elements).note(NO_X87),
    row(VecMuls,               0x2203, "fp_ret_sse_avx_ops.sp_mult_flops|dp_mult_flops").of(Elements).note(NO_X87),
    row(VecDivs,               0x4403, "fp_ret_sse_avx_ops.sp_div_flops|dp_div_flops").of(Elements).note(NO_X87),
    row(VecIdleCycles,         0x0001, "fp_sched_empty"),
    row(VecStallCycles,        0x40ae, "DISPATCH_RESOURCE_STALL_CYCLES_1.FP_SCHEDULER_FILE_RSRC_STALL"),
    row(VecOps,                0x07cb, "ex_ret_mmx_fp_instr.x87_instr|mmx_instr|sse_instr").of_instructions().note(WITH_MOVES),
    row(VecFmas,               0x8803, "fp_ret_sse_avx_ops.sp_mult_add_flops|dp_mult_add_flops").of(Elements),
    row(Flops,                 0xff03, "fp_ret_sse_avx_ops.all").note(NO_X87),
];

#[rustfmt::skip]
const FROM_ZEN2: Layer = &[
    row(VecAdds,      0x0103, "fp_ret_sse_avx_ops.add_sub_flops").of(Elements).note(NO_X87),
    row(VecMuls,      0x0203, "fp_ret_sse_avx_ops.mult_flops").of(Elements).note(NO_X87),
    row(VecDivs,      0x0403, "fp_ret_sse_avx_ops.div_flops").of(Elements).note(NO_X87),
    row(VecFmas,      0x0803, "fp_ret_sse_avx_ops.mac_flops").of(Elements),
    row(HwInterrupts, 0x002c, "ls_int_taken"),
];

#[rustfmt::skip]
const ZEN2_AND_3: Layer = &[
    row(StalledCyclesFrontend, 0x00a9, "de_dis_uop_queue_empty_di0"),
    row(DtlbLoadMisses,        0xf045, "l2_dtlb_misses").note(WITH_STORES),
    row(ItlbLoadMisses,        0xff85, "bp_l1_tlb_miss_l2_tlb_miss"),
    row(VecStallCycles,        0x40ae, "de_dis_dispatch_token_stalls1.fp_sch_rsrc_stall"),
    row(VecOps,                0x07cb, "ex_ret_mmx_fp_instr.x87_instr|mmx_instr|sse_instr").of_instructions().note(WITH_MOVES),
    row(Flops,                 0xff03, "fp_ret_sse_avx_ops.all").note(NO_X87),
];

/// One mask covers both this complex's level 3 cache and its neighbours', so misses cannot be counted.
#[rustfmt::skip]
const ZEN2_ROWS: Layer = &[
    row(LlcLoads,       0x5a43, "ls_refills_from_sys.ls_mabresp_lcl_cache|ls_mabresp_lcl_dram|ls_mabresp_rmt_cache|ls_mabresp_rmt_dram").note(WITH_STORES),
    row(NodeLoads,      0x4843, "ls_refills_from_sys.ls_mabresp_lcl_dram|ls_mabresp_rmt_dram").note(WITH_STORES),
    row(NodeLoadMisses, 0x4043, "ls_refills_from_sys.ls_mabresp_rmt_dram").note(WITH_STORES),
];

/// Zen 3 to Zen 5.
#[rustfmt::skip]
const INSTRUCTION_TAGS: Layer = &[
    row(L1iLoads,      0x1_0000_1f8e, "ic_tag_hit_miss.all_instruction_cache_accesses"),
    row(L1iLoadMisses, 0x1_0000_188e, "ic_tag_hit_miss.instruction_cache_miss"),
];

#[rustfmt::skip]
const ZEN3_ROWS: Layer = &[
    row(L1dLoadMisses,     0x5f43, "ls_dmnd_fills_from_sys.lcl_l2|int_cache|ext_cache_local|mem_io_local|ext_cache_remote|mem_io_remote").note(WITH_STORES),
    row(L1dPrefetchMisses, 0x4041, "ls_mab_alloc.hardware_prefetcher_allocations"),
    row(LlcLoads,          0x5e43, "ls_dmnd_fills_from_sys.int_cache|ext_cache_local|mem_io_local|ext_cache_remote|mem_io_remote").note(WITH_STORES),
    row(LlcLoadMisses,     0x5c43, "ls_dmnd_fills_from_sys.ext_cache_local|mem_io_local|ext_cache_remote|mem_io_remote").note(WITH_STORES),
    row(NodeLoads,         0x4843, "ls_dmnd_fills_from_sys.mem_io_local|mem_io_remote").note(WITH_STORES),
    row(NodeLoadMisses,    0x4043, "ls_dmnd_fills_from_sys.mem_io_remote").note(WITH_STORES),
];

#[rustfmt::skip]
const FROM_ZEN4: Layer = &[
    row(StalledCyclesFrontend, 0x00a9,        "de_op_queue_empty"),
    row(RefCycles,             0x1_0000_0120, "ls_not_halted_p0_cyc.p0_freq_cyc"),
    row(L1dPrefetchMisses,     0xdf5a,        "ls_hw_pf_dc_fills.all"),
    row(ItlbLoadMisses,        0x0f85,        "bp_l1_tlb_miss_l2_tlb_miss.all"),
    row(NodeLoads,             0x4843,        "ls_dmnd_fills_from_sys.dram_io_near|dram_io_far").note(WITH_STORES),
    row(NodeLoadMisses,        0x4043,        "ls_dmnd_fills_from_sys.dram_io_far").note(WITH_STORES),
];

#[rustfmt::skip]
const ZEN4_AND_5: Layer = &[
    row(L1dLoadMisses,  0xff43, "ls_dmnd_fills_from_sys.all").note(WITH_STORES),
    row(LlcLoads,       0xde43, "ls_dmnd_fills_from_sys.local_ccx|near_cache|dram_io_near|far_cache|dram_io_far|alternate_memories").note(WITH_STORES),
    row(LlcLoadMisses,  0xdc43, "ls_dmnd_fills_from_sys.near_cache|dram_io_near|far_cache|dram_io_far|alternate_memories").note(WITH_STORES),
    row(DtlbLoadMisses, 0xf045, "ls_l1_d_tlb_miss.all_l2_miss").note(WITH_STORES),
    row(VecOps,         0xff0a, "fp_ops_retired_by_type.all").of(Uops),
];

#[rustfmt::skip]
const ZEN4_ROWS: Layer = &[
    row(StalledCyclesBackend, 0x1_0600_1ea0, "de_no_dispatch_per_slot.backend_stalls:c6"),
    row(StalledCycles,        0x1_0100_1ea0, "de_no_dispatch_per_slot.backend_stalls:c1"),
    row(VecStallCycles,       0x40ae,        "de_dis_dispatch_token_stalls1.fp_sch_rsrc_stall"),
    row(Flops,                0x1f03,        "fp_ret_sse_avx_ops.all").note(NO_X87),
];

/// The top three bits of event 0x003's mask now select a data type.
#[rustfmt::skip]
const FROM_ZEN5: Layer = &[
    row(StalledCyclesBackend, 0x1_0800_1ea0, "de_no_dispatch_per_slot.backend_stalls:c8"),
    row(StalledCycles,        0x1_0100_1ea0, "de_no_dispatch_per_slot.backend_stalls:c1"),
    row(VecStallCycles,       0x40ae,        "de_dispatch_stall_cycle_dynamic_tokens_part1.fp_sch_rsrc_stall"),
    row(Flops,                0x0f03,        "fp_ret_sse_avx_ops.all").note(NO_X87),
];

#[rustfmt::skip]
const ZEN6_ROWS: Layer = &[
    row(L1dLoads,       0x0529,        "ls_dispatch.pure_ld|ld_st").note(SPECULATIVE),
    row(L1dLoadMisses,  0xdf43,        "ls_dmnd_fills_from_sys.all").note(WITH_STORES),
    row(L1dStores,      0x0629,        "ls_dispatch.pure_st|ld_st").note(SPECULATIVE),
    row(L1iLoadMisses,  0x2_0000_df9c, "ic_fills_from_sys.all").note(PER_LINE),
    row(LlcLoads,       0xde43,        "ls_dmnd_fills_from_sys.local_ccx|remote_cache|dram_io_all|alt_mem").note(WITH_STORES),
    row(LlcLoadMisses,  0xdc43,        "ls_dmnd_fills_from_sys.remote_cache|dram_io_all|alt_mem").note(WITH_STORES),
    row(DtlbLoads,      0x0529,        "ls_dispatch.pure_ld|ld_st").note(SPECULATIVE),
    row(DtlbLoadMisses, 0xf045,        "ls_l1_d_tlb_miss.l2_miss_all").note(WITH_STORES),
    row(DtlbStores,     0x0629,        "ls_dispatch.pure_st|ld_st").note(SPECULATIVE),
    row(VecOps,         0xff0a,        "fp_ops_ret_by_type.all").of(Uops),
];
