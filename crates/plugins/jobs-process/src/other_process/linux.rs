//! From `/proc`.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

pub(super) fn parent(pid: u32) -> Option<u32> {
    status(pid, "PPid:")?.parse().ok().filter(|&parent| parent != 0)
}

pub(super) fn arguments(pid: u32) -> Vec<OsString> {
    list(pid, "cmdline")
}

pub(super) fn environment(pid: u32) -> Vec<OsString> {
    list(pid, "environ")
}

pub(super) fn user(pid: u32) -> Option<String> {
    status(pid, "Uid:")
}

pub(super) fn stdin(pid: u32) -> Option<(u64, u64)> {
    fs::metadata(format!("/proc/{pid}/fd/0")).ok().map(|file| (file.dev(), file.ino()))
}

pub(super) fn writes_to_terminal(pid: u32) -> Option<bool> {
    let stdout = fs::read_link(format!("/proc/{pid}/fd/1")).ok()?;
    Some(stdout.starts_with("/dev/pts") || stdout.as_os_str().as_bytes().starts_with(b"/dev/tty"))
}

/// The first word of a field.
fn status(pid: u32, field: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let words = status.lines().find_map(|line| line.strip_prefix(field))?;
    words.split_whitespace().next().map(str::to_owned)
}

fn list(pid: u32, file: &str) -> Vec<OsString> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let items = bytes.split_inclusive(|&byte| byte == 0);
    items.map(|item| OsStr::from_bytes(item.strip_suffix(b"\0").unwrap_or(item)).into()).collect()
}
