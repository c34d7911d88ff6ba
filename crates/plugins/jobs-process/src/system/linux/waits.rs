//! The ports that processes listen on, and whether they watch files.

use std::collections::{BTreeSet, HashSet};
use std::{fs, io};

use rustix::buffer::spare_capacity;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};
use rustix::net::{netlink, recv, send, socket_with};

use crate::system::vocabulary::{Identity, Waits};

/// A server opens its listeners early, and may then have any number of connections.
const MAX_DESCRIPTORS: usize = 1024;

pub(crate) fn waits_of(processes: &[Identity]) -> Waits {
    let (mut sockets, mut watches_files) = (HashSet::<u32>::new(), false);
    for process in processes {
        let fds = fs::read_dir(format!("/proc/{}/fd", process.pid)).into_iter().flatten().flatten();
        for target in fds.take(MAX_DESCRIPTORS).flat_map(|fd| fs::read_link(fd.path())) {
            let target = target.to_str().unwrap_or_default();
            watches_files |= matches!(target, "anon_inode:inotify" | "anon_inode:[fanotify]");
            let inode = target.strip_prefix("socket:[").and_then(|rest| rest.strip_suffix(']'));
            sockets.extend(inode.and_then(|inode| inode.parse::<u32>().ok()));
        }
    }
    let families = [libc::AF_INET, libc::AF_INET6].into_iter().filter(|_| !sockets.is_empty());
    let listeners = families.flat_map(|family| listeners(family as u8).unwrap_or_default());
    let ours = listeners.filter(|listener| sockets.contains(&listener.inode));
    let ports = BTreeSet::from_iter(ours.map(|listener| listener.port));
    Waits { ports: ports.into_iter().collect(), watches_files }
}

struct Listener {
    inode: u32,
    port: u16,
}

/// Asks as `ss` does; see sock_diag(7). `/proc/net/tcp` walks the table of all connections, which
/// takes milliseconds even when it is empty.
fn listeners(family: u8) -> io::Result<Vec<Listener>> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const TCP_LISTEN: u32 = 10;
    const REQUEST_BYTES: u32 = 72;

    // A `nlmsghdr`, and an `inet_diag_req_v2` that names no socket.
    let mut request = Vec::from(REQUEST_BYTES.to_ne_bytes());
    request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request.extend(((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    request.extend([0; 8]);
    request.extend([family, libc::IPPROTO_TCP as u8, 0, 0]);
    request.extend((1_u32 << TCP_LISTEN).to_ne_bytes());
    request.resize(REQUEST_BYTES as usize, 0);

    let (flags, protocol) = (SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG));
    let kernel = socket_with(AddressFamily::NETLINK, SocketType::DGRAM, flags, protocol)?;
    send(&kernel, &request, SendFlags::empty())?;
    let (mut found, mut answer) = (Vec::new(), Vec::with_capacity(32 * 1024));
    loop {
        answer.clear();
        // The kernel makes each part as the last is taken, so there is never anything to wait for.
        recv(&kernel, spare_capacity(&mut answer), RecvFlags::DONTWAIT)?;
        let mut rest = &answer[..];
        while !rest.is_empty() {
            // What ends the answer is too short for an `inet_diag_msg`, or of another type.
            let is_socket = field(rest, 4).map(u16::from_ne_bytes) == Some(SOCK_DIAG_BY_FAMILY);
            let (true, Some(len), Some(port), Some(inode)) =
                (is_socket, field(rest, 0), field(rest, 20), field(rest, 84))
            else {
                return Ok(found);
            };
            let (inode, port) = (u32::from_ne_bytes(inode), u16::from_be_bytes(port));
            found.push(Listener { inode, port });
            let len = (u32::from_ne_bytes(len) as usize).max(1).next_multiple_of(4);
            rest = rest.get(len..).unwrap_or_default();
        }
    }
}

fn field<const N: usize>(message: &[u8], offset: usize) -> Option<[u8; N]> {
    message.get(offset..)?.first_chunk().copied()
}
