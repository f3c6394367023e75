// SPDX-License-Identifier: GPL-2.0

//! The instructions through which the guest talks to its PMU: CPUID, RDMSR, WRMSR and RDPMC.

use crate::guest::{Guest, Register};
use crate::options::Options;
use crate::pmu::{Leaf, Pmu, Refusal};
use crate::signal::{Ring, Signal, Tally, INSTRUCTIONS, INTERRUPTS};
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};

/// The CPUID leaf through which tests ask the plugin what really happened.
const LAB_LEAF: u32 = 0x4ab0_0000;
const LAB_SIGNATURE: u32 = u32::from_le_bytes(*b"vpmu");

/// The leaf with the crystal's frequency, and its answer when the TSC and the APIC timer both tick once a nanosecond.
const TSC_LEAF: u32 = 0x15;
const ONE_GIGAHERTZ: Leaf = [1, 1, 1_000_000_000, 0];

const HYPERVISOR: u32 = 1 << 31;
const EFER: u32 = 0xc000_0080;
const EFER_SVME: u64 = 1 << 12;
const CR4_PCE: u64 = 1 << 8;
/// The first x2APIC register. QEMU faults on it, while it ignores the MSRs that it does not know.
const FAULTING_MSR: u64 = 0x800;
const CPUID_REGISTERS: [Register; 4] = [Register::RAX, Register::RBX, Register::RCX, Register::RDX];

/// What is left to do when QEMU has run an instruction.
pub(crate) enum Sequel {
    Cpuid {
        leaf: u32,
        subleaf: u32,
    },
    /// Put a result in EDX:EAX.
    Answer(u64),
    /// Put back a register that was changed to make the instruction fault.
    Restore(Register, u64),
}

/// How RDPMC ends. QEMU can only make it fault.
pub(crate) enum Rdpmc {
    Done,
    Faults(Option<Sequel>),
}

/// One vCPU's way to its core's PMU.
pub(crate) struct Port {
    options: &'static Options,
    pub(crate) cpu: usize,
    pub(crate) thread: usize,
    pmu: Arc<Mutex<Pmu>>,
    writes: u64,
    reads: u64,
    rdpmcs: u64,
    pub(crate) nmis: u64,
}

fn answer(guest: &impl Guest, value: u64) {
    guest.set(Register::RAX, value & 0xffff_ffff);
    guest.set(Register::RDX, value >> 32);
}

fn fault_msr_access(guest: &impl Guest) -> Sequel {
    let restore = Sequel::Restore(Register::RCX, guest.get(Register::RCX));
    guest.set(Register::RCX, FAULTING_MSR);
    restore
}

impl Port {
    pub(crate) fn new(options: &'static Options, cpu: usize, pmu: Arc<Mutex<Pmu>>) -> Self {
        Self {
            options,
            cpu,
            thread: cpu % options.threads,
            pmu,
            writes: 0,
            reads: 0,
            rdpmcs: 0,
            nmis: 0,
        }
    }

    pub(crate) fn pmu(&self) -> MutexGuard<'_, Pmu> {
        self.pmu.lock().expect("a panic ends QEMU")
    }

    fn log(&self, access: &str, number: u32, value: u64) {
        self.options
            .log
            .record(format_args!("{} {access} {number:#x} {value:#x}", self.cpu));
    }

    fn report(&self, msr: u32, value: u64, rule: impl Display) {
        self.options
            .violations
            .record(format_args!("{} wr {msr:#x} {value:#x}: {rule}", self.cpu));
    }

    /// The MSR that the guest names, if it is one of a PMU's.
    fn claimed_msr(&self, guest: &impl Guest) -> Option<u32> {
        Some(guest.get(Register::RCX) as u32).filter(|&msr| self.pmu().claims(msr))
    }

    pub(crate) fn cpuid(guest: &impl Guest) -> Sequel {
        Sequel::Cpuid {
            leaf: guest.get(Register::RAX) as u32,
            subleaf: guest.get(Register::RCX) as u32,
        }
    }

    pub(crate) fn rdmsr(&mut self, guest: &impl Guest) -> Option<Sequel> {
        let msr = self.claimed_msr(guest)?;
        self.reads += 1;
        let result = self.pmu().read(self.thread, msr);
        self.log("rd", msr, *result.as_ref().unwrap_or(&0));
        // A read that faults is how a driver probes, so it is no violation.
        Some(result.map_or_else(|_| fault_msr_access(guest), Sequel::Answer))
    }

    pub(crate) fn wrmsr(&mut self, guest: &impl Guest) -> Option<Sequel> {
        let value = (guest.get(Register::RDX) << 32) | guest.get(Register::RAX) & 0xffff_ffff;
        if guest.get(Register::RCX) as u32 == EFER {
            self.pmu().set_svm(self.thread, value & EFER_SVME != 0);
        }
        let msr = self.claimed_msr(guest)?;
        self.writes += 1;
        self.log("wr", msr, value);
        let result = self.pmu().write(self.thread, msr, value);
        match &result {
            Ok(broken) => broken.iter().for_each(|rule| self.report(msr, value, rule)),
            Err(Refusal::Withheld) => {}
            Err(refusal) => self.report(msr, value, refusal),
        }
        result.is_err().then(|| fault_msr_access(guest))
    }

    pub(crate) fn rdpmc(&mut self, ring: Ring, guest: &impl Guest) -> Rdpmc {
        if ring == Ring::User && guest.get(Register::CR4) & CR4_PCE == 0 {
            return Rdpmc::Faults(None);
        }
        let index = guest.get(Register::RCX) as u32;
        self.rdpmcs += 1;
        let value = self.pmu().rdpmc(self.thread, index);
        self.log("rdpmc", index, value.unwrap_or(0));
        match (value, ring) {
            (Some(value), _) => {
                answer(guest, value);
                Rdpmc::Done
            }
            (None, Ring::Kernel) => Rdpmc::Faults(None),
            // Without the permission, QEMU raises #GP, as silicon does here, in place of #UD.
            (None, Ring::User) => {
                let cr4 = guest.get(Register::CR4);
                guest.set(Register::CR4, cr4 & !CR4_PCE);
                Rdpmc::Faults(Some(Sequel::Restore(Register::CR4, cr4)))
            }
        }
    }

    #[cold]
    pub(crate) fn finish(&self, sequel: Sequel, tally: &Tally, guest: &impl Guest) {
        match sequel {
            Sequel::Answer(value) => answer(guest, value),
            Sequel::Restore(register, value) => guest.set(register, value),
            Sequel::Cpuid { leaf, subleaf } => {
                let mut values = CPUID_REGISTERS.map(|register| guest.get(register) as u32);
                match leaf {
                    LAB_LEAF => values = self.lab(subleaf, tally),
                    TSC_LEAF if self.options.crystal => values = ONE_GIGAHERTZ,
                    1 if self.options.hypervisor => values[2] |= HYPERVISOR,
                    _ => {}
                }
                self.pmu().cpuid(leaf, subleaf, &mut values);
                for (register, value) in CPUID_REGISTERS.into_iter().zip(values) {
                    guest.set(register, value.into());
                }
            }
        }
    }

    fn lab(&self, request: u32, tally: &Tally) -> Leaf {
        let value = match request {
            0 => self.writes,
            1 => self.reads,
            2 => self.rdpmcs,
            3 => tally.get(Ring::Kernel, Signal::of(INSTRUCTIONS)),
            4 => tally.get(Ring::User, Signal::of(INSTRUCTIONS)),
            5 => tally.get(Ring::User, Signal::of(INTERRUPTS)),
            6 => tally.get(Ring::Kernel, Signal::of(INTERRUPTS)),
            7 => self.nmis,
            0x100..0x140 => {
                self.pmu().advance(self.thread, 1 << (request - 0x100));
                0
            }
            0x200 => self.pmu().residue(self.thread),
            _ => return [0; 4],
        };
        [value as u32, LAB_SIGNATURE, 0, (value >> 32) as u32]
    }
}
