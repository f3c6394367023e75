// SPDX-License-Identifier: GPL-2.0

//! Interrupts and softirqs of known number and length, from the test module `irq_source`.

#[path = "stand-in/protocol.rs"]
mod protocol;

pub(crate) use protocol::*;

use crate::{
    check::{undisturbed, within, Disturbed},
    guest::{Guest, Length},
    irq::Neighbour,
};
use anyhow::{Context, Result};
use harness::{module, sysfs};
use nix::{errno::Errno, libc};
use std::{fs::File, ops::RangeInclusive, os::fd::AsRawFd, sync::Arc, thread, time::Duration};

/// Longer than the longest plan, so that no two overlap.
const PAUSE: Duration = Duration::from_micros(1000);

/// Nanoseconds by which handlers have outlasted their spins. Under `--icount` all CPUs take turns on one clock, so another's
/// turn can come in the middle of a handler.
#[derive(Clone, Copy)]
pub(crate) struct Overrun(u64);

impl Overrun {
    /// Checks a time of those handlers. One that is too long by no more than this proves nothing, and is [`Disturbed`].
    pub(crate) fn within(self, what: &str, time: u64, range: RangeInclusive<u64>) -> Result<()> {
        let is_explained = (1..=self.0).contains(&time.saturating_sub(*range.end()));
        match within(what, time, range) {
            Err(error) if is_explained => Err(error.context(Disturbed)),
            result => result,
        }
    }
}

/// The most that handlers may take which spin for `time` in all. The debug kernel's checks add up to 15 us to each.
pub(crate) fn at_most(guest: &Guest, time: u64) -> u64 {
    match guest.length {
        Length::Debug => time + time / 2,
        _ => time + time / 20,
    }
}

/// The module's handlers, aimed at one CPU.
#[derive(Clone)]
pub(crate) struct IrqSource {
    device: Arc<File>,
    cpu: usize,
}

impl IrqSource {
    pub(crate) fn new(cpu: usize) -> Result<Self> {
        if !module::is_loaded("irq_source") {
            let release = sysfs::read("/proc/sys/kernel/osrelease")?;
            module::insert(
                &format!("/genpmu/.build/stand-in/{release}/irq_source.ko"),
                "",
            )?;
        }
        let device = Arc::new(File::open("/dev/irq_source").context("opening /dev/irq_source")?);
        let source = Self { device, cpu };
        sysfs::write(format!("/proc/irq/{LINE}/smp_affinity_list"), cpu)?;
        // An I/O APIC's line moves at its next interrupt.
        source.in_kernel_mode(RAISE_LINE, 0, 2)?;
        source.take_overrun()?;
        Ok(source)
    }

    /// Makes one request.
    pub(crate) fn ask(&self, request: u32, detail: u32) -> Result<()> {
        self.ioctl(request, detail).map(drop)
    }

    /// What the handlers have overrun since the last call, by the kernel's clock.
    pub(crate) fn take_overrun(&self) -> Result<Overrun> {
        self.ioctl(TAKE_OVERRUN, 0).map(Overrun)
    }

    fn ioctl(&self, request: u32, detail: u32) -> Result<u64> {
        let argument = ((detail as usize) << 8) | self.cpu;
        // SAFETY: The argument is a plain number.
        let result = unsafe { libc::ioctl(self.device.as_raw_fd(), request.into(), argument) };
        let answer =
            Errno::result(result).with_context(|| format!("request {request:#x} to irq_source"))?;
        Ok(answer as u64)
    }

    /// Makes `count` requests. On the CPU that they are aimed at, each interrupts its own system call.
    pub(crate) fn in_kernel_mode(&self, request: u32, detail: u32, count: u64) -> Result<()> {
        (0..count).try_for_each(|_| self.ask(request, detail).map(|()| thread::sleep(PAUSE)))
    }

    /// Stays in user mode while `neighbour` makes `count` requests.
    pub(crate) fn in_user_mode(
        &self,
        neighbour: &Neighbour,
        request: u32,
        detail: u32,
        count: u64,
    ) -> Result<()> {
        let source = self.clone();
        neighbour.run(move || {
            // This thread is still in the system call that woke the neighbour.
            thread::sleep(PAUSE / 10);
            source.in_kernel_mode(request, detail, count)
        })
    }

    /// What a disabled group gains in one run of [`Self::in_user_mode`] that no other task disturbs.
    pub(crate) fn measure(
        &self,
        group: &[harness::Counter],
        request: u32,
        detail: u32,
        count: u64,
    ) -> Result<Vec<u64>> {
        let neighbour = Neighbour::new()?;
        undisturbed(|| {
            self.take_overrun()?;
            group[0].reset()?;
            group[0].enable()?;
            self.in_user_mode(&neighbour, request, detail, count)?;
            group[0].disable()
        })?;
        crate::irq::values(group)
    }
}
