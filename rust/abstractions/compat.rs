// SPDX-License-Identifier: GPL-2.0

//! Where the `kernel` crate of Linux 7.2 differs from that of 7.3. The one difference in C ends `rust/helpers.c`.

use core::borrow::Borrow;
use kernel::{bindings, prelude::*};

/// `EDEADLK`, which 7.2 does not declare.
pub(crate) fn edeadlk() -> Error {
    Error::from_errno(-(bindings::EDEADLK as c_int))
}

/// `EOPNOTSUPP`, which 7.2 does not declare.
pub(crate) fn eopnotsupp() -> Error {
    Error::from_errno(-(bindings::EOPNOTSUPP as c_int))
}

/// A module parameter's `value()`, which is a reference in 7.2.
pub(crate) fn parameter(value: impl Borrow<u8>) -> u8 {
    *value.borrow()
}
