// SPDX-License-Identifier: GPL-2.0

//! Follows one vCPU through the guest's code, and tallies what it does.
//!
//! A block retires when the next thing happens, because only then is it known how far it ran and
//! where its branch went.

use crate::block::{page_offset, Block, Hook, Instruction, PAGE_SIZE};
use crate::block_ref::BlockRef;
use crate::guest::{Guest, Register, EFLAGS_IF};
use crate::model::{Memory, Predictor, Stall, LINE_SIZE};
use crate::options::Options;
use crate::pause::Pauses;
use crate::port::{Port, Rdpmc, Sequel};
use crate::signal::{
    Access, Branch, Level, Ring, Signal, Signals, Tally, Translation, CYCLES, FP_BUSY,
    INSTRUCTIONS, INTERRUPTS, MASKED_CYCLES, PENDING_CYCLES, SPLIT_LOADS, VECTOR,
};
use std::sync::{atomic::AtomicBool, Arc, Mutex};

/// The most cycles between two looks at the PMU, which the sibling thread may have changed.
const POLL_PERIOD: u64 = 1 << 14;
/// The masked blocks between two looks at the APIC, each of which takes QEMU's big lock.
const PENDING_PERIOD: u8 = 16;
/// In place of `pause`'s first byte, this makes a no-op of the same length.
const OPERAND_SIZE_PREFIX: u8 = 0x66;

/// What the interrupt flag and the APIC said when the current block began.
#[derive(Clone, Copy, Default)]
struct Masking {
    masked: bool,
    pending: bool,
    blocks: u8,
}

#[repr(align(128))]
pub(crate) struct Vcpu {
    block: Option<BlockRef>,
    /// How many of the block's instructions are in the tally.
    retired: usize,
    /// The block may branch into itself, and its branch has started.
    at_branch: bool,
    /// The cycles until the next look at the PMU.
    budget: i64,
    /// What counters want from kernel mode, apart from what is always tallied. With nothing
    /// wanted, a kernel block costs one addition.
    kernel_detail: Signals,
    sequel: Option<Sequel>,
    tally: Arc<Tally>,
    /// The instruction and line of the block's last load and last store.
    last_accesses: [Option<(usize, u64)>; 2],
    /// The virtual address of the last user block's page.
    code_page: u64,
    masking: Masking,
    /// QEMU has raised an exception, and reports its delivery as an interrupt.
    faulting: bool,
    /// Nothing has run since the last reset.
    fresh: bool,
    pauses: Pauses,
    memory: Memory,
    /// One for each ring, so that interrupts leave a program's predictions alone.
    predictors: [Predictor; 2],
    port: Port,
}

impl Vcpu {
    /// The vCPUs of a machine with `count` of them.
    pub(crate) fn all(options: &'static Options, count: usize) -> impl Iterator<Item = Self> {
        let is_smp = Arc::new(AtomicBool::new(false));
        (0..count.div_ceil(options.threads)).flat_map(move |core| {
            let is_smp = Arc::clone(&is_smp);
            let tallies: Vec<_> = (0..options.threads).map(|_| Arc::default()).collect();
            let pmu = Arc::new(Mutex::new(options.pmu(core, tallies.clone())));
            (core * options.threads..)
                .zip(tallies)
                .map(move |(cpu, tally)| Self {
                    block: None,
                    retired: 0,
                    at_branch: false,
                    budget: 0,
                    kernel_detail: 0,
                    sequel: None,
                    tally,
                    last_accesses: [None; 2],
                    code_page: 0,
                    masking: Masking::default(),
                    faulting: false,
                    fresh: false,
                    pauses: Pauses::new(options.parallel, is_smp.clone()),
                    memory: Memory::default(),
                    predictors: Default::default(),
                    port: Port::new(options, cpu, pmu.clone()),
                })
        })
    }

    pub(crate) fn is_in(&self, block: &Block) -> bool {
        self.block
            .is_some_and(|current| std::ptr::eq(current.get(), block))
    }

    /// The vCPU runs real-mode code, so it has been through a reset or an INIT.
    pub(crate) fn reset(&mut self) {
        if !std::mem::replace(&mut self.fresh, true) {
            self.port.pmu().reset(self.port.thread);
            (self.block, self.sequel) = (None, None);
            (self.retired, self.at_branch, self.budget) = (0, false, 0);
        }
    }

    /// `block` starts.
    #[inline]
    pub(crate) fn enter(&mut self, block: BlockRef, guest: &impl Guest) {
        if self.enter_fast(block).is_none() {
            self.enter_slowly(block, guest);
        }
    }

    /// Does all of [`Self::enter_slowly`] where one short block of the kernel's has run to its end, and another starts.
    #[inline]
    fn enter_fast(&mut self, block: BlockRef) -> Option<()> {
        let previous = self.block?;
        let length = block.short_length().and(previous.short_length())?;
        let is_plain = self.sequel.is_none()
            && self.retired == 0
            && self.kernel_detail == 0
            && self.budget > length as i64
            && (self.at_branch || !previous.may_contain(block));
        is_plain.then(|| {
            self.spend(Ring::Kernel, Signal::of(INSTRUCTIONS), length as u64);
            (self.block, self.at_branch) = (Some(block), false);
        })
    }

    #[inline(never)]
    fn enter_slowly(&mut self, block: BlockRef, guest: &impl Guest) {
        self.finish_instruction(guest);
        let (previous, block) = (self.block.replace(block).map(BlockRef::get), block.get());
        if let Some(previous) = previous {
            self.leave(
                previous,
                previous.retired_before(block.address, self.at_branch),
                block.address,
            );
        }
        if self.budget <= 0 {
            self.poll(guest);
        }
        match block.ring {
            Ring::User => self.fetch(block, previous, guest),
            Ring::Kernel if self.kernel_detail != 0 => self.observe_kernel(guest),
            Ring::Kernel => {}
        }
    }

    /// The branch of a block that may branch into itself is about to run.
    pub(crate) fn reach_branch(&mut self) {
        self.at_branch = true;
    }

    /// The hooked instruction at `index` is about to run. Returns where to go on, if it must not.
    pub(crate) fn run_hook(&mut self, index: usize, guest: &impl Guest) -> Option<u64> {
        self.finish_instruction(guest);
        let block = self.block?.get();
        let instruction = &block.instructions[index];
        let hook = instruction.hook.as_deref()?;
        self.retire(block, index);
        let page = || code_page(guest);
        let address = || page() + u64::from(instruction.offset);
        match hook {
            Hook::Cpuid => self.sequel = Some(Port::cpuid(guest)),
            Hook::Rdmsr => self.sequel = self.port.rdmsr(guest),
            Hook::Wrmsr => {
                self.sequel = self.port.wrmsr(guest);
                self.budget = 0;
                if self.port.cpu != 0 {
                    self.pauses.note_second_cpu();
                }
            }
            Hook::Rdpmc => match self.port.rdpmc(block.ring, guest) {
                Rdpmc::Done => return Some(address() + u64::from(instruction.length)),
                Rdpmc::Faults(sequel) => self.sequel = sequel,
            },
            // Only a CPU that is going offline halts with interrupts masked.
            Hook::Halt if guest.interrupts_masked() => self.port.pmu().power_down(self.port.thread),
            Hook::Breakpoint if guest.drop_stale_breakpoint(address()) => {
                self.at_branch = false;
                return Some(address());
            }
            Hook::Pause if self.pauses.spin(block.end()) => {
                guest.write_virtual(address(), OPERAND_SIZE_PREFIX);
                self.at_branch = false;
                return Some(address());
            }
            Hook::Halt | Hook::Breakpoint | Hook::Pause => {}
            Hook::Prefetch(access, decoded) => self.translate_and_use(
                *access,
                operand_address(decoded, page(), guest)? / LINE_SIZE,
            ),
            Hook::Flush(decoded) => self
                .memory
                .flush(operand_address(decoded, page(), guest)? / LINE_SIZE),
        }
        None
    }

    /// The user instruction at `index` has loaded or stored `size` bytes at `address`.
    #[inline]
    pub(crate) fn access(&mut self, index: usize, store: bool, address: u64, size: u64) {
        let line = address / LINE_SIZE;
        if !store && address % LINE_SIZE + size > LINE_SIZE {
            self.tally.add(Ring::User, Signal::of(SPLIT_LOADS), 1);
        }
        // TCG splits wide operands, and string instructions go a line at a time on silicon.
        if self.last_accesses[usize::from(store)].replace((index, line)) == Some((index, line)) {
            return;
        }
        self.translate_and_use(if store { Access::Store } else { Access::Load }, line);
        if let Some(next) = self.memory.follow_stream(line) {
            self.use_line(Access::HardwarePrefetch, next);
        }
    }

    /// An instruction has raised an exception, which is not yet delivered.
    pub(crate) fn exception(&mut self, guest: &impl Guest) {
        self.faulting = true;
        self.finish_instruction(guest);
    }

    /// An interrupt or an exception has been delivered. It will return to `from`.
    pub(crate) fn interrupt(&mut self, from: u64, guest: &impl Guest) {
        self.finish_instruction(guest);
        let faulted = std::mem::take(&mut self.faulting);
        if let Some(block) = self.block.take().map(BlockRef::get) {
            // A near branch that faults on its own operand has not retired. One whose target cannot
            // be fetched has, and so has a software interrupt.
            let unfinished =
                faulted && block.branch != Some(Branch::Far) && guest.get(Register::CR2) != from;
            let last = block.instructions.len() - 1;
            if self.at_branch && unfinished && block.instructions[last].offset == page_offset(from)
            {
                self.leave(block, last, from);
            } else {
                self.leave(block, block.retired_before(from, self.at_branch), from);
            }
        }
        if !faulted && !self.fresh {
            self.count_interrupt(guest);
        }
    }

    /// QEMU does not give the vector. An NMI is what the flag did not allow or the APIC did not note.
    fn count_interrupt(&mut self, guest: &impl Guest) {
        let frame = guest.get(Register::RSP);
        let (Some(cs), Some(flags)) = (
            guest.read_virtual(frame + 8),
            guest.read_virtual(frame + 16),
        ) else {
            return;
        };
        if flags & EFLAGS_IF != 0 && guest.interrupt_in_service() {
            self.masking.pending = false;
            let ring = if cs & 3 == 0 {
                Ring::Kernel
            } else {
                Ring::User
            };
            self.tally.add(ring, Signal::of(INTERRUPTS), 1);
        } else {
            self.port.nmis += 1;
        }
    }

    /// The instruction before has run.
    #[inline]
    fn finish_instruction(&mut self, guest: &impl Guest) {
        if self.sequel.is_some() {
            if let Some(sequel) = self.sequel.take() {
                self.port.finish(sequel, &self.tally, guest);
            }
        }
    }

    /// Raises an overflow interrupt if one is due, and works out when to look again.
    #[cold]
    fn poll(&mut self, guest: &impl Guest) {
        let thread = self.port.thread;
        let mut pmu = self.port.pmu();
        let interrupt = pmu.take_interrupt(thread);
        // Some events come several to a cycle, so the steps shrink as an overflow nears.
        self.budget = (pmu.headroom(thread) / 8).min(POLL_PERIOD) as i64;
        self.kernel_detail = pmu.watched(thread, Ring::Kernel) & !(CYCLES | INTERRUPTS);
        self.fresh = false;
        drop(pmu);
        if interrupt {
            guest.raise_overflow_interrupt();
        }
    }

    #[inline]
    fn leave(&mut self, block: &Block, retired: usize, next: u64) {
        self.retire(block, retired);
        (self.retired, self.at_branch) = (0, false);
        if block.ring == Ring::User || self.kernel_detail != 0 {
            if let Some(branch) = block.branch.filter(|_| retired == block.instructions.len()) {
                self.retire_branch(block, branch, next);
            }
        }
    }

    /// Tallies the instructions of `block` before `end`.
    #[inline]
    fn retire(&mut self, block: &Block, end: usize) {
        let start = std::mem::replace(&mut self.retired, end).min(end);
        self.spend(block.ring, Signal::of(INSTRUCTIONS), (end - start) as u64);
        match block.ring {
            Ring::User if block.has_operations => self.retire_user(&block.instructions[start..end]),
            Ring::Kernel if self.kernel_detail != 0 => {
                self.retire_kernel(&block.instructions[start..end])
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn retire_user(&mut self, instructions: &[Instruction]) {
        let mut fp_busy = false;
        for operation in instructions
            .iter()
            .filter_map(|instruction| instruction.operation)
        {
            self.tally.add(Ring::User, operation, 1);
            self.stall(Stall::of_operation(operation));
            fp_busy |= operation.is_in(VECTOR);
        }
        if fp_busy {
            self.tally
                .add(Ring::User, Signal::of(FP_BUSY), instructions.len() as u64);
        }
    }

    /// The kernel runs without the memory model: it always hits, and never stalls.
    #[inline(never)]
    fn retire_kernel(&mut self, instructions: &[Instruction]) {
        for instruction in instructions {
            let add =
                |signal, happened: bool| self.tally.add(Ring::Kernel, signal, happened.into());
            for (access, happened) in [
                (Access::Load, instruction.loads),
                (Access::Store, instruction.stores),
            ] {
                add(access.served_by(Level::L1), happened);
                add(access.translated_by(Translation::FirstLevel), happened);
            }
            if let Some(operation) = instruction.operation {
                add(operation, true);
            }
            add(Signal::of(MASKED_CYCLES), self.masking.masked);
            add(Signal::of(PENDING_CYCLES), self.masking.pending);
            self.masking.masked |= instruction.masks_interrupts;
        }
    }

    #[inline(never)]
    fn retire_branch(&mut self, block: &Block, mut branch: Branch, target: u64) {
        if branch == Branch::ConditionalTaken && page_offset(target) == page_offset(block.end()) {
            branch = Branch::ConditionalNotTaken;
        }
        let mispredicted =
            self.predictors[block.ring as usize].mispredicts(branch, block.end(), target);
        self.tally.add(block.ring, branch.retired(mispredicted), 1);
        self.stall((mispredicted && block.ring == Ring::User).then_some(Stall::MISPREDICTION));
    }

    #[inline(never)]
    fn observe_kernel(&mut self, guest: &impl Guest) {
        self.tally
            .add(Ring::Kernel, Access::Fetch.served_by(Level::L1), 1);
        self.tally.add(
            Ring::Kernel,
            Access::Fetch.translated_by(Translation::FirstLevel),
            1,
        );
        let masking = &mut self.masking;
        masking.masked =
            self.kernel_detail & (MASKED_CYCLES | PENDING_CYCLES) != 0 && guest.interrupts_masked();
        masking.pending &= masking.masked;
        if masking.masked && !masking.pending && self.kernel_detail & PENDING_CYCLES != 0 {
            masking.blocks = (masking.blocks + 1) % PENDING_PERIOD;
            masking.pending = masking.blocks == 0 && guest.interrupt_pending();
        }
    }

    #[inline(never)]
    fn fetch(&mut self, block: &Block, previous: Option<&Block>, guest: &impl Guest) {
        self.last_accesses = [None; 2];
        // Reading a register is slow, and most blocks follow one in the same page.
        if previous.is_none_or(|previous| previous.address / PAGE_SIZE != block.address / PAGE_SIZE)
        {
            self.code_page = code_page(guest);
        }
        let start = self.code_page + u64::from(page_offset(block.address));
        for line in start / LINE_SIZE..(start + u64::from(block.size)).div_ceil(LINE_SIZE) {
            self.translate_and_use(Access::Fetch, line);
        }
    }

    #[inline(always)]
    fn translate_and_use(&mut self, access: Access, line: u64) {
        let translation = self.memory.translate(access, line);
        self.tally
            .add(Ring::User, access.translated_by(translation), 1);
        self.stall(Stall::of_translation(access, translation));
        self.use_line(access, line);
    }

    #[inline(always)]
    fn use_line(&mut self, access: Access, line: u64) {
        let level = self.memory.access(access, line);
        self.tally.add(Ring::User, access.served_by(level), 1);
        self.stall(Stall::of_access(access, level));
    }

    #[inline]
    fn stall(&mut self, stall: Option<Stall>) {
        if let Some(Stall { cause, cycles }) = stall {
            self.spend(Ring::User, cause, cycles);
        }
    }

    #[inline]
    fn spend(&mut self, ring: Ring, signal: Signal, cycles: u64) {
        self.tally.add(ring, signal, cycles);
        self.budget -= cycles as i64;
    }
}

/// The virtual address of the page in which the running block starts.
fn code_page(guest: &impl Guest) -> u64 {
    guest.get(Register::RIP) & !(PAGE_SIZE - 1)
}

/// The address of the memory operand of an instruction that was decoded at its offset in `page`.
fn operand_address(decoded: &iced_x86::Instruction, page: u64, guest: &impl Guest) -> Option<u64> {
    let address = decoded.virtual_address(0, 0, |register, _, _| match register {
        iced_x86::Register::FS => Some(guest.get(Register::FS_BASE)),
        iced_x86::Register::GS => Some(guest.get(Register::GS_BASE)),
        _ if register.is_gpr() => Some(guest.get(Register(register.number()))),
        _ => Some(0),
    })?;
    Some(address.wrapping_add(if decoded.is_ip_rel_memory_operand() {
        page
    } else {
        0
    }))
}
