// SPDX-License-Identifier: GPL-2.0

//! Causes interrupts and softirqs of known length for genpmu's tests, which ask through `/dev/irq_source`.

#[path = "../../../../rust/bindings.rs"]
mod more_bindings;
mod protocol;

use core::ptr;
use kernel::{
    bindings,
    cpu::CpuId,
    error::to_result,
    fs::File,
    miscdevice::{MiscDevice, MiscDeviceOptions, MiscDeviceRegistration},
    prelude::*,
    sync::atomic::{Atomic, Full, Relaxed},
    time::{delay::fsleep, Delta},
    types::Opaque,
};
use protocol::*;

module! {
    type: IrqSource,
    name: "irq_source",
    description: "Causes interrupts for genpmu's tests",
    license: "GPL",
}

#[pin_data]
struct IrqSource {
    #[pin]
    _device: MiscDeviceRegistration<Handlers>,
}

impl kernel::InPlaceModule for IrqSource {
    fn init(_: &'static ThisModule) -> impl PinInit<Self, Error> {
        let options = MiscDeviceOptions {
            name: c"irq_source",
        };
        try_pin_init!(Self { _device <- MiscDeviceRegistration::register(options) })
    }
}

/// What the handlers have yet to cause: bits such as [`THEN_CHILD`].
static PLAN: Atomic<u32> = Atomic::new(0);
/// Whether an NMI is on its way.
static NMI_IS_SENT: Atomic<u32> = Atomic::new(0);
static CHILD_IS_BOUND: Atomic<u32> = Atomic::new(0);
static TASKLET: Atomic<*mut bindings::tasklet_struct> = Atomic::new(ptr::null_mut());
static OVERRUN_NS: Atomic<u64> = Atomic::new(0);

/// Returns by how much it has overrun.
fn wait(nanoseconds: u64) -> u64 {
    // SAFETY: It works in any context.
    let now = || unsafe { bindings::ktime_get_mono_fast_ns() };
    let end = now() + nanoseconds;
    // No PAUSE: QEMU would give the time to another CPU.
    loop {
        if let Some(overrun) = now().checked_sub(end) {
            return overrun;
        }
    }
}

fn spin(nanoseconds: u64) {
    OVERRUN_NS.add(wait(nanoseconds), Relaxed);
}

fn send(cpu: u32, vector: u32) {
    // SAFETY: `apic` is set at boot. The tests name an online CPU.
    unsafe {
        if let Some(send) = (*more_bindings::apic).send_IPI {
            send(cpu as c_int, vector as c_int);
        }
    }
}

/// Sends the vector of [`LINE`] to its CPU. Not every kernel has `irq_inject_interrupt`.
fn raise_line() {
    // SAFETY: The line is requested while the device is open, so it has its data and a vector.
    unsafe { bindings::irq_chip_retrigger_hierarchy(bindings::irq_get_irq_data(LINE)) };
}

fn send_nmi(cpu: u32) {
    NMI_IS_SENT.store(1, Relaxed);
    send(cpu, bindings::NMI_VECTOR);
}

/// Takes a step out of the plan, and says whether it was there.
fn takes(step: u32) -> bool {
    let plan = PLAN.load(Relaxed);
    PLAN.store(plan & !step, Relaxed);
    plan & step != 0
}

/// Waits for the last request's plan, which is late if its CPU has lost a turn. It gives up after 100 ms.
fn await_plan() {
    for _ in 0..100 {
        if PLAN.load(Relaxed) == 0 {
            return;
        }
        fsleep(Delta::from_millis(1));
    }
}

/// What a handler of an interrupt does after its spin.
fn follow_plan() {
    if takes(THEN_CHILD) {
        // SAFETY: Interrupts are off, and the line's flow handler needs no more.
        unsafe { bindings::generic_handle_irq(CHILD) };
    }
    if takes(THEN_NMI) {
        send_nmi(CpuId::current().as_u32());
        while NMI_IS_SENT.load(Relaxed) != 0 {}
    }
    if takes(THEN_TASKLET) {
        let tasklet = TASKLET.load(Relaxed);
        // SAFETY: The tasklet lives while the device is open, and the kernel changes its state atomically. This is
        // `tasklet_schedule` for one that is idle. It is not if ksoftirqd has yet to run the last.
        unsafe {
            let state = Atomic::from_ptr(&raw mut (*tasklet).state);
            if state
                .cmpxchg(0, 1 << bindings::TASKLET_STATE_SCHED, Full)
                .is_ok()
            {
                bindings::__tasklet_schedule(tasklet);
            }
        }
    }
}

extern "C" fn on_line(irq: c_int, _: *mut c_void) -> bindings::irqreturn_t {
    if irq as u32 == CHILD {
        spin(CHILD_NS);
    } else {
        spin(LINE_NS / 2);
        follow_plan();
    }
    bindings::irqreturn::IRQ_HANDLED
}

extern "C" fn on_call(_: *mut c_void) {
    spin(CALL_NS);
    follow_plan();
}

extern "C" fn on_tasklet(_: *mut bindings::tasklet_struct) {
    if takes(THEN_LINE_IN_TASKLET) {
        raise_line();
        // The interrupt comes within a few instructions, and must not overlap the spin that counts.
        wait(200);
    }
    spin(TASKLET_NS);
}

extern "C" fn on_nmi(_: c_uint, _: *mut more_bindings::pt_regs) -> c_int {
    let is_ours = NMI_IS_SENT.xchg(0, Full);
    spin(u64::from(is_ours) * NMI_NS);
    is_ours as c_int
}

/// The handlers, which are registered while the device is open. Only one file can be.
struct Handlers {
    tasklet: Opaque<bindings::tasklet_struct>,
    nmi: Opaque<more_bindings::nmiaction>,
}

// SAFETY: The kernel synchronises its use of both fields, and nothing else uses them after `open`.
unsafe impl Send for Handlers {}
// SAFETY: As above.
unsafe impl Sync for Handlers {}

/// Each device on a shared line needs an id of its own.
const DEVICES: [&CStr; 2] = [c"source-a", c"source-b"];

fn id(device: usize) -> *mut c_void {
    ptr::without_provenance_mut(device + 1)
}

/// Makes a line that has no vector, as a GPIO controller does.
fn bind_child(is_nested_in_thread: bool) -> Result {
    let (handler, thread, status): (bindings::irq_handler_t, bindings::irq_handler_t, _) =
        match is_nested_in_thread {
            true => (None, Some(on_line), bindings::IRQ_NESTED_THREAD),
            false => (Some(on_line), None, 0),
        };
    let name = c"source-child".as_char_ptr();
    // SAFETY: The descriptor is ours once it is allocated, and the chip, the handlers and the name are static.
    unsafe {
        to_result(bindings::__irq_alloc_descs(
            CHILD as c_int,
            CHILD,
            1,
            0,
            ptr::null_mut(),
            ptr::null(),
        ))?;
        let chip = &raw const bindings::dummy_irq_chip;
        bindings::irq_set_chip_and_handler_name(
            CHILD,
            chip,
            Some(bindings::handle_simple_irq),
            ptr::null(),
        );
        bindings::irq_modify_status(CHILD, bindings::IRQ_NOREQUEST as usize, status as usize);
        CHILD_IS_BOUND.store(1, Relaxed);
        to_result(bindings::request_threaded_irq(
            CHILD,
            handler,
            thread,
            0,
            name,
            id(0),
        ))
    }
}

fn unbind_child() {
    if CHILD_IS_BOUND.xchg(0, Full) != 0 {
        // SAFETY: `bind_child` made the line and requested it.
        unsafe {
            bindings::free_irq(CHILD, id(0));
            bindings::irq_free_descs(CHILD, 1);
        }
    }
}

#[vtable]
impl MiscDevice for Handlers {
    type Ptr = Pin<KBox<Self>>;

    fn open(_: &File, _: &MiscDeviceRegistration<Self>) -> Result<Self::Ptr> {
        let this = KBox::pin(
            Self {
                tasklet: Opaque::zeroed(),
                nmi: Opaque::zeroed(),
            },
            GFP_KERNEL,
        )?;
        let (tasklet, nmi) = (this.tasklet.get(), this.nmi.get());
        TASKLET
            .cmpxchg(ptr::null_mut(), tasklet, Full)
            .map_err(|_| EBUSY)?;
        // SAFETY: Both are zeroed and pinned, and the names are static. Dropping `this` undoes all of it.
        unsafe {
            bindings::tasklet_setup(tasklet, Some(on_tasklet));
            let list = &raw mut (*nmi).list;
            list.write(more_bindings::list_head {
                next: list,
                prev: list,
            });
            (*nmi).handler = Some(on_nmi);
            (*nmi).name = DEVICES[0].as_char_ptr();
            to_result(more_bindings::__register_nmi_handler(
                more_bindings::NMI_LOCAL,
                nmi,
            ))?;
            for (device, name) in DEVICES.into_iter().enumerate() {
                let flags = bindings::IRQF_SHARED as usize;
                to_result(bindings::request_threaded_irq(
                    LINE,
                    Some(on_line),
                    None,
                    flags,
                    name.as_char_ptr(),
                    id(device),
                ))?;
            }
        }
        Ok(this)
    }

    fn ioctl(_: Pin<&Self>, _: &File, request: u32, argument: usize) -> Result<isize> {
        let (cpu, detail) = (argument as u32 & 0xff, argument as u32 >> 8);
        await_plan();
        PLAN.store(
            if matches!(request, RAISE_LINE | CALL) {
                detail
            } else {
                0
            },
            Relaxed,
        );
        // SAFETY: The functions take any number, and may be called from a task. `on_call` needs no data.
        unsafe {
            match request {
                RAISE_LINE => raise_line(),
                CALL => to_result(bindings::smp_call_function_single(
                    cpu as c_int,
                    Some(on_call),
                    ptr::null_mut(),
                    false.into(),
                ))?,
                SEND_NMI => send_nmi(cpu),
                SEND_VECTOR => send(cpu, detail),
                BIND_CHILD => bind_child(detail != 0)?,
                UNBIND_CHILD => unbind_child(),
                RUN_CHILD_IN_THREAD if CHILD_IS_BOUND.load(Relaxed) != 0 => {
                    bindings::handle_nested_irq(CHILD)
                }
                TAKE_OVERRUN => return Ok(OVERRUN_NS.xchg(0, Relaxed) as isize),
                _ => return Err(ENOTTY),
            }
        }
        Ok(0)
    }
}

impl Drop for Handlers {
    fn drop(&mut self) {
        if TASKLET.load(Relaxed) != self.tasklet.get() {
            return;
        }
        // SAFETY: `open` registered these, or they warn that it did not. Each waits for its handler.
        unsafe {
            for device in 0..DEVICES.len() {
                bindings::free_irq(LINE, id(device));
            }
            bindings::tasklet_kill(self.tasklet.get());
            more_bindings::unregister_nmi_handler(
                more_bindings::NMI_LOCAL,
                DEVICES[0].as_char_ptr(),
            );
        }
        unbind_child();
        TASKLET.store(ptr::null_mut(), Relaxed);
    }
}
