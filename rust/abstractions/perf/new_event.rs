// SPDX-License-Identifier: GPL-2.0

//! A `struct perf_event` that is being opened.

use super::kernel_counter::{Filters, Purpose};
use crate::bindings;
use core::{marker::PhantomData, mem::offset_of, ptr};
use kernel::{container_of, cpu::CpuId, task::Task};

type Attr = bindings::perf_event_attr;

/// An event that is being opened.
///
/// # Invariants
///
/// `event` is the argument of a running `event_init`, whose PMU gives its events a `D`. So does that of its parent. If
/// `group_is_locked`, the mutex of its leader's context is held.
pub(crate) struct NewEvent<'a, D> {
    event: *mut bindings::perf_event,
    group_is_locked: bool,
    _data: PhantomData<&'a D>,
}

/// An event that is already in the group of a new one.
pub(crate) enum Member<'a, D> {
    /// It belongs to the same PMU.
    Ours(&'a D),
    /// It belongs to a software PMU, with this number and these values of `config` to `config3`.
    Software(u32, [u64; 4]),
    /// It belongs to another hardware PMU, with this number, `hw.config` and `hw.extra_reg.config`.
    Hardware(u32, [u64; 2]),
}

impl<'a, D> NewEvent<'a, D> {
    /// # Safety
    ///
    /// The arguments must meet the invariants for `'a`.
    pub(super) unsafe fn from_raw(event: *mut bindings::perf_event, group_is_locked: bool) -> Self {
        Self {
            event,
            group_is_locked,
            _data: PhantomData,
        }
    }

    pub(in crate::abstractions) fn as_raw(&self) -> *mut bindings::perf_event {
        self.event
    }

    #[inline]
    pub(in crate::abstractions) fn attr(&self) -> &Attr {
        // SAFETY: Nothing else can reach a new event, and the attr does not change during the callback.
        unsafe { &(*self.as_raw()).attr }
    }

    /// The data of the event that it is inherited from.
    #[inline]
    pub(crate) fn parent(&self) -> Option<&'a D> {
        // SAFETY: By the invariants. The parent, or a child that holds a reference on it, is in the context whose mutex
        // `perf_event_init_context` holds, so it is not destroyed meanwhile.
        unsafe {
            let parent = (*self.event).parent;
            (!parent.is_null()).then(|| &*(*parent).pmu_private.cast())
        }
    }

    /// `config` to `config3`.
    #[inline]
    pub(crate) fn words(&self) -> [u64; 4] {
        // SAFETY: The attr is valid.
        unsafe { words(self.attr()) }
    }

    /// Whether `attr.size` let the kernel read `config2`.
    pub(crate) fn has_config2(&self) -> bool {
        self.attr().size as usize >= offset_of!(Attr, __bindgen_anon_4) + size_of::<u64>()
    }

    /// Whether another PMU has forwarded it, so that the user did not choose its attr's words.
    pub(crate) fn is_forwarded(&self) -> bool {
        // SAFETY: The event is valid.
        unsafe { (*self.event).orig_type != self.attr().type_ }
    }

    /// A number that no other event has had.
    pub(crate) fn id(&self) -> u64 {
        // SAFETY: The event is valid.
        unsafe { (*self.event).id }
    }

    /// The CPU to which it is bound, if it is.
    #[inline]
    pub(crate) fn cpu(&self) -> Option<CpuId> {
        // SAFETY: The event is valid.
        CpuId::from_i32(unsafe { (*self.event).cpu })
    }

    /// The task that it counts. The core has not yet checked that the opener may count it.
    #[inline]
    pub(crate) fn task(&self) -> Option<&'a Task> {
        // SAFETY: The event holds a reference on its target, and `Task` is a transparent `task_struct`.
        unsafe { (*self.event).hw.target.cast::<Task>().as_ref() }
    }

    /// Whether it asks for samples, or for anything that only samples have.
    pub(crate) fn wants_samples(&self) -> bool {
        let attr = self.attr();
        // SAFETY: Each member of the union is an integer.
        let period = unsafe { attr.__bindgen_anon_1.sample_period };
        period != 0
            || attr.precise_ip() != 0
            || attr.sample_type & u64::from(bindings::PERF_SAMPLE_BRANCH_STACK) != 0
    }

    /// Whether it describes records for a ring buffer. `perf stat` asks only for the identifier, and `perf record` for more.
    pub(crate) fn is_recorded(&self) -> bool {
        self.attr().sample_type & !u64::from(bindings::PERF_SAMPLE_IDENTIFIER) != 0
            || self.attr().inherit_stat() != 0
    }

    /// What it leaves out.
    pub(crate) fn filters(&self) -> Filters {
        Filters::of(self.attr())
    }

    /// Whether it has a leader.
    #[inline]
    pub(crate) fn is_in_group(&self) -> bool {
        !ptr::eq(self.leader_attr(), self.attr())
    }

    /// Whether its group is pinned.
    pub(crate) fn is_pinned(&self) -> bool {
        // SAFETY: The leader is valid, and the bit does not change.
        unsafe { Attr::pinned_raw(self.leader_attr()) != 0 }
    }

    /// Whether its group must have the counters to itself.
    pub(crate) fn is_exclusive(&self) -> bool {
        // SAFETY: The leader is valid, and the bit does not change.
        unsafe { Attr::exclusive_raw(self.leader_attr()) != 0 }
    }

    /// Whether it or its leader reads the whole group, with the leader's times.
    pub(crate) fn has_group_reads(&self) -> bool {
        // SAFETY: The leader is valid, and the field does not change.
        let formats = self.attr().read_format | unsafe { (*self.leader_attr()).read_format };
        formats & u64::from(bindings::PERF_FORMAT_GROUP) != 0
    }

    #[inline]
    fn leader_attr(&self) -> *const Attr {
        // SAFETY: The system call holds the leader's file, and a fork has just made the leader.
        unsafe { &raw const (*(*self.event).group_leader).attr }
    }

    /// Whether it can have children.
    pub(crate) fn is_inherited_by_children(&self) -> bool {
        self.attr().inherit() != 0 && self.task().is_some()
    }

    /// Whether its opener is sure to be allowed to count `task`. Otherwise the core decides later, by `ptrace_may_access`.
    pub(crate) fn may_surely_count(&self, task: &Task) -> bool {
        // SAFETY: The task is valid, and `event_init` runs in the opener's context.
        unsafe { bindings::genpmu_may_surely_count(task.as_ptr().cast()) }
    }

    /// Why this module is opening it, if it is.
    #[inline]
    pub(crate) fn purpose(&self) -> Option<Purpose> {
        // SAFETY: The event is valid.
        Purpose::of(unsafe { (*self.event).overflow_handler_context })
    }

    /// The events that are already in its group. A software PMU sees none.
    pub(crate) fn group(&self) -> impl Iterator<Item = Member<'a, D>> + '_ {
        // SAFETY: The event is valid.
        let (leader, pmu) = unsafe { ((*self.event).group_leader, (*self.event).pmu) };
        let has_others = self.group_is_locked && leader != self.event;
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
        // SAFETY: As above. By the invariant, an open event of our PMU has a `D`. The unions of `hw` hold only integers
        // and pointers.
        members.map(move |member| unsafe {
            let number = (*member).attr.type_;
            if (*member).pmu == pmu {
                Member::Ours(&*(*member).pmu_private.cast())
            } else if (*member).event_caps as u32 & bindings::GENPMU_CAP_SOFTWARE != 0 {
                Member::Software(number, words(&raw const (*member).attr))
            } else {
                let hw = &raw const (*member).hw.__bindgen_anon_1.__bindgen_anon_1;
                // The attr of a generic event does not name its PMU. A revoked event has none.
                let number = (*member)
                    .pmu
                    .as_ref()
                    .map_or(number, |pmu| pmu.type_ as u32);
                Member::Hardware(number, [(*hw).config, (*hw).extra_reg.config])
            }
        })
    }
}

/// # Safety
///
/// `attr` must be valid.
#[inline]
unsafe fn words(attr: *const Attr) -> [u64; 4] {
    // SAFETY: Each member of these unions is an integer.
    unsafe {
        [
            (*attr).config,
            (*attr).__bindgen_anon_3.config1,
            (*attr).__bindgen_anon_4.config2,
            (*attr).config3,
        ]
    }
}
