// SPDX-License-Identifier: GPL-2.0

//! What a block of guest code does, worked out once, when QEMU translates it.

use crate::signal::{Access, Branch, Ring, Signal, INT_DIV, INT_MUL};
use crate::vector;
use iced_x86::{
    Code, Decoder, DecoderError, DecoderOptions, FlowControl, InstructionInfoFactory,
    InstructionInfoOptions, Mnemonic, OpAccess,
};

pub(crate) const PAGE_SIZE: u64 = 4096;

/// Where `address` lies in its page. QEMU runs one translation at every address that maps the
/// page, so this is all of an instruction's virtual address that stays true.
pub(crate) fn page_offset(address: u64) -> u16 {
    (address % PAGE_SIZE) as u16
}

/// Whether `address` has the page offset of one of the `size` bytes at `start`.
fn overlaps(start: u64, size: u16, address: u64) -> bool {
    page_offset(address.wrapping_sub(start)) < size
}

/// An instruction that the plugin takes part in.
#[derive(Debug, PartialEq)]
pub(crate) enum Hook {
    Cpuid,
    Rdmsr,
    Wrmsr,
    Rdpmc,
    Halt,
    Pause,
    /// `int3`, which Linux puts over an instruction while it patches it.
    Breakpoint,
    /// TCG treats these two as no-ops and reports no access, so the plugin finds the address.
    Prefetch(Access, iced_x86::Instruction),
    Flush(iced_x86::Instruction),
}

/// One instruction.
pub(crate) struct Instruction {
    pub(crate) offset: u16,
    pub(crate) length: u8,
    pub(crate) loads: bool,
    pub(crate) stores: bool,
    pub(crate) masks_interrupts: bool,
    /// Its kind of arithmetic, if any event tells it from the rest.
    pub(crate) operation: Option<Signal>,
    pub(crate) hook: Option<Box<Hook>>,
}

/// Instructions that run in sequence, and start in one page.
#[repr(align(16))]
pub(crate) struct Block {
    /// Stands for the physical address: the same code has the same one in every process.
    pub(crate) address: u64,
    pub(crate) size: u16,
    pub(crate) ring: Ring,
    /// The last instruction, if it is a branch. A conditional one is given as taken.
    pub(crate) branch: Option<Branch>,
    /// Its branch may go to what looks like one of its own instructions.
    pub(crate) may_branch_into_itself: bool,
    pub(crate) has_operations: bool,
    pub(crate) instructions: Box<[Instruction]>,
}

impl Block {
    /// Decodes `code`, which QEMU has split into instructions of these `lengths`.
    pub(crate) fn decode(
        address: u64,
        ring: Ring,
        code: &[u8],
        lengths: &[u8],
        info: &mut InstructionInfoFactory,
    ) -> Self {
        let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
        let mut decoded = iced_x86::Instruction::default();
        let mut position = 0;
        let instructions: Box<[_]> = lengths
            .iter()
            .map(|&length| {
                let offset = page_offset(address + position as u64);
                // The two decoders can disagree on the length of an invalid instruction.
                decoder
                    .set_position(position)
                    .expect("the lengths add up to the code's");
                decoder.set_ip(offset.into());
                decoder.decode_out(&mut decoded);
                // QEMU reads the bytes again for the plugin, and Linux may have patched over an `int3` by then.
                if (ring, length, decoder.last_error())
                    == (Ring::Kernel, 1, DecoderError::NoMoreBytes)
                {
                    decoded.set_code(Code::Int3);
                }
                position += usize::from(length);
                Instruction::new(&decoded, offset, length, ring, info)
            })
            .collect();
        let (size, branch) = (code.len() as u16, branch(&decoded));
        Self {
            address,
            size,
            may_branch_into_itself: branch.is_some_and(|branch| match branch {
                Branch::ConditionalTaken | Branch::Jump | Branch::Call => {
                    overlaps(address, size, decoded.near_branch_target())
                }
                _ => true,
            }),
            ring,
            branch,
            has_operations: instructions.iter().any(|each| each.operation.is_some()),
            instructions,
        }
    }

    /// The address after the last instruction.
    pub(crate) fn end(&self) -> u64 {
        self.address + u64::from(self.size)
    }

    /// How many instructions have retired, now that execution goes on at `next`.
    ///
    /// QEMU leaves a block early for a fault, for device memory and for self-modifying code, and
    /// reports only the first. In each case it resumes at the first instruction that has not
    /// retired. A `rep` prefix does the same for as long as it repeats. So only a branch into the
    /// block needs more, which `at_branch` gives: that the branch was reached.
    #[inline]
    pub(crate) fn retired_before(&self, next: u64, at_branch: bool) -> usize {
        let all = self.instructions.len();
        if at_branch || !overlaps(self.address, self.size, next) {
            return all;
        }
        let resumes = |instruction: &Instruction| instruction.offset == page_offset(next);
        self.instructions.iter().rposition(resumes).unwrap_or(all)
    }
}

impl Instruction {
    fn new(
        decoded: &iced_x86::Instruction,
        offset: u16,
        length: u8,
        ring: Ring,
        info: &mut InstructionInfoFactory,
    ) -> Self {
        let memory = info
            .info_options(decoded, InstructionInfoOptions::NO_REGISTER_USAGE)
            .used_memory();
        let uses = |kinds: [OpAccess; 4]| memory.iter().any(|used| kinds.contains(&used.access()));
        use OpAccess::{CondRead, CondWrite, Read, ReadCondWrite, ReadWrite, Write};
        Self {
            offset,
            length,
            loads: uses([Read, CondRead, ReadWrite, ReadCondWrite]),
            stores: uses([Write, CondWrite, ReadWrite, ReadCondWrite]),
            masks_interrupts: decoded.mnemonic() == Mnemonic::Cli,
            operation: match decoded.mnemonic() {
                Mnemonic::Mul | Mnemonic::Imul | Mnemonic::Mulx => Some(Signal::of(INT_MUL)),
                Mnemonic::Div | Mnemonic::Idiv => Some(Signal::of(INT_DIV)),
                _ => vector::classify(decoded),
            },
            hook: hook(decoded, ring).map(Box::new),
        }
    }
}

fn hook(decoded: &iced_x86::Instruction, ring: Ring) -> Option<Hook> {
    let prefetch = |access| Hook::Prefetch(access, *decoded);
    Some(match (decoded.mnemonic(), ring) {
        (Mnemonic::Cpuid, _) => Hook::Cpuid,
        (Mnemonic::Rdpmc, _) => Hook::Rdpmc,
        (Mnemonic::Rdmsr, Ring::Kernel) => Hook::Rdmsr,
        (Mnemonic::Wrmsr, Ring::Kernel) => Hook::Wrmsr,
        (Mnemonic::Hlt, Ring::Kernel) => Hook::Halt,
        (Mnemonic::Pause, Ring::Kernel) => Hook::Pause,
        (Mnemonic::Int3, Ring::Kernel) => Hook::Breakpoint,
        (Mnemonic::Prefetcht0 | Mnemonic::Prefetch, Ring::User) => prefetch(Access::PrefetchT0),
        (Mnemonic::Prefetcht1 | Mnemonic::Prefetcht2, Ring::User) => {
            prefetch(Access::PrefetchOuter)
        }
        (Mnemonic::Prefetchnta, Ring::User) => prefetch(Access::PrefetchNta),
        (Mnemonic::Prefetchw, Ring::User) => prefetch(Access::PrefetchWrite),
        (Mnemonic::Clflush | Mnemonic::Clflushopt, Ring::User) => Hook::Flush(*decoded),
        _ => return None,
    })
}

fn branch(decoded: &iced_x86::Instruction) -> Option<Branch> {
    Some(match decoded.flow_control() {
        FlowControl::Next | FlowControl::Exception | FlowControl::XbeginXabortXend => return None,
        FlowControl::ConditionalBranch => Branch::ConditionalTaken,
        _ if decoded.is_jmp_short_or_near() => Branch::Jump,
        _ if decoded.is_jmp_near_indirect() => Branch::IndirectJump,
        _ if decoded.is_call_near() => Branch::Call,
        _ if decoded.is_call_near_indirect() => Branch::IndirectCall,
        _ if decoded.mnemonic() == Mnemonic::Ret => Branch::Return,
        _ => Branch::Far,
    })
}
