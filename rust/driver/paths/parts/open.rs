// SPDX-License-Identifier: GPL-2.0

//! Opens an event's parts, and releases them.

use super::{
    part::PartAttr,
    pool::{Lease, Pool},
    small_vec::SmallVec,
    terms::{Place, Term, Terms},
};
use crate::{
    abstractions::{
        cpu,
        perf::{may_count_cpu, CounterAttr, KernelCounter, NewEvent, OwnCounter, Purpose},
        task_work::{Job, TaskWork},
        workarounds::cgroup_flag::is_cgroup,
    },
    driver::{machine::LiveMachine, refusal::refuse},
    engine::{
        cpu::CoreType,
        route::{Refusal, Sum, SumRequest},
    },
};
use kernel::{
    cpu::CpuId,
    prelude::*,
    sync::{aref::ARef, Arc},
    task::Task,
};

/// What keeps an event's parts open. Dropping it takes the mutexes of their contexts.
pub(super) struct Held(SmallVec<HeldPart>);

enum HeldPart {
    Own(OwnCounter),
    Pool { _lease: Lease },
}

impl Drop for HeldPart {
    fn drop(&mut self) {
        if let Self::Own(counter) = self {
            counter.set(None);
        }
    }
}

impl Job for Held {
    fn run(self) {}
}

/// Parts that are to be opened on an event's task, or else on its cgroup.
struct Opening {
    task: Option<ARef<Task>>,
    cpu: Option<CpuId>,
    parts: SmallVec<(CounterAttr, OwnCounter)>,
}

impl Opening {
    fn open(&self) -> Result {
        // A part is no longer pending once its event is closed, as it is if the core has refused the opener.
        for (attr, part) in self.parts.iter().filter(|(_, part)| part.is_pending()) {
            let counter = KernelCounter::new(attr, self.cpu, self.task.as_deref(), Purpose::Part);
            part.set(Some(counter?));
        }
        Ok(())
    }
}

impl Job for Opening {
    fn run(self) {
        // It is too late to refuse the event. With a part missing, it has no running time.
        if self.open().is_err() {
            self.parts.iter().for_each(|(_, part)| part.set(None));
        }
    }
}

/// Gives an event its terms.
pub(super) fn open<D>(
    module: &'static ThisModule,
    machine: &LiveMachine,
    pool: &Arc<Pool>,
    event: &NewEvent<'_, D>,
    terms: &mut Terms,
) -> Result<Held> {
    let request = SumRequest::from_words(event.words());
    // A group read has one running time, so there the parts must not be multiplexed on their own.
    let is_pinned = event.is_pinned() || event.has_group_reads();
    // A counter on a CPU can serve every event there, unless a cgroup's other events would keep it waiting.
    let task = event.task().filter(|_| !request.is_pooled);
    let is_on_cgroup = !request.is_pooled
        && !is_pinned
        && is_cgroup(event)
        && pool.overflow.is_by_current(request.pmu);
    let has_own_parts = task.is_some() || is_on_cgroup;

    let (mut sums, mut len) = ([None; CoreType::ALL.len()], 0usize);
    for (entry, kind) in sums.iter_mut().zip(machine.kinds_of(request.pmu)) {
        let sum =
            Sum::resolve(request.words, kind).map_err(|why| refuse(Refusal::Unresolved(why)))?;
        len = sum.terms().fold(len, |len, _| len.saturating_add(1));
        *entry = Some((kind, sum));
    }
    let (mut held, mut unopened) = (Held(SmallVec::new()), SmallVec::new());
    terms.prepare(len, is_pinned)?;
    held.0.reserve(len)?;
    unopened.reserve(if has_own_parts { len } else { 0 })?;

    for &(kind, sum) in sums.iter().map_while(Option::as_ref) {
        let core_type = kind.core_type();
        // The kernel's driver takes no event for a core type that is all offline. The pool opens its own when a CPU comes.
        let is_online = |cpu| cpu::is_online(cpu) && machine.core_type(cpu) == Some(core_type);
        let is_on_task = task.is_some() && cpu::possible().any(is_online);
        if task.is_some() && !is_on_task && !may_count_cpu() {
            continue;
        }
        for (weight, encoding) in sum.terms() {
            let attr = PartAttr {
                core_type,
                encoding,
                filters: event.filters(),
                is_pinned,
                is_exclusive: event.is_exclusive(),
            };
            let (place, part) = if is_on_task || is_on_cgroup {
                let part = OwnCounter::new()?;
                unopened.push_within_capacity((
                    attr.counter_attr(machine)
                        .inherited_with(event)
                        .in_cgroup_of(is_on_cgroup.then(|| event.id())),
                    part.share(),
                ))?;
                (Place::Own(part.share()), HeldPart::Own(part))
            } else {
                let lease = Pool::lease(pool, &attr, event.cpu(), event.id())?;
                (
                    Place::Pool(lease.entry.clone()),
                    HeldPart::Pool { _lease: lease },
                )
            };
            held.0.push_within_capacity(part)?;
            terms.push(Term::new(
                place,
                core_type,
                weight,
                kind.catalogue.counters.width,
            ))?;
        }
    }

    if has_own_parts {
        let opening = Opening {
            task: task.map(Into::into),
            cpu: event.cpu(),
            parts: unopened,
        };
        // The core checks the opener's right to count the task, and finds the cgroup, only after `event_init`.
        match task.is_some_and(|task| event.may_surely_count(task)) {
            true => opening.open()?,
            false => TaskWork::new(module, opening)?.queue(),
        }
    }
    Ok(held)
}
