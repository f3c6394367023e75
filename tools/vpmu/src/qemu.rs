// SPDX-License-Identifier: GPL-2.0

//! The plugin's entry point and callbacks.
//!
//! Two of QEMU's guarantees carry most of the unsafe code. The callbacks of one vCPU run one at a
//! time, on the thread that is running it. The flush callback runs with every vCPU stopped, after
//! all translations are gone.

use crate::block::{Block, Hook};
use crate::block_ref::BlockRef;
use crate::guest::{Guest, Register};
use crate::options::Options;
use crate::signal::Ring;
use crate::sys::{self, Array, Opaque};
use crate::vcpu::Vcpu;
use iced_x86::InstructionInfoFactory;
use std::arch::asm;
use std::cell::{RefCell, UnsafeCell};
use std::ffi::{c_char, c_int, c_uint, CStr};
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

const MAX_INSTRUCTION_LENGTH: usize = 15;
const CR0_PE: u64 = 1;

struct Plugin {
    /// See [`find_current_cpu`].
    current_cpu: usize,
    vcpus: Box<[UnsafeCell<Vcpu>]>,
    /// The address of each vCPU's `CPUState`.
    identities: Box<[AtomicUsize]>,
    /// Owns the blocks that translations point to.
    blocks: Mutex<Vec<Arc<Block>>>,
}

// SAFETY: A `Vcpu` is used only by its own callbacks and by the flush callback, which QEMU never
// overlaps.
unsafe impl Sync for Plugin {}

static PLUGIN: OnceLock<Plugin> = OnceLock::new();
/// The handles of [`Register::NAMES`], which are the same for every vCPU.
static HANDLES: OnceLock<[usize; Register::NAMES.len()]> = OnceLock::new();

thread_local! {
    // SAFETY: QEMU links GLib, and the function has no precondition.
    static BUFFER: *mut Array<u8> = unsafe { sys::g_byte_array_new() };
    static DECODER_INFO: RefCell<InstructionInfoFactory> = RefCell::new(InstructionInfoFactory::new());
}

fn plugin() -> &'static Plugin {
    PLUGIN.get().expect("callbacks follow installation")
}

/// How far QEMU's `current_cpu` is from the thread pointer, if QEMU exports it.
///
/// That is the same in every thread, since the variable is the program's own. A thread-local of a library would cost a call.
fn find_current_cpu() -> Option<usize> {
    let thread: usize;
    // SAFETY: By the x86-64 ABI, the thread pointer points to itself. The null handle searches the whole process, and
    // the name is a C string.
    let variable = unsafe {
        asm!("mov {}, fs:0", out(reg) thread, options(nostack, pure, readonly, preserves_flags));
        sys::dlsym(null_mut(), c"current_cpu".as_ptr())
    };
    (!variable.is_null()).then(|| variable.addr().wrapping_sub(thread))
}

impl Plugin {
    /// The address of the `CPUState` that this thread is running.
    #[inline]
    fn current_cpu(&self) -> usize {
        let identity;
        // SAFETY: Every thread has the variable at this offset.
        unsafe {
            asm!("mov {}, fs:[{}]", out(reg) identity, in(reg) self.current_cpu, options(nostack, readonly, preserves_flags))
        };
        identity
    }
}

/// The state of the vCPU that is running.
///
/// The index that callbacks are given will not do. When vCPUs take turns, as with `-icount`, QEMU
/// compiles in the index of the one that translated the block, and then lets the others run it.
///
/// # Safety
///
/// The caller must be a callback of a vCPU, and call this once.
#[inline]
unsafe fn running_vcpu<'a>() -> &'a mut Vcpu {
    let (plugin, identity) = (plugin(), plugin().current_cpu());
    let mut vcpus = plugin.identities.iter().zip(&plugin.vcpus);
    let (_, vcpu) = vcpus
        .find(|(each, _)| each.load(Relaxed) == identity)
        .expect("a vCPU is initialised before it runs");
    // SAFETY: No other callback of the vCPU is running, so nothing else refers to its state.
    unsafe { &mut *vcpu.get() }
}

/// The vCPU of the running callback.
///
/// # Invariants
///
/// It exists only inside a callback that QEMU lets read and write registers.
struct Current(());

/// Lends `call` this thread's byte array, holding `contents`, and returns the number left in it.
fn with_buffer(contents: &[u8], call: impl FnOnce(*mut Array<u8>) -> bool) -> Option<u64> {
    let buffer = BUFFER.with(|buffer| *buffer);
    // SAFETY: The array lives as long as the thread, and is resized to fit before the copy.
    unsafe {
        sys::g_byte_array_set_size(buffer, contents.len() as c_uint);
        (*buffer).data.copy_from(contents.as_ptr(), contents.len());
    }
    call(buffer).then(|| {
        let mut bytes = [0; 8];
        // SAFETY: The array holds `len` bytes, and no more are copied than `bytes` takes.
        unsafe {
            bytes
                .as_mut_ptr()
                .copy_from((*buffer).data, bytes.len().min((*buffer).len as usize))
        };
        u64::from_le_bytes(bytes)
    })
}

fn handle(register: Register) -> Opaque {
    HANDLES.get().expect("a vCPU is initialised before it runs")[register.0] as Opaque
}

impl Guest for Current {
    fn get(&self, register: Register) -> u64 {
        // SAFETY: By the invariant there is a current vCPU. The handle is QEMU's own.
        with_buffer(&[], |buffer| unsafe {
            sys::qemu_plugin_read_register(handle(register), buffer)
        })
        .expect("the callback may read registers")
    }

    fn set(&self, register: Register, value: u64) {
        // SAFETY: As for `get`. No register in `Register::NAMES` is wider than the buffer.
        with_buffer(&value.to_le_bytes(), |buffer| unsafe {
            sys::qemu_plugin_write_register(handle(register), buffer)
        })
        .expect("the callback may write registers");
    }

    fn read_virtual(&self, address: u64) -> Option<u64> {
        // SAFETY: By the invariant there is a current vCPU. QEMU sizes the buffer.
        with_buffer(&[], |buffer| unsafe {
            sys::qemu_plugin_read_memory_vaddr(address, buffer, 8)
        })
    }

    fn write_virtual(&self, address: u64, byte: u8) {
        // SAFETY: By the invariant there is a current vCPU.
        with_buffer(&[byte], |buffer| unsafe {
            sys::qemu_plugin_write_memory_vaddr(address, buffer)
        })
        .expect("the address is mapped");
    }

    fn read_physical(&self, address: u64) -> u32 {
        // SAFETY: By the invariant there is a current vCPU. QEMU sizes the buffer.
        with_buffer(&[], |buffer| unsafe {
            sys::qemu_plugin_read_memory_hwaddr(address, buffer, 4) == 0
        })
        .expect("the machine has a local APIC") as u32
    }

    fn write_physical(&self, address: u64, value: u32) {
        // SAFETY: By the invariant there is a current vCPU.
        with_buffer(&value.to_le_bytes(), |buffer| unsafe {
            sys::qemu_plugin_write_memory_hwaddr(address, buffer) == 0
        })
        .expect("the machine has a local APIC");
    }
}

unsafe extern "C" fn on_vcpu_init(index: c_uint, _: Opaque) {
    // QEMU sets `current_cpu` for this callback, whose index is true.
    plugin().identities[index as usize].store(plugin().current_cpu(), Relaxed);
    HANDLES.get_or_init(|| {
        // SAFETY: This callback has a current vCPU. QEMU returns an array of `len` descriptors with
        // C strings for names, which is ours to free.
        unsafe {
            let array = sys::qemu_plugin_get_registers();
            let registers = std::slice::from_raw_parts((*array).data, (*array).len as usize);
            let handles = Register::NAMES.map(|name| {
                let named = registers
                    .iter()
                    .find(|each| CStr::from_ptr(each.name).to_bytes() == name.as_bytes());
                named.expect("the guest is x86-64").handle as usize
            });
            sys::g_array_unref(array);
            handles
        }
    });
}

unsafe extern "C" fn on_translation(tb: Opaque, _: Opaque) {
    // INVARIANT: QEMU gives the translation callback the registers, as they are at the block's start.
    let guest = Current(());
    // SAFETY: `tb` is valid during this callback.
    let address = unsafe { sys::qemu_plugin_tb_vaddr(tb) };
    let ring = if address >> 63 != 0 {
        Ring::Kernel
    } else if guest.get(Register::CR0) & CR0_PE == 0 {
        // SAFETY: `tb` is valid during this callback.
        return unsafe {
            sys::qemu_plugin_register_vcpu_tb_exec_cb(tb, on_real_mode, sys::CB_NO_REGS, null_mut())
        };
    } else if guest.get(Register::CS) & 3 == 3 {
        Ring::User
    } else {
        // Firmware and the kernel's decompressor run at full speed.
        return;
    };
    // SAFETY: `tb` is valid during this callback.
    unsafe { instrument(tb, address, ring) };
}

/// # Safety
///
/// `tb` must be the block that QEMU is translating.
unsafe fn instrument(tb: Opaque, address: u64, ring: Ring) {
    // SAFETY: The caller vouches for `tb`, and so for the instructions in it.
    let insns: Vec<_> = unsafe {
        (0..sys::qemu_plugin_tb_n_insns(tb))
            .map(|index| sys::qemu_plugin_tb_get_insn(tb, index))
            .collect()
    };
    let mut code = Vec::with_capacity(insns.len() * MAX_INSTRUCTION_LENGTH);
    let copy = |&insn: &Opaque| {
        let mut bytes = [0; MAX_INSTRUCTION_LENGTH];
        // SAFETY: `insn` is in `tb`, and QEMU copies no more than it is told to.
        let length = unsafe { sys::qemu_plugin_insn_data(insn, bytes.as_mut_ptr(), bytes.len()) };
        code.extend_from_slice(&bytes[..length]);
        length as u8
    };
    let lengths: Vec<_> = insns.iter().map(copy).collect();
    // SAFETY: The instruction is in `tb`.
    let address = match unsafe { sys::qemu_plugin_insn_haddr(insns[0]) } as u64 {
        0 => address,
        in_host_memory => in_host_memory,
    };
    let block = Arc::new(
        DECODER_INFO.with_borrow_mut(|info| Block::decode(address, ring, &code, &lengths, info)),
    );

    // SAFETY: The handles are those of `tb`. Each callback gets the data and the access to registers
    // that it expects, and `blocks` keeps the block until its translation is gone.
    unsafe {
        sys::qemu_plugin_register_vcpu_tb_exec_cb(
            tb,
            on_block,
            sys::CB_RW_REGS,
            ptr::without_provenance_mut(BlockRef::new(&*Arc::as_ptr(&block)).into_raw()),
        );
        if block.may_branch_into_itself {
            sys::qemu_plugin_register_vcpu_insn_exec_cb(
                insns[insns.len() - 1],
                on_branch,
                sys::CB_NO_REGS,
                null_mut(),
            );
        }
        let mut has_sequel = false;
        for (index, (&insn, instruction)) in insns.iter().zip(&block.instructions).enumerate() {
            let data = ptr::without_provenance_mut(index);
            if has_sequel || instruction.hook.is_some() {
                sys::qemu_plugin_register_vcpu_insn_exec_cb(
                    insn,
                    on_hook,
                    sys::CB_RW_REGS_PC,
                    data,
                );
            }
            if ring == Ring::User && (instruction.loads || instruction.stores) {
                sys::qemu_plugin_register_vcpu_mem_cb(
                    insn,
                    on_access,
                    sys::CB_NO_REGS,
                    sys::MEM_R | sys::MEM_W,
                    data,
                );
            }
            has_sequel = matches!(instruction.hook.as_deref(), Some(Hook::Cpuid | Hook::Rdmsr));
        }
    }
    plugin()
        .blocks
        .lock()
        .expect("a panic ends QEMU")
        .push(block);
}

unsafe extern "C" fn on_real_mode(_: c_uint, _: Opaque) {
    // SAFETY: This is a callback of a vCPU.
    unsafe { running_vcpu() }.reset();
}

unsafe extern "C" fn on_block(_: c_uint, block: Opaque) {
    // SAFETY: This is a callback of a vCPU. The data is a block, which `on_flush` keeps for as long
    // as a translation or a vCPU refers to it.
    let (vcpu, block) = unsafe { (running_vcpu(), BlockRef::from_raw(block.addr())) };
    // INVARIANT: Registered with `CB_RW_REGS`.
    vcpu.enter(block, &Current(()));
}

unsafe extern "C" fn on_branch(_: c_uint, _: Opaque) {
    // SAFETY: This is a callback of a vCPU.
    unsafe { running_vcpu() }.reach_branch();
}

unsafe extern "C" fn on_hook(_: c_uint, instruction: Opaque) {
    // SAFETY: This is a callback of a vCPU.
    let vcpu = unsafe { running_vcpu() };
    // INVARIANT: Registered with `CB_RW_REGS_PC`.
    if let Some(next) = vcpu.run_hook(instruction.addr(), &Current(())) {
        // SAFETY: Registered with `CB_RW_REGS_PC`. QEMU jumps out over this frame, which holds no
        // lock and nothing to drop.
        unsafe { sys::qemu_plugin_set_pc(next) }
    }
}

unsafe extern "C" fn on_access(_: c_uint, info: u32, address: u64, instruction: Opaque) {
    // SAFETY: This is a callback of a vCPU, and `info` is its argument.
    let (vcpu, store) = unsafe { (running_vcpu(), sys::qemu_plugin_mem_is_store(info)) };
    // SAFETY: `info` is the callback's argument.
    let size = 1 << unsafe { sys::qemu_plugin_mem_size_shift(info) };
    vcpu.access(instruction.addr(), store, address, size);
}

unsafe extern "C" fn on_discontinuity(_: c_uint, kind: c_int, from: u64, _: u64, _: Opaque) {
    // SAFETY: This is a callback of a vCPU.
    let vcpu = unsafe { running_vcpu() };
    // INVARIANT: QEMU gives this callback the registers.
    let guest = Current(());
    if kind == sys::DISCON_EXCEPTION {
        vcpu.exception(&guest);
    } else {
        vcpu.interrupt(from, &guest);
    }
}

unsafe extern "C" fn on_flush(_: Opaque) {
    // SAFETY: Every vCPU is stopped, so none is using its state.
    let vcpus = || plugin().vcpus.iter().map(|vcpu| unsafe { &*vcpu.get() });
    plugin()
        .blocks
        .lock()
        .expect("a panic ends QEMU")
        .retain(|block| vcpus().any(|vcpu| vcpu.is_in(block)));
}

/// The version of the API that QEMU checks before it installs the plugin.
#[no_mangle]
#[allow(non_upper_case_globals)]
static qemu_plugin_version: c_int = sys::API_VERSION;

/// # Safety
///
/// `info` must be valid, and `argv` hold `argc` C strings.
#[no_mangle]
unsafe extern "C" fn qemu_plugin_install(
    id: sys::Id,
    info: &sys::Info,
    argc: c_int,
    argv: *const *const c_char,
) -> c_int {
    let arguments: Vec<_> = (0..argc as usize)
        // SAFETY: The caller vouches for the arguments.
        .map(|index| unsafe { CStr::from_ptr(*argv.add(index)) }.to_string_lossy())
        .collect();
    let Some(current_cpu) = find_current_cpu() else {
        eprintln!("vpmu: this QEMU does not export current_cpu; use one built with modules");
        return 1;
    };
    let options = match info.version {
        sys::API_VERSION => Options::parse(arguments.iter().map(AsRef::as_ref)),
        other => Err(format!(
            "this QEMU has plugin API {other}; use QEMU 11.1, which has {}",
            sys::API_VERSION
        )),
    };
    let options = match options {
        Ok(options) => Box::leak(Box::new(options)),
        Err(error) => {
            eprintln!("vpmu: {error}");
            return 1;
        }
    };
    let count = info.max_vcpus as usize;
    PLUGIN.get_or_init(|| Plugin {
        current_cpu,
        vcpus: Vcpu::all(options, count).map(UnsafeCell::new).collect(),
        identities: (0..count).map(|_| AtomicUsize::default()).collect(),
        blocks: Mutex::default(),
    });
    // SAFETY: `id` is this plugin's, and the callbacks take no data.
    unsafe {
        sys::qemu_plugin_register_vcpu_init_cb(id, on_vcpu_init, null_mut());
        sys::qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation, null_mut());
        sys::qemu_plugin_register_vcpu_discon_cb(
            id,
            sys::DISCON_INTERRUPT | sys::DISCON_EXCEPTION,
            on_discontinuity,
            null_mut(),
        );
        sys::qemu_plugin_register_flush_cb(id, on_flush, null_mut());
    }
    0
}
