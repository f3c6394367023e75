// SPDX-License-Identifier: GPL-2.0

//! The PMU of one core: its counters, and the registers that say what they count.

pub(crate) mod amd;
mod counter;
pub(crate) mod intel;
pub(crate) mod netburst;

use crate::options::{Fault, Options};
use crate::signal::{Ring, Signals, Tally};
use counter::{Counter, Feed, Program};
use std::fmt;
use std::sync::Arc;

/// Why an access faults.
#[derive(Debug, PartialEq)]
pub(crate) enum Refusal {
    Absent,
    ReadOnly,
    Reserved(u64),
    /// The hypervisor does not provide what it promised, which is no fault of the guest's.
    Withheld,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent | Self::Withheld => write!(formatter, "this CPU has no such register"),
            Self::ReadOnly => write!(formatter, "the register is read-only"),
            Self::Reserved(bits) => write!(formatter, "bits {bits:#x} are reserved"),
        }
    }
}

/// `value`, if it has only `valid` bits.
fn checked(value: u64, valid: u64) -> Result<u64, Refusal> {
    match value & !valid {
        0 => Ok(value),
        reserved => Err(Refusal::Reserved(reserved)),
    }
}

/// A mask of the lowest `count` bits.
const fn low_bits(count: u32) -> u64 {
    (1 << count) - 1
}

/// The bits of CPUID's EAX, EBX, ECX and EDX.
pub(crate) type Leaf = [u32; 4];

/// A way of programming counters. It holds one core's control registers.
pub(crate) trait Scheme: Send {
    /// The core's counters, as [`Scheme::program`] numbers them.
    fn counters(&self) -> Vec<Counter>;
    fn cpuid(&self, leaf: u32, subleaf: u32, values: &mut Leaf);
    fn read(&self, thread: usize, msr: u32, counters: &[Counter]) -> Result<u64, Refusal>;
    fn write(
        &mut self,
        thread: usize,
        msr: u32,
        value: u64,
        counters: &mut [Counter],
    ) -> Result<(), Refusal>;
    fn rdpmc(&self, thread: usize, index: u32, counters: &[Counter]) -> Option<u64>;
    /// What a counter does as the registers stand: nothing if it is stopped, and an error if it
    /// runs in a way that the hardware does not allow.
    fn program(&self, counter: usize) -> Result<Option<Program>, String>;
    /// Loses the registers of `thread`, and with `whole_core` those that the threads share.
    fn reset(&mut self, thread: usize, whole_core: bool, counters: &mut [Counter]);
    /// The writes with which firmware keeps the first counter counting cycles.
    fn firmware(&self) -> &'static [(u32, u64)];

    /// `thread` has set or cleared EFER.SVME.
    fn set_svm(&mut self, _thread: usize, _enabled: bool) {}

    /// Whether `msr` belongs to the core PMU of any x86 CPU. The rest are QEMU's.
    fn claims(&self, msr: u32) -> bool {
        intel::claims(msr) || amd::claims(msr)
    }
}

/// The scheme of a machine with no PMU.
pub(crate) struct NoPmu;

impl Scheme for NoPmu {
    fn counters(&self) -> Vec<Counter> {
        Vec::new()
    }

    fn cpuid(&self, _: u32, _: u32, _: &mut Leaf) {}

    fn read(&self, _: usize, _: u32, _: &[Counter]) -> Result<u64, Refusal> {
        Err(Refusal::Absent)
    }

    fn write(&mut self, _: usize, _: u32, _: u64, _: &mut [Counter]) -> Result<(), Refusal> {
        Err(Refusal::Absent)
    }

    fn rdpmc(&self, _: usize, _: u32, _: &[Counter]) -> Option<u64> {
        None
    }

    fn program(&self, _: usize) -> Result<Option<Program>, String> {
        Ok(None)
    }

    fn reset(&mut self, _: usize, _: bool, _: &mut [Counter]) {}

    fn firmware(&self) -> &'static [(u32, u64)] {
        &[]
    }
}

/// One hardware thread, as its core sees it.
#[derive(Clone, Copy)]
struct Thread {
    interrupt_due: bool,
    powered: bool,
}

/// One core's PMU. Threads are numbered within the core.
pub(crate) struct Pmu {
    options: &'static Options,
    scheme: Box<dyn Scheme>,
    counters: Vec<Counter>,
    tallies: Vec<Arc<Tally>>,
    threads: Vec<Thread>,
}

impl Pmu {
    pub(crate) fn new(options: &'static Options, core: usize, tallies: Vec<Arc<Tally>>) -> Self {
        let scheme = options.machine.scheme(core, options);
        Self {
            options,
            counters: scheme.counters(),
            scheme,
            threads: vec![
                Thread {
                    interrupt_due: false,
                    powered: false
                };
                tallies.len()
            ],
            tallies,
        }
    }

    pub(crate) fn claims(&self, msr: u32) -> bool {
        self.scheme.claims(msr)
    }

    pub(crate) fn cpuid(&self, leaf: u32, subleaf: u32, values: &mut Leaf) {
        self.scheme.cpuid(leaf, subleaf, values);
    }

    pub(crate) fn read(&mut self, thread: usize, msr: u32) -> Result<u64, Refusal> {
        self.catch_up();
        let value = self.scheme.read(thread, msr, &self.counters)?;
        match self.options.fault {
            // Even a broken hypervisor answers this one: kernels read it unguarded.
            _ if msr == intel::PERF_CAPABILITIES => Ok(value),
            Some(Fault::Msrs) => Err(Refusal::Withheld),
            Some(Fault::Zero) => Ok(0),
            _ => Ok(value),
        }
    }

    /// Returns the rules that the write has newly broken.
    pub(crate) fn write(
        &mut self,
        thread: usize,
        msr: u32,
        value: u64,
    ) -> Result<Vec<String>, Refusal> {
        match self.options.fault {
            Some(Fault::Msrs) => return Err(Refusal::Withheld),
            Some(Fault::Zero) => return Ok(Vec::new()),
            _ => self.catch_up(),
        }
        self.scheme.write(thread, msr, value, &mut self.counters)?;
        Ok(self.reprogram())
    }

    pub(crate) fn rdpmc(&mut self, thread: usize, index: u32) -> Option<u64> {
        self.catch_up();
        let value = self.scheme.rdpmc(thread, index, &self.counters);
        value.filter(|_| self.options.fault != Some(Fault::Msrs))
    }

    pub(crate) fn set_svm(&mut self, thread: usize, enabled: bool) {
        self.catch_up();
        self.scheme.set_svm(thread, enabled);
        self.reprogram();
    }

    pub(crate) fn power_down(&mut self, thread: usize) {
        self.threads[thread].powered = false;
    }

    pub(crate) fn reset(&mut self, thread: usize) {
        self.catch_up();
        self.power_down(thread);
        let whole_core = self.threads.iter().all(|thread| !thread.powered);
        self.scheme.reset(thread, whole_core, &mut self.counters);
        self.threads[thread] = Thread {
            interrupt_due: false,
            powered: true,
        };
        if self.options.firmware {
            for &(msr, value) in self.scheme.firmware() {
                self.scheme
                    .write(thread, msr, value, &mut self.counters)
                    .expect("the firmware's writes are valid");
            }
        }
        self.reprogram();
    }

    /// Whether a counter has overflowed and asks to interrupt `thread`. It asks once.
    pub(crate) fn take_interrupt(&mut self, thread: usize) -> bool {
        self.catch_up();
        std::mem::take(&mut self.threads[thread].interrupt_due)
    }

    /// How many more events it takes, at least, until `thread` is to be interrupted.
    pub(crate) fn headroom(&self, thread: usize) -> u64 {
        if self.threads[thread].interrupt_due {
            return 0;
        }
        let interrupting = self
            .counters
            .iter()
            .filter(|counter| counter.interrupts(thread));
        interrupting
            .map(Counter::headroom)
            .min()
            .unwrap_or(u64::MAX)
    }

    /// The signals of `thread` in `ring` that some counter is counting.
    pub(crate) fn watched(&self, thread: usize, ring: Ring) -> Signals {
        self.counters
            .iter()
            .fold(0, |set, counter| set | counter.watched(thread, ring))
    }

    /// Adds `count` to every counter that is counting `thread`.
    pub(crate) fn advance(&mut self, thread: usize, count: u64) {
        self.catch_up();
        for counter in self
            .counters
            .iter_mut()
            .filter(|counter| counter.runs_for(thread))
        {
            Self::add(counter, count, &mut self.threads);
        }
    }

    /// Every bit that is set in a counter that `thread` can read.
    pub(crate) fn residue(&mut self, thread: usize) -> u64 {
        self.catch_up();
        let readable = self
            .counters
            .iter()
            .filter(|counter| counter.is_visible_to(thread));
        readable.fold(0, |bits, counter| bits | counter.value)
    }

    fn add(counter: &mut Counter, count: u64, threads: &mut [Thread]) {
        if counter.add(count) {
            for (index, thread) in threads.iter_mut().enumerate() {
                thread.interrupt_due |= counter.interrupts(index);
            }
        }
    }

    fn catch_up(&mut self) {
        for counter in &mut self.counters {
            let count = counter.collect(&self.tallies);
            if self.options.fault.is_none() {
                Self::add(counter, count, &mut self.threads);
            }
        }
    }

    fn reprogram(&mut self) -> Vec<String> {
        let mut violations = Vec::new();
        for (index, counter) in self.counters.iter_mut().enumerate() {
            let program = self.scheme.program(index);
            let was_illegal = std::mem::replace(&mut counter.illegal, program.is_err());
            match program {
                Ok(program) => counter.run(program, &self.tallies),
                Err(rule) => {
                    counter.run(None, &self.tallies);
                    violations.extend((!was_illegal).then_some(rule));
                }
            }
        }
        violations
    }
}

/// The fields that Intel's and AMD's event select registers have in common.
#[derive(Clone, Copy, Default)]
struct EventSelect(u64);

impl EventSelect {
    const USR: u32 = 16;
    const OS: u32 = 17;
    const EDGE: u32 = 18;
    const INT: u32 = 20;
    const EN: u32 = 22;
    const INV: u32 = 23;

    fn has(self, bit: u32) -> bool {
        (self.0 >> bit) & 1 != 0
    }

    fn byte(self, shift: u32) -> u16 {
        ((self.0 >> shift) & 0xff) as u16
    }

    /// How `quantity`, on the threads in the mask `threads`, passes this register's filters.
    fn feed(self, quantity: crate::events::Quantity, threads: u8) -> Feed {
        let threads_if = |bit| if self.has(bit) { threads } else { 0 };
        Feed {
            quantity: quantity.compared(
                self.byte(24).into(),
                self.has(Self::INV),
                self.has(Self::EDGE),
            ),
            kernel: threads_if(Self::OS),
            user: threads_if(Self::USR),
        }
    }
}
