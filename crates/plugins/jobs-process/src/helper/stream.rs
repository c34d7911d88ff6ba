//! Where a command's standard streams come from.

use std::ffi::CString;
use std::os::fd::RawFd;

/// What a command gets as one of its three, after those before it.
pub(super) enum Stream {
    Open(CString),
    Copy(RawFd),
}
