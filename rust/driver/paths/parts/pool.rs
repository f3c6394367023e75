// SPDX-License-Identifier: GPL-2.0

//! The pool: parts that are left running on each CPU, and shared by every event that needs an equal one.

use super::{overflow::Overflow, part::PartAttr};
use crate::{
    abstractions::{
        cpu::{self, IrqsOff},
        hotplug::Hotplug,
        local::Local64,
        percpu::RawSpinLock,
        perf::{CpuCounters, Event, Filters, KernelCounter, LocalCounter, Purpose, Reading},
        syscore::Syscore,
        task_work::{Job, TaskWork},
        workarounds::cgroup_counter::cgroup_of,
    },
    driver::machine::LiveMachine,
    engine::{cpu::CoreType, events::Encoding},
};
use kernel::{
    cpu::{nr_cpu_ids, CpuId},
    new_mutex,
    prelude::*,
    sync::{Arc, Mutex},
};

#[pin_data]
pub(crate) struct Pool {
    module: &'static ThisModule,
    machine: Arc<LiveMachine>,
    /// Held to change the list or any count of users, and while counters are opened and released.
    #[pin]
    changing: Mutex<()>,
    /// Routing reads this under the mutex of a context, which opening a counter takes. So it has a lock of its own.
    #[pin]
    entries: RawSpinLock<KVec<Arc<Entry>>>,
    /// It is forgotten when the pool is empty, since nothing tells when a shared event is closed.
    #[pin]
    pub(in crate::driver) overflow: Overflow,
}

/// One part, with a counter on each CPU where an event needs it.
pub(super) struct Entry {
    attr: PartAttr,
    counters: CpuCounters<OnCpu>,
    users: Local64,
    /// The users that follow a task to any CPU.
    task_users: Local64,
}

#[derive(Default)]
struct OnCpu {
    /// The batch of adds and dels in which the counter was last read.
    read_in: Local64,
    /// Its id and its [`Reading`] then.
    id: Local64,
    count: Local64,
    waited: Local64,
    /// The users that are bound to this CPU.
    users: Local64,
    /// The ids of the first of those. One that has since been closed may stand in another's place.
    user_ids: [Local64; 8],
    /// Whether the counter counts only the cgroup of its users.
    follows_cgroup: Local64,
}

impl OnCpu {
    /// The id of a user, if the current task has opened them all for one cgroup.
    fn user_of_only_cgroup(&self) -> Option<u64> {
        let (first, others) = self
            .user_ids
            .get(..self.users.get() as usize)?
            .split_first()?;
        let cgroup = cgroup_of(first.get())?;
        let is_only = others.iter().all(|id| cgroup_of(id.get()) == Some(cgroup));
        is_only.then(|| first.get())
    }
}

/// One event's use of an entry, on one CPU or on all. Dropping it takes the mutexes of the CPUs' contexts.
pub(super) struct Lease {
    pool: Arc<Pool>,
    pub(super) entry: Arc<Entry>,
    cpu: Option<CpuId>,
}

impl Pool {
    pub(crate) fn new(module: &'static ThisModule, machine: Arc<LiveMachine>) -> Result<Arc<Self>> {
        Arc::pin_init(
            pin_init!(Self {
                module,
                machine,
                changing <- new_mutex!(()),
                entries <- RawSpinLock::new(KVec::new()),
                overflow <- Overflow::new(),
            }),
            GFP_KERNEL,
        )
    }

    /// Visits the parts in the pool, with interrupts off.
    pub(in crate::driver) fn for_each(&self, visit: &mut dyn FnMut(&PartAttr)) {
        self.entries
            .with(|entries| entries.iter().for_each(|entry| visit(&entry.attr)));
    }

    /// Hears that the current process opens a cgroup's event on the shared path.
    #[inline(never)]
    pub(in crate::driver) fn note_shared(
        pool: &Arc<Self>,
        core_type: CoreType,
        event: (Encoding, Filters),
    ) -> Result {
        let is_empty = pool.entries.with(|entries| entries.is_empty());
        if !is_empty && pool.overflow.note(core_type, event) {
            // Opening a counter takes a mutex that the core may now hold.
            TaskWork::new(pool.module, FollowCgroups(pool.clone(), core_type))?.queue();
        }
        Ok(())
    }

    /// Has a part counted on a CPU, or on all CPUs of its core type. The core refuses a caller who may not count CPUs.
    pub(super) fn lease(
        pool: &Arc<Self>,
        attr: &PartAttr,
        cpu: Option<CpuId>,
        user_id: u64,
    ) -> Result<Lease> {
        let changing = pool.changing.lock();
        let entry = pool.find_or_add(attr)?;
        let on_cpu = cpu.map(|cpu| entry.counters.data(cpu));
        if let Some(id) = on_cpu.and_then(|on_cpu| on_cpu.user_ids.get(on_cpu.users.get() as usize))
        {
            id.set(user_id);
        }
        entry.users.add(1);
        entry.users_of(cpu).add(1);
        let result = cpus_of(cpu).try_for_each(|each| match pool.open(&entry, each, None) {
            // The hotplug callback opens it when the CPU comes back.
            Err(error) if error == ENODEV && cpu.is_none() => Ok(()),
            result => result,
        });
        drop(changing);
        let lease = Lease {
            pool: pool.clone(),
            entry,
            cpu,
        };
        result.map(|()| lease)
    }

    fn find_or_add(&self, attr: &PartAttr) -> Result<Arc<Entry>> {
        let find = |entries: &mut KVec<Arc<Entry>>| {
            entries
                .iter()
                .find(|entry| entry.attr == *attr)
                .cloned()
                .ok_or(entries.len())
        };
        let len = match self.entries.with(find) {
            Ok(entry) => return Ok(entry),
            Err(len) => len,
        };
        let entry = Entry {
            attr: *attr,
            counters: CpuCounters::new()?,
            users: Local64::default(),
            task_users: Local64::default(),
        };
        let entry = Arc::new(entry, GFP_KERNEL)?;
        self.rebuild(
            KVec::with_capacity(len.saturating_add(1), GFP_KERNEL)?,
            &entry,
        );
        Ok(entry)
    }

    /// Moves the entries and a new one into `list`, since nothing may be allocated or freed under the spinlock.
    fn rebuild(&self, mut list: KVec<Arc<Entry>>, new: &Arc<Entry>) {
        self.entries.with(|entries| {
            for entry in Iterator::chain(entries.iter(), [new]) {
                let _ = list.push_within_capacity(entry.clone());
            }
            core::mem::swap(entries, &mut list);
        });
    }

    /// Sees to it that a CPU has a counter: one that follows a user's cgroup, or else one for all of its tasks.
    #[inline(never)]
    fn open(&self, entry: &Entry, cpu: CpuId, user_id: Option<u64>) -> Result {
        if self.machine.core_type(cpu) != Some(entry.attr.core_type) || !cpu::is_online(cpu) {
            return Ok(());
        }
        let (follows_cgroup, wanted) = (
            &entry.counters.data(cpu).follows_cgroup,
            user_id.is_some().into(),
        );
        if follows_cgroup.get() == wanted && entry.counters.is_open(cpu) {
            return Ok(());
        }
        let attr = entry.attr.counter_attr(&self.machine).in_cgroup_of(user_id);
        let counter = KernelCounter::new(&attr, Some(cpu), None, Purpose::Part);
        entry.counters.set(cpu, counter?)?;
        follows_cgroup.set(wanted);
        Ok(())
    }

    /// The entries, for a caller who holds `changing` and may sleep.
    fn entries(&self) -> impl Iterator<Item = Arc<Entry>> + '_ {
        (0..usize::MAX).map_while(|index| self.entry(index))
    }

    #[inline(never)]
    fn entry(&self, index: usize) -> Option<Arc<Entry>> {
        self.entries.with(|entries| entries.get(index).cloned())
    }

    fn set_suspended(&self, irqs: &IrqsOff, suspended: bool) {
        self.entries.with(|entries| {
            for (counter, _) in entries.iter().filter_map(|entry| entry.counters.here(irqs)) {
                counter.set_suspended(suspended);
            }
        });
    }
}

/// An entry's counter on the current CPU.
#[derive(Clone, Copy)]
pub(super) struct PooledCounter<'a>(LocalCounter<'a>, &'a OnCpu);

impl PooledCounter<'_> {
    /// Its id and its totals, if it is active on the kernel's driver.
    ///
    /// Within a `batch` one reading serves all of its users, those that leave and those that arrive. It does so even if the
    /// core has since taken the counter off, as it does to make room for the next cgroup's shared events.
    #[inline(always)]
    pub(super) fn read_if_active(self, width: u8, batch: Option<u64>) -> Option<(u64, Reading)> {
        let Self(counter, on_cpu) = self;
        if batch == Some(on_cpu.read_in.get()) {
            let (count, waited) = (on_cpu.count.get(), on_cpu.waited.get());
            return Some((on_cpu.id.get(), Reading { count, waited }));
        }
        let (reading, id) = (counter.reading_if_active(width)?, counter.id());
        if let Some(batch) = batch {
            on_cpu.id.set(id);
            on_cpu.count.set(reading.count);
            on_cpu.waited.set(reading.waited);
            on_cpu.read_in.set(batch);
        }
        Some((id, reading))
    }

    /// The same for `event`, if it is waiting for its turn.
    #[inline(always)]
    pub(super) fn read_if_waiting<D>(self, event: &Event<D>) -> Option<(u64, Reading)> {
        Some((self.0.id(), self.0.reading_if_waiting(event)?))
    }

    /// Its running time when it last went on or off a counter, or was read.
    #[inline(always)]
    pub(super) fn recorded_running(self) -> u64 {
        self.0.recorded_running()
    }

    /// Whether it is the counter with this id, and has not run since it had this [`Self::recorded_running`].
    #[inline(always)]
    pub(super) fn has_only_waited(self, id: u64, running: u64) -> bool {
        self.0.is_waiting() && self.0.id() == id && self.recorded_running() == running
    }
}

impl Entry {
    #[inline(always)]
    pub(super) fn here<'a>(&'a self, irqs: &'a IrqsOff) -> Option<PooledCounter<'a>> {
        let (counter, on_cpu) = self.counters.here(irqs)?;
        Some(PooledCounter(counter, on_cpu))
    }

    /// The id and the totals of this CPU's counter, in any state.
    #[inline(never)]
    pub(super) fn read<D>(
        &self,
        irqs: &IrqsOff,
        event: &Event<D>,
        width: u8,
        batch: Option<u64>,
    ) -> Option<(u64, Reading)> {
        let pooled @ PooledCounter(counter, _) = self.here(irqs)?;
        let in_any_state = || Some((counter.id(), counter.reading(event, width)?));
        pooled.read_if_active(width, batch).or_else(in_any_state)
    }

    fn users_of(&self, cpu: Option<CpuId>) -> &Local64 {
        cpu.map_or(&self.task_users, |cpu| &self.counters.data(cpu).users)
    }
}

/// One CPU, or all.
fn cpus_of(cpu: Option<CpuId>) -> impl Iterator<Item = CpuId> {
    let ids = cpu.map_or(0..nr_cpu_ids(), |cpu| {
        cpu.as_u32()..cpu.as_u32().saturating_add(1)
    });
    ids.filter_map(CpuId::from_u32)
}

impl Drop for Lease {
    fn drop(&mut self) {
        const ONE_LESS: u64 = 1u64.wrapping_neg();
        let (_changing, entry) = (self.pool.changing.lock(), &self.entry);
        entry.users.add(ONE_LESS);
        entry.users_of(self.cpu).add(ONE_LESS);
        if entry.task_users.get() == 0 {
            let unused = cpus_of(self.cpu).filter(|&cpu| entry.users_of(Some(cpu)).get() == 0);
            unused.for_each(|cpu| entry.counters.close(cpu));
        }
        if entry.users.get() == 0 {
            let is_empty = self.pool.entries.with(|entries| {
                let index = entries.iter().position(|other| Arc::ptr_eq(other, entry));
                if let (Some(index), Some(last)) = (index, entries.pop()) {
                    if let Some(place) = entries.get_mut(index) {
                        *place = last;
                    }
                }
                entries.is_empty()
            });
            if is_empty {
                self.pool.overflow.forget();
            }
        }
    }
}

/// Makes each counter that serves only one cgroup of the current task follow that cgroup, on one type of core.
struct FollowCgroups(Arc<Pool>, CoreType);

impl Job for FollowCgroups {
    fn run(self) {
        let Self(pool, core_type) = self;
        let _changing = pool.changing.lock();
        for entry in pool.entries() {
            // A pinned counter never waits.
            if entry.attr.core_type != core_type
                || entry.attr.is_pinned
                || entry.task_users.get() != 0
            {
                continue;
            }
            for cpu in cpu::possible() {
                if let Some(id) = entry.counters.data(cpu).user_of_only_cgroup() {
                    // If this fails, the old counter stays.
                    let _ = pool.open(&entry, cpu, Some(id));
                }
            }
        }
    }
}

/// A CPU's events die when it goes offline. So do the users that are bound to it, but not those of tasks.
impl Hotplug for Pool {
    fn online(&self, cpu: CpuId) {
        let _changing = self.changing.lock();
        for entry in self.entries() {
            if entry.task_users.get() != 0 {
                // If this fails, the events' running times show that they miss this CPU.
                let _ = self.open(&entry, cpu, None);
            }
        }
    }
}

impl Syscore for Pool {
    fn suspend(&self, irqs: &mut IrqsOff) {
        self.set_suspended(irqs, true);
    }

    fn resume(&self, irqs: &mut IrqsOff) {
        self.set_suspended(irqs, false);
    }
}
