// SPDX-License-Identifier: GPL-2.0

//! A PMU's files in sysfs: `events/`, `format/` and `status`.

use super::{
    machine::{LiveMachine, Unusable},
    router::{Router, Subject},
};
use crate::{
    abstractions::{
        cpu,
        sysfs::{Group, Groups},
    },
    engine::{
        cpu::CoreType,
        events::{Event, Term, Terms},
        listing::Listing,
        machine::Kind,
        request::pair_of,
        route::{Attr, Refusal, Route},
    },
};
use core::fmt::{self, Display};
use kernel::{error::Result, sync::Arc};

/// The files of the PMU for a core type.
pub(crate) fn groups(pmu: CoreType, router: &Arc<Router>) -> Result<Arc<Groups>> {
    let (mut top, mut events, mut format) = (
        Group::new(None),
        Group::new(Some(c"events")),
        Group::new(Some(c"format")),
    );
    let router = router.clone();
    add_terms(&mut format, router.machine.kind(pmu))?;
    add_events(&mut events, &mut format, &router.machine, pmu)?;
    top.add_live("status", Status { pmu, router })?;
    Groups::new([top, events, format])
}

fn add_terms(format: &mut Group, kind: Option<&Kind>) -> Result {
    let raw = kind.map_or(&[][..], |kind| Term::raw(kind.catalogue.model.scheme));
    let generic = [Term::TYPE, Term::ID, Term::IRQ, Term::IRQ0];
    let spellings = Term::spellings().map(|(term, _)| term);
    for term in raw.iter().copied().chain(generic).chain(spellings) {
        format.add(term.name, "", &term)?;
    }
    Ok(())
}

fn add_events(
    events: &mut Group,
    format: &mut Group,
    machine: &LiveMachine,
    pmu: CoreType,
) -> Result {
    let names = Event::ALL.iter().map(|&event| (event.name(), event));
    for (name, event) in names.chain(Event::ALIASES.iter().copied()) {
        let Some(listing) = Listing::of(machine.catalogues(), event) else {
            continue;
        };
        if listing.pmu == pmu {
            events.add(name, "", &listing.terms)?;
            if let Some(weight) = event.flops_weight() {
                events.add(name, ".scale", &weight)?;
            }
            if let Some(unit) = listing.unit {
                events.add(name, ".unit", &unit)?;
            }
            continue;
        }
        // Another PMU has the file. A one-bit term lets this one take the name without capturing its bare use.
        let has_it = machine
            .kind(pmu)
            .is_some_and(|kind| kind.catalogue.row(event).is_some());
        if let Some(term) = Term::of(event).filter(|_| has_it && event != Event::Interrupts) {
            format.add(name, "", &term)?;
        }
    }
    Ok(())
}

struct Status {
    pmu: CoreType,
    router: Arc<Router>,
}

impl Status {
    /// The route of an event that takes one counter, and that any counter can count.
    fn route(&self, pmu: CoreType, subject: Subject<'_>) -> Result<Route, Refusal> {
        let attr = Attr::counting(pmu, [0, 0, pair_of(Event::Instructions), 0]);
        let kind = self.router.machine.kinds_of(pmu).next();
        match (self.router.route(&attr, subject, Ok(()))?, kind) {
            (Route::CoreType(core_type), _) => self.route(core_type, subject),
            (Route::Direct(_), _) => {
                self.router
                    .route(&attr, subject, self.router.direct.inspect())
            }
            // A cgroup's event is bound to a CPU, so it never spans core types.
            (Route::Composed, Some(kind))
                if pmu == CoreType::Uniform && matches!(subject, Subject::Cgroup) =>
            {
                match kind.core_type() {
                    CoreType::Uniform => Ok(Route::Composed),
                    core_type => self.route(core_type, subject),
                }
            }
            (route, _) => Ok(route),
        }
    }

    fn write_reason(
        &self,
        f: &mut fmt::Formatter<'_>,
        route: Result<Route, Refusal>,
    ) -> fmt::Result {
        const SOFTWARE_ONLY: &str = "so there are software events only";
        let machine = &self.router.machine;
        let Some(kind) = machine.kinds_of(self.pmu).next() else {
            return match machine.unusable {
                Some(Unusable::Broken(why)) => write!(f, "{why}, {SOFTWARE_ONLY}"),
                Some(Unusable::UnknownHybrid) => write!(
                    f,
                    "genpmu does not know this hybrid CPU's core types, {SOFTWARE_ONLY}"
                ),
                None => write!(
                    f,
                    "this CPU has no PMU that genpmu can use, {SOFTWARE_ONLY}"
                ),
            };
        };
        match (route, kind.driver.map(|driver| driver.flaw)) {
            (Err(refusal), _) => refusal.fmt(f),
            (Ok(Route::Shared { why, .. } | Route::Pooled(why)), Some(Some(flaw))) => {
                Refusal::DriverMiscounts(flaw, why).fmt(f)
            }
            (Ok(Route::Shared { why, .. } | Route::Pooled(why)), _) => why.fmt(f),
            (Ok(Route::Direct(_)), Some(Some(flaw))) => flaw.fmt(f),
            (Ok(Route::Direct(_)), Some(None)) => f.write_str(match machine.wants_direct {
                true => "genpmu was loaded with direct=1, and nobody else has the counters",
                false => "the kernel's driver miscounts on another type of core",
            }),
            (Ok(Route::Direct(_)), None) => f.write_str("the kernel has no PMU driver"),
            (Ok(_), _) => f.write_str(
                "this CPU is hybrid, so a task's event has a counter on each type of core",
            ),
        }
    }
}

fn path_name(route: Result<Route, Refusal>) -> &'static str {
    match route {
        Ok(Route::Shared { .. }) => "shared",
        Ok(Route::Direct(_)) => "direct",
        Ok(Route::Composed) => "composed",
        Ok(Route::Pooled(_)) => "pooled",
        _ => "none",
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let machine = &self.router.machine;
        let model = machine
            .kind(self.pmu)
            .map_or("none", |kind| kind.catalogue.model.name);
        let route = self.route(self.pmu, Subject::Task);
        write!(
            f,
            "cpu: {}\nmodel: {model}\npath: {}\nreason: ",
            machine.signature,
            path_name(route)
        )?;
        self.write_reason(f, route)?;
        write!(
            f,
            "\ncgroup-path: {}",
            path_name(self.route(self.pmu, Subject::Cgroup))
        )?;

        if self.pmu == CoreType::Uniform {
            let terms =
                Listing::of(machine.catalogues(), Event::Interrupts).map(|listing| listing.terms);
            let is_hardware = matches!(terms, Some(Terms::Raw(..)));
            return write!(
                f,
                "\ninterrupts: {}",
                if is_hardware { "hardware" } else { "software" }
            );
        }
        f.write_str("\ncpus: ")?;
        let is_own = |&cpu: &_| cpu::is_online(cpu) && machine.core_type(cpu) == Some(self.pmu);
        let mut separator = "";
        for cpu in cpu::possible().filter(is_own) {
            write!(
                f,
                "{}{}",
                core::mem::replace(&mut separator, ","),
                cpu.as_u32()
            )?;
        }
        Ok(())
    }
}
