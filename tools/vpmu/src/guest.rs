// SPDX-License-Identifier: GPL-2.0

//! What the plugin needs from the vCPU that it is called on, and the local APIC on top of that.

/// The registers that the plugin uses. The general ones are in the order of their encodings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Register(pub(crate) usize);

impl Register {
    /// QEMU's names, by index.
    pub(crate) const NAMES: [&'static str; 24] = [
        "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12",
        "r13", "r14", "r15", "rip", "eflags", "cs", "fs_base", "gs_base", "cr0", "cr2", "cr4",
    ];
    pub(crate) const RAX: Self = Self(0);
    pub(crate) const RCX: Self = Self(1);
    pub(crate) const RDX: Self = Self(2);
    pub(crate) const RBX: Self = Self(3);
    pub(crate) const RSP: Self = Self(4);
    /// Inside a block, QEMU keeps only its page up to date.
    pub(crate) const RIP: Self = Self(16);
    pub(crate) const EFLAGS: Self = Self(17);
    pub(crate) const CS: Self = Self(18);
    pub(crate) const FS_BASE: Self = Self(19);
    pub(crate) const GS_BASE: Self = Self(20);
    pub(crate) const CR0: Self = Self(21);
    pub(crate) const CR2: Self = Self(22);
    pub(crate) const CR4: Self = Self(23);
}

pub(crate) const EFLAGS_IF: u64 = 1 << 9;

const INT3: u8 = 0xcc;

const APIC: u64 = 0xfee0_0000;
const APIC_ID: u64 = APIC + 0x20;
const APIC_ISR: u64 = APIC + 0x100;
const APIC_IRR: u64 = APIC + 0x200;
const APIC_LVTPC: u64 = APIC + 0x340;
const LVT_MASKED: u32 = 1 << 16;
/// The vector and the delivery mode, which an LVT entry and an MSI lay out alike.
const LVT_MESSAGE: u32 = 0x7ff;

/// Whether any vector is set in one of the APIC's 256-bit registers.
fn any_vector(guest: &(impl Guest + ?Sized), register: u64) -> bool {
    // The timer and the IPIs are at the top.
    (0..8)
        .rev()
        .any(|word| guest.read_physical(register + word * 0x10) != 0)
}

/// The vCPU that a callback runs on.
pub(crate) trait Guest {
    fn get(&self, register: Register) -> u64;
    fn set(&self, register: Register, value: u64);
    fn read_virtual(&self, address: u64) -> Option<u64>;
    /// Writes even to read-only memory, and drops the translations that hold the byte.
    fn write_virtual(&self, address: u64, byte: u8);
    fn read_physical(&self, address: u64) -> u32;
    fn write_physical(&self, address: u64, value: u32);

    fn interrupts_masked(&self) -> bool {
        self.get(Register::EFLAGS) & EFLAGS_IF == 0
    }

    fn interrupt_pending(&self) -> bool {
        any_vector(self, APIC_IRR)
    }

    fn interrupt_in_service(&self) -> bool {
        any_vector(self, APIC_ISR)
    }

    /// Whether the `int3` that was translated at `address` has left memory. If so, QEMU forgets it.
    ///
    /// QEMU drops a byte's translations before a store to it, so another vCPU can translate the old
    /// byte in between, and keep it. Linux then dies of a breakpoint that it has taken away.
    fn drop_stale_breakpoint(&self, address: u64) -> bool {
        let byte = self.read_virtual(address).map_or(INT3, |word| word as u8);
        if byte != INT3 {
            self.write_virtual(address, byte);
        }
        byte != INT3
    }

    /// Delivers what the APIC's performance counter entry asks for, as an MSI to this vCPU.
    fn raise_overflow_interrupt(&self) {
        let entry = self.read_physical(APIC_LVTPC);
        if entry & LVT_MASKED == 0 {
            let id = u64::from(self.read_physical(APIC_ID) >> 24);
            self.write_physical(APIC | (id << 12), entry & LVT_MESSAGE);
        }
    }
}
