// SPDX-License-Identifier: GPL-2.0

//! The ioctls of `/dev/irq_source`. The low byte of an argument is a CPU, and the rest is a detail.

/// A line of the I/O APIC that the guest does not use. Two handlers share it.
pub(crate) const LINE: u32 = 7;
/// A line without a vector, which exists between [`BIND_CHILD`] and [`UNBIND_CHILD`].
pub(crate) const CHILD: u32 = 400;

/// How long the two handlers of [`LINE`] spin in all.
pub(crate) const LINE_NS: u64 = 100_000;
/// How long the handler of [`CHILD`] spins.
pub(crate) const CHILD_NS: u64 = 70_000;
/// How long the function of [`CALL`] spins. Under `--icount` the sender's last instructions add to it.
pub(crate) const CALL_NS: u64 = 300_000;
/// How long the tasklet spins.
pub(crate) const TASKLET_NS: u64 = 200_000;
/// How long the NMI's handler spins.
pub(crate) const NMI_NS: u64 = 130_000;

/// Raises [`LINE`], on the CPU of its affinity. The detail is a plan.
pub(crate) const RAISE_LINE: u32 = 0x100;
/// Calls a function on the CPU. The detail is a plan.
pub(crate) const CALL: u32 = 0x101;
/// Sends the CPU an NMI.
pub(crate) const SEND_NMI: u32 = 0x102;
/// Sends the CPU the vector in the detail.
pub(crate) const SEND_VECTOR: u32 = 0x103;
/// Makes [`CHILD`]. With a detail of 1, it is nested in a thread.
pub(crate) const BIND_CHILD: u32 = 0x104;
/// Frees [`CHILD`] and its descriptor.
pub(crate) const UNBIND_CHILD: u32 = 0x105;
/// Runs a nested [`CHILD`] in the caller's thread.
pub(crate) const RUN_CHILD_IN_THREAD: u32 = 0x106;
/// Returns by how many nanoseconds the handlers have overrun their spins since the last such request.
pub(crate) const TAKE_OVERRUN: u32 = 0x107;

/// In a plan: the handler dispatches [`CHILD`].
pub(crate) const THEN_CHILD: u32 = 1 << 0;
/// In a plan: an NMI interrupts the handler.
pub(crate) const THEN_NMI: u32 = 1 << 1;
/// In a plan: the handler schedules the tasklet.
pub(crate) const THEN_TASKLET: u32 = 1 << 2;
/// In a plan: [`LINE`] interrupts the tasklet.
pub(crate) const THEN_LINE_IN_TASKLET: u32 = 1 << 3;
