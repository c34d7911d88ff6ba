//! Handles, strings and errors as Win32 passes them.

#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::ptr::null;
use std::time::Duration;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, WAIT_FAILED, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    CreateEventW, INFINITE, SetEvent, WaitForMultipleObjects,
};
use windows_sys::core::BOOL;

pub(super) fn check(has_succeeded: BOOL) -> io::Result<()> {
    if has_succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is what a call that opens one has just returned.
pub(super) unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and has no other owner.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// With the NUL that ends it.
pub(super) fn wide(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    if text.as_ref().as_encoded_bytes().contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it holds a NUL byte"));
    }
    Ok(text.as_ref().encode_wide().chain([0]).collect())
}

/// Waits for a process to end or a flag to be raised. Returns false if the time has run out.
pub(super) fn wait_for_any(
    handles: &[BorrowedHandle<'_>],
    timeout: Option<Duration>,
) -> io::Result<bool> {
    let ms = timeout.and_then(|span| span.as_millis().try_into().ok()).unwrap_or(INFINITE);
    let raw = Vec::from_iter(handles.iter().map(AsRawHandle::as_raw_handle));
    // SAFETY: the count is that of the array, whose handles are borrowed throughout.
    match unsafe { WaitForMultipleObjects(raw.len() as u32, raw.as_ptr(), 0, ms) } {
        WAIT_FAILED => Err(io::Error::last_os_error()),
        result => Ok(result != WAIT_TIMEOUT),
    }
}

pub(super) fn is_signalled(handle: impl AsHandle) -> bool {
    wait_for_any(&[handle.as_handle()], Some(Duration::ZERO)).unwrap_or(false)
}

/// An event that stays signalled.
#[derive(Debug)]
pub(super) struct Flag(OwnedHandle);

impl Flag {
    pub(super) fn new() -> io::Result<Self> {
        // SAFETY: both pointers may be null.
        unsafe { own(CreateEventW(null(), true.into(), false.into(), null())) }.map(Self)
    }

    pub(super) fn raise(&self) {
        // SAFETY: it is an open event, for which this cannot fail.
        unsafe { SetEvent(self.0.as_raw_handle()) };
    }
}

impl AsHandle for Flag {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        self.0.as_handle()
    }
}
