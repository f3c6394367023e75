// SPDX-License-Identifier: GPL-2.0

//! Lets a kernel counter follow the cgroup of an event that the current task has opened.
//!
//! This would go if `perf_event_create_kernel_counter` took a cgroup.

use crate::{
    abstractions::perf::{NewEvent, Purpose},
    bindings,
};
use core::ptr::NonNull;
use kernel::{container_of, prelude::*, sync::Mutex};

/// A `perf_cgroup` starts with its css.
type Css = bindings::cgroup_subsys_state;

/// Tells cgroups apart, for as long as they have events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CgroupKey(NonNull<Css>);

/// The cgroup of the event with this id, if the current task has opened that and it is still open.
pub(crate) fn cgroup_of(id: u64) -> Option<CgroupKey> {
    find(id, None)
}

/// Gives a new part the cgroup that `CounterAttr::in_cgroup_of` has asked for, if any.
pub(crate) fn connect<D>(event: &NewEvent<'_, D>) -> Result {
    let id = event.attr().sig_data;
    if id == 0 || event.purpose() != Some(Purpose::Part) {
        return Ok(());
    }
    // A cgroup's event is bound to a CPU, and to no task.
    let field = cgroup_field(event.as_raw()).filter(|_| event.task().is_none());
    // SAFETY: Nothing else can reach a new event.
    let field = unsafe { field.ok_or(EINVAL)?.as_mut() };
    find(id, Some(field)).map(drop).ok_or(ESRCH)
}

/// Finds such a cgroup, and puts a reference on it in `new_cgroup` if that is empty.
///
/// `perf_cgroup_connect` has already made room to schedule the cgroup. `__free_event` puts the reference.
#[inline(never)]
fn find(id: u64, new_cgroup: Option<&mut Option<NonNull<Css>>>) -> Option<CgroupKey> {
    let task = current!().as_ptr();
    // SAFETY: The current task outlasts this call. Its mutex guards its list, which an event leaves before it gives up
    // its cgroup.
    unsafe {
        let _guard = Mutex::<()>::from_raw(&raw mut (*task).perf_event_mutex).lock();
        let head = (&raw mut (*task).perf_event_list).cast::<bindings::list_head>();
        let older = |entry: &*mut bindings::list_head| Some((**entry).prev);
        let event = core::iter::successors(older(&head), older)
            .take_while(|&entry| entry != head)
            .map(|entry| container_of!(entry, bindings::perf_event, owner_entry))
            .find(|&event| (*event).id == id)?;
        let css = cgroup_field(event)?.read()?;
        if let Some(field @ None) = new_cgroup {
            bindings::genpmu_css_get(css.as_ptr());
            *field = Some(css);
        }
        Some(CgroupKey(css))
    }
}

/// `event->cgrp`, in a kernel that has it.
fn cgroup_field(_event: *mut bindings::perf_event) -> Option<NonNull<Option<NonNull<Css>>>> {
    #[cfg(CONFIG_CGROUP_PERF)]
    return NonNull::new(
        _event
            .wrapping_byte_add(core::mem::offset_of!(bindings::perf_event, cgrp))
            .cast(),
    );
    #[cfg(not(CONFIG_CGROUP_PERF))]
    None
}
