// SPDX-License-Identifier: GPL-2.0

//! CPU hotplug and system sleep, for a backend.

use super::{Backend, Counters};
use crate::bindings;
use kernel::{container_of, cpu::CpuId, error::to_result, prelude::*, sync::Arc, types::Opaque};

/// Calls [`Counters::hotplug`], [`Counters::suspend`] and [`Counters::resume`].
///
/// # Invariants
///
/// `state` is a hotplug state that it owns. If `registered`, `node` is that state's instance and `syscore` is registered.
#[pin_data(PinnedDrop)]
pub(crate) struct PowerHooks<C: Counters> {
    backend: Arc<Backend<C>>,
    state: bindings::cpuhp_state,
    registered: bool,
    #[pin]
    node: Opaque<bindings::hlist_node>,
    #[pin]
    syscore: Opaque<bindings::syscore>,
}

// SAFETY: The hooks can be removed from any thread.
unsafe impl<C: Counters> Send for PowerHooks<C> {}
// SAFETY: A shared reference gives access to nothing.
unsafe impl<C: Counters> Sync for PowerHooks<C> {}

impl<C: Counters> PowerHooks<C> {
    const SYSCORE: &'static bindings::syscore_ops = &bindings::syscore_ops {
        suspend: Some(Self::suspend),
        resume: Some(Self::resume),
        shutdown: None,
    };

    /// Also reports the CPUs that are online already.
    pub(crate) fn new(backend: Arc<Backend<C>>) -> Result<Pin<KBox<Self>>> {
        let memory = KBox::new_uninit(GFP_KERNEL)?;
        // SAFETY: The name is static, and the callbacks are those of a state with instances.
        let state = unsafe {
            bindings::genpmu_cpuhp_setup(
                c"perf/genpmu:online".as_char_ptr(),
                Some(Self::online),
                Some(Self::offline),
            )
        };
        to_result(state)?;
        // INVARIANT: The state was just allocated.
        let mut this = memory.write(Self {
            backend,
            state,
            registered: false,
            node: Opaque::zeroed(),
            syscore: Opaque::zeroed(),
        });

        // SAFETY: `this` is pinned below without moving, and dropping it removes what is registered here.
        unsafe {
            to_result(bindings::__cpuhp_state_add_instance(
                state,
                this.node.get(),
                true,
            ))?;
            (*this.syscore.get()).ops = Self::SYSCORE;
            (*this.syscore.get()).data = Arc::as_ptr(&this.backend).cast_mut().cast();
            bindings::register_syscore(this.syscore.get());
        }
        this.registered = true;
        Ok(this.into())
    }

    /// # Safety
    ///
    /// `node` must be the instance of a `Self`.
    unsafe fn hotplug(cpu: c_uint, node: *mut bindings::hlist_node, online: bool) -> c_int {
        // SAFETY: Removing the instance waits for hotplug, so the `Self` is alive.
        let backend = unsafe { &(*container_of!(Opaque::cast_from(node), Self, node)).backend };
        // At this state the CPU is online on the way up and on the way down (`kernel/cpu.c`), so the call cannot fail.
        let _ = CpuId::from_u32(cpu).map(|cpu| {
            backend.on(cpu, |local| {
                local.set_online(online);
                C::hotplug(local);
            })
        });
        0
    }

    /// # Safety
    ///
    /// As for [`Self::hotplug`].
    unsafe extern "C" fn online(cpu: c_uint, node: *mut bindings::hlist_node) -> c_int {
        // SAFETY: By the safety requirements.
        unsafe { Self::hotplug(cpu, node, true) }
    }

    /// # Safety
    ///
    /// As for [`Self::hotplug`].
    unsafe extern "C" fn offline(cpu: c_uint, node: *mut bindings::hlist_node) -> c_int {
        // SAFETY: By the safety requirements.
        unsafe { Self::hotplug(cpu, node, false) }
    }

    /// # Safety
    ///
    /// Only `syscore_suspend` may call this, with the data of a `Self`.
    unsafe extern "C" fn suspend(backend: *mut c_void) -> c_int {
        // SAFETY: The hooks keep the backend alive, and tasks that could drop them are frozen. Interrupts are off, and
        // the caller is not inside perf.
        C::suspend(&mut unsafe { (*backend.cast::<Backend<C>>()).local() });
        0
    }

    /// # Safety
    ///
    /// Only `syscore_resume` may call this, with the data of a `Self`.
    unsafe extern "C" fn resume(backend: *mut c_void) {
        // SAFETY: As in `suspend`.
        C::resume(&mut unsafe { (*backend.cast::<Backend<C>>()).local() });
    }
}

#[pinned_drop]
impl<C: Counters> PinnedDrop for PowerHooks<C> {
    fn drop(self: Pin<&mut Self>) {
        // SAFETY: By the invariants. Removing the instance reports each CPU as going offline.
        unsafe {
            if self.registered {
                bindings::unregister_syscore(self.syscore.get());
                bindings::__cpuhp_state_remove_instance(self.state, self.node.get(), true);
            }
            bindings::__cpuhp_remove_state(self.state, false);
        }
    }
}
