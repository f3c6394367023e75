// SPDX-License-Identifier: GPL-2.0

//! PMUs for perf's core.
//!
//! A [`Pmu`] decides what becomes of each new event. The [`Counters`] of a [`Backend`] count those that it keeps.
//! Several PMUs can share a backend.
//!
//! C header: `include/linux/perf_event.h`

mod backend;
mod core_pmu;
mod event;
mod kernel_counter;
mod power;

pub(crate) use backend::{Backend, Counters, Local, Residents};
pub(crate) use core_pmu::{CorePmu, RdpmcHook, RdpmcWatcher};
pub(crate) use event::{Event, Member, NewEvent};
pub(crate) use kernel_counter::{reschedule, KernelCounter};
pub(crate) use power::PowerHooks;

use super::sysfs::Groups;
use crate::bindings;
use core::ptr;
use kernel::{cpu::CpuId, error::to_result, prelude::*, str::CString, sync::Arc, types::Opaque};

/// The data that a PMU's events carry.
pub(crate) type Data<T> = <<T as Pmu>::Counters as Counters>::Event;

/// What becomes of a new event.
pub(crate) enum Opened<D> {
    /// This PMU counts it.
    Here(D),
    /// Another PMU opens it, with these values of `config` to `config3`. This one never hears of it again.
    Forwarded(u32, [u64; 4]),
}

/// A source of events.
pub(crate) trait Pmu: Send + Sync + Sized + 'static {
    /// What counts its events.
    type Counters: Counters;

    /// Whether its events can always be added, and so can join any group.
    const SOFTWARE: bool;

    /// Decides about a new event. It may sleep. Inherited events do not come here.
    fn event_init(
        &self,
        backend: &Arc<Backend<Self::Counters>>,
        event: &NewEvent<'_, Data<Self>>,
    ) -> Result<Opened<Data<Self>>>;

    /// Whether there are CPUs on which its events never run.
    fn is_partial(&self) -> bool {
        false
    }

    /// Whether the events of a partial PMU run on this CPU. Interrupts are off.
    fn runs_on(&self, _backend: &Backend<Self::Counters>, _cpu: CpuId) -> bool {
        true
    }
}

/// A registered PMU.
///
/// # Invariants
///
/// `pmu` is registered, with the callbacks below, and each event of it holds a reference on the module.
#[repr(C)]
#[pin_data(PinnedDrop)]
pub(crate) struct Registration<T: Pmu> {
    #[pin]
    pmu: Opaque<bindings::pmu>,
    backend: Arc<Backend<T::Counters>>,
    driver: Arc<T>,
    name: CString,
    groups: Option<Arc<Groups>>,
}

// SAFETY: A PMU can be unregistered from any thread.
unsafe impl<T: Pmu> Send for Registration<T> {}
// SAFETY: The methods read only fields of `pmu` that are constant while it is registered.
unsafe impl<T: Pmu> Sync for Registration<T> {}

impl<T: Pmu> Registration<T> {
    pub(crate) fn new(
        module: &'static ThisModule,
        name: CString,
        groups: Option<Arc<Groups>>,
        driver: Arc<T>,
        backend: Arc<Backend<T::Counters>>,
    ) -> Result<Pin<KBox<Self>>> {
        let name_ptr = name.as_char_ptr();
        let vtable = bindings::pmu {
            module: module.as_ptr().cast(),
            attr_groups: groups
                .as_ref()
                .map_or(ptr::null_mut(), |groups| groups.as_ptr()),
            task_ctx_nr: if T::SOFTWARE {
                bindings::perf_sw_context
            } else {
                bindings::perf_hw_context
            },
            event_init: Some(Self::event_init),
            add: Some(Self::add),
            del: Some(Self::del),
            start: Some(Self::start),
            stop: Some(Self::stop),
            read: Some(Self::read),
            pmu_enable: (!T::SOFTWARE).then_some(Self::enable),
            pmu_disable: Some(ignore),
            // A group is added inside a batch anyway, so the transactions that the core would supply add only cost.
            start_txn: Some(begin),
            commit_txn: Some(commit),
            cancel_txn: Some(ignore),
            filter: driver.is_partial().then_some(Self::filter),
            ..pin_init::zeroed()
        };
        // SAFETY: `pmu` is valid for writes and pinned. It is initialised last, so the callbacks find the other fields.
        // Those keep the name and the groups alive until it is unregistered.
        let register = |pmu: *mut bindings::pmu| unsafe {
            pmu.write(vtable);
            to_result(bindings::perf_pmu_register(pmu, name_ptr, -1))
        };
        KBox::try_pin_init(
            try_pin_init!(Self { backend, driver, name, groups, pmu <- Opaque::try_ffi_init(register) }),
            GFP_KERNEL,
        )
    }

    /// The PMU's number, for `attr.type`.
    pub(crate) fn number(&self) -> u32 {
        // SAFETY: By the invariant.
        unsafe { (*self.pmu.get()).type_ as u32 }
    }

    /// A PMU of the kernel's own x86 driver.
    pub(crate) fn core_pmu(&self, name: &CStr) -> Option<CorePmu> {
        // SAFETY: A PMU that a module registers has a device, on the bus of all PMUs.
        unsafe { CorePmu::find((*(*self.pmu.get()).dev).bus, name) }
    }

    /// # Safety
    ///
    /// `event` must be the argument of a callback of a `Self`, which outlasts `'a`.
    #[inline]
    unsafe fn of<'a>(event: *mut bindings::perf_event) -> &'a Self {
        // SAFETY: The core sets `event->pmu` before `event_init`, and clears it only after `destroy`. `pmu` is the first
        // field. Unregistering waits for every event on `pmu->events`, and by `pmus_srcu` for those not yet on it.
        unsafe { &*(*event).pmu.cast() }
    }

    /// # Safety
    ///
    /// Only `perf_try_init_event` may call this.
    unsafe extern "C" fn event_init(event: *mut bindings::perf_event) -> c_int {
        // SAFETY: This is a callback. The event is new, so nothing else can reach it. It has a parent only in a fork,
        // where the context that is being copied keeps that allocated.
        let (this, parent, is_ours) = unsafe {
            let (this, parent) = (Self::of(event), (*event).parent);
            let is_ours = (*event).attr.type_ == this.number()
                && (parent.is_null() || (*parent).pmu == (*event).pmu);
            (this, parent, is_ours)
        };
        // The core offers every PMU the events that have no other taker.
        if !is_ours {
            return ENOENT.to_errno();
        }

        let opened = if parent.is_null() {
            // SAFETY: `perf_try_init_event` holds the mutex of the leader's context, except for a software PMU.
            this.driver.event_init(&this.backend, &unsafe {
                NewEvent::from_raw(event, !T::SOFTWARE)
            })
        } else {
            // SAFETY: The parent is ours. It, or a child that holds a reference on it, is in the context whose mutex
            // `perf_event_init_context` holds, so it is not destroyed meanwhile.
            let parent = unsafe { Event::from_raw(parent) };
            Ok(Opened::Here(this.backend.inherit(parent.data())))
        };
        match opened {
            // SAFETY: Nothing else can reach the event yet. The core calls `destroy` once if this succeeds.
            Ok(Opened::Here(data)) => unsafe {
                Event::put_data(event, data);
                (*event).destroy = Some(Self::destroy);
                0
            },
            // SAFETY: As above. `perf_init_event` starts again when the type has changed.
            Ok(Opened::Forwarded(number, words)) => unsafe {
                event::rewrite(&mut (*event).attr, number, words);
                ENOENT.to_errno()
            },
            Err(error) => error.to_errno(),
        }
    }

    /// # Safety
    ///
    /// Only the core may call this, as `event->destroy`.
    unsafe extern "C" fn destroy(event: *mut bindings::perf_event) {
        // SAFETY: This is the last callback. The event was never installed, or `perf_remove_from_context` has taken it
        // off its CPU and out of its group, and BPF's maps and its children have put their references.
        unsafe { T::Counters::destroy(&Self::of(event).backend, Event::take_data(event)) };
    }

    /// # Safety
    ///
    /// Only `event_sched_in` may call this. It always asks for the event to be started.
    unsafe extern "C" fn add(event: *mut bindings::perf_event, _flags: c_int) -> c_int {
        // SAFETY: The event is ours and on no CPU. The context's lock is held with interrupts off, outside NMIs, and
        // `event_sched_out` calls `del` on this CPU before the event is destroyed.
        unsafe { Self::of(event).backend.add(Event::from_raw(event)) }
    }

    /// # Safety
    ///
    /// Only `event_sched_out` may call this.
    unsafe extern "C" fn del(event: *mut bindings::perf_event, _flags: c_int) {
        // SAFETY: The event is active, so `add` took it on this CPU. The context is that of `add`.
        unsafe { Self::of(event).backend.del(Event::from_raw(event)) }
    }

    /// # Safety
    ///
    /// Only `perf_pmu_enable` may call this, for the PMU of a `Self`.
    unsafe extern "C" fn enable(pmu: *mut bindings::pmu) {
        // SAFETY: `pmu` is the first field of a `Self`. Each caller has interrupts off, outside NMIs. What a callback
        // can set off, a tracepoint's overflow or BPF program, reaches only `start`, `stop` and `read`.
        T::Counters::settle(&mut unsafe { (*pmu.cast::<Self>()).backend.local() });
    }

    /// # Safety
    ///
    /// Only the core may call this, for an event of a `Self`.
    unsafe extern "C" fn start(event: *mut bindings::perf_event, _flags: c_int) {
        // SAFETY: By the safety requirements.
        T::Counters::start(unsafe { Event::from_raw(event) });
    }

    /// # Safety
    ///
    /// As for [`Self::start`].
    unsafe extern "C" fn stop(event: *mut bindings::perf_event, _flags: c_int) {
        // SAFETY: By the safety requirements.
        T::Counters::stop(unsafe { Event::from_raw(event) });
    }

    /// # Safety
    ///
    /// As for [`Self::start`].
    unsafe extern "C" fn read(event: *mut bindings::perf_event) {
        // SAFETY: By the safety requirements.
        T::Counters::read(unsafe { Event::from_raw(event) });
    }

    /// # Safety
    ///
    /// Only the core may call this, for the PMU of a `Self`.
    unsafe extern "C" fn filter(pmu: *mut bindings::pmu, cpu: c_int) -> bool {
        // SAFETY: `pmu` is the first field of a `Self`.
        let this = unsafe { &*pmu.cast::<Self>() };
        !CpuId::from_i32(cpu).is_some_and(|cpu| this.driver.runs_on(&this.backend, cpu))
    }
}

extern "C" fn ignore(_: *mut bindings::pmu) {}

extern "C" fn begin(_: *mut bindings::pmu, _flags: c_uint) {}

extern "C" fn commit(_: *mut bindings::pmu) -> c_int {
    0
}

#[pinned_drop]
impl<T: Pmu> PinnedDrop for Registration<T> {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: By the invariant. With no `event_unmapped` this cannot fail. It destroys any events that are left,
        // waits for `event_init`, and removes the sysfs files.
        unsafe { bindings::perf_pmu_unregister(self.pmu.get()) };
    }
}
