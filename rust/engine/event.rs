// SPDX-License-Identifier: GPL-2.0

//! The generic events: their names, their numbers and what they mean.

/// A family of events. Its value is the type in the pair that programs pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    /// Cycles, instructions, branches and stalls.
    Hardware = 0,
    /// Caches, TLBs and memory.
    Cache = 3,
    /// Floating-point and SIMD work.
    Vector = 5,
    /// Interrupts.
    Interrupt = 6,
}

struct Facts {
    family: Family,
    id: u32,
    name: &'static str,
    perf_name: &'static str,
}

macro_rules! events {
    ($($event:ident = $family:ident $id:literal, $name:literal, $perf_name:literal, $definition:literal;)*) => {
        /// An event whose name means the same on every CPU.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Event {
            $(#[doc = $definition] $event,)*
        }

        impl Event {
            /// Every event, by family.
            pub const ALL: &'static [Self] = &[$(Self::$event,)*];

            /// What the event counts, in one line.
            #[inline]
            pub const fn definition(self) -> &'static str {
                match self {
                    $(Self::$event => $definition,)*
                }
            }

            const fn facts(self) -> &'static Facts {
                const ALL: &[Facts] = &[$(Facts {
                    family: Family::$family,
                    id: $id,
                    name: $name,
                    perf_name: $perf_name,
                },)*];
                &ALL[self as usize]
            }
        }
    };
}

// Ids from 0x100 are genpmu's own, which leaves the low ones to Linux.
events! {
    CpuCycles = Hardware 0x0, "hw-cpu-cycles", "cpu-cycles", "Core clock cycles while the CPU is not halted";
    Instructions = Hardware 0x1, "hw-instructions", "instructions", "Instructions retired";
    CacheReferences = Hardware 0x2, "hw-cache-references", "cache-references", "Requests to the last cache level that the core's counters can see";
    CacheMisses = Hardware 0x3, "hw-cache-misses", "cache-misses", "Requests that miss the last cache level that the core's counters can see";
    BranchInstructions = Hardware 0x4, "hw-branch-instructions", "branch-instructions", "Branch instructions retired";
    BranchMisses = Hardware 0x5, "hw-branch-misses", "branch-misses", "Branches predicted wrongly";
    BusCycles = Hardware 0x6, "hw-bus-cycles", "bus-cycles", "Cycles of the bus or crystal clock while the CPU is not halted";
    StalledCyclesFrontend = Hardware 0x7, "hw-stalled-cycles-frontend", "stalled-cycles-frontend", "Cycles in which the front end delivers no micro-op";
    StalledCyclesBackend = Hardware 0x8, "hw-stalled-cycles-backend", "stalled-cycles-backend", "Cycles in which the back end makes no progress: it accepts no micro-op, or executes none";
    RefCycles = Hardware 0x9, "hw-ref-cycles", "ref-cycles", "Cycles at the nominal frequency while the CPU is not halted";
    StalledCycles = Hardware 0x100, "stalled-cycles", "", "Cycles in which micro-ops wait to enter the back end for want of a resource";
    L1dLoads = Cache 0x000000, "hw-l1-dcache-loads", "L1-dcache-loads", "Loads that look up the level 1 data cache";
    L1dLoadMisses = Cache 0x010000, "hw-l1-dcache-load-misses", "L1-dcache-load-misses", "Loads that miss the level 1 data cache";
    L1dStores = Cache 0x000100, "hw-l1-dcache-stores", "L1-dcache-stores", "Stores that look up the level 1 data cache";
    L1dStoreMisses = Cache 0x010100, "hw-l1-dcache-store-misses", "L1-dcache-store-misses", "Stores that miss the level 1 data cache";
    L1dPrefetches = Cache 0x000200, "hw-l1-dcache-prefetches", "L1-dcache-prefetches", "Hardware prefetches that look up the level 1 data cache";
    L1dPrefetchMisses = Cache 0x010200, "hw-l1-dcache-prefetch-misses", "L1-dcache-prefetch-misses", "Hardware prefetches that miss the level 1 data cache";
    L1iLoads = Cache 0x000001, "hw-l1-icache-loads", "L1-icache-loads", "Instruction fetches that look up the level 1 instruction cache";
    L1iLoadMisses = Cache 0x010001, "hw-l1-icache-load-misses", "L1-icache-load-misses", "Instruction fetches that miss the level 1 instruction cache";
    L1iPrefetches = Cache 0x000201, "hw-l1-icache-prefetches", "L1-icache-prefetches", "Prefetches that look up the level 1 instruction cache";
    L1iPrefetchMisses = Cache 0x010201, "hw-l1-icache-prefetch-misses", "L1-icache-prefetch-misses", "Prefetches that miss the level 1 instruction cache";
    LlcLoads = Cache 0x000002, "hw-llc-loads", "LLC-loads", "Loads that look up the last-level cache";
    LlcLoadMisses = Cache 0x010002, "hw-llc-load-misses", "LLC-load-misses", "Loads that miss the last-level cache";
    LlcStores = Cache 0x000102, "hw-llc-stores", "LLC-stores", "Stores that look up the last-level cache";
    LlcStoreMisses = Cache 0x010102, "hw-llc-store-misses", "LLC-store-misses", "Stores that miss the last-level cache";
    LlcPrefetches = Cache 0x000202, "hw-llc-prefetches", "LLC-prefetches", "Hardware prefetches that look up the last-level cache";
    LlcPrefetchMisses = Cache 0x010202, "hw-llc-prefetch-misses", "LLC-prefetch-misses", "Hardware prefetches that miss the last-level cache";
    DtlbLoads = Cache 0x000003, "hw-dtlb-loads", "dTLB-loads", "Loads that look up the data TLB";
    DtlbLoadMisses = Cache 0x010003, "hw-dtlb-load-misses", "dTLB-load-misses", "Loads that miss every level of the data TLB";
    DtlbStores = Cache 0x000103, "hw-dtlb-stores", "dTLB-stores", "Stores that look up the data TLB";
    DtlbStoreMisses = Cache 0x010103, "hw-dtlb-store-misses", "dTLB-store-misses", "Stores that miss every level of the data TLB";
    DtlbPrefetches = Cache 0x000203, "hw-dtlb-prefetches", "dTLB-prefetches", "Prefetches that look up the data TLB";
    DtlbPrefetchMisses = Cache 0x010203, "hw-dtlb-prefetch-misses", "dTLB-prefetch-misses", "Prefetches that miss every level of the data TLB";
    ItlbLoads = Cache 0x000004, "hw-itlb-loads", "iTLB-loads", "Lookups of the instruction TLB, both hits and misses";
    ItlbLoadMisses = Cache 0x010004, "hw-itlb-load-misses", "iTLB-load-misses", "Instruction fetches that miss every level of the instruction TLB";
    BranchLoads = Cache 0x000005, "hw-branch-loads", "branch-loads", "Branches retired, each of which has looked up the predictor";
    BranchLoadMisses = Cache 0x010005, "hw-branch-load-misses", "branch-load-misses", "Branches predicted wrongly";
    NodeLoads = Cache 0x000006, "hw-node-loads", "node-loads", "Loads served by memory, on any node";
    NodeLoadMisses = Cache 0x010006, "hw-node-load-misses", "node-load-misses", "Loads served by another node's memory";
    NodeStores = Cache 0x000106, "hw-node-stores", "node-stores", "Stores served by memory, on any node";
    NodeStoreMisses = Cache 0x010106, "hw-node-store-misses", "node-store-misses", "Stores served by another node's memory";
    NodePrefetches = Cache 0x000206, "hw-node-prefetches", "node-prefetches", "Hardware prefetches served by memory, on any node";
    NodePrefetchMisses = Cache 0x010206, "hw-node-prefetch-misses", "node-prefetch-misses", "Hardware prefetches served by another node's memory";
    VecAdds = Vector 0x0, "vec-adds", "", "Floating-point additions and subtractions";
    VecMuls = Vector 0x1, "vec-muls", "", "Floating-point multiplications";
    VecDivs = Vector 0x2, "vec-divs", "", "Floating-point divisions, with square roots";
    VecIdleCycles = Vector 0x3, "vec-idle-cycles", "", "Cycles with the floating-point unit empty";
    VecStallCycles = Vector 0x4, "vec-stall-cycles", "", "Cycles in which dispatch waits for the floating-point unit";
    VecOps = Vector 0x5, "vec-ops", "", "Floating-point and SIMD instructions or micro-ops of any width";
    VecFmas = Vector 0x100, "vec-fmas", "", "Floating-point operations done by fused multiply-adds, two for each";
    VecDivCycles = Vector 0x101, "vec-div-cycles", "", "Cycles with the floating-point divider busy";
    Flops = Vector 0x102, "flops", "", "Floating-point operations, by element; a fused multiply-add is two";
    FlopsX1 = Vector 0x103, "flops-x1", "", "The term of flops whose instructions do 1 operation each";
    FlopsX2 = Vector 0x104, "flops-x2", "", "The term of flops whose instructions do 2 operations each";
    FlopsX4 = Vector 0x105, "flops-x4", "", "The term of flops whose instructions do 4 operations each";
    FlopsX8 = Vector 0x106, "flops-x8", "", "The term of flops whose instructions do 8 operations each";
    FlopsX16 = Vector 0x107, "flops-x16", "", "The term of flops whose instructions do 16 operations each";
    Interrupts = Interrupt 0x0, "interrupts", "", "Hardware interrupts taken, from the best source that this machine has";
    IntMaskCycles = Interrupt 0x1, "int-mask-cycles", "", "Cycles with interrupts masked";
    IntPendingMaskCycles = Interrupt 0x2, "int-pending-mask-cycles", "", "Cycles with interrupts masked while one is pending";
    HwInterrupts = Interrupt 0x100, "hw-interrupts", "", "Hardware interrupts taken, as the PMU counts them";
    SwInterrupts = Interrupt 0x200, "sw-interrupts", "", "Hardware interrupts taken, as the kernel counts them";
    SwInterruptsTimer = Interrupt 0x201, "sw-interrupts-timer", "", "Local timer interrupts";
    SwInterruptsIpi = Interrupt 0x202, "sw-interrupts-ipi", "", "Interrupts sent by a CPU: reschedule, function call and IRQ work";
    SwInterruptsDevice = Interrupt 0x203, "sw-interrupts-device", "", "Interrupts on a numbered IRQ line";
    SwInterruptsNmi = Interrupt 0x204, "sw-interrupts-nmi", "", "Non-maskable interrupts";
    SwInterruptsOther = Interrupt 0x205, "sw-interrupts-other", "", "Interrupts from any other source: thermal, spurious, hypervisor";
}

impl Event {
    /// More files in `events/` for the same events.
    pub const ALIASES: &'static [(&'static str, Self)] = &[
        ("interrupt", Self::Interrupts),
        ("masked", Self::IntMaskCycles),
    ];

    /// More spellings that work between the slashes, beside each [`Self::perf_name`].
    pub const SPELLINGS: &'static [(&'static str, Self)] = &[
        ("cycles", Self::CpuCycles),
        ("hw-cycles", Self::CpuCycles),
        ("branches", Self::BranchInstructions),
        ("hw-branches", Self::BranchInstructions),
        ("idle-cycles-frontend", Self::StalledCyclesFrontend),
        ("idle-cycles-backend", Self::StalledCyclesBackend),
    ];

    /// The event with this type and id.
    pub fn from_pair(kind: u64, id: u64) -> Option<Self> {
        let is_it = |event: &Self| event.family() as u64 == kind && u64::from(event.id()) == id;
        Self::ALL.iter().copied().find(is_it)
    }

    /// The event's family.
    pub const fn family(self) -> Family {
        self.facts().family
    }

    /// The event's number in its family.
    pub const fn id(self) -> u32 {
        self.facts().id
    }

    /// The name of its file in `events/`.
    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    /// perf's own name for the event. A file of that name would capture perf's bare use of it.
    pub fn perf_name(self) -> Option<&'static str> {
        Some(self.facts().perf_name).filter(|name| !name.is_empty())
    }

    /// Whether the kernel's accounting always counts the event, with no counter.
    pub fn is_software(self) -> bool {
        self >= Self::SwInterrupts
    }

    /// For a term of [`Self::Flops`], the operations that each count stands for.
    pub const fn flops_weight(self) -> Option<u32> {
        match self {
            Self::FlopsX1 => Some(1),
            Self::FlopsX2 => Some(2),
            Self::FlopsX4 => Some(4),
            Self::FlopsX8 => Some(8),
            Self::FlopsX16 => Some(16),
            _ => None,
        }
    }
}
