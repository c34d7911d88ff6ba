//! What the host and its helpers say to each other: length-prefixed frames on Unix sockets.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Command;
pub(crate) use crate::report::Report;
use crate::variables::Variables;

/// The file in a lasting command's home that holds its reports.
pub(crate) const JOURNAL: &str = "journal";
/// Far more than the system lets a command's arguments and environment be.
const MAX_FRAME_BYTES: usize = 16 * 1024 * 1024;
const HEADER_BYTES: usize = size_of::<u32>();
const MAX_FDS: usize = 8;

/// From the host to a supervisor.
#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// Goes only to a supervisor of the same executable, so what it holds may change.
    Run(Box<Run>),
    Stop,
    /// A host, and no mere visitor, has come back for a command that outlived the last one.
    Adopt,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    /// Its `env` is empty.
    pub(crate) command: Command,
    pub(crate) variables: Variables,
    /// Whether the first descriptor is a Landlock ruleset.
    pub(crate) has_ruleset: bool,
    /// Whether the next one is a file to read as input.
    pub(crate) has_input: bool,
    pub(crate) streams: Streams,
}

/// What the other descriptors that come with [`Order::Run`] are for.
///
/// Those left over are the reading ends. The supervisor drains them once the host is gone, so that
/// a command's clean-up neither blocks on its output nor dies of `SIGPIPE`.
#[derive(Serialize, Deserialize)]
pub(crate) enum Streams {
    /// One, for both stdout and stderr.
    Merged,
    /// Stdin, stdout and stderr.
    Separate,
    /// None: the command opens this device, and so makes it its controlling terminal.
    Terminal(PathBuf),
    /// As `Merged`, for a command that outlives the host. After its two ends come the listener for
    /// later hosts and the doorbell, and the supervisor does the reading.
    Spooled { dir: PathBuf, max_bytes: u64, max_unclaimed: Duration },
}

pub(crate) fn encode(messages: &[impl Serialize]) -> io::Result<Vec<u8>> {
    let mut frames = Vec::with_capacity(64);
    for message in messages {
        let start = frames.len();
        frames.extend([0; HEADER_BYTES]);
        frames = postcard::to_extend(message, frames).map_err(io::Error::other)?;
        let len = within_limit(frames.len() - start - HEADER_BYTES)? as u32;
        frames[start..start + HEADER_BYTES].copy_from_slice(&len.to_le_bytes());
    }
    Ok(frames)
}

fn within_limit(frame_bytes: usize) -> io::Result<usize> {
    match frame_bytes {
        ..=MAX_FRAME_BYTES => Ok(frame_bytes),
        _ => Err(io::Error::other(format!("{frame_bytes} bytes are too many for a command"))),
    }
}

/// Takes the first frame from `buffer`, if all of it is there.
pub(crate) fn decode<T: DeserializeOwned>(buffer: &mut Vec<u8>) -> io::Result<Option<T>> {
    let Some((header, rest)) = buffer.split_first_chunk() else { return Ok(None) };
    let len = within_limit(u32::from_le_bytes(*header) as usize)?;
    let Some(payload) = rest.get(..len) else { return Ok(None) };
    let message = postcard::from_bytes(payload).map_err(io::Error::other)?;
    buffer.drain(..HEADER_BYTES + payload.len());
    Ok(Some(message))
}

/// One `sendmsg`. The descriptors travel with the first byte.
pub(crate) fn send_some(
    socket: impl AsFd,
    bytes: &[u8],
    fds: &[BorrowedFd<'_>],
) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !fds.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(fds));
    }
    let flags = cfg_select! {
        target_os = "linux" => SendFlags::NOSIGNAL,
        _ => SendFlags::empty(),
    };
    Ok(retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(bytes)], &mut control, flags))?)
}

/// macOS can destroy a socket that its sender closes while it is still on its way.
const NEEDS_RECEIPT: bool = cfg!(any(target_os = "macos", process_table));

/// Says that a socket has arrived, to a sender that is in [`await_receipt`].
pub(crate) fn confirm_receipt(socket: &UnixStream) {
    if NEEDS_RECEIPT {
        send_some(socket, &[0], &[]).ok();
    }
}

/// Returns once a socket that was just sent may be closed.
pub(crate) fn await_receipt(mut socket: &UnixStream) -> io::Result<()> {
    if NEEDS_RECEIPT {
        socket.set_read_timeout(Some(Duration::from_secs(10)))?;
        socket.read_exact(&mut [0])?;
    }
    Ok(())
}

/// Blocks for the next frame. The end of the stream is an error.
pub(crate) fn receive<T: DeserializeOwned>(
    mut socket: &UnixStream,
) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut header = [0; HEADER_BYTES];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = retry_on_intr(|| {
        recvmsg(socket, &mut [IoSliceMut::new(&mut header)], &mut control, RecvFlags::empty())
    })?;
    let mut fds = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            fds.extend(rights);
        }
    }
    // Helpers have one thread, so nothing can be spawned before this is done.
    fds.iter().try_for_each(|fd| fcntl_setfd(fd, FdFlags::CLOEXEC))?;
    socket.read_exact(&mut header[received.bytes..])?;
    let mut payload = vec![0; within_limit(u32::from_le_bytes(header) as usize)?];
    socket.read_exact(&mut payload)?;
    Ok((postcard::from_bytes(&payload).map_err(io::Error::other)?, fds))
}

#[cfg(test)]
mod tests;
