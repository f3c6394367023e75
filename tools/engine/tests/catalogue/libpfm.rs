// SPDX-License-Identifier: GPL-2.0

//! Debian's libpfm4, which lists the cores that Linux has no list for.

use std::{
    env,
    ffi::{c_char, c_int, CString},
    ptr,
    sync::{LazyLock, Mutex},
};

#[link(name = "pfm")]
extern "C" {
    fn pfm_initialize() -> c_int;
    fn pfm_get_event_encoding(
        event: *const c_char,
        rings: c_int,
        full_name: *mut *mut c_char,
        index: *mut c_int,
        codes: *mut *mut u64,
        count: *mut c_int,
    ) -> c_int;
}

const RING_3: c_int = 0x8;

/// Held around each call: the library is not thread-safe.
static LIBRARY: LazyLock<Mutex<()>> = LazyLock::new(|| {
    // Without this it encodes only the events of the CPU that it runs on.
    env::set_var("LIBPFM_ENCODE_INACTIVE", "1");
    // SAFETY: It has no preconditions, and no other call can start until this one ends.
    assert_eq!(unsafe { pfm_initialize() }, 0);
    Mutex::new(())
});

/// The first two register values that count `EVENT.MASK|MASK` on `pmu`, if libpfm4 lists it.
pub(crate) fn encode(pmu: &str, name: &str) -> Option<[u64; 2]> {
    let event = CString::new(format!("{pmu}::{}", name.replace(['.', '|'], ":"))).unwrap();
    let mut codes = [0; 8];
    let (mut start, mut count) = (codes.as_mut_ptr(), codes.len() as c_int);
    let _held = LIBRARY.lock().unwrap();
    // SAFETY: The library is ready and locked, `event` ends in NUL, `start` has room for `count` values, and the other
    // two outputs may be null.
    let status = unsafe {
        pfm_get_event_encoding(
            event.as_ptr(),
            RING_3,
            ptr::null_mut(),
            ptr::null_mut(),
            &mut start,
            &mut count,
        )
    };
    (status == 0).then_some([codes[0], codes[1]])
}
