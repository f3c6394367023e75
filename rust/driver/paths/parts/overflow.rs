// SPDX-License-Identifier: GPL-2.0

//! Remembers a process that counts more events for a cgroup than the counters hold.
//!
//! perf's core rotates a cgroup's events only while that cgroup runs, and a CPU's events while any does. So a CPU's
//! counters fall behind the shared events of a cgroup that runs seldom, and get no turn while it runs. Such a process gets
//! counters that follow its cgroups instead.

use crate::{
    abstractions::{percpu::RawSpinLock, perf::Filters},
    engine::{cpu::CoreType, events::Encoding},
};
use kernel::{prelude::*, task::Pid};

#[derive(Clone, Copy)]
struct Opener {
    process: Pid,
    /// Its first shared event, for which the pool's spare counter is enough.
    first: (Encoding, Filters),
    has_others: bool,
}

/// For each type of core, the last process that has opened a cgroup's event on the shared path.
#[pin_data]
pub(crate) struct Overflow {
    #[pin]
    openers: RawSpinLock<[Option<Opener>; CoreType::ALL.len()]>,
}

fn current_process() -> Pid {
    current!().group_leader().pid()
}

impl Overflow {
    pub(super) fn new() -> impl PinInit<Self> {
        pin_init!(Self { openers <- RawSpinLock::new(Default::default()) })
    }

    /// The current process opens this event for a cgroup, on the shared path. Returns whether it overflows with this one.
    pub(super) fn note(&self, core_type: CoreType, event: (Encoding, Filters)) -> bool {
        let process = current_process();
        self.openers
            .with(|openers| match &mut openers[core_type as usize] {
                Some(opener) if opener.process == process => {
                    opener.first != event && !core::mem::replace(&mut opener.has_others, true)
                }
                other => {
                    *other = Some(Opener {
                        process,
                        first: event,
                        has_others: false,
                    });
                    false
                }
            })
    }

    /// Whether the current process has had several different events shared.
    pub(in crate::driver) fn is_by_current(&self, core_type: CoreType) -> bool {
        let process = current_process();
        let opener = self.openers.with(|openers| openers[core_type as usize]);
        opener.is_some_and(|opener| opener.process == process && opener.has_others)
    }

    pub(super) fn forget(&self) {
        self.openers.with(|openers| *openers = Default::default());
    }
}
