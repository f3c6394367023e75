// SPDX-License-Identifier: GPL-2.0

//! PMUs for perf's core.
//!
//! C header: `include/linux/perf_event.h`

mod core_pmu;
mod event;
mod event_list;
mod kernel_counter;
mod new_event;
mod part;
mod sample;

pub(super) use core_pmu::any_event;
pub(crate) use core_pmu::CorePmu;
pub(crate) use event::Event;
pub(crate) use event_list::{Added, Adding, EventList};
pub(crate) use kernel_counter::{CounterAttr, Filters, KernelCounter, Purpose};
pub(crate) use new_event::{Member, NewEvent};
pub(crate) use part::{CpuCounters, LocalCounter, OwnCounter, Reading};

use super::{cpu::IrqsOff, sysfs::Groups, workarounds::survivors::Survivors};
use crate::bindings;
use core::ptr;
use kernel::{cpu::CpuId, error::to_result, prelude::*, str::CString, sync::Arc, types::Opaque};

/// Whether the current task may count what other tasks do on a CPU.
pub(crate) fn may_count_cpu() -> bool {
    // SAFETY: No requirements.
    unsafe { bindings::genpmu_may_count_cpu() }
}

/// What becomes of a new event.
pub(crate) enum Opened<D> {
    /// This PMU counts it, and keeps this data in it.
    Here(KBox<D>),
    /// The PMU with this number opens it, with these values of `config` to `config3`. This one never hears of it again.
    Forwarded(u32, [u64; 4]),
}

/// The callbacks of a `struct pmu`.
///
/// Those that take an [`IrqsOff`] run on the event's CPU, often inside the scheduler, and must not sleep or allocate.
/// Those that only share it may be in an NMI that has interrupted any of the others.
#[vtable]
pub(crate) trait Pmu: Send + Sync + Sized + 'static {
    /// What it keeps in each event.
    type Event: Send + Sync;

    /// Whether its events are scheduled as software events, which can join any group.
    const SOFTWARE: bool;

    /// Opens an event, or the copy of one that a new task inherits. It may sleep.
    fn event_init(&self, event: &NewEvent<'_, Self::Event>) -> Result<Opened<Self::Event>>;

    /// Closes an event, after its children. It may sleep, but the mutex of a task's context may be held.
    fn destroy(&self, _data: Self::Event) {}

    /// Starts counting an event, or says that it cannot run now.
    fn add<'a>(&self, irqs: &mut IrqsOff, adding: Adding<'a, Self::Event>) -> Added<'a>;

    /// Takes an event's count and stops counting it.
    fn del(&self, irqs: &mut IrqsOff, event: &Event<Self::Event>);

    /// Goes on after [`Self::stop`].
    fn start(&self, irqs: &IrqsOff, event: &Event<Self::Event>);

    /// Stops an event that stays on its CPU, because its group is throttled.
    fn stop(&self, irqs: &IrqsOff, event: &Event<Self::Event>);

    /// Brings an event's count up to date.
    fn read(&self, irqs: &IrqsOff, event: &Event<Self::Event>);

    /// The core has finished a batch of adds and dels, which may be empty.
    fn pmu_enable(&self, _irqs: &mut IrqsOff) {
        build_error!(kernel::error::VTABLE_DEFAULT_ERROR)
    }

    /// Whether its events must stay off a CPU. Interrupts are off.
    fn filter(&self, _cpu: CpuId) -> bool {
        build_error!(kernel::error::VTABLE_DEFAULT_ERROR)
    }

    /// Whether [`Self::filter`] can ever be true. The core need not call it otherwise.
    fn needs_filter(&self) -> bool {
        Self::HAS_FILTER
    }

    /// A list to keep each event on, from a successful [`Self::add`] until just before [`Self::del`].
    fn active_events(&self) -> &EventList<Self::Event> {
        build_error!(kernel::error::VTABLE_DEFAULT_ERROR)
    }
}

/// A registered PMU.
///
/// # Invariants
///
/// `pmu` is registered, with the callbacks below. Each of its events holds a reference on the module, and has a
/// `KBox<T::Event>` in `pmu_private`.
#[repr(C)]
#[pin_data(PinnedDrop)]
pub(crate) struct Registration<T: Pmu> {
    #[pin]
    pmu: Opaque<bindings::pmu>,
    driver: T,
    survivors: Arc<Survivors>,
    name: CString,
    groups: Option<Arc<Groups>>,
}

// SAFETY: A PMU can be unregistered from any thread.
unsafe impl<T: Pmu> Send for Registration<T> {}
// SAFETY: The methods read only fields of `pmu` that are constant while it is registered.
unsafe impl<T: Pmu> Sync for Registration<T> {}

impl<T: Pmu> Registration<T> {
    /// All of a module's PMUs must share `survivors`.
    pub(crate) fn new(
        name: CString,
        groups: Option<Arc<Groups>>,
        driver: T,
        survivors: Arc<Survivors>,
    ) -> Result<Pin<KBox<Self>>> {
        let (name_ptr, module, needs_filter) = (
            name.as_char_ptr(),
            survivors.module(),
            driver.needs_filter(),
        );
        let attr_groups = groups
            .as_ref()
            .map_or(ptr::null_mut(), |groups| groups.as_ptr());
        // SAFETY: `pmu` is valid for writes and pinned. It is initialised last, so the callbacks find the other fields.
        // Those keep the name and the groups alive until it is unregistered.
        let register = |pmu: *mut bindings::pmu| unsafe {
            pmu.write(bindings::pmu {
                module,
                attr_groups,
                task_ctx_nr: match T::SOFTWARE {
                    true => bindings::perf_sw_context,
                    false => bindings::perf_hw_context,
                },
                event_init: Some(Self::event_init),
                add: Some(Self::add),
                del: Some(Self::del),
                start: Some(Self::start),
                stop: Some(Self::stop),
                read: Some(Self::read),
                pmu_enable: if T::HAS_PMU_ENABLE {
                    Some(Self::pmu_enable)
                } else {
                    None
                },
                pmu_disable: Some(ignore),
                // A group is added inside a batch anyway, so the transactions that the core would supply add only cost.
                start_txn: Some(begin),
                commit_txn: Some(commit),
                cancel_txn: Some(ignore),
                filter: if T::HAS_FILTER && needs_filter {
                    Some(Self::filter)
                } else {
                    None
                },
                ..pin_init::zeroed()
            });
            to_result(bindings::perf_pmu_register(pmu, name_ptr, -1))
        };
        KBox::try_pin_init(
            try_pin_init!(Self { driver, survivors, name, groups, pmu <- Opaque::try_ffi_init(register) }),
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
        let (this, is_child, is_ours) = unsafe {
            let (this, parent) = (Self::of(event), (*event).parent);
            let is_ours = (*event).attr.type_ == this.number()
                && (parent.is_null() || (*parent).pmu == (*event).pmu);
            (this, !parent.is_null(), is_ours)
        };
        // The core offers every PMU the events that have no other taker.
        if !is_ours {
            return ENOENT.to_errno();
        }

        // SAFETY: Its parent, if it has one, is this PMU's. `perf_try_init_event` holds the mutex of the leader's
        // context, except for a software PMU.
        let new_event = unsafe { NewEvent::from_raw(event, !T::SOFTWARE) };
        match this.driver.event_init(&new_event) {
            Ok(Opened::Here(data)) => {
                // INVARIANT: This gives the event its data.
                // SAFETY: Nothing else can reach the event yet. The core calls `destroy` once if this succeeds.
                unsafe {
                    (*event).pmu_private = KBox::into_raw(data).cast();
                    (*event).destroy = Some(Self::destroy);
                    if !is_child {
                        this.survivors
                            .opened(!T::SOFTWARE && (*event).group_leader != event);
                    }
                }
                0
            }
            // A child shares its parent's `pmu_ctx`, so it must stay on that PMU.
            Ok(Opened::Forwarded(..)) if is_child => EINVAL.to_errno(),
            Ok(Opened::Forwarded(number, words)) => {
                // SAFETY: As above. `perf_init_event` starts again when the type has changed.
                kernel_counter::set_event(unsafe { &mut (*event).attr }, number, words);
                ENOENT.to_errno()
            }
            Err(error) => error.to_errno(),
        }
    }

    /// # Safety
    ///
    /// Only the core may call this, as `event->destroy`.
    unsafe extern "C" fn destroy(event: *mut bindings::perf_event) {
        // SAFETY: This is the last callback. The event was never installed, or `perf_remove_from_context` has taken it
        // off its CPU and out of its group, and BPF's maps and its children have put their references.
        unsafe {
            let this = Self::of(event);
            let data = KBox::<T::Event>::from_raw((*event).pmu_private.cast());
            this.driver.destroy(KBox::into_inner(data));
            if (*event).parent.is_null() {
                this.survivors.closed(event);
            }
        }
    }

    /// # Safety
    ///
    /// Only `event_sched_in` may call this. It always asks for the event to be started.
    unsafe extern "C" fn add(event: *mut bindings::perf_event, _flags: c_int) -> c_int {
        // SAFETY: The event is ours and on no CPU. The context's lock is held with interrupts off, outside NMIs and
        // other callbacks. `event_sched_out` calls `del` on this CPU before the event is destroyed.
        unsafe {
            let (driver, event) = (&Self::of(event).driver, Event::from_raw(event));
            let list = if T::HAS_ACTIVE_EVENTS {
                Some(driver.active_events())
            } else {
                None
            };
            driver.add(IrqsOff::unique(), Adding::new(event, list)).0
        }
    }

    /// # Safety
    ///
    /// Only `event_sched_out` may call this.
    unsafe extern "C" fn del(event: *mut bindings::perf_event, _flags: c_int) {
        // SAFETY: The event is active, so `add` took it on this CPU. The context is that of `add`.
        unsafe {
            let (driver, event) = (&Self::of(event).driver, Event::from_raw(event));
            if T::HAS_ACTIVE_EVENTS {
                EventList::remove(event);
            }
            driver.del(IrqsOff::unique(), event);
        }
    }

    /// # Safety
    ///
    /// Only `perf_pmu_enable` may call this, for the PMU of a `Self`.
    unsafe extern "C" fn pmu_enable(pmu: *mut bindings::pmu) {
        // SAFETY: `pmu` is the first field of a `Self`. Each caller has interrupts off, outside NMIs. What a callback
        // can set off, a tracepoint's overflow or BPF program, reaches only `start`, `stop` and `read`.
        unsafe { (*pmu.cast::<Self>()).driver.pmu_enable(IrqsOff::unique()) };
    }

    /// A software event's overflow throttles its group with interrupts on, so an interrupt may just have removed the event.
    ///
    /// # Safety
    ///
    /// `event` must be the argument of a callback of a `Self`, on the CPU where it was last active.
    unsafe fn if_active(
        event: *mut bindings::perf_event,
        callback: fn(&T, &IrqsOff, &Event<T::Event>),
    ) {
        // SAFETY: The core keeps the structure allocated, by RCU. An event that is active here stays so, with its data,
        // while interrupts are off.
        IrqsOff::with(|irqs| unsafe {
            if (&raw const (*event).oncpu).read_volatile() == CpuId::current().into() {
                callback(&Self::of(event).driver, irqs, Event::from_raw(event));
            }
        });
    }

    /// # Safety
    ///
    /// Only the core may call this, for an event of a `Self`.
    unsafe extern "C" fn start(event: *mut bindings::perf_event, _flags: c_int) {
        // SAFETY: By the safety requirements.
        unsafe { Self::if_active(event, T::start) };
    }

    /// # Safety
    ///
    /// As for [`Self::start`].
    unsafe extern "C" fn stop(event: *mut bindings::perf_event, _flags: c_int) {
        // SAFETY: By the safety requirements.
        unsafe { Self::if_active(event, T::stop) };
    }

    /// # Safety
    ///
    /// Only the core or a `LocalCounter` may call this, for an event of a `Self`.
    unsafe extern "C" fn read(event: *mut bindings::perf_event) {
        // SAFETY: Every caller has interrupts off on the CPU where the event is active. The proof is only shared.
        unsafe {
            Self::of(event)
                .driver
                .read(&IrqsOff::new(), Event::from_raw(event))
        };
    }

    /// # Safety
    ///
    /// Only the core may call this, for the PMU of a `Self`.
    unsafe extern "C" fn filter(pmu: *mut bindings::pmu, cpu: c_int) -> bool {
        // SAFETY: `pmu` is the first field of a `Self`.
        let this = unsafe { &*pmu.cast::<Self>() };
        T::HAS_FILTER && CpuId::from_i32(cpu).is_none_or(|cpu| this.driver.filter(cpu))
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
