//! Gives a command a mount namespace of its own, in which some paths cannot change.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::{env, fs, io, process, ptr};

use libc::{AT_FDCWD, c_long, c_uint, c_ulong};
use rustix::fs::{Mode, OFlags};
use rustix::process::{getegid, geteuid};

use super::placeholders;
use crate::Mount;

const WHOLE_TREE: c_uint = (libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW) as c_uint;

/// For a process that is about to become the command, and must then lose `CAP_SYS_ADMIN`.
pub(super) fn apply(mounts: &BTreeMap<PathBuf, Mount>) -> io::Result<()> {
    let workdir = env::current_dir()?;
    Namespace::new().enter()?;
    // All are copied first, so that a pinned path inside a read-only one stays writable.
    let mut copies = Vec::new();
    for (path, &kind) in mounts {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // Dropping a copy that was never attached would wait for every core.
        let needs_copy = kind == Mount::Pinned || !placeholders::is_at(path);
        match needs_copy.then(|| copy_tree(&name)).transpose() {
            Ok(tree) => copies.push((path, name, kind, tree)),
            // Not even a placeholder could be made there.
            Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR)) => {}
            Err(error) => return Err(error),
        }
    }
    let mut blank = None;
    for (path, name, kind, tree) in &copies {
        if let Some(tree) = tree {
            attach(tree, name)?;
        } else if let Some(blank) = blank {
            attach(&copy_tree(blank)?, name)?;
        } else {
            mount(c"tmpfs", name, 0)?;
            // Else `git stash -u` and `git clean -d` would fail to remove the directory.
            fs::write(path.join(".gitignore"), "*\n")?;
            blank = Some(name);
        }
        if *kind == Mount::ReadOnly {
            make_read_only(name)?;
        }
    }
    // The old one is beneath the new mounts.
    env::set_current_dir(workdir)
}

/// Tries the namespace in a child, which then exits.
pub(crate) fn check() -> io::Result<()> {
    let (mut child, namespace) = (process::Command::new("/"), Namespace::new());
    // SAFETY: the child makes only system calls, and allocates nothing.
    unsafe { child.pre_exec(move || namespace.enter().map(|()| libc::_exit(0))) };
    // A failure is an error of the spawn, so the status adds nothing.
    child.spawn()?.wait().ok();
    Ok(())
}

/// What to write for a user namespace that maps only this process's own ids.
struct Namespace([(&'static CStr, String); 3]);

impl Namespace {
    fn new() -> Self {
        let only = |id: u32| format!("{id} {id} 1");
        Self([
            (c"/proc/self/setgroups", "deny".into()),
            (c"/proc/self/uid_map", only(geteuid().as_raw())),
            (c"/proc/self/gid_map", only(getegid().as_raw())),
        ])
    }

    fn enter(&self) -> io::Result<()> {
        // SAFETY: neither flag takes descriptors or memory from anything in this process.
        let unshare = |flags| checked(unsafe { libc::unshare(flags) }.into());
        // A privileged process needs no user namespace, and would lose others' files in one.
        if unshare(libc::CLONE_NEWNS).is_err() {
            unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS)?;
            for (file, text) in &self.0 {
                let file = rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?;
                rustix::io::write(file, text.as_bytes())?;
            }
        }
        // Mounts made outside still arrive, and none of ours leaves.
        mount(c"none", c"/", libc::MS_REC | libc::MS_SLAVE)
    }
}

fn mount(kind: &CStr, at: &CStr, flags: c_ulong) -> io::Result<()> {
    let (kind, at) = (kind.as_ptr(), at.as_ptr());
    // SAFETY: the strings outlive the call, and it needs no data.
    checked(unsafe { libc::mount(kind, at, kind, flags, ptr::null()) }.into()).map(drop)
}

/// Unlike a bind with `mount`, this and [`attach`] work on a symbolic link itself.
fn copy_tree(path: &CStr) -> io::Result<OwnedFd> {
    let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | WHOLE_TREE;
    // SAFETY: the string outlives the call.
    let fd =
        checked(unsafe { libc::syscall(libc::SYS_open_tree, AT_FDCWD, path.as_ptr(), flags) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

fn attach(tree: &OwnedFd, at: &CStr) -> io::Result<()> {
    let (tree, itself, at) = (tree.as_raw_fd(), c"".as_ptr(), at.as_ptr());
    let flags = libc::MOVE_MOUNT_F_EMPTY_PATH;
    // SAFETY: the strings outlive the call.
    checked(unsafe { libc::syscall(libc::SYS_move_mount, tree, itself, AT_FDCWD, at, flags) })
        .map(drop)
}

fn make_read_only(at: &CStr) -> io::Result<()> {
    let attr_set = libc::MOUNT_ATTR_RDONLY;
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (at, size, change) = (at.as_ptr(), size_of_val(&change), ptr::from_ref(&change));
    // SAFETY: the kernel reads the string and `size` bytes of the change, which outlive the call.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, AT_FDCWD, at, WHOLE_TREE, change, size)
    })
    .map(drop)
}

pub(super) fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
