//! The system calls that wait for descriptors, which differ between architectures.

use std::ffi::c_long;

/// How a call names its descriptors.
#[derive(Clone, Copy, Debug)]
pub(super) enum Descriptors {
    /// A count, then an `fd_set` of those to read.
    Selected,
    /// An array of `pollfd`s, then its length.
    Polled,
    /// An epoll instance.
    Registered,
}

/// Which argument holds a call's timeout, counted from 0, and in which form.
#[derive(Clone, Copy, Debug)]
pub(super) enum Timeout {
    /// Milliseconds, or a negative number for none.
    Milliseconds(usize),
    /// Null, or the address of a structure that starts with seconds as a `long`.
    Long(usize),
    /// The same, with 64 bits on any architecture.
    Wide(usize),
}

type Call = (c_long, Descriptors, Timeout);

use Descriptors::*;
use Timeout::*;

const EVERYWHERE: &[Call] = &[
    (libc::SYS_pselect6, Selected, Long(4)),
    (libc::SYS_ppoll, Polled, Long(2)),
    (libc::SYS_epoll_pwait, Registered, Milliseconds(3)),
    (libc::SYS_epoll_pwait2, Registered, Wide(3)),
];

/// Newer architectures, such as AArch64 and RISC-V, never had these.
const OLDER: &[Call] = cfg_select! {
    any(target_arch = "x86_64", target_arch = "s390x") => { &[
        (libc::SYS_select, Selected, Long(4)),
        (libc::SYS_poll, Polled, Milliseconds(2)),
        (libc::SYS_epoll_wait, Registered, Milliseconds(3)),
    ] }
    any(
        target_arch = "x86",
        target_arch = "arm",
        target_arch = "powerpc",
        target_arch = "powerpc64",
        target_arch = "mips64",
        target_arch = "sparc64",
    ) => { &[
        (libc::SYS__newselect, Selected, Long(4)),
        (libc::SYS_poll, Polled, Milliseconds(2)),
        (libc::SYS_epoll_wait, Registered, Milliseconds(3)),
    ] }
    _ => { &[] }
};

/// `pselect6_time64` and `ppoll_time64`, which the `libc` crate does not name. Only 32-bit
/// architectures have calls with these numbers.
const TIME64: &[Call] = &[(413, Selected, Wide(4)), (414, Polled, Wide(2))];
/// `futex_time64`, likewise.
pub(super) const FUTEX_TIME64: c_long = 422;

/// How to read the arguments of call `number`, if it is one that waits for descriptors.
pub(super) fn waiting_call(number: c_long) -> Option<(Descriptors, Timeout)> {
    let call = EVERYWHERE.iter().chain(OLDER).chain(TIME64).find(|call| call.0 == number)?;
    Some((call.1, call.2))
}
