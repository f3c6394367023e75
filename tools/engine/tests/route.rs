// SPDX-License-Identifier: GPL-2.0

//! Each request's path or refusal, and which PMU lists each name. The expectations are those of the manual's tables.

use genpmu_engine::{
    catalogue::{Catalogue, MAX_ROWS},
    cpu::{CoreType, Cpu, Signature, Vendor},
    events::{Encoding, Event, Term, Terms},
    hal::Layout,
    listing::Listing,
    machine::{Flaw, KernelDriver, Kind, Machine},
    models,
    request::pair_of,
    route::{
        route, Attr, Binding, Conditions, DirectUnavailable, Member, Refusal, Route, Sum,
        SumRequest,
    },
};

const SKYLAKE: (Vendor, u16, u8) = (Vendor::Intel, 6, 0x5e);
const ALDER_LAKE: (Vendor, u16, u8) = (Vendor::Intel, 6, 0x97);
const PANTHER_LAKE: (Vendor, u16, u8) = (Vendor::Intel, 6, 0xcc);
const PRESCOTT: (Vendor, u16, u8) = (Vendor::Intel, 15, 4);
const PILEDRIVER: (Vendor, u16, u8) = (Vendor::Amd, 0x15, 2);
const ZEN4: (Vendor, u16, u8) = (Vendor::Amd, 0x19, 0x11);
const RAW: u32 = 4;

fn machine((vendor, family, model): (Vendor, u16, u8), wants_direct: bool) -> Machine {
    let signature = Signature {
        vendor,
        family,
        model,
        stepping: 3,
    };
    let mut kinds = [None; 4];
    for catalogue in Catalogue::typical(signature) {
        let core_type = catalogue.cpu.core_type;
        kinds[core_type as usize] = Some(Kind {
            catalogue,
            layout: Layout::of(&catalogue, false),
            driver: Some(KernelDriver {
                pmu: if core_type == CoreType::Atom { 10 } else { RAW },
                flaw: None,
                ignores_offcore: false,
                spans_core_types: false,
            }),
        });
    }
    Machine {
        signature,
        kinds,
        has_driver: true,
        wants_direct,
    }
}

fn with_drivers(mut machine: Machine, change: impl Fn(&mut KernelDriver)) -> Machine {
    machine
        .kinds
        .iter_mut()
        .flatten()
        .flat_map(|kind| &mut kind.driver)
        .for_each(change);
    machine
}

#[derive(Default)]
struct State {
    is_unprivileged: bool,
    is_cgroup: bool,
    has_watchdog: bool,
    direct_is_counting: bool,
    group: Vec<Member>,
    pool: Vec<Encoding>,
    opener_overflows: bool,
}

impl Conditions for State {
    fn may_count_cpu(&self) -> bool {
        !self.is_unprivileged
    }

    fn is_cgroup(&self) -> bool {
        self.is_cgroup
    }

    fn for_each_member(&self, visit: &mut dyn FnMut(Member)) {
        self.group.iter().copied().for_each(visit);
    }

    fn direct_is_free(&self, _: bool) -> Result<(), DirectUnavailable> {
        if self.has_watchdog {
            Err(DirectUnavailable::Busy)
        } else {
            Ok(())
        }
    }

    fn direct_is_counting(&self) -> bool {
        self.direct_is_counting
    }

    fn has_watchdog(&self) -> bool {
        self.has_watchdog
    }

    fn opener_overflows(&self, _: CoreType) -> bool {
        self.opener_overflows
    }

    fn for_each_pooled(&self, _: CoreType, visit: &mut dyn FnMut(Encoding, bool)) {
        self.pool.iter().for_each(|&encoding| visit(encoding, true));
    }
}

fn watchdog() -> State {
    State {
        has_watchdog: true,
        ..State::default()
    }
}

fn named(event: Event) -> Attr {
    Attr::counting(CoreType::Uniform, [0, 0, pair_of(event), 0])
}

fn encoding(config: u64) -> Encoding {
    Encoding { config, config1: 0 }
}

fn raw(config: u64) -> Attr {
    Attr::counting(CoreType::Uniform, [config, 0, 0, 0])
}

/// The path's name, or the refusal's.
fn path(machine: &Machine, attr: Attr, state: &State) -> String {
    let text = match route(machine, &attr, state) {
        Ok(route) => format!("{route:?}"),
        Err(refusal) => format!("{refusal:?}"),
    };
    text.split(['(', ' ']).next().unwrap().into()
}

#[test]
fn one_counter_takes_the_path_of_the_manuals_table() {
    let cgroup = |state| State {
        is_cgroup: true,
        ..state
    };
    let user = |state| State {
        is_unprivileged: true,
        ..state
    };
    for (cpu, wants_direct, state, expected) in [
        (SKYLAKE, false, State::default(), "Shared"),
        (SKYLAKE, false, cgroup(watchdog()), "Pooled"),
        (SKYLAKE, true, State::default(), "Direct"),
        (SKYLAKE, true, cgroup(State::default()), "Direct"),
        (SKYLAKE, true, watchdog(), "Pooled"),
        (SKYLAKE, true, user(watchdog()), "Shared"),
        (ZEN4, true, watchdog(), "Pooled"),
        (PANTHER_LAKE, true, State::default(), "Pooled"),
        (PANTHER_LAKE, true, user(State::default()), "Composed"),
    ] {
        let found = path(
            &machine(cpu, wants_direct),
            named(Event::Instructions),
            &state,
        );
        assert_eq!(found, expected, "{cpu:x?} with direct={wants_direct}");
    }
}

#[test]
fn events_that_must_not_be_multiplexed_alone_are_not_pooled() {
    let (machine, plain) = (machine(SKYLAKE, true), named(Event::Instructions));
    for attr in [
        Attr {
            has_group_reads: true,
            ..plain
        },
        Attr {
            is_pinned_or_exclusive: true,
            ..plain
        },
        Attr {
            samples: true,
            ..plain
        },
        Attr {
            is_part: true,
            ..plain
        },
    ] {
        assert_eq!(path(&machine, attr, &watchdog()), "Shared", "{attr:?}");
    }
}

/// Skylake has four general counters, and Zen 4 six, of which the watchdog takes one. `direct=1` pools all eight.
#[test]
fn the_pool_leaves_a_counter_free_by_default() {
    for (cpu, wants_direct, room) in [
        (SKYLAKE, false, 3),
        (SKYLAKE, true, 8),
        (ZEN4, false, 4),
        (ZEN4, true, 8),
    ] {
        let machine = machine(cpu, wants_direct);
        let mut state = State {
            is_cgroup: true,
            ..watchdog()
        };
        for config in (1..=8).map(|umask| (umask << 8) | 0xc4) {
            if path(&machine, raw(config), &state) == "Pooled" {
                state.pool.push(encoding(config));
            }
        }
        assert_eq!(
            state.pool.len(),
            room,
            "{cpu:x?} with direct={wants_direct}"
        );
        assert_eq!(
            path(&machine, raw(0x1c4), &state),
            "Pooled",
            "an equal event needs no room"
        );
    }
}

#[test]
fn a_process_whose_cgroup_events_overflow_is_not_pooled() {
    let mut state = State {
        pool: vec![encoding(0xc4)],
        opener_overflows: true,
        ..watchdog()
    };
    assert_eq!(path(&machine(ZEN4, true), raw(0xc4), &state), "Pooled");
    state.is_cgroup = true;
    assert_eq!(path(&machine(ZEN4, false), raw(0xc4), &state), "Shared");
}

#[test]
fn a_group_that_needs_the_watchdogs_counter_is_refused() {
    // The kernel's driver adds the enable bits, and AMD's for the host.
    let member = Member::Hardware {
        pmu: RAW,
        encoding: encoding(0x200_0053_00c2),
    };
    let attr = Attr {
        is_in_group: true,
        ..raw(0xc0)
    };
    for (others, has_watchdog, expected) in [
        (4, true, "Shared"),
        (5, true, "NeedsWatchdogCounter"),
        (5, false, "Shared"),
    ] {
        let state = State {
            group: vec![member; others],
            has_watchdog,
            ..State::default()
        };
        assert_eq!(
            path(&machine(ZEN4, false), attr, &state),
            expected,
            "{others} others"
        );
    }
}

#[test]
fn the_parts_of_a_group_that_is_read_as_one_must_fit_together() {
    let flops = named(Event::Flops);
    let member = Member::Sum(SumRequest {
        pmu: CoreType::Uniform,
        words: flops.words,
        is_pooled: false,
    });
    let state = State {
        group: vec![member],
        ..State::default()
    };
    let joining = |attr| Attr {
        is_in_group: true,
        has_group_reads: true,
        ..attr
    };
    let skylake = machine(SKYLAKE, false);
    assert_eq!(
        path(&skylake, joining(named(Event::Instructions)), &state),
        "Shared"
    );
    assert_eq!(
        path(&skylake, joining(named(Event::BranchMisses)), &state),
        "GroupTooBig"
    );
    assert_eq!(path(&skylake, joining(flops), &state), "GroupTooBig");
    assert_eq!(
        path(
            &skylake,
            Attr {
                samples: true,
                ..flops
            },
            &state
        ),
        "SumCannotSample"
    );
}

#[test]
fn a_flawed_driver_gets_only_the_events_that_it_counts_truly() {
    let pentium = with_drivers(machine(PRESCOTT, false), |driver| {
        driver.flaw = Some(Flaw::Pentium4)
    });
    let piledriver = with_drivers(machine(PILEDRIVER, false), |driver| {
        driver.flaw = Some(Flaw::LostConstraints)
    });
    let (instructions, cycles) = (named(Event::Instructions), named(Event::CpuCycles));
    assert_eq!(path(&pentium, instructions, &State::default()), "Direct");
    assert_eq!(path(&pentium, instructions, &watchdog()), "DriverMiscounts");
    assert_eq!(
        path(
            &pentium,
            Attr {
                samples: true,
                ..instructions
            },
            &watchdog()
        ),
        "Shared"
    );
    let misses = Attr {
        samples: true,
        ..named(Event::ReturnMisses)
    };
    assert_eq!(path(&pentium, misses, &watchdog()), "DriverMiscounts");
    assert_eq!(path(&piledriver, cycles, &State::default()), "Direct");
    assert_eq!(path(&piledriver, cycles, &watchdog()), "DriverMiscounts");
    assert_eq!(path(&piledriver, instructions, &watchdog()), "Shared");
}

#[test]
fn a_leader_that_perf_records_is_not_direct() {
    let (machine, leader) = (
        machine(SKYLAKE, true),
        Attr {
            is_recorded: true,
            ..named(Event::Instructions)
        },
    );
    assert_eq!(path(&machine, leader, &State::default()), "Shared");
    assert_eq!(
        path(
            &machine,
            leader,
            &State {
                direct_is_counting: true,
                ..State::default()
            }
        ),
        "Direct"
    );
}

#[test]
fn a_hybrids_event_is_a_sum_or_its_cpus_own() {
    let (machine, state) = (machine(ALDER_LAKE, false), State::default());
    let instructions = named(Event::Instructions);
    let on_atom = Attr {
        cpu: Binding::Cpu(CoreType::Atom),
        samples: true,
        ..instructions
    };
    assert_eq!(route(&machine, &instructions, &state), Ok(Route::Composed));
    assert_eq!(
        route(&machine, &on_atom, &state),
        Ok(Route::CoreType(CoreType::Atom))
    );
    assert_eq!(
        route(
            &machine,
            &Attr {
                pmu: CoreType::Core,
                ..on_atom
            },
            &state
        ),
        Ok(Route::NeverRuns)
    );
    assert_eq!(
        route(&machine, &raw(0xc0), &state),
        Err(Refusal::RawOnHybrid)
    );
    // Gracemont has no event for floating-point operations.
    assert_eq!(
        route(&machine, &named(Event::Flops), &state),
        Err(Refusal::OnOtherPmu(Event::Flops, CoreType::Core))
    );
}

#[test]
fn a_hybrid_that_the_kernel_does_not_know_counts_through_its_one_pmu() {
    let machine = with_drivers(machine(ALDER_LAKE, false), |driver| {
        (driver.pmu, driver.spans_core_types) = (RAW, true)
    });
    let (state, instructions) = (State::default(), named(Event::Instructions));
    assert_eq!(path(&machine, instructions, &state), "Shared");
    assert_eq!(
        path(&machine, named(Event::DtlbLoadMisses), &state),
        "Composed",
        "the core types encode it differently"
    );
    assert_eq!(
        path(
            &machine,
            Attr {
                pmu: CoreType::Atom,
                ..instructions
            },
            &state
        ),
        "Composed",
        "it must not count on both"
    );
}

#[test]
fn an_attr_that_ends_before_the_pair_names_nothing() {
    let short = |attr| Attr {
        has_config2: false,
        ..attr
    };
    let machine = machine(SKYLAKE, false);
    assert_eq!(
        path(&machine, short(raw(0)), &State::default()),
        "ShortAttr"
    );
    assert_eq!(
        path(&machine, short(raw(0xc0)), &State::default()),
        "Shared"
    );
}

#[test]
fn every_name_of_a_core_type_works_by_its_bit() {
    for cpu in [ALDER_LAKE, PANTHER_LAKE] {
        let machine = machine(cpu, false);
        for kind in machine.kinds() {
            for (event, row) in kind.catalogue.rows() {
                let (term, mut words) = (Term::of(event).unwrap(), [0; 4]);
                words[usize::from(term.word)] = term.field.with(1);
                let terms: Vec<_> = Sum::resolve(words, kind).unwrap().terms().collect();
                let parts: Vec<_> = row
                    .parts()
                    .iter()
                    .map(|part| (part.weight, part.encoding))
                    .collect();
                assert_eq!(terms, parts, "{event:?}");
            }
        }
    }
}

#[test]
fn a_hybrid_lists_on_plain_genpmu_what_all_core_types_count() {
    let machine = machine(ALDER_LAKE, false);
    let listing = |event| {
        Listing::of(machine.catalogues(), event).map(|listing| (listing.pmu, listing.terms))
    };
    for event in [
        Event::Instructions,
        Event::Interrupts,
        Event::SwInterruptsIpi,
    ] {
        assert_eq!(
            listing(event),
            Some((CoreType::Uniform, Terms::Pair(event)))
        );
    }
    assert_eq!(
        listing(Event::Flops),
        Some((CoreType::Core, Terms::Pair(Event::Flops)))
    );
    assert_eq!(listing(Event::VecIdleCycles), None);
}

/// A filter like KVM's, which lets only the architectural cycles, instructions and branches through.
#[test]
fn only_rows_that_a_hypervisor_lets_count_are_offered() {
    let bare = machine(SKYLAKE, false).kinds[0].unwrap().catalogue;
    let mut guest = Catalogue::of(Cpu {
        hypervisor: true,
        ..bare.cpu
    })
    .unwrap();
    assert!(guest.row(Event::LlcLoadMisses).is_some());
    guest.keep_rows_that_count(&mut |Encoding { config, .. }| {
        let counts_when_idle = config >> 23 == 0x1ff || config == 0x300;
        counts_when_idle && [0x3c, 0xc0, 0xc4, 0xc5, 0x300].contains(&(config & 0xffff))
    });
    for event in [
        Event::CpuCycles,
        Event::Instructions,
        Event::BranchMisses,
        Event::RefCycles,
    ] {
        assert!(guest.row(event).is_some(), "{event:?}");
    }
    for event in [Event::LlcLoadMisses, Event::CacheMisses, Event::Flops] {
        assert!(guest.row(event).is_none(), "{event:?}");
    }
    for model in models::all() {
        assert!(
            model.rows.iter().copied().flatten().count() <= MAX_ROWS,
            "{}",
            model.name
        );
    }
}
