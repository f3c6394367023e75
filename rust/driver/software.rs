// SPDX-License-Identifier: GPL-2.0

//! Interrupts, counted by the kernel's own accounting.
//!
//! The totals cost nothing per interrupt: an event reads them as it goes on and off a CPU. To split them by mode, probes
//! add each interrupt of user mode to the `:u` events that are on the CPU, and take it from the `:k` ones.

use super::{
    refusal::Refusal,
    tally::{self, Dial, Meter, Metered},
    usage::Usage,
};
use crate::{
    abstractions::{
        cpu,
        irq::{
            self,
            probes::{self, Entry, Probes, UserInterrupts},
            Counts, Line, Row,
        },
        perf::{Backend, Counters, Event, Local, NewEvent, Opened, Pmu, Residents},
    },
    engine::request::{Interrupts, Request, Source, Unresolved},
};
use kernel::{new_mutex, prelude::*, sync::Arc, time::Delta};

/// The kernel's counts have 32 bits, which take over half an hour to wrap at two million interrupts a second.
const METER: Meter = Meter {
    index: 0,
    width: 32,
    note: 0,
};
const FOLD_PERIOD: Delta = Delta::from_secs(600);

pub(crate) struct Software {
    events: Usage<()>,
    probes: Usage<Pin<KBox<Probes<Self>>>>,
}

#[derive(Clone)]
enum Selection {
    All,
    From(Source),
    /// Under Xen, an interrupt is in a numbered row and in one or two named ones.
    AllUnderXen,
    Line(Line),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Modes {
    Both,
    User,
    Kernel,
    Neither,
}

pub(crate) struct Counting {
    selection: Selection,
    modes: Modes,
    dial: Dial,
}

/// The PMU to which the others forward interrupt counts. Only a software PMU's events can join any group.
pub(crate) struct SoftwarePmu;

impl Software {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            events: Usage::new(new_mutex!(None))?,
            probes: Usage::new(new_mutex!(None))?,
        })
    }
}

impl Modes {
    fn needs_probes(self) -> bool {
        matches!(self, Self::User | Self::Kernel)
    }
}

#[inline]
fn total(counts: Counts, source: Source) -> u32 {
    match source {
        Source::Timer => counts
            .sum(Row::APIC_TIMER)
            .wrapping_add(counts.sum(Row::HYPERV_TIMER)),
        Source::Ipi => counts.sum(Row::IPI),
        Source::Device => irq::numbered_sum(),
        Source::Nmi => counts.sum(Row::NMI),
        Source::Other => counts
            .sum(Row::PLATFORM)
            .wrapping_add(unprobed_others(counts)),
    }
}

/// The interrupts of [`Source::Other`] that have no tracepoint.
#[inline]
fn unprobed_others(counts: Counts) -> u32 {
    counts
        .sum(Row::HYPERVISOR)
        .wrapping_add(counts.sum(Row::VIRTUALISATION))
}

impl Selection {
    fn new(interrupts: Interrupts) -> Result<Self, Refusal> {
        Ok(match (interrupts, irq::under_xen()) {
            (Interrupts::All, false) => Self::All,
            (Interrupts::All, true) => Self::AllUnderXen,
            (Interrupts::From(Source::Timer | Source::Ipi | Source::Other), true) => {
                return Err(Refusal::HiddenByXen)
            }
            (Interrupts::From(source), _) => Self::From(source),
            (Interrupts::Line(irq), _) => {
                Self::Line(Line::find(irq).ok_or(Refusal::NoSuchLine(irq))?)
            }
        })
    }

    #[inline]
    fn total(&self) -> u32 {
        use Source::{Device, Ipi, Nmi, Other, Timer};
        let counts = Counts::here();
        let add = |sum: u32, source| sum.wrapping_add(total(counts, source));
        match self {
            Self::All => add(add(add(add(total(counts, Timer), Ipi), Device), Nmi), Other),
            Self::AllUnderXen => add(total(counts, Device), Nmi),
            Self::From(source) => total(counts, *source),
            Self::Line(line) => line.count(),
        }
    }

    #[inline]
    fn includes(&self, entry: Entry) -> bool {
        match (self, entry) {
            (Self::Line(line), Entry::Line(irq)) => line.is(irq),
            (Self::All, _)
            | (Self::From(Source::Timer), Entry::Timer)
            | (Self::From(Source::Ipi), Entry::Ipi)
            | (Self::From(Source::Device) | Self::AllUnderXen, Entry::Line(_))
            | (Self::From(Source::Nmi) | Self::AllUnderXen, Entry::Nmi)
            | (Self::From(Source::Other), Entry::Platform) => true,
            _ => false,
        }
    }

    /// Whether the probes would have seen every such interrupt since boot.
    fn can_be_split(&self) -> bool {
        let (timer, other) = match self {
            Self::All => (true, true),
            Self::From(source) => (*source == Source::Timer, *source == Source::Other),
            Self::AllUnderXen | Self::Line(_) => (false, false),
        };
        let unseen = |counts: Counts| {
            (timer && counts.sum(Row::HYPERV_TIMER) != 0) || (other && unprobed_others(counts) != 0)
        };
        probes::SUPPORTED && !cpu::possible().map(Counts::of).any(unseen)
    }
}

impl Metered for Counting {
    #[inline]
    fn dial(&self) -> &Dial {
        &self.dial
    }

    #[inline]
    fn read(&self, _: u32) -> u64 {
        match self.modes {
            Modes::Both | Modes::Kernel => self.selection.total().into(),
            Modes::User | Modes::Neither => 0,
        }
    }
}

impl Counting {
    fn open(backend: &Arc<Backend<Software>>, event: &NewEvent<'_, Self>) -> Result<Self, Refusal> {
        let Request::Software(interrupts) = Request::resolve(event.words(), None)? else {
            return Err(Unresolved::NoCounters.into());
        };
        if event.wants_samples() {
            return Err(Refusal::SoftwareSampling);
        }
        if event.excludes_host() || event.excludes_idle() {
            return Err(Refusal::SoftwareFilter);
        }
        let selection = Selection::new(interrupts)?;
        let modes = match (event.excludes_user(), event.excludes_kernel()) {
            (false, false) => Modes::Both,
            (false, true) => Modes::User,
            (true, false) => Modes::Kernel,
            (true, true) => Modes::Neither,
        };

        if modes.needs_probes() {
            selection
                .can_be_split()
                .then_some(())
                .ok_or(Refusal::UnknownMode)?;
            backend
                .probes
                .enter(|| Probes::new(backend.clone()))
                .map_err(Refusal::Probes)?;
        }
        let Ok(()) = backend
            .events
            .enter(|| Ok::<_, core::convert::Infallible>(()));
        Ok(Self {
            selection,
            modes,
            dial: Dial::new(METER),
        })
    }
}

impl Pmu for SoftwarePmu {
    type Counters = Software;

    const SOFTWARE: bool = true;

    fn event_init(
        &self,
        backend: &Arc<Backend<Software>>,
        event: &NewEvent<'_, Counting>,
    ) -> Result<Opened<Counting>> {
        Counting::open(backend, event)
            .map(Opened::Here)
            .map_err(Refusal::report)
    }
}

impl Counters for Software {
    type Event = Counting;
    type Cpu = ();

    fn inherit(&self, parent: &Counting) -> Counting {
        self.events.share();
        if parent.modes.needs_probes() {
            self.probes.share();
        }
        Counting {
            selection: parent.selection.clone(),
            modes: parent.modes,
            dial: Dial::new(METER),
        }
    }

    fn destroy(backend: &Backend<Self>, event: Counting) {
        if event.modes.needs_probes() {
            backend.probes.leave(|| ());
        }
        backend.events.leave(|| backend.cancel_timers());
    }

    #[inline]
    fn add(local: &mut Local<'_, Self>, event: &Event<Counting>) -> bool {
        if !local.timer_is_set() {
            local.set_timer(FOLD_PERIOD);
        }
        tally::attach(event, |_| None);
        true
    }

    #[inline]
    fn del(_: &mut Local<'_, Self>, event: &Event<Counting>) {
        tally::detach(event);
    }

    fn start(event: &Event<Counting>) {
        tally::start(event);
    }

    fn stop(event: &Event<Counting>) {
        tally::stop(event);
    }

    fn read(event: &Event<Counting>) {
        tally::fold(event);
    }

    fn tick(local: &mut Local<'_, Self>) {
        local.residents.iter().for_each(Self::read);
        if local.residents.iter().next().is_some() {
            local.set_timer(FOLD_PERIOD);
        }
    }

    fn hotplug(local: &mut Local<'_, Self>) {
        Self::tick(local);
    }
}

impl UserInterrupts for Software {
    #[inline]
    fn interrupted(residents: Residents<'_, Self>, entry: Entry) {
        for event in residents.iter() {
            let change = match event.data().modes {
                Modes::User => 1,
                Modes::Kernel => 1u64.wrapping_neg(),
                Modes::Both | Modes::Neither => continue,
            };
            if event.data().dial.is_counting() && event.data().selection.includes(entry) {
                event.count().add(change);
            }
        }
    }
}
