// SPDX-License-Identifier: GPL-2.0

//! The composed and pooled paths: an event is a weighted sum of *parts*, kernel counters that genpmu opens.
//!
//! A composed event has parts of its own on its task. A pooled event, and as a rule any sum on a CPU or cgroup, shares those
//! of the [`pool`]. Either way it takes their differences as it goes on and off a CPU.

mod open;
mod overflow;
mod part;
mod pool;
mod small_vec;
mod terms;

pub(crate) use pool::Pool;

use self::{
    open::Held,
    terms::{Place, Term, Terms},
};
use crate::{
    abstractions::{
        cpu::IrqsOff,
        hotplug,
        local::Local64,
        percpu::PerCpu,
        perf::{self, Added, Adding, Event, NewEvent, Opened, Pmu},
        syscore,
        task_work::TaskWork,
        workarounds::survivors::Survivors,
    },
    driver::{machine::LiveMachine, refusal::report},
};
use kernel::{prelude::*, str::CString, sync::Arc};

/// What the two paths register with the kernel, in the order in which it is dropped.
pub(crate) struct PartsPath {
    pub(crate) pmu: Pin<KBox<perf::Registration<PartsPmu>>>,
    _syscore: Pin<KBox<syscore::Registration>>,
    _hotplug: Pin<KBox<hotplug::Registration>>,
}

impl PartsPath {
    pub(crate) fn register(
        module: &'static ThisModule,
        machine: &Arc<LiveMachine>,
        pool: &Arc<Pool>,
        survivors: &Arc<Survivors>,
    ) -> Result<Self> {
        let pmu = PartsPmu::new(module, machine.clone(), pool.clone())?;
        Ok(Self {
            _hotplug: hotplug::Registration::new(pool.clone())?,
            _syscore: syscore::Registration::new(pool.clone())?,
            pmu: perf::Registration::new(
                CString::try_from(c"genpmu_parts")?,
                None,
                pmu,
                survivors.clone(),
            )?,
        })
    }
}

/// The PMU to which composed and pooled events are forwarded.
///
/// It is a software PMU, since for any other the core holds a mutex in `event_init` that opening a part needs.
pub(crate) struct PartsPmu {
    /// The number of each CPU's present batch of adds and dels.
    batch: PerCpu<Local64>,
    machine: Arc<LiveMachine>,
    pool: Arc<Pool>,
    module: &'static ThisModule,
}

pub(crate) struct SumEvent {
    terms: Terms,
    /// [`COUNTING`], [`STOPPED`], or [`IDLE`] while it is off its CPU or being updated. An NMI leaves it alone then.
    phase: Local64,
    release: Release,
}

const IDLE: u64 = 0;
const COUNTING: u64 = 1;
const STOPPED: u64 = 2;

impl SumEvent {
    /// Makes it idle if it is counting, and says whether it was.
    #[inline(always)]
    fn pause(&self) -> bool {
        let is_counting = self.phase.get() == COUNTING;
        if is_counting {
            self.phase.set(IDLE);
        }
        is_counting
    }
}

/// What closing an event does with its parts.
enum Release {
    /// Nothing, since they are its parent's.
    Inherited,
    /// Releases them.
    Now { _held: Held },
    /// Releases them before the system call returns. A child's exit can close its parent while it holds its own context's mutex.
    Later(TaskWork<Held>),
}

impl PartsPmu {
    fn new(
        module: &'static ThisModule,
        machine: Arc<LiveMachine>,
        pool: Arc<Pool>,
    ) -> Result<Self> {
        let first_batch = || {
            let batch = Local64::default();
            batch.set(1);
            batch
        };
        Ok(Self {
            batch: PerCpu::new(first_batch)?,
            machine,
            pool,
            module,
        })
    }

    /// Fills in an event's terms.
    fn open(&self, event: &NewEvent<'_, SumEvent>, terms: &mut Terms) -> Result<Release> {
        if let Some(parent) = event.parent() {
            terms.prepare(parent.terms.all().len(), parent.terms.is_all_or_nothing)?;
            for term in parent.terms.all() {
                terms.push(term.inherit())?;
            }
            return Ok(Release::Inherited);
        }
        if !event.is_forwarded() {
            return Err(report(
                &"this PMU takes only what genpmu hands it; open the event on genpmu",
                ENOENT,
            ));
        }
        let held = open::open(self.module, &self.machine, &self.pool, event, terms)?;
        Ok(match event.is_inherited_by_children() {
            true => Release::Later(TaskWork::new(self.module, held)?),
            false => Release::Now { _held: held },
        })
    }

    /// The terms of an event that count on this CPU.
    #[inline(always)]
    fn terms_here<'a>(&self, irqs: &IrqsOff, data: &'a SumEvent) -> &'a [Term] {
        self.machine
            .core_type_here(irqs)
            .map_or(&[], |core_type| data.terms.on(core_type))
    }

    #[inline(never)]
    fn add_slowly<'a>(
        &self,
        irqs: &IrqsOff,
        adding: Adding<'a, SumEvent>,
        batch: Option<u64>,
    ) -> Added<'a> {
        let can_run = self.begin(irqs, adding.event(), batch);
        adding.accept_if(can_run)
    }

    /// Starts counting an event, unless it needs parts that it lacks.
    #[inline(never)]
    fn begin(&self, irqs: &IrqsOff, event: &Event<SumEvent>, batch: Option<u64>) -> bool {
        let data = event.data();
        let is_complete = data
            .terms
            .begin(self.terms_here(irqs, data), irqs, event, batch);
        let can_run = is_complete || !data.terms.is_all_or_nothing;
        data.phase.set(if can_run { COUNTING } else { IDLE });
        can_run
    }

    /// Brings the count of an idle event up to date, and then puts it in the phase `next`.
    #[inline(never)]
    fn update_slowly(
        &self,
        irqs: &IrqsOff,
        event: &Event<SumEvent>,
        batch: Option<u64>,
        next: u64,
    ) {
        let data = event.data();
        data.terms
            .update(self.terms_here(irqs, data), irqs, event, batch);
        data.phase.set(next);
    }
}

#[vtable]
impl Pmu for PartsPmu {
    type Event = SumEvent;

    const SOFTWARE: bool = true;

    fn event_init(&self, event: &NewEvent<'_, SumEvent>) -> Result<Opened<SumEvent>> {
        // It is filled in where it stays, since moving it costs as much as an allocation.
        let mut data = KBox::new_uninit(GFP_KERNEL)?.write(SumEvent {
            terms: Terms::new(),
            phase: Local64::default(),
            release: Release::Inherited,
        });
        data.release = self.open(event, &mut data.terms)?;
        Ok(Opened::Here(data))
    }

    fn destroy(&self, SumEvent { terms, release, .. }: SumEvent) {
        for term in terms.all() {
            if let (Place::Own(part), Release::Later(_)) = (&term.place, &release) {
                // The work that opens the parts may be ahead of the one that releases them.
                part.set(None);
            }
        }
        // The terms go first, so that they never have the last reference to a part.
        drop(terms);
        if let Release::Later(work) = release {
            work.queue();
        }
    }

    #[inline]
    fn add<'a>(&self, irqs: &mut IrqsOff, adding: Adding<'a, SumEvent>) -> Added<'a> {
        let (event, batch) = (adding.event(), self.batch.here().get());
        let data = event.data();
        if data.terms.begin_fast(irqs, event, batch).is_none() {
            return self.add_slowly(irqs, adding, Some(batch));
        }
        data.phase.set(COUNTING);
        adding.accept()
    }

    #[inline]
    fn del(&self, irqs: &mut IrqsOff, event: &Event<SumEvent>) {
        let (data, batch) = (event.data(), self.batch.here().get());
        if data.pause() && data.terms.end_fast(irqs, event, batch).is_none() {
            self.update_slowly(irqs, event, Some(batch), IDLE);
        }
    }

    #[inline]
    fn pmu_enable(&self, _: &mut IrqsOff) {
        self.batch.here().add(1);
    }

    fn start(&self, irqs: &IrqsOff, event: &Event<SumEvent>) {
        if event.data().phase.replace_if(STOPPED, IDLE) {
            self.begin(irqs, event, None);
        }
    }

    fn stop(&self, irqs: &IrqsOff, event: &Event<SumEvent>) {
        if event.data().phase.replace_if(COUNTING, IDLE) {
            self.update_slowly(irqs, event, None, STOPPED);
        }
    }

    #[inline]
    fn read(&self, irqs: &IrqsOff, event: &Event<SumEvent>) {
        let data = event.data();
        if data.pause() {
            match data.terms.update_fast(irqs, event) {
                Some(()) => data.phase.set(COUNTING),
                None => self.update_slowly(irqs, event, None, COUNTING),
            }
        }
    }
}
