// SPDX-License-Identifier: GPL-2.0

//! A BPF program that reads a counter from inside an interrupt.

use anyhow::{Context, Result};
use harness::Counter;
use nix::{errno::Errno, libc};
use std::{
    ffi::CStr,
    os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
};

const MAP_CREATE: u32 = 0;
const MAP_LOOKUP_ELEM: u32 = 1;
const MAP_UPDATE_ELEM: u32 = 2;
const PROG_LOAD: u32 = 5;
const RAW_TRACEPOINT_OPEN: u32 = 17;

const MAP_TYPE_ARRAY: u32 = 2;
const MAP_TYPE_PERF_EVENT_ARRAY: u32 = 4;
const PROG_TYPE_RAW_TRACEPOINT: u32 = 17;
const FUNC_PERF_EVENT_READ: u32 = 22;

/// Reads one counter at each hit of a tracepoint on the counter's CPU, and keeps the last value.
pub(crate) struct TracepointReader {
    last: OwnedFd,
    _held: [OwnedFd; 2],
}

impl TracepointReader {
    pub(crate) fn attach(counter: &Counter, tracepoint: &CStr) -> Result<Self> {
        let fd = |fd: &dyn AsFd| fd.as_fd().as_raw_fd() as u32;
        // Each `bpf_attr` below is given as its 64-bit words.
        let map = |kind, value_size| {
            // SAFETY: This attr holds no pointer.
            unsafe { create(MAP_CREATE, &[pair(kind, 4), pair(value_size, 1)]) }
        };
        let (events, last) = (map(MAP_TYPE_PERF_EVENT_ARRAY, 4)?, map(MAP_TYPE_ARRAY, 8)?);
        let value = fd(counter);
        let attr = [fd(&events).into(), address(&0u32), address(&value)];
        // SAFETY: The key and the value are four bytes each, and outlive the call.
        unsafe { call(MAP_UPDATE_ELEM, &attr) }?;

        let op = |code: u32, dst: u32, src: u32, offset: u32, immediate| {
            pair(code | (dst << 8) | (src << 12) | (offset << 16), immediate)
        };
        let code = [
            op(0x18, 1, 1, 0, fd(&events)),          // r1 = the map of events
            0,                                       //
            op(0xb7, 2, 0, 0, 0),                    // r2 = 0
            op(0x85, 0, 0, 0, FUNC_PERF_EVENT_READ), // r0 = the count, or -errno on another CPU
            op(0xc5, 0, 0, 3, 0),                    // if r0 < 0, skip the store
            op(0x18, 1, 2, 0, fd(&last)),            // r1 = &last
            0,                                       //
            op(0x7b, 1, 0, 0, 0),                    // *r1 = r0
            op(0xb7, 0, 0, 0, 0),                    // r0 = 0
            op(0x95, 0, 0, 0, 0),                    // return
        ];
        let header = pair(PROG_TYPE_RAW_TRACEPOINT, code.len() as u32);
        // SAFETY: The code has the length in the header, and the licence is a C string.
        let program = unsafe { create(PROG_LOAD, &[header, address(&code), address(c"GPL")]) }?;
        let attr = [address(tracepoint), fd(&program).into()];
        // SAFETY: The name is a C string.
        let link = unsafe { create(RAW_TRACEPOINT_OPEN, &attr) }?;
        Ok(Self {
            last,
            _held: [events, link],
        })
    }

    /// The count that the last NMI read.
    pub(crate) fn last(&self) -> Result<u64> {
        let mut value = 0u64;
        let attr = [
            self.last.as_raw_fd() as u64,
            address(&0u32),
            &raw mut value as u64,
        ];
        // SAFETY: The key is four bytes, and the kernel writes the eight of `value`.
        unsafe { call(MAP_LOOKUP_ELEM, &attr) }?;
        Ok(value)
    }
}

fn pair(low: u32, high: u32) -> u64 {
    (u64::from(high) << 32) | u64::from(low)
}

fn address<T: ?Sized>(value: &T) -> u64 {
    std::ptr::from_ref(value).cast::<u8>() as u64
}

/// # Safety
///
/// The pointers in `attr` must be valid for what `command` does with them.
unsafe fn call(command: u32, attr: &[u64]) -> Result<i32> {
    // SAFETY: The kernel reads only the size given, and the caller vouches for the pointers.
    let result = unsafe { libc::syscall(libc::SYS_bpf, command, attr.as_ptr(), size_of_val(attr)) };
    Errno::result(result as i32).with_context(|| format!("BPF command {command}"))
}

/// # Safety
///
/// As for [`call`], and `command` must return a descriptor.
unsafe fn create(command: u32, attr: &[u64]) -> Result<OwnedFd> {
    // SAFETY: The caller meets the terms of `call`, and nothing else owns the new descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(call(command, attr)?) })
}
