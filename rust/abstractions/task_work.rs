// SPDX-License-Identifier: GPL-2.0

//! Work that runs once the current task holds no lock, and before its system call returns.
//!
//! C header: `include/linux/task_work.h`

use crate::bindings;
use kernel::{
    container_of,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
    types::Opaque,
};

/// Whether any work has been queued since the module was loaded.
static WAS_USED: Atomic<bool> = Atomic::new(false);

/// What a [`TaskWork`] does.
pub(crate) trait Job: Send + 'static {
    /// It may sleep.
    fn run(self);
}

/// What does not depend on the job.
struct Head {
    task_work: Opaque<bindings::callback_head>,
    work: Opaque<bindings::work_struct>,
    module: &'static ThisModule,
    /// [`Item::run`], for the item that this starts.
    run_item: unsafe fn(*mut Head),
}

#[repr(C)]
struct Item<T> {
    head: Head,
    job: T,
}

impl<T: Job> Item<T> {
    /// # Safety
    ///
    /// `head` must own a `KBox<Self>`.
    unsafe fn run(head: *mut Head) {
        // SAFETY: By the safety requirements.
        KBox::into_inner(unsafe { KBox::<Self>::from_raw(head.cast()) })
            .job
            .run();
    }
}

/// A job with the memory to queue it, so that queueing cannot fail.
pub(crate) struct TaskWork<T>(KBox<Item<T>>);

// SAFETY: The C structures are unused until it is queued.
unsafe impl<T: Send> Send for TaskWork<T> {}
// SAFETY: A shared reference gives access to nothing.
unsafe impl<T> Sync for TaskWork<T> {}

impl<T: Job> TaskWork<T> {
    pub(crate) fn new(module: &'static ThisModule, job: T) -> Result<Self> {
        let head = Head {
            task_work: Opaque::zeroed(),
            work: Opaque::zeroed(),
            module,
            run_item: Item::<T>::run,
        };
        Ok(Self(KBox::new(Item { head, job }, GFP_KERNEL)?))
    }

    /// Queues the job, which holds the module until it has run. It goes to a workqueue if this task never returns to
    /// user mode.
    pub(crate) fn queue(self) {
        // SAFETY: The head is the item's first field.
        unsafe { Head::queue(KBox::into_raw(self.0).cast()) }
    }
}

impl Head {
    /// # Safety
    ///
    /// `head` must own the box of its item.
    #[inline(never)]
    unsafe fn queue(head: *mut Self) {
        WAS_USED.store(true, Relaxed);
        // SAFETY: The item stays where it is until one of the two callbacks takes it back. The caller runs module code,
        // so the module is alive.
        unsafe {
            bindings::genpmu_module_get((*head).module.as_ptr().cast());
            if !bindings::genpmu_task_work_add((*head).task_work.get(), Some(Self::run_in_task)) {
                bindings::genpmu_queue_new_work((*head).work.get(), Some(Self::run_in_worker));
            }
        }
    }

    /// # Safety
    ///
    /// `head` must come from [`Self::queue`], and be run once.
    unsafe fn run(head: *mut Self) {
        // SAFETY: By the safety requirements. Neither caller touches its structure after the callback. `queue` took the
        // reference on the module, whose code stays until this returns because of `Barrier`.
        unsafe {
            let module = (*head).module;
            ((*head).run_item)(head);
            bindings::genpmu_module_put(module.as_ptr().cast());
        }
    }

    /// # Safety
    ///
    /// Only `task_work_run` may call this, for a queued item.
    unsafe extern "C" fn run_in_task(work: *mut bindings::callback_head) {
        // SAFETY: By the safety requirements.
        unsafe { Self::run(container_of!(Opaque::cast_from(work), Self, task_work).cast_mut()) }
    }

    /// # Safety
    ///
    /// Only a workqueue may call this, for a queued item.
    unsafe extern "C" fn run_in_worker(work: *mut bindings::work_struct) {
        // SAFETY: By the safety requirements.
        unsafe { Self::run(container_of!(Opaque::cast_from(work), Self, work).cast_mut()) }
    }
}

/// The module must drop one of these when it unloads. That waits for jobs that have put their reference, and were
/// preempted before they left its code.
pub(crate) struct Barrier;

impl Drop for Barrier {
    fn drop(&mut self) {
        if WAS_USED.load(Relaxed) {
            // SAFETY: Unloading may sleep.
            unsafe { bindings::genpmu_synchronize_rcu_tasks() };
        }
    }
}
