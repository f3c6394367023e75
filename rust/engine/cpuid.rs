// SPDX-License-Identifier: GPL-2.0

//! Reads a [`Cpu`] from CPUID.

use super::{
    cpu::{CoreType, Counters, Cpu, Signature, Vendor},
    field::Field,
    models,
};
use Register::{Eax, Ebx, Ecx, Edx};

impl Cpu {
    /// Describes the CPU on which `cpuid(leaf, subleaf)` returns EAX, EBX, ECX and EDX.
    ///
    /// Under a hypervisor it has only the counters that CPUID reports. Any values are safe.
    pub fn identify(cpuid: impl Fn(u32, u32) -> [u32; 4]) -> Self {
        let leaves = Leaves::new(&cpuid);
        let signature = leaves.signature();
        let core_type = leaves.core_type(&signature);
        let is_intel = signature.vendor == Vendor::Intel;
        let (counters, unavailable) = match signature.vendor {
            Vendor::Amd | Vendor::Hygon => (leaves.amd_counters(), 0),
            Vendor::Intel => (
                leaves.intel_counters(&signature, core_type),
                leaves.unavailable(),
            ),
            Vendor::Centaur | Vendor::Zhaoxin => (leaves.perfmon(), leaves.unavailable()),
            Vendor::Other => (None, 0),
        };
        Self {
            signature,
            core_type,
            counters: counters.filter(|counters| counters.general != 0),
            unavailable,
            hypervisor: leaves.has(HYPERVISOR),
            shares_core: leaves.has(HYPERVISOR) || leaves.has_sibling(),
            tsx_force_abort: is_intel
                && leaves.has(TSX_FORCE_ABORT)
                && !leaves.has(RTM_ALWAYS_ABORT),
        }
    }
}

impl Counters {
    /// Drops Intel counters beyond those that any CPU has: the MSRs that would follow have other uses.
    const fn addressable(self) -> Self {
        Self {
            general: self.general & 0x3ff,
            fixed: self.fixed & 0x7f,
            ..self
        }
    }
}

/// Some bits of one register of one CPUID leaf.
#[derive(Clone, Copy)]
struct Item {
    leaf: u32,
    subleaf: u8,
    register: Register,
    high: u8,
    low: u8,
}

impl Item {
    fn field(self) -> Field {
        Field::bits(self.high.into(), self.low.into())
    }
}

#[derive(Clone, Copy)]
enum Register {
    Eax,
    Ebx,
    Ecx,
    Edx,
}

const fn item(leaf: u32, subleaf: u8, register: Register, high: u8, low: u8) -> Item {
    Item {
        leaf,
        subleaf,
        register,
        high,
        low,
    }
}

const EXTENDED_LEAVES: u32 = 0x8000_0000;

const STEPPING: Item = item(0x1, 0, Eax, 3, 0);
const MODEL: Item = item(0x1, 0, Eax, 7, 4);
const FAMILY: Item = item(0x1, 0, Eax, 11, 8);
const EXTENDED_MODEL: Item = item(0x1, 0, Eax, 19, 16);
const EXTENDED_FAMILY: Item = item(0x1, 0, Eax, 27, 20);
const HYPERVISOR: Item = item(0x1, 0, Ecx, 31, 31);
const LAST_FEATURE_SUBLEAF: Item = item(0x7, 0, Eax, 31, 0);
const RTM_ALWAYS_ABORT: Item = item(0x7, 0, Edx, 11, 11);
const TSX_FORCE_ABORT: Item = item(0x7, 0, Edx, 13, 13);
const HYBRID: Item = item(0x7, 0, Edx, 15, 15);
const ARCH_PERFMON_EXT: Item = item(0x7, 1, Eax, 8, 8);
const PERFMON_VERSION: Item = item(0xa, 0, Eax, 7, 0);
const GENERAL_COUNT: Item = item(0xa, 0, Eax, 15, 8);
const GENERAL_WIDTH: Item = item(0xa, 0, Eax, 23, 16);
const EVENT_COUNT: Item = item(0xa, 0, Eax, 31, 24);
const UNAVAILABLE_EVENTS: Item = item(0xa, 0, Ebx, 6, 0);
const FIXED_MASK: Item = item(0xa, 0, Ecx, 31, 0);
const FIXED_COUNT: Item = item(0xa, 0, Edx, 4, 0);
const FIXED_WIDTH: Item = item(0xa, 0, Edx, 12, 5);
const THREADS_PER_CORE: Item = item(0xb, 0, Ebx, 15, 0);
const NATIVE_MODEL: Item = item(0x1a, 0, Eax, 23, 0);
const CORE_TYPE: Item = item(0x1a, 0, Eax, 31, 24);
const HAS_CORE_MASKS: Item = item(0x23, 0, Eax, 1, 1);
const CORE_GENERAL_MASK: Item = item(0x23, 1, Eax, 31, 0);
const CORE_FIXED_MASK: Item = item(0x23, 1, Ebx, 31, 0);
const PERF_CTR_EXT_CORE: Item = item(0x8000_0001, 0, Ecx, 23, 23);
const PERFMON_V2: Item = item(0x8000_0022, 0, Eax, 0, 0);
const NUM_PERF_CTR_CORE: Item = item(0x8000_0022, 0, Ebx, 3, 0);

/// The value of [`CORE_TYPE`] on an efficient core.
const ATOM: u32 = 0x20;
/// The value of [`NATIVE_MODEL`] on Crestmont.
const CRESTMONT: u32 = 2;

/// A mask of the lowest `count` bits.
fn lowest(count: u32) -> u32 {
    !u32::MAX.checked_shl(count).unwrap_or(0)
}

/// CPUID, with zeros in place of the leaves that the CPU lacks. Intel answers those with another leaf's values.
struct Leaves<'a> {
    cpuid: &'a dyn Fn(u32, u32) -> [u32; 4],
    last_basic: u32,
    last_extended: u32,
}

impl<'a> Leaves<'a> {
    fn new(cpuid: &'a dyn Fn(u32, u32) -> [u32; 4]) -> Self {
        let [last_basic, ..] = cpuid(0, 0);
        let [last_extended, ..] = cpuid(EXTENDED_LEAVES, 0);
        Self {
            cpuid,
            last_basic,
            last_extended,
        }
    }

    #[inline(never)]
    fn get(&self, item: Item) -> u32 {
        let last = match item.leaf {
            EXTENDED_LEAVES.. => self.last_extended,
            _ => self.last_basic,
        };
        if item.leaf > last {
            return 0;
        }
        let [eax, ebx, ecx, edx] = (self.cpuid)(item.leaf, item.subleaf.into());
        let word = match item.register {
            Eax => eax,
            Ebx => ebx,
            Ecx => ecx,
            Edx => edx,
        };
        item.field().get(word.into()) as u32
    }

    fn has(&self, item: Item) -> bool {
        self.get(item) != 0
    }

    fn signature(&self) -> Signature {
        let [_, ebx, ecx, edx] = (self.cpuid)(0, 0);
        let text = [ebx, edx, ecx].map(u32::to_le_bytes);
        let is_named =
            |vendor: &Vendor| vendor.name().as_bytes() == text.as_flattened().trim_ascii();
        let family = match self.get(FAMILY) {
            0xf => self.get(EXTENDED_FAMILY).wrapping_add(0xf),
            family => family,
        };
        let extension = if family >= 6 {
            self.get(EXTENDED_MODEL)
        } else {
            0
        };
        Signature {
            vendor: Vendor::KNOWN
                .into_iter()
                .find(is_named)
                .unwrap_or(Vendor::Other),
            family: family as u16,
            model: ((extension << 4) | self.get(MODEL)) as u8,
            stepping: self.get(STEPPING) as u8,
        }
    }

    /// Goes by the model, as the kernel's driver does: a part with its efficient cores off still has `cpu_core`.
    fn core_type(&self, signature: &Signature) -> CoreType {
        let has = |core_type| models::named(signature, core_type).is_some();
        if !has(CoreType::Core) {
            CoreType::Uniform
        } else if self.get(CORE_TYPE) != ATOM {
            CoreType::Core
        } else if has(CoreType::LowPower) && self.get(NATIVE_MODEL) == CRESTMONT {
            CoreType::LowPower
        } else {
            CoreType::Atom
        }
    }

    /// Leaf 0BH may report two threads with SMT off. Sandy Bridge to Skylake then give the one left all eight counters.
    fn has_sibling(&self) -> bool {
        let has_all_counters = self.get(PERFMON_VERSION) < 5 && self.get(GENERAL_COUNT) == 8;
        self.get(THREADS_PER_CORE) > 1 && !has_all_counters
    }

    /// An event past the length that leaf 0AH gives is unavailable too.
    fn unavailable(&self) -> u32 {
        if !self.has(PERFMON_VERSION) {
            return 0;
        }
        let unlisted = !lowest(self.get(EVENT_COUNT)) & UNAVAILABLE_EVENTS.field().mask() as u32;
        self.get(UNAVAILABLE_EVENTS) | unlisted
    }

    /// What leaf 0AH says. On a hybrid CPU that is what all cores have.
    fn perfmon(&self) -> Option<Counters> {
        let version = self.get(PERFMON_VERSION) as u8;
        let fixed = match version {
            0 => return None,
            1 => 0,
            2..=4 => lowest(self.get(FIXED_COUNT)),
            _ => lowest(self.get(FIXED_COUNT)) | self.get(FIXED_MASK),
        };
        let width = match self.get(FIXED_WIDTH) {
            width if width != 0 && fixed != 0 => width.min(self.get(GENERAL_WIDTH)),
            _ => self.get(GENERAL_WIDTH),
        };
        let counters = Counters {
            general: lowest(self.get(GENERAL_COUNT)),
            fixed,
            width: width as u8,
            version,
        };
        matches!(width, 32..=64).then(|| counters.addressable())
    }

    fn intel_counters(&self, signature: &Signature, core_type: CoreType) -> Option<Counters> {
        let bare_metal = !self.has(HYPERVISOR);
        if signature.family == 0xf && !self.has(PERFMON_VERSION) {
            return bare_metal.then_some(Counters::NETBURST);
        }
        let mut counters = self.perfmon()?;
        // The cores of an unknown hybrid share one PMU, which can use only what they all have.
        let one_kind = core_type != CoreType::Uniform || !self.has(HYBRID);
        let has_masks = self.has(LAST_FEATURE_SUBLEAF)
            && self.has(ARCH_PERFMON_EXT)
            && self.has(HAS_CORE_MASKS);
        if has_masks && one_kind {
            counters.general = self.get(CORE_GENERAL_MASK);
            counters.fixed = self.get(CORE_FIXED_MASK);
        } else if bare_metal && matches!(counters.version, 2..=4) {
            // Merom reports none of its three fixed counters, and Bonnell one.
            counters.fixed |= 0x7;
        } else if bare_metal
            && core_type == CoreType::Core
            && self.has(HYBRID)
            && (counters.general, counters.fixed) == (0x3f, 0x7)
        {
            // Alder Lake has no leaf 23H, and leaf 0AH describes its efficient cores unless they are off.
            (counters.general, counters.fixed) = (0xff, 0xf);
        }
        Some(counters.addressable())
    }

    fn amd_counters(&self) -> Option<Counters> {
        if !self.has(PERF_CTR_EXT_CORE) {
            // No CPUID bit stands for the legacy counters, so a hypervisor may not have them.
            (!self.has(HYPERVISOR)).then_some(Counters::amd(4, 0))
        } else if self.has(PERFMON_V2) {
            Some(Counters::amd(self.get(NUM_PERF_CTR_CORE), 2))
        } else {
            Some(Counters::amd(6, 1))
        }
    }
}
