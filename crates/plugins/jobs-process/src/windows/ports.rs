//! Who listens on which TCP port.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::mem::offset_of;

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_LISTEN, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID,
    TCP_TABLE_OWNER_PID_LISTENER,
};
use windows_sys::Win32::Networking::WinSock::{ADDRESS_FAMILY, AF_INET, AF_INET6};

const WORD: usize = size_of::<u32>();

/// In order.
pub(super) fn listened_on_by(is_ours: impl Fn(u32) -> bool) -> Vec<u16> {
    let mut ports = BTreeSet::new();
    macro_rules! search {
        ($family:expr, $row:ty) => {
            for row in rows($family, size_of::<$row>()).chunks_exact(size_of::<$row>() / WORD) {
                if row[offset_of!($row, dwState) / WORD] == MIB_TCP_STATE_LISTEN as u32
                    && is_ours(row[offset_of!($row, dwOwningPid) / WORD])
                {
                    ports.insert(u16::from_be(row[offset_of!($row, dwLocalPort) / WORD] as u16));
                }
            }
        };
    }
    search!(AF_INET, MIB_TCPROW_OWNER_PID);
    search!(AF_INET6, MIB_TCP6ROW_OWNER_PID);
    ports.into_iter().collect()
}

/// The words of a table, after the count of rows that it begins with.
fn rows(family: ADDRESS_FAMILY, row_bytes: usize) -> Vec<u32> {
    let mut words = vec![0_u32; 1024];
    loop {
        let (table, mut bytes) = (words.as_mut_ptr().cast(), size_of_val(&*words) as u32);
        let class = TCP_TABLE_OWNER_PID_LISTENER;
        // SAFETY: it writes at most `bytes` bytes, of a table that is made of 32-bit words.
        match unsafe { GetExtendedTcpTable(table, &mut bytes, 0, family.into(), class, 0) } {
            NO_ERROR => {
                let len = words[0] as usize * row_bytes / WORD;
                return words.into_iter().skip(1).take(len).collect();
            }
            ERROR_INSUFFICIENT_BUFFER => words.resize(words.len() + bytes as usize / WORD, 0),
            _ => return Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_listed_while_it_is_listened_on() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        assert!(listened_on_by(|_| true).contains(&port));
        assert_eq!(listened_on_by(|_| false), [0; 0]);
    }
}
