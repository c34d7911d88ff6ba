//! Pipes whose other end is a command's. They have names, as anonymous ones can only block.

#![allow(unsafe_code)]

use std::fs::OpenOptions;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};
use windows_sys::Win32::Foundation::ERROR_IO_PENDING;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, FILE_GENERIC_WRITE, FILE_READ_ATTRIBUTES,
    PIPE_ACCESS_INBOUND, ReadFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PeekNamedPipe,
};

use super::handle::{Flag, check, own, wide};

pub(super) const PIPE_BYTES: u32 = 256 * 1024;

/// Each pipe takes one client. If a stranger were first, our own open would fail.
fn fresh_name() -> String {
    format!(r"\\.\pipe\jobs-stream-{}-{:x}", std::process::id(), RandomState::new().hash_one(()))
}

/// The host's end and the command's.
pub(super) async fn input() -> io::Result<(NamedPipeServer, OwnedHandle)> {
    let (name, mut options) = (fresh_name(), ServerOptions::new());
    let ours = options.access_inbound(false).first_pipe_instance(true).max_instances(1);
    let ours = ours.create(&name)?;
    let theirs = OpenOptions::new().read(true).open(name)?;
    ours.connect().await?;
    Ok((ours, theirs.into()))
}

/// The host's end and the command's.
pub(super) fn output() -> io::Result<(Reader, OwnedHandle)> {
    let name = fresh_name();
    let wide_name = wide(&name)?;
    let access = PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE;
    let mode = PIPE_REJECT_REMOTE_CLIENTS;
    // SAFETY: the name ends in NUL, and the attributes may be null.
    let ours = unsafe {
        own(CreateNamedPipeW(wide_name.as_ptr(), access, mode, 1, 0, PIPE_BYTES, 0, null()))
    }?;
    // Some runtimes ask about their output before they write to it.
    let access = FILE_GENERIC_WRITE | FILE_READ_ATTRIBUTES;
    let theirs = OpenOptions::new().access_mode(access).open(name)?;
    Ok((Reader { pipe: ours, done: Flag::new()? }, theirs.into()))
}

/// Tokio's pipes read ahead, and so cannot say when all that was written has been taken.
#[derive(Debug)]
pub(super) struct Reader {
    pipe: OwnedHandle,
    done: Flag,
}

#[derive(PartialEq)]
enum Patience {
    None,
    Endless,
}

impl Reader {
    pub(super) fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { pipe: self.pipe.try_clone()?, done: Flag::new()? })
    }

    /// Blocks until there is something to read, and takes none of it. The pipe's end is an error.
    pub(super) fn wait(&mut self) -> io::Result<()> {
        self.read(&mut [], Patience::Endless).map(drop)
    }

    /// What is there now, up to what the pipe holds. It does not block.
    pub(super) fn take(&mut self) -> io::Result<Vec<u8>> {
        let (pipe, mut len) = (self.pipe.as_raw_handle(), 0);
        // SAFETY: it writes only the count, and the other pointers may be null.
        check(unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut len, null_mut()) })?;
        let mut bytes = vec![0; len.min(PIPE_BYTES) as usize];
        if !bytes.is_empty() {
            let len = self.read(&mut bytes, Patience::None)?;
            bytes.truncate(len);
        }
        Ok(bytes)
    }

    fn read(&mut self, buffer: &mut [u8], patience: Patience) -> io::Result<usize> {
        let (pipe, mut len) = (self.pipe.as_raw_handle(), buffer.len() as u32);
        let done = self.done.as_handle().as_raw_handle();
        let mut request = OVERLAPPED { hEvent: done, ..OVERLAPPED::default() };
        // SAFETY: the buffer and the request stay in place until the read is over. The last call
        // waits for that, on an event which no other read uses.
        unsafe {
            match check(ReadFile(pipe, buffer.as_mut_ptr(), len, null_mut(), &raw mut request)) {
                Err(error) if error.raw_os_error() != Some(ERROR_IO_PENDING as i32) => {
                    return Err(error);
                }
                // A writer that is killed takes back what had not fitted in the pipe.
                Err(_) if patience == Patience::None => _ = CancelIoEx(pipe, &raw const request),
                _ => {}
            }
            check(GetOverlappedResult(pipe, &raw const request, &mut len, true.into()))?;
        }
        Ok(len as usize)
    }
}
