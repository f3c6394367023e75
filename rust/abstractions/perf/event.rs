// SPDX-License-Identifier: GPL-2.0

//! Views of `struct perf_event`.

use super::kernel_counter;
use crate::{abstractions::local::Local64, bindings};
use core::{marker::PhantomData, mem::offset_of};
use kernel::{container_of, cpu::CpuId, types::Opaque};

/// An open event that carries a `D`.
///
/// The `D` is in the part of `event->hw` that belongs to the driver, so opening and inheriting allocate nothing.
///
/// # Invariants
///
/// The event is valid, and [`Self::put_data`] has given it a `D`.
#[repr(transparent)]
pub(crate) struct Event<D>(Opaque<bindings::perf_event>, PhantomData<D>);

impl<D> Event<D> {
    /// # Safety
    ///
    /// `event` must meet the invariants for `'a`.
    #[inline]
    pub(super) unsafe fn from_raw<'a>(event: *mut bindings::perf_event) -> &'a Self {
        // SAFETY: `Self` is transparent, and the caller guarantees the rest.
        unsafe { &*event.cast() }
    }

    #[inline]
    pub(super) fn as_raw(&self) -> *mut bindings::perf_event {
        self.0.get()
    }

    #[inline]
    fn data_ptr(event: *mut bindings::perf_event) -> *mut D {
        // The core and the x86 driver use `hw.flags` of any event. For what comes before, see `put_data`.
        const ROOM: usize = offset_of!(bindings::hw_perf_event__bindgen_ty_1__bindgen_ty_1, flags);
        const { assert!(size_of::<D>() <= ROOM && align_of::<D>() <= align_of::<u64>()) };
        event
            .wrapping_byte_add(offset_of!(bindings::perf_event, hw.__bindgen_anon_1))
            .cast()
    }

    /// # Safety
    ///
    /// `event` must be valid, and nothing else may be using it.
    pub(super) unsafe fn put_data(event: *mut bindings::perf_event, data: D) {
        // SAFETY: By the safety requirements, and there is room. Only Intel's driver writes there in another's event,
        // if that asks for branch counters (`intel_set_branch_counter_constr`), which this one now does not.
        unsafe {
            (*event).attr.branch_sample_type = 0;
            Self::data_ptr(event).write(data);
        }
    }

    /// # Safety
    ///
    /// `event` must meet the invariants, and nothing may use its data again.
    pub(super) unsafe fn take_data(event: *mut bindings::perf_event) -> D {
        // SAFETY: By the safety requirements.
        unsafe { Self::data_ptr(event).read() }
    }

    #[inline]
    pub(crate) fn data(&self) -> &D {
        // SAFETY: By the invariant.
        unsafe { &*Self::data_ptr(self.as_raw()) }
    }

    /// What the event has counted.
    #[inline]
    pub(crate) fn count(&self) -> &Local64 {
        // SAFETY: The field is a `local64_t` of a valid event.
        unsafe { Local64::from_ptr((&raw mut (*self.as_raw()).count).cast()) }
    }

    /// A place for the counter's value when it was last read.
    #[inline]
    pub(crate) fn previous(&self) -> &Local64 {
        // SAFETY: The field is a `local64_t` of a valid event.
        unsafe { Local64::from_ptr((&raw mut (*self.as_raw()).hw.prev_count).cast()) }
    }

    /// Whether the event's group must stay on the CPU, or fail.
    pub(crate) fn is_pinned(&self) -> bool {
        // SAFETY: An event is freed an RCU grace period after it has stopped being anyone's leader, and drivers get an
        // `Event` only with interrupts off. The bit does not change, but the rest of the attr can, so this takes no reference.
        unsafe {
            let leader = (&raw const (*self.as_raw()).group_leader).read_volatile();
            bindings::perf_event_attr::pinned_raw(&raw const (*leader).attr) != 0
        }
    }
}

/// An event that is being opened.
///
/// # Invariants
///
/// `event` is the argument of a running `event_init`, whose PMU gives its events a `D`. If `group_is_locked`, the mutex
/// of its leader's context is held.
pub(crate) struct NewEvent<'a, D> {
    event: &'a bindings::perf_event,
    group_is_locked: bool,
    _data: PhantomData<D>,
}

/// An event that is already in the group of a new one.
pub(crate) enum Member<'a, D> {
    /// It belongs to the same PMU.
    Ours(&'a D),
    /// It needs no counter.
    Software,
    /// It belongs to another PMU, which schedules the group.
    Foreign,
}

impl<'a, D: 'a> NewEvent<'a, D> {
    /// # Safety
    ///
    /// The arguments must meet the invariants for `'a`.
    pub(super) unsafe fn from_raw(event: *mut bindings::perf_event, group_is_locked: bool) -> Self {
        // SAFETY: Nothing else can reach a new event.
        let event = unsafe { &*event };
        Self {
            event,
            group_is_locked,
            _data: PhantomData,
        }
    }

    /// `config` to `config3`.
    pub(crate) fn words(&self) -> [u64; 4] {
        let attr = &self.event.attr;
        // SAFETY: Each member of these unions is an integer.
        unsafe {
            [
                attr.config,
                attr.__bindgen_anon_3.config1,
                attr.__bindgen_anon_4.config2,
                attr.config3,
            ]
        }
    }

    /// The CPU to which it is bound, if it is.
    pub(crate) fn cpu(&self) -> Option<CpuId> {
        CpuId::from_i32(self.event.cpu)
    }

    /// Whether it asks for samples, or for anything that only samples have.
    pub(crate) fn wants_samples(&self) -> bool {
        let attr = &self.event.attr;
        // SAFETY: Each member of the union is an integer.
        let period = unsafe { attr.__bindgen_anon_1.sample_period };
        period != 0
            || attr.precise_ip() != 0
            || attr.sample_type & u64::from(bindings::PERF_SAMPLE_BRANCH_STACK) != 0
    }

    pub(crate) fn excludes_user(&self) -> bool {
        self.event.attr.exclude_user() != 0
    }

    pub(crate) fn excludes_kernel(&self) -> bool {
        self.event.attr.exclude_kernel() != 0
    }

    pub(crate) fn excludes_guest(&self) -> bool {
        self.event.attr.exclude_guest() != 0
    }

    pub(crate) fn excludes_host(&self) -> bool {
        self.event.attr.exclude_host() != 0
    }

    pub(crate) fn excludes_idle(&self) -> bool {
        self.event.attr.exclude_idle() != 0
    }

    /// Whether its opener may count what other tasks do on a CPU.
    pub(crate) fn may_count_cpu(&self) -> bool {
        // SAFETY: `event_init` runs in the opener's context.
        unsafe { bindings::genpmu_may_count_cpu() }
    }

    /// Whether [`super::reschedule`] is opening it.
    pub(crate) fn is_for_rescheduling(&self) -> bool {
        self.event.overflow_handler_context == kernel_counter::rescheduling_mark()
    }

    /// The events that are already in its group. A software PMU sees none.
    pub(crate) fn group(&self) -> impl Iterator<Item = Member<'a, D>> + '_ {
        let leader = self.event.group_leader;
        let has_others = self.group_is_locked && !core::ptr::eq(leader, self.event);
        // SAFETY: The mutex keeps the list from changing, and the events on it from being destroyed. The list is a ring,
        // so this ends even if the "leader" is a sibling, which the core refuses only later.
        let members = core::iter::successors(has_others.then_some(leader), move |&member| unsafe {
            let next = container_of!(
                (*member).sibling_list.next,
                bindings::perf_event,
                sibling_list
            );
            (next != leader).then_some(next)
        });
        // SAFETY: As above. By the invariant, an open event of our PMU has a `D`.
        members.map(|member| unsafe {
            if (*member).pmu == self.event.pmu {
                Member::Ours(Event::from_raw(member).data())
            } else if (*member).event_caps as u32 & bindings::GENPMU_CAP_SOFTWARE != 0 {
                Member::Software
            } else {
                Member::Foreign
            }
        })
    }
}

/// Points an attr at a PMU, with these values of `config` to `config3`.
pub(super) fn rewrite(attr: &mut bindings::perf_event_attr, number: u32, words: [u64; 4]) {
    attr.type_ = number;
    [
        attr.config,
        attr.__bindgen_anon_3.config1,
        attr.__bindgen_anon_4.config2,
        attr.config3,
    ] = words;
}
