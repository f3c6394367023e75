// SPDX-License-Identifier: GPL-2.0

//! The software path: interrupts and softirqs, from the kernel's accounting and from probes.
//!
//! Each [`event`] holds one of the [`leases`] on the probes, which call the [`observer`].

mod event;
mod leases;
mod observer;

use crate::{
    abstractions::{
        compat::eopnotsupp,
        cpu::IrqsOff,
        irq::{self, lines},
        perf::{self, Added, Adding, Event, EventList, NewEvent, Opened, Pmu},
        work,
        workarounds::survivors::Survivors,
    },
    driver::refusal::{refuse, report},
    engine::{
        events::{Delivery, Quantity, Selection, Software, Source},
        request::{Request, Unresolved},
        route::Refusal,
    },
};
use event::{Method, Modes, SoftwareEvent};
use kernel::{prelude::*, str::CString, sync::Arc};
use leases::{Lease, Leases};
use observer::Observer;

/// What the software path registers with the kernel.
pub(crate) struct SoftwarePath {
    pub(crate) pmu: Pin<KBox<perf::Registration<SoftwarePmu>>>,
}

impl SoftwarePath {
    pub(crate) fn register(survivors: &Arc<Survivors>) -> Result<Self> {
        let name = CString::try_from(c"genpmu_sw")?;
        let pmu = perf::Registration::new(name, None, SoftwarePmu::new()?, survivors.clone())?;
        Ok(Self { pmu })
    }
}

/// The PMU to which the others forward software events. Only a software PMU's events can join any group.
pub(crate) struct SoftwarePmu {
    _poll: work::Registration,
    leases: Arc<Leases>,
    observer: Arc<Observer>,
    delivery: Delivery,
}

impl SoftwarePmu {
    fn new() -> Result<Self> {
        let observer = Arc::new(Observer::new()?, GFP_KERNEL)?;
        let leases = Leases::new(observer.clone())?;
        let delivery = match (irq::is_xen_pv(), irq::is_xen_hvm()) {
            (true, _) => Delivery::XenPv,
            (_, true) => Delivery::XenHvm,
            _ => Delivery::Native,
        };
        Ok(Self {
            _poll: work::Registration::new(leases.clone())?,
            leases,
            observer,
            delivery,
        })
    }

    fn open(&self, event: &NewEvent<'_, SoftwareEvent>) -> Result<SoftwareEvent> {
        let software = match Request::resolve(event.words(), None) {
            Ok(Request::Software(software)) => software,
            other => {
                return Err(refuse(Refusal::Unresolved(
                    other.err().unwrap_or(Unresolved::NoCounters),
                )))
            }
        };
        let filters = event.filters();
        let modes = Modes {
            user: !filters.exclude_user,
            kernel: !filters.exclude_kernel,
        };
        let is_sampling = event.wants_samples();
        let (mut method, mut needs) = Method::choose(software, modes, is_sampling, self.delivery);

        let Software {
            quantity,
            selection,
        } = software;
        let refuse_if = |is_so: bool, why: &str| {
            if is_so {
                Err(report(&why, eopnotsupp()))
            } else {
                Ok(())
            }
        };
        refuse_if(
            filters.exclude_host || filters.exclude_idle,
            "software events cannot exclude the host or the idle task; drop :G or :I",
        )?;
        refuse_if(
            event.wants_branch_stack(),
            "software events have no branch stack; drop -b or -j",
        )?;
        refuse_if(
            is_sampling && self.delivery == Delivery::XenPv,
            "a Xen PV guest cannot sample software events; count them",
        )?;
        refuse_if(
            !irq::KNOWS_EVERY_MODE && (is_sampling || modes.user != modes.kernel),
            "modes and samples of software events need a kernel with the ORC or the frame pointer unwinder",
        )?;
        let no_such_line = |irq| {
            report(
                &format_args!("there is no IRQ {irq}; see /proc/interrupts"),
                EINVAL,
            )
        };
        match selection {
            Selection::From(Source::Timer | Source::Ipi | Source::Other) if self.delivery != Delivery::Native => {
                return Err(report(&"Xen delivers timer interrupts and IPIs on numbered lines; count those with irq=", ENOENT))
            }
            Selection::Softirqs | Selection::Softirq(_) => refuse_if(
                cfg!(CONFIG_PREEMPT_RT) && quantity == Quantity::Time,
                "PREEMPT_RT preempts softirqs, so they cannot be timed; count them",
            )?,
            Selection::Line(irq) if lines::is_nested_in_thread(irq).ok_or_else(|| no_such_line(irq))? => {
                refuse_if(is_sampling || quantity == Quantity::Time, "that line runs in a thread, so it has no time or samples; count it")?;
                if modes.kernel {
                    (method, needs) = (Method::ThreadedLine(irq), 0);
                }
            }
            _ => {}
        }
        let why = "the handlers could not be probed; a hypervisor's and KVM's vectors need CONFIG_KPROBES";
        let lease = Lease::new(&self.leases, needs).map_err(|error| report(&why, error))?;
        Ok(SoftwareEvent::new(method, Some(lease)))
    }
}

#[vtable]
impl Pmu for SoftwarePmu {
    type Event = SoftwareEvent;

    const SOFTWARE: bool = true;

    fn event_init(&self, event: &NewEvent<'_, SoftwareEvent>) -> Result<Opened<SoftwareEvent>> {
        let data = match event.parent() {
            Some(parent) => SoftwareEvent::new(parent.method, None),
            None => self.open(event)?,
        };
        event.prepare_samples();
        Ok(Opened::Here(KBox::new(data, GFP_KERNEL)?))
    }

    #[inline]
    fn add<'a>(&self, irqs: &mut IrqsOff, adding: Adding<'a, SoftwareEvent>) -> Added<'a> {
        self.observer.count_events(1);
        self.start(irqs, adding.event());
        adding.accept()
    }

    #[inline]
    fn del(&self, irqs: &mut IrqsOff, event: &Event<SoftwareEvent>) {
        self.stop(irqs, event);
        self.observer.count_events(-1);
    }

    fn start(&self, _: &IrqsOff, event: &Event<SoftwareEvent>) {
        SoftwareEvent::start(event, &self.observer);
    }

    fn stop(&self, _: &IrqsOff, event: &Event<SoftwareEvent>) {
        SoftwareEvent::stop(event, &self.observer);
    }

    fn read(&self, _: &IrqsOff, event: &Event<SoftwareEvent>) {
        SoftwareEvent::update(event, &self.observer);
    }

    #[inline]
    fn active_events(&self) -> &EventList<SoftwareEvent> {
        &self.observer.events
    }
}
