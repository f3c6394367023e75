// SPDX-License-Identifier: GPL-2.0

//! What a driver keeps for each CPU: its own state, the events that are there, and a timer.

use super::Event;
use crate::{
    abstractions::{cpu, percpu::PerCpu},
    bindings,
};
use core::{
    cell::{Cell, UnsafeCell},
    marker::PhantomData,
    ops::Deref,
    ptr,
};
use kernel::{container_of, cpu::CpuId, prelude::*, sync::Arc, time::Delta, types::Opaque};

/// The part of a driver that counts.
///
/// A method that takes a [`Local`] runs on that CPU with interrupts off, often inside the scheduler: it must not sleep
/// or allocate. One that takes only an event runs on the event's CPU, and may be in an NMI that interrupted any other.
pub(crate) trait Counters: Send + Sync + Sized + 'static {
    /// What it keeps in each event.
    type Event: Send + Sync;
    /// What it keeps for each CPU.
    type Cpu: Default + Send;

    /// The data for a child of an open event. Failing would fail a `fork`.
    fn inherit(&self, parent: &Self::Event) -> Self::Event;
    /// An event is closed. It may sleep.
    fn destroy(backend: &Backend<Self>, event: Self::Event);

    /// Starts counting an event, or says that there is no room for it.
    fn add(local: &mut Local<'_, Self>, event: &Event<Self::Event>) -> bool;
    /// Takes an event's count and stops counting it.
    fn del(local: &mut Local<'_, Self>, event: &Event<Self::Event>);

    /// Does all of [`Self::add`] if that takes little, and says whether it did. With no call in it, it needs no stack frame.
    fn add_quickly(_state: &mut Self::Cpu, _event: &Event<Self::Event>) -> bool {
        false
    }
    /// The same for [`Self::del`], which follows this if it does not finish.
    fn del_quickly(_state: &mut Self::Cpu, _event: &Event<Self::Event>) -> bool {
        false
    }

    /// The core has finished a batch of adds and deletes, which may be empty. A software PMU is not told.
    fn settle(_local: &mut Local<'_, Self>) {}

    /// Goes on after [`Self::stop`].
    fn start(event: &Event<Self::Event>);
    /// Stops an event that keeps its counter, because its group is throttled.
    fn stop(event: &Event<Self::Event>);
    /// Brings an event's count up to date.
    fn read(event: &Event<Self::Event>);

    /// The timer has expired.
    fn tick(local: &mut Local<'_, Self>);
    /// Does what [`Backend::schedule_work`] asked for. It may sleep.
    fn work(_backend: &Backend<Self>) {}

    /// The CPU is online, or has begun to go offline. Events may be added before the one and after the other.
    fn hotplug(_local: &mut Local<'_, Self>) {}
    /// The machine is about to sleep. This is the only CPU left.
    fn suspend(_local: &mut Local<'_, Self>) {}
    /// The machine has woken.
    fn resume(_local: &mut Local<'_, Self>) {}
}

/// # Invariants
///
/// - The cells belong to whoever runs on this slot's CPU with interrupts off.
/// - `residents` links the events that have been added here, by `active_entry`, which the core leaves to drivers.
/// - `timer` is set up, and is queued only on this CPU, and only while `online`.
#[pin_data]
struct Slot<C: Counters> {
    state: UnsafeCell<C::Cpu>,
    online: Cell<bool>,
    /// For the timer to find. It is set before the timer starts.
    backend: Cell<*const Backend<C>>,
    #[pin]
    residents: Opaque<bindings::list_head>,
    #[pin]
    timer: Opaque<bindings::genpmu_timer>,
}

impl<C: Counters> Slot<C> {
    /// # Safety
    ///
    /// The caller must own the slot, and not be iterating over its list. The event must be on no list.
    #[inline]
    unsafe fn link(&self, event: &Event<C::Event>) {
        // SAFETY: By the safety requirements and the invariants.
        unsafe {
            let (head, entry) = (
                self.residents.get(),
                &raw mut (*event.as_raw()).active_entry,
            );
            let next = (*head).next;
            entry.write(bindings::list_head { next, prev: head });
            (*next).prev = entry;
            (*head).next = entry;
        }
    }
}

// SAFETY: By the invariants, one context at a time uses a slot, and its state is `Send`.
unsafe impl<C: Counters> Send for Slot<C> {}
// SAFETY: As above.
unsafe impl<C: Counters> Sync for Slot<C> {}

/// [`Counters`], with their state for each CPU.
#[pin_data(PinnedDrop)]
pub(crate) struct Backend<C: Counters> {
    counters: C,
    slots: PerCpu<Slot<C>>,
    #[pin]
    work: Opaque<bindings::work_struct>,
}

// SAFETY: Work can be queued and cancelled from any thread.
unsafe impl<C: Counters> Send for Backend<C> {}
// SAFETY: As above.
unsafe impl<C: Counters> Sync for Backend<C> {}

impl<C: Counters> Deref for Backend<C> {
    type Target = C;

    #[inline]
    fn deref(&self) -> &C {
        &self.counters
    }
}

impl<C: Counters> Backend<C> {
    /// Its timers work once it has [`super::PowerHooks`].
    pub(crate) fn new(counters: C) -> Result<Arc<Self>> {
        let slots = PerCpu::new(|| {
            pin_init!(Slot::<C> {
                state: UnsafeCell::default(),
                online: Cell::new(false),
                backend: Cell::new(ptr::null()),
                // SAFETY: `head` is valid for writes and pinned.
                residents <- Opaque::ffi_init(|head: *mut bindings::list_head| unsafe {
                    head.write(bindings::list_head { next: head, prev: head })
                }),
                // SAFETY: `timer` is valid for writes and pinned, and it is cancelled on drop.
                timer <- Opaque::ffi_init(|timer: *mut bindings::genpmu_timer| unsafe {
                    bindings::genpmu_timer_setup(timer);
                    (&raw mut (*timer).expire).write(Some(Self::expire));
                }),
            })
        })?;
        // SAFETY: `work` is valid for writes and pinned, and it is cancelled on drop.
        let work = Opaque::ffi_init(|work| unsafe {
            bindings::genpmu_init_work(work, Some(Self::run_work))
        });
        Arc::pin_init(
            pin_init!(Self { counters, slots, work <- work }),
            GFP_KERNEL,
        )
    }

    /// Runs `f` on a CPU and waits for it. It fails if the CPU is offline, or if the caller has interrupts off.
    pub(crate) fn on<R: Send>(
        &self,
        cpu: CpuId,
        f: impl FnOnce(&mut Local<'_, C>) -> R + Send,
    ) -> Result<R> {
        // SAFETY: `run_on` turns interrupts off, and refuses a caller that could have a `Local`.
        cpu::run_on(cpu, || f(&mut unsafe { self.local() }))
    }

    /// Has [`Counters::work`] called soon. Not for use inside the scheduler, since it wakes a thread.
    pub(crate) fn schedule_work(&self) {
        // SAFETY: The work is initialised.
        unsafe { bindings::genpmu_queue_work(self.work.get()) };
    }

    /// Stops every CPU's timer, and waits for those that are running.
    pub(crate) fn cancel_timers(&self) {
        for cpu in cpu::possible() {
            // SAFETY: The timer is set up, and any CPU may cancel it.
            unsafe { bindings::hrtimer_cancel(self.slots.get(cpu).timer.get().cast()) };
        }
    }

    /// # Safety
    ///
    /// For as long as the result lives, interrupts must be off and there must be no other `Local` on this CPU.
    #[inline]
    pub(super) unsafe fn local(&self) -> Local<'_, C> {
        let slot = self.slots.here();
        // SAFETY: By the safety requirements and the slot's invariants.
        let state = unsafe { &mut *slot.state.get() };
        Local {
            state,
            residents: Residents(slot.residents.get(), PhantomData),
            slot,
            backend: self,
        }
    }

    /// # Safety
    ///
    /// For as long as the result lives, interrupts must be off, and no `add` or `del` may be under way on this CPU.
    #[inline]
    pub(in crate::abstractions) unsafe fn residents(&self) -> Residents<'_, C> {
        Residents(self.slots.here().residents.get(), PhantomData)
    }

    /// # Safety
    ///
    /// As for [`Self::local`]. The event must be on no CPU, and if this succeeds it must stay valid until [`Self::del`].
    #[inline]
    pub(super) unsafe fn add(&self, event: &Event<C::Event>) -> c_int {
        // SAFETY: By the safety requirements. The `Local` is gone before the slow path makes its own.
        unsafe {
            let local = self.local();
            if !C::add_quickly(local.state, event) {
                return self.add_slowly(event);
            }
            local.slot.link(event);
        }
        0
    }

    /// # Safety
    ///
    /// As for [`Self::add`].
    #[inline(never)]
    unsafe fn add_slowly(&self, event: &Event<C::Event>) -> c_int {
        // SAFETY: By the safety requirements.
        unsafe {
            let mut local = self.local();
            if !C::add(&mut local, event) {
                return EAGAIN.to_errno();
            }
            local.slot.link(event);
        }
        0
    }

    /// # Safety
    ///
    /// As for [`Self::local`]. [`Self::add`] must have taken the event on this CPU.
    #[inline]
    pub(super) unsafe fn del(&self, event: &Event<C::Event>) {
        // SAFETY: By the safety requirements, the list is ours and the event is on it.
        unsafe {
            let bindings::list_head { next, prev } = (*event.as_raw()).active_entry;
            (*prev).next = next;
            (*next).prev = prev;
            if !C::del_quickly(self.local().state, event) {
                self.del_slowly(event);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::local`].
    #[inline(never)]
    unsafe fn del_slowly(&self, event: &Event<C::Event>) {
        // SAFETY: By the safety requirements.
        C::del(&mut unsafe { self.local() }, event);
    }

    /// # Safety
    ///
    /// Only the timer of a slot may call this.
    unsafe extern "C" fn expire(timer: *mut bindings::genpmu_timer) {
        // SAFETY: The timer runs on its slot's CPU, in a hard interrupt, which no `Local` can be interrupted by. Dropping
        // the backend waits for it.
        unsafe {
            let slot = &*container_of!(Opaque::cast_from(timer), Slot<C>, timer);
            C::tick(&mut (*slot.backend.get()).local());
        }
    }

    /// # Safety
    ///
    /// Only the work of a `Self` may call this.
    unsafe extern "C" fn run_work(work: *mut bindings::work_struct) {
        // SAFETY: Dropping the backend waits for its work.
        C::work(unsafe { &*container_of!(Opaque::cast_from(work), Self, work) });
    }
}

#[pinned_drop]
impl<C: Counters> PinnedDrop for Backend<C> {
    fn drop(self: Pin<&mut Self>) {
        // No CPU is online without the hooks, which hold a reference. So the work cannot start a timer.
        self.cancel_timers();
        // SAFETY: The work is initialised.
        unsafe { bindings::cancel_work_sync(self.work.get()) };
    }
}

/// The current CPU's part of a backend, while interrupts are off.
pub(crate) struct Local<'a, C: Counters> {
    pub(crate) state: &'a mut C::Cpu,
    /// The events that are here, without the one that is being added or deleted.
    pub(crate) residents: Residents<'a, C>,
    slot: &'a Slot<C>,
    backend: &'a Backend<C>,
}

impl<'a, C: Counters> Local<'a, C> {
    #[inline]
    pub(crate) fn backend(&self) -> &'a Backend<C> {
        self.backend
    }

    /// False once the CPU has begun to go offline.
    #[inline]
    pub(crate) fn is_online(&self) -> bool {
        self.slot.online.get()
    }

    /// A timer must not follow a dying CPU's others to a new CPU, so it stops while the CPU is offline.
    pub(super) fn set_online(&mut self, online: bool) {
        self.slot.online.set(online);
        self.cancel_timer();
    }

    /// Has [`Counters::tick`] called once, after about `delay`, unless the CPU is going offline.
    pub(crate) fn set_timer(&self, delay: Delta) {
        if self.is_online() {
            self.slot.backend.set(self.backend);
            // INVARIANT: The timer is pinned to the CPU that starts it.
            // SAFETY: The timer is set up.
            unsafe { bindings::genpmu_timer_start(self.slot.timer.get(), delay.as_nanos() as u64) };
        }
    }

    #[inline]
    pub(crate) fn timer_is_set(&self) -> bool {
        // SAFETY: The timer is set up.
        unsafe { bindings::genpmu_timer_is_queued(self.slot.timer.get()) }
    }

    pub(crate) fn cancel_timer(&self) {
        // SAFETY: The timer is set up. This does not wait, so its own function may call it.
        unsafe { bindings::hrtimer_try_to_cancel(self.slot.timer.get().cast()) };
    }
}

/// The events that are on the current CPU.
///
/// # Invariants
///
/// The pointer is to a slot's list, which does not change for `'a`.
pub(crate) struct Residents<'a, C>(*mut bindings::list_head, PhantomData<&'a C>);

impl<'a, C: Counters> Residents<'a, C> {
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &'a Event<C::Event>> + 'a {
        let (head, mut entry) = (self.0, self.0);
        // SAFETY: By the invariants of `Self` and `Slot`, each entry but the head is in a valid event of this backend.
        core::iter::from_fn(move || unsafe {
            let next = (*entry).next;
            (next != head).then(|| {
                entry = next;
                Event::from_raw(container_of!(next, bindings::perf_event, active_entry))
            })
        })
    }
}
