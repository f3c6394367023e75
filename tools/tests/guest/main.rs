// SPDX-License-Identifier: GPL-2.0

//! Tests the module from outside, in a guest with the virtual PMU, and prints KTAP.

mod areas;
mod bpf;
mod check;
mod commands;
mod guest;
mod irq;
mod irq_source;
mod kmsg;
mod machine;
mod registers;
mod same_meaning;

use anyhow::{bail, ensure, Result};
use check::{Disturbed, Skip};
use genpmu_perf::ktap::{Ktap, Status, Stop};
use guest::{Guest, Length, Mode, Twist};
use harness::{lab, sysfs, task, Target};
use kmsg::Kmsg;
use nix::sys::reboot::{reboot, RebootMode};
use std::{env, io, time::Instant};

const USAGE: &str = "\
usage: genpmu-tests [--long|--debug] MACHINE[+TWIST] [TEXT]
         runs the tests for this boot, or those whose name contains TEXT
       genpmu-tests --take-ipis COUNT
         is a workload: it takes that many interrupts in user mode";

/// One test. It runs in each of its modes, and on a hybrid on each kind of core, wherever it applies.
struct Test {
    name: &'static str,
    modes: &'static [Mode],
    applies: fn(&Guest) -> bool,
    run: fn(&Guest) -> Result<()>,
}

/// Lists an area's tests, as `function: modes, where it applies;`.
macro_rules! tests {
    ($($run:ident: $modes:expr, $applies:expr;)*) => {
        pub(crate) const TESTS: &[$crate::Test] = &[$($crate::Test {
            name: concat!(module_path!(), "::", stringify!($run)),
            modes: $modes,
            applies: $applies,
            run: $run,
        }),*];
    };
}
use tests;

impl Test {
    /// Where `direct=1` changes nothing, a test of both modes runs once.
    fn is_for(&self, guest: &Guest) -> bool {
        let repeats = guest.mode == Mode::Direct
            && self.modes.contains(&Mode::Default)
            && guest.path() == guest.in_mode(Mode::Default).path();
        self.modes.contains(&guest.mode)
            && !repeats
            && (self.applies)(guest)
            && !self.is_as_in_a_short_run(guest)
    }

    /// Whether a long run would only repeat what `make test` does in this boot.
    fn is_as_in_a_short_run(&self, guest: &Guest) -> bool {
        let short = Guest {
            length: Length::Short,
            ..*guest
        };
        (guest.length, guest.twist) == (Length::Long, Twist::Plain)
            && (self.applies)(&short)
            && !areas::LONGER.iter().any(|name| self.name.contains(name))
    }

    fn title(&self, guest: &Guest) -> String {
        let name = self.name.trim_start_matches("genpmu_tests::areas::");
        format!("{} {guest}", name.replace("::", "/"))
    }

    /// Runs the test up to ten times. Only a run that passes every check passes.
    fn run_undisturbed(&self, guest: &Guest) -> Result<()> {
        for _ in 1..10 {
            match (self.run)(guest) {
                Err(error) if error.is::<Disturbed>() => println!("# {error:#}"),
                result => return result,
            }
        }
        (self.run)(guest)
    }

    /// Runs the test, and checks that it left the kernel unharmed and the counters free.
    fn perform(&self, guest: &Guest) -> Result<()> {
        let mut log = Kmsg::from_now()?;
        task::pin(guest.cpu)?;
        let result = self.run_undisturbed(guest);
        log.ensure_quiet()?;
        result?;
        if guest.has_driver() {
            guest.native_instructions()?.open(Target::Me)?;
        }
        Ok(())
    }
}

fn run(boot: Guest, filter: &str) -> Result<Status> {
    ensure!(lab::is_present(), "this machine has no virtual PMU");
    if sysfs::read(sysfs::NMI_WATCHDOG)? != "0" {
        sysfs::write(sysfs::NMI_WATCHDOG, 0)?;
    }
    let mut ktap = Ktap::new(io::stdout());
    let mut loaded = Mode::Unloaded;
    for mode in [Mode::Default, Mode::Direct, Mode::Unloaded] {
        for test in areas::ALL.iter().copied().flatten() {
            for guest in boot.in_mode(mode).on_each_kind_of_core() {
                if !test.is_for(&guest) || !test.title(&guest).contains(filter) {
                    continue;
                }
                ktap.test(test.title(&guest), |ktap| {
                    // A test may have left the module in any state when it failed, or when it does its own loading.
                    if std::mem::replace(&mut loaded, Mode::Unloaded) != mode
                        || mode == Mode::Unloaded
                    {
                        mode.enter()?;
                    }
                    let start = Instant::now();
                    let result = test.perform(&guest);
                    if guest.length != Length::Short {
                        ktap.note(format_args!("took {:.1?}", start.elapsed()));
                    }
                    result.map_err(|error| match error.downcast() {
                        Ok(Skip(reason)) => Stop::Skip(reason.into()),
                        Err(error) => error.into(),
                    })?;
                    loaded = mode;
                    Ok(())
                });
            }
        }
    }
    Mode::Unloaded.enter()?;
    let status = ktap.finish()?;
    if boot.twist == Twist::Suspend {
        end_boot(status)?;
    }
    Ok(status)
}

/// Ends the boot as virtme-ng's init would, which cannot once a suspend has cut off the root file system.
fn end_boot(status: Status) -> Result<()> {
    sysfs::write(
        "/dev/virtio-ports/virtme.ret",
        format_args!("{}\n", status as u8),
    )?;
    // ACPI cannot power off after a resume, and QEMU ends at a reset too.
    match reboot(RebootMode::RB_AUTOBOOT)? {}
}

fn main() -> Result<Status> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let (length, arguments) = match &arguments[..] {
        ["--long", rest @ ..] => (Length::Long, rest),
        ["--debug", rest @ ..] => (Length::Debug, rest),
        all => (Length::Short, all),
    };
    match *arguments {
        ["--take-ipis", count] => {
            irq::take_ipis(count.parse()?)?;
            Ok(Status::Pass)
        }
        [boot] if !boot.starts_with('-') => run(Guest::new(boot, length)?, ""),
        [boot, filter] => run(Guest::new(boot, length)?, filter),
        _ => bail!(USAGE),
    }
}
