// SPDX-License-Identifier: GPL-2.0

//! A vCPU, led through machine code as QEMU would lead it.

use super::options;
use crate::block::{Block, Hook};
use crate::block_ref::BlockRef;
use crate::guest::{Guest, Register};
use crate::signal::{Ring::*, *};
use crate::vcpu::Vcpu;
use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

const NOP: u8 = 0x90;
const APIC_ISR: u64 = 0xfee0_0170;
const APIC_IRR: u64 = 0xfee0_0270;

#[derive(Default)]
struct FakeGuest {
    registers: [Cell<u64>; Register::NAMES.len()],
    memory: RefCell<HashMap<u64, u64>>,
    written_code: Cell<Option<(u64, u8)>>,
}

impl Guest for FakeGuest {
    fn get(&self, register: Register) -> u64 {
        self.registers[register.0].get()
    }

    fn set(&self, register: Register, value: u64) {
        self.registers[register.0].set(value);
    }

    fn read_virtual(&self, address: u64) -> Option<u64> {
        self.memory.borrow().get(&address).copied()
    }

    fn write_virtual(&self, address: u64, byte: u8) {
        self.written_code.set(Some((address, byte)));
    }

    fn read_physical(&self, address: u64) -> u32 {
        self.read_virtual(address).unwrap_or(0) as u32
    }

    fn write_physical(&self, address: u64, value: u32) {
        self.memory.borrow_mut().insert(address, value.into());
    }
}

fn block(address: u64, ring: Ring, code: &[u8]) -> &'static Block {
    let lengths: Vec<_> = Decoder::new(64, code, DecoderOptions::NONE)
        .iter()
        .map(|each| each.len() as u8)
        .collect();
    Box::leak(Box::new(Block::decode(
        address,
        ring,
        code,
        &lengths,
        &mut InstructionInfoFactory::new(),
    )))
}

struct Cpu {
    vcpu: Vcpu,
    guest: FakeGuest,
}

impl Cpu {
    /// An Intel machine whose first counter has this event select.
    fn new(machine: &str, select: u64) -> Self {
        let vcpu = Vcpu::all(options(&format!("machine={machine}")), 1)
            .next()
            .unwrap();
        let mut cpu = Self {
            vcpu,
            guest: FakeGuest::default(),
        };
        cpu.vcpu.reset();
        cpu.hooked(&[0x0f, 0x30], 0x186, select);
        cpu
    }

    /// Runs `block` to its end.
    fn run(&mut self, block: &'static Block) {
        self.start(block);
        if block.may_branch_into_itself {
            self.vcpu.reach_branch();
        }
    }

    fn start(&mut self, block: &'static Block) {
        self.guest.set(Register::RIP, block.address);
        self.vcpu.enter(BlockRef::new(block), &self.guest);
    }

    fn fault(&mut self, at: u64) {
        self.vcpu.exception(&self.guest);
        self.vcpu.interrupt(at, &self.guest);
    }

    /// Runs one kernel instruction with these values in ECX and EAX, and returns EAX.
    fn hooked(&mut self, code: &[u8], ecx: u64, eax: u64) -> u64 {
        self.start(block(0x9f00, Kernel, code));
        for (register, value) in [
            (Register::RCX, ecx),
            (Register::RAX, eax),
            (Register::RDX, 0),
        ] {
            self.guest.set(register, value);
        }
        self.vcpu.run_hook(0, &self.guest);
        self.start(block(0x9f02, Kernel, &[NOP]));
        self.guest.get(Register::RAX)
    }

    fn count(&mut self) -> u64 {
        self.hooked(&[0x0f, 0x32], 0xc1, 0)
    }

    fn lab(&mut self, request: u64) -> u64 {
        self.hooked(&[0x0f, 0xa2], request, 0x4ab0_0000)
    }
}

/// What `event` counts in user mode while `work` runs on Skylake.
fn counted(event: u64, work: impl FnOnce(&mut Cpu)) -> u64 {
    let mut cpu = Cpu::new("skylake", 0x41_0000 | event);
    work(&mut cpu);
    cpu.count()
}

/// nop; mov [rdi], al; nop; jnz to the store.
const LOOP: &[u8] = &[NOP, 0x88, 0x07, NOP, 0x75, 0xfb];

#[test]
fn a_branch_into_its_block_is_told_from_a_restart() {
    let (whole, rest) = (block(0x1000, User, LOOP), block(0x1001, User, &LOOP[1..]));
    let twice_round = counted(0xc0, |cpu| {
        [whole, rest].into_iter().for_each(|block| cpu.run(block))
    });
    let restarted = counted(0xc0, |cpu| {
        cpu.start(whole);
        cpu.run(rest);
    });
    assert_eq!((twice_round, restarted), (7, 4));
}

/// Short blocks of the kernel's take a path of their own, which sees only the low bits of an address.
#[test]
fn kernel_blocks_retire_as_user_blocks_do() {
    let retired = |work: &dyn Fn(&mut Cpu)| {
        let mut cpu = Cpu::new("skylake", 0x42_00c0);
        let (first, second) = (cpu.count(), cpu.count());
        work(&mut cpu);
        cpu.count() - second - (second - first)
    };
    let (whole, rest) = (
        block(0x1000, Kernel, LOOP),
        block(0x1001, Kernel, &LOOP[1..]),
    );
    let (alias, long) = (
        block(0x1401, Kernel, &[NOP]),
        block(0x2100, Kernel, &[NOP; 16]),
    );
    assert_eq!(
        retired(&|cpu| [whole, rest].into_iter().for_each(|block| cpu.run(block))),
        7
    );
    assert_eq!(
        retired(&|cpu| [whole, rest].into_iter().for_each(|block| cpu.start(block))),
        4
    );
    assert_eq!(
        retired(&|cpu| [whole, alias, long]
            .into_iter()
            .for_each(|block| cpu.start(block))),
        21
    );
}

#[test]
fn a_faulting_instruction_has_not_retired() {
    let store_faults = counted(0xc0, |cpu| {
        cpu.start(block(0x1000, User, LOOP));
        cpu.fault(0x7001);
    });
    assert_eq!(store_faults, 1);

    // Both faults return to the page offset of the `ret`.
    for (address, retired) in [(0x5008, 1), (0x7001, 2)] {
        let count = counted(0xc0, |cpu| {
            cpu.run(block(0x1000, User, &[NOP, 0xc3]));
            cpu.guest.set(Register::CR2, address);
            cpu.fault(0x7001);
        });
        assert_eq!(count, retired);
    }
}

#[test]
fn a_repeated_instruction_retires_once() {
    let count = counted(0xc0, |cpu| {
        let repeat = block(0x1001, User, &[0xf3, 0xaa]);
        cpu.run(block(0x1000, User, &[NOP, 0xf3, 0xaa]));
        cpu.run(repeat);
        cpu.vcpu.interrupt(0x1001, &cpu.guest);
        cpu.run(repeat);
    });
    assert_eq!(count, 2);
}

#[test]
fn interrupts_are_sorted_by_ring_and_from_nmis() {
    let mut cpu = Cpu::new("skylake", 0x43_01cb);
    for (cs, flags, in_service, times) in [
        (0x33, 0x200, 1, 1),
        (0x10, 0x200, 1, 2),
        (0x10, 0, 1, 4),
        (0x33, 0x200, 0, 8),
    ] {
        cpu.guest
            .memory
            .borrow_mut()
            .extend([(8, cs), (16, flags), (APIC_ISR, in_service)]);
        (0..times).for_each(|_| cpu.vcpu.interrupt(0, &cpu.guest));
    }
    cpu.fault(0);
    assert_eq!(
        [cpu.count(), cpu.lab(5), cpu.lab(6), cpu.lab(7)],
        [3, 1, 2, 12]
    );
}

#[test]
fn cycles_are_masked_from_cli() {
    let mut cpu = Cpu::new("goldmont", 0x42_02cb);
    cpu.guest.set(Register::EFLAGS, 0x200);
    let before = cpu.count();
    cpu.run(block(0x1000, Kernel, &[NOP, 0xfa, NOP, NOP, 0xfb]));
    assert_eq!(cpu.count() - before, 3);
}

#[test]
fn an_interrupt_is_pending_until_it_is_taken() {
    let mut cpu = Cpu::new("goldmont", 0x42_04cb);
    let mut pending_cycles = |irr, taken| {
        cpu.guest.memory.borrow_mut().extend([
            (8, 0x33),
            (16, 0x200),
            (APIC_ISR, 1),
            (APIC_IRR, irr),
        ]);
        if taken {
            cpu.vcpu.interrupt(0, &cpu.guest);
        }
        let before = cpu.count();
        (0..100).for_each(|_| cpu.run(block(0x1000, Kernel, &[NOP, NOP, 0xc3])));
        cpu.count() - before
    };
    assert_eq!(pending_cycles(0, false), 0);
    assert!(pending_cycles(1, false) > 250);
    assert_eq!(pending_cycles(0, true), 0);
}

#[test]
fn an_overflow_is_delivered_as_the_apic_says() {
    for (entry, message) in [(0x400, 0x400), (0x1_0400, 0)] {
        let mut cpu = Cpu::new("skylake", 0x51_00c0);
        cpu.guest
            .memory
            .borrow_mut()
            .extend([(0xfee0_0020, 3 << 24), (0xfee0_0340, entry)]);
        cpu.hooked(&[0x0f, 0x30], 0xc1, 0xffff_ff9c);
        let ten = block(0x1000, User, &[NOP; 10]);
        let turns = |cpu: &mut Cpu, turns| {
            for _ in 0..turns {
                cpu.run(ten);
                cpu.run(block(0x2800, Kernel, &[NOP]));
            }
            cpu.guest.read_physical(0xfee0_3000)
        };
        assert_eq!([turns(&mut cpu, 9), turns(&mut cpu, 1)], [0, message]);
    }
}

#[test]
fn user_rdpmc_needs_permission() {
    for (cr4, next) in [(0, None), (0x100, Some(0x1002))] {
        let mut cpu = Cpu::new("skylake", 0);
        cpu.guest.set(Register::CR4, cr4);
        cpu.guest.set(Register::RCX, 0);
        cpu.start(block(0x1000, User, &[0x0f, 0x33]));
        assert_eq!(cpu.vcpu.run_hook(0, &cpu.guest), next);
    }
}

#[test]
fn the_lab_port_moves_running_counters() {
    let mut cpu = Cpu::new("skylake", 0x41_00c0);
    cpu.lab(0x100 + 20);
    assert_eq!(
        [cpu.count(), cpu.lab(0x200), cpu.lab(0), cpu.lab(1)],
        [1 << 20, 1 << 20, 1, 1]
    );
}

#[test]
fn a_line_misses_until_it_is_cached_and_again_when_flushed() {
    let misses = counted(0x20d1, |cpu| {
        // mov al, [rdi]; clflush [rdi]
        let code = block(0x1000, User, &[0x8a, 0x07, 0x0f, 0xae, 0x3f]);
        cpu.guest.set(Register(7), 0x8_0000);
        for flush in [false, false, true, false] {
            cpu.start(code);
            cpu.vcpu.access(0, false, 0x8_0000, 8);
            if flush {
                cpu.vcpu.run_hook(1, &cpu.guest);
            }
        }
    });
    assert_eq!(misses, 2);
}

#[test]
fn a_steady_branch_is_learnt_and_a_random_one_is_not() {
    let mispredictions = |taken: &mut dyn FnMut() -> bool| {
        counted(0xc5, |cpu| {
            let (branch, fall_through) = (
                block(0x1000, User, &[0x75, 0xfe]),
                block(0x1002, User, &[0xeb, 0xfc]),
            );
            for _ in 0..10_000 {
                cpu.run(branch);
                if !taken() {
                    cpu.run(fall_through);
                }
            }
        })
    };
    let mut state = 1_u64;
    let mut coin = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        state >> 63 != 0
    };
    assert!(mispredictions(&mut || true) < 20);
    assert!((4500..5500).contains(&mispredictions(&mut coin)));
}

#[test]
fn a_breakpoint_that_has_left_memory_is_translated_again() {
    let mut cpu = Cpu::new("skylake", 0);
    let patched = block(0x1000, Kernel, &[NOP, 0xcc]);
    let mut reach = |in_memory| {
        let before = cpu.lab(3);
        cpu.guest.memory.borrow_mut().insert(0x1001, in_memory);
        cpu.run(patched);
        let next = cpu.vcpu.run_hook(1, &cpu.guest);
        cpu.run(block(next.unwrap_or(0x2800), Kernel, &[0x66, NOP]));
        (next, cpu.guest.written_code.take(), cpu.lab(3) - before)
    };
    let (next, written, with_breakpoint) = reach(0x90cc);
    assert_eq!((next, written), (None, None));
    assert_eq!(
        reach(0x9066),
        (Some(0x1001), Some((0x1001, 0x66)), with_breakpoint - 1)
    );
}

#[test]
fn a_breakpoint_that_is_patched_during_its_translation_is_hooked() {
    // The first bytes of two no-ops and two jumps, where QEMU has translated one byte.
    for byte in [0x66, 0x0f, 0xe9, 0xeb] {
        let info = &mut InstructionInfoFactory::new();
        let block = Block::decode(0x1000, Kernel, &[NOP, byte], &[1, 1], info);
        let hooks: Vec<_> = block
            .instructions
            .iter()
            .map(|each| each.hook.as_deref())
            .collect();
        assert_eq!(hooks, [None, Some(&Hook::Breakpoint)], "{byte:#x}");
    }
}

#[test]
fn vector_instructions_are_sorted_by_kind_and_width() {
    for (code, signals) in [
        (&[0xf3, 0x0f, 0x5c, 0xc1][..], ADD & SS),       // subss
        (&[0x66, 0x0f, 0x59, 0xc1], MUL & PD_128),       // mulpd
        (&[0xc5, 0xfc, 0x5e, 0xc1], DIV & PS_256),       // vdivps ymm
        (&[0xc4, 0xe2, 0xf5, 0xb8, 0xc2], FMA & PD_256), // vfmadd231pd ymm
        (&[0xde, 0xc9], MUL & X87),                      // fmulp
        (&[0x0f, 0x28, 0xc1], PS_128 & !ARITHMETIC),     // movaps
        (&[0x66, 0x0f, 0x38, 0x3d, 0xc1], INT_128),      // pmaxsd
        (&[0x0f, 0xfe, 0xc1], MMX),                      // paddd mm
        (&[0xa5], 0),                                    // movsd, the string instruction
    ] {
        let operation = block(0, User, code).instructions[0].operation;
        assert_eq!(operation.map_or(0, Signal::alone), signals, "{code:x?}");
    }
}

#[test]
fn a_long_spin_loses_its_pause_only_while_one_cpu_runs() {
    let removed = |options_text: &str, sites: [u64; 2], has_second_cpu: bool| {
        let mut cpus = Vcpu::all(options(options_text), 2).map(|vcpu| Cpu {
            vcpu,
            guest: FakeGuest::default(),
        });
        let (mut first, mut second) = (cpus.next().unwrap(), cpus.next().unwrap());
        if has_second_cpu {
            second.hooked(&[0x0f, 0x30], 0x186, 0);
        }
        let sites = sites.map(|address| block(address, Kernel, &[NOP, 0xf3, 0x90]));
        for turn in 0..crate::pause::REMOVE_AFTER as usize {
            first.run(sites[turn % 2]);
            first.vcpu.run_hook(1, &first.guest);
        }
        first.guest.written_code.take()
    };
    let (one_site, two_sites) = ([0x1000; 2], [0x1000, 0x1040]);
    assert_eq!(
        removed("machine=skylake", one_site, false),
        Some((0x1001, 0x66))
    );
    assert_eq!(removed("machine=skylake", one_site, true), None);
    assert_eq!(removed("machine=skylake", two_sites, false), None);
    assert_eq!(removed("machine=skylake,parallel", one_site, false), None);
}
