//! One process of a tree.

#![allow(unsafe_code)]

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle};
use std::path::PathBuf;
use std::{fmt, io};

use windows_sys::Win32::Foundation::{ERROR_INVALID_PARAMETER, MAX_PATH};
use windows_sys::Win32::System::JobObjects::IsProcessInJob;
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_NAME_WIN32, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
    PROCESS_VM_READ, QueryFullProcessImageNameW,
};

use super::handle::{check, is_signalled, own};
use super::search::system_program;
use crate::system::Identity;

#[derive(Debug)]
pub(super) struct Member {
    pid: u32,
    /// A process can refuse to be opened.
    handle: Option<OwnedHandle>,
}

impl Member {
    /// `None` if it has ended since `job` listed it, or only serves the console of the others.
    pub(super) fn of(job: impl AsHandle, pid: u32) -> Option<Self> {
        let handle = match open(pid, PROCESS_SYNCHRONIZE) {
            Ok(handle) => handle,
            Err(error) if error.raw_os_error() == Some(ERROR_INVALID_PARAMETER as i32) => {
                return None;
            }
            Err(_) => return Some(Self { pid, handle: None }),
        };
        let (job, mut is_ours) = (job.as_handle().as_raw_handle(), true.into());
        // SAFETY: both handles are open, and the answer goes to a local.
        unsafe { IsProcessInJob(handle.as_raw_handle(), job, &mut is_ours) };
        if is_ours == 0 || is_signalled(&handle) {
            return None;
        }
        Some(Self { pid, handle: Some(handle) }).filter(|member| !member.is_console_host())
    }

    pub(super) fn handle(&self) -> Option<BorrowedHandle<'_>> {
        self.handle.as_ref().map(AsHandle::as_handle)
    }

    /// Nothing is signalled by pid here, so its start does not matter.
    pub(super) fn identity(&self) -> Identity {
        Identity { pid: self.pid.cast_signed(), started: 0 }
    }

    pub(super) fn resident_bytes(&self) -> u64 {
        let mut counters = PROCESS_MEMORY_COUNTERS::default();
        // While the first handle is open, the pid cannot become another's.
        if let Some(handle) = self.handle().and_then(|_| open(self.pid, PROCESS_VM_READ).ok()) {
            let len = size_of_val(&counters) as u32;
            // SAFETY: the length is that of the structure. A failure leaves it at zero.
            unsafe { K32GetProcessMemoryInfo(handle.as_raw_handle(), &mut counters, len) };
        }
        counters.WorkingSetSize as u64
    }

    fn is_console_host(&self) -> bool {
        let image = self.image().zip(system_program("conhost.exe").ok());
        image.is_some_and(|(image, host)| image.as_os_str().eq_ignore_ascii_case(host))
    }

    fn image(&self) -> Option<PathBuf> {
        let (handle, mut path, mut len) = (self.handle()?, [0; MAX_PATH as usize], MAX_PATH);
        let (handle, format) = (handle.as_raw_handle(), PROCESS_NAME_WIN32);
        // SAFETY: `len` is the buffer's.
        check(unsafe { QueryFullProcessImageNameW(handle, format, path.as_mut_ptr(), &mut len) })
            .ok()?;
        Some(OsString::from_wide(path.get(..len as usize)?).into())
    }
}

fn open(pid: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: it takes no pointer.
    unsafe { own(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | access, false.into(), pid)) }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let image = self.image().unwrap_or_else(|| "a process".into());
        write!(f, "{} (pid {})", image.file_name().unwrap_or_default().display(), self.pid)
    }
}
