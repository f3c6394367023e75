// SPDX-License-Identifier: GPL-2.0

//! What only a stock kernel forces on a module. Each file names the change to the kernel that would delete it.

pub(crate) mod cgroup_counter;
pub(crate) mod cgroup_flag;
pub(crate) mod kvm_watch;
pub(crate) mod rdpmc_file;
pub(crate) mod reschedule;
pub(crate) mod survivors;
pub(super) mod unwinder;
