// SPDX-License-Identifier: GPL-2.0

//! Random events, modes, targets and jobs, through the system call, perf and the tool.
//!
//! What is reported as exact must be the known answer, and no count may fall. The events come from sysfs, so a new one
//! joins by being listed. [`truth`] gives it a known answer.

mod interfaces;
mod truth;

use crate::{
    check::seed,
    guest::{Guest, Twist, BOTH},
};
use anyhow::{ensure, Context, Result};
use fastrand::Rng;
use harness::{
    job::{Job, Shape},
    sysfs::{self, Setting, NMI_WATCHDOG},
    task,
};
use interfaces::{Case, Interface, Scope};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use truth::Truth;

crate::tests! {
    the_system_call: BOTH, applies;
    perf: BOTH, applies;
    the_tool: BOTH, applies;
}

/// Pentium 4 has no path beside the watchdog, and its driver is no reference.
fn applies(guest: &Guest) -> bool {
    guest.twist == Twist::Load && guest.cpu == 1 && guest.has_true_driver()
}

fn the_system_call(guest: &Guest) -> Result<()> {
    let scopes = [Scope::Command, Scope::Machine, Scope::Cgroup];
    run(
        guest,
        interfaces::system_call,
        &scopes,
        guest.times(18, 100),
    )
}

fn perf(guest: &Guest) -> Result<()> {
    let scopes = [Scope::Command, Scope::Cgroup, Scope::Machine];
    run(guest, interfaces::perf, &scopes, guest.times(3, 12))
}

fn the_tool(guest: &Guest) -> Result<()> {
    run(
        guest,
        interfaces::tool,
        &[Scope::Command, Scope::Command, Scope::Machine],
        guest.times(6, 40),
    )
}

/// A case with this many events and a twin of some. One fits the counters, two mostly do, and eight seldom.
fn random_case(random: &mut Rng, offered: &[String], scope: Scope, size: usize) -> Case {
    let (mut known, mut events) = (offered.to_vec(), Vec::new());
    known.retain(|name| truth::is_known(name));
    for index in 0..size {
        let choices = if index % 2 == 0 { &known } else { offered };
        events.extend(random.choice(choices).cloned());
    }
    // Two of a kind must agree, whatever they count.
    events.extend_from_within(size - size / 2..);
    random.shuffle(&mut events);
    Case {
        events,
        modifier: ["u", "u", "", "k"][random.usize(..4)],
        scope,
        job: Job {
            shape: Shape::ALL[random.usize(..Shape::ALL.len())],
            fmas: is_x86_feature_detected!("fma"),
            turns: [Job::PIECES, 20_000, 400_000][random.usize(..3)],
        },
        is_grouped: random.u8(..3) == 0,
    }
}

/// Each case has a seed of its own, so that a failure comes first in a run with that `SEED`.
fn run(guest: &Guest, interface: Interface, scopes: &[Scope], cases: u64) -> Result<()> {
    let first = seed()?;
    // Each test, machine and mode makes a case of its own from a seed.
    let salt = BuildHasherDefault::<DefaultHasher>::default()
        .hash_one((format!("{scopes:?} {guest}"), guest.machine.name));
    let offered: Vec<_> = sysfs::events("genpmu")?.into_keys().collect();
    task::unpin()?;

    let (mut exact, mut marked) = (0, 0);
    for (done, seed) in (1..=cases).zip(first..) {
        let mut random = Rng::with_seed(seed ^ salt);
        let scope = scopes[seed as usize % scopes.len()];
        let size = [2, 8, 1, 2][seed as usize % 4];
        let case = random_case(&mut random, &offered, scope, size);
        let watchdog = random.bool();
        let mut check = || {
            let mut truth = Truth::before(guest, &case)?;
            let watchdog = Setting::new(NMI_WATCHDOG, u8::from(watchdog))?;
            let counts = interface(&case)?;
            drop(watchdog);
            truth.after()?;
            truth.check(&counts)?;
            let whole = counts.iter().filter(|count| count.is_exact).count();
            ensure!(
                size > 1 || whole == counts.len(),
                "one event alone is not exact: {counts:?}"
            );
            (exact, marked) = (exact + whole, marked + counts.len() - whole);
            Ok(())
        };
        check().with_context(|| format!("SEED={seed}, watchdog {watchdog}: {case:?}"))?;
        // A guest that stays silent is taken to have hung.
        if done % 6 == 0 || done == cases {
            println!("# seeds {first} to {seed}: {exact} counts were exact and {marked} marked");
        }
    }
    Ok(())
}
