//! A workspace as the kernel enforces it: a Landlock ruleset, and a seccomp filter for the sockets
//! that Landlock does not govern.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use jobs::BoxError;
use jobs_process::Confinement;
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::io::Errno;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::refusal::Refusal;
use crate::workspace::Workspace;

/// The first that keeps signals in.
const NEEDED: ABI = ABI::V6;
/// For root, all of `/dev` would include the disks.
const DEVICES_FOR_ROOT: &[&str] =
    &["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];

pub(crate) fn check() -> Result<(), Refusal> {
    required().map(drop).map_err(|_| {
        Refusal::Unenforceable("it needs Linux 6.12 or later, with Landlock turned on".into())
    })
}

pub(crate) fn check_mounts() -> Result<(), Refusal> {
    // If this stops being true, commands fail to start.
    static HAS_WORKED: AtomicBool = AtomicBool::new(false);
    if !HAS_WORKED.load(Ordering::Relaxed) {
        Confinement::check_mounts().map_err(Refusal::NoNamespace)?;
        HAS_WORKED.store(true, Ordering::Relaxed);
    }
    Ok(())
}

pub(crate) fn confine(confinement: &mut Confinement, workspace: &Workspace) -> Result<(), Refusal> {
    let governs_sockets = strict().handle_access(AccessFs::ResolveUnix).is_ok();
    confine_with(confinement, workspace, governs_sockets)
        .map_err(|error| Refusal::Unenforceable(error.to_string()))
}

/// Where Landlock cannot tell one Unix socket from another, the filter forbids them all.
fn confine_with(
    confinement: &mut Confinement,
    workspace: &Workspace,
    governs_sockets: bool,
) -> Result<(), BoxError> {
    confinement.filter = filter(workspace.has_network, governs_sockets)?;
    confinement.ruleset = Some(ruleset(workspace, governs_sockets)?.into());
    Ok(())
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn required() -> Result<Ruleset, RulesetError> {
    strict().handle_access(AccessFs::from_write(NEEDED))?.scope(Scope::from_all(NEEDED))
}

fn ruleset(workspace: &Workspace, governs_sockets: bool) -> Result<OwnedFd, BoxError> {
    let write = AccessFs::from_write(NEEDED);
    let all = if governs_sockets { write | AccessFs::ResolveUnix } else { write };
    let mut ruleset = required()?.handle_access(all)?.create()?;
    let mut allow = |path: &Path, mut access: BitFlags<AccessFs>| -> Result<(), BoxError> {
        // A command that is running could have put a link there since the path was resolved.
        let (flags, no_links) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::NO_SYMLINKS);
        let place = match openat2(CWD, path, flags, Mode::empty(), no_links) {
            Err(Errno::NOENT | Errno::LOOP) => return Ok(()),
            opened => opened.map_err(|error| format!("cannot open {path:?}: {error}"))?,
        };
        if !FileType::from_raw_mode(fstat(&place)?.st_mode).is_dir() {
            access &= AccessFs::from_file(ABI::V9);
        }
        (&mut ruleset).add_rule(PathBeneath::new(place, access))?;
        Ok(())
    };
    workspace.own.iter().try_for_each(|root| allow(root, all))?;
    allow(&workspace.temporary, write)?;
    let devices = if rustix::process::geteuid().is_root() { DEVICES_FOR_ROOT } else { &[""] };
    devices.iter().try_for_each(|name| allow(&Path::new("/dev").join(name), write))?;
    Option::from(ruleset).ok_or_else(|| "Landlock is not available".into())
}

fn filter(has_network: bool, has_unix_sockets: bool) -> Result<Vec<(u16, u8, u8, u32)>, BoxError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let arg = |index, test, value: libc::c_int| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let (mut sockets, mut pairs) = (Vec::new(), Vec::new());
    if !has_network {
        let is_remote = vec![arg(0, Ne, libc::AF_UNIX)?, arg(0, Ne, libc::AF_NETLINK)?];
        sockets.push(SeccompRule::new(is_remote)?);
    }
    if !has_unix_sockets {
        sockets.push(SeccompRule::new(vec![arg(0, Eq, libc::AF_UNIX)?])?);
        // One end of a pair of these can still send to any address.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            pairs.push(SeccompRule::new(vec![arg(1, MaskedEq(0xf), kind)?])?);
        }
    }
    if sockets.is_empty() {
        return Ok(Vec::new());
    }
    // A ring makes sockets without the system call. An empty list of rules matches every call.
    let mut calls = vec![(libc::SYS_socket, sockets), (libc::SYS_io_uring_setup, Vec::new())];
    calls.extend((!pairs.is_empty()).then_some((libc::SYS_socketpair, pairs)));
    let mut rules = BTreeMap::from_iter(calls.clone());
    if cfg!(target_arch = "x86_64") {
        const X32: i64 = 0x4000_0000;
        rules.extend(calls.into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let (deny, arch) = (SeccompAction::Errno(libc::EACCES as u32), std::env::consts::ARCH);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, deny, arch.try_into()?)?;
    let program = BpfProgram::try_from(filter)?.into_iter();
    Ok(program.map(|step| (step.code, step.jt, step.jf, step.k)).collect())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::{UnixDatagram, UnixListener};

    use jobs::CancellationToken;
    use jobs_process::{Launcher, Program};

    use super::*;

    #[tokio::test]
    async fn without_landlock_for_sockets_none_can_be_reached_but_pairs_work() {
        let scratch = tempfile::tempdir().unwrap();
        let _stream = UnixListener::bind(scratch.path().join("stream")).unwrap();
        let _datagram = UnixDatagram::bind(scratch.path().join("datagram")).unwrap();
        let script = r#"use Socket; $to = pack_sockaddr_un("stream");
            print socket(S, AF_UNIX, SOCK_STREAM, 0) && connect(S, $to) ? "y" : "n";
            $to = pack_sockaddr_un("datagram");
            print socketpair(A, B, AF_UNIX, SOCK_DGRAM, 0) && send(A, "x", 0, $to) ? "y" : "n";
            print socketpair(C, D, AF_UNIX, SOCK_STREAM, 0) ? "y" : "n";"#;
        let launcher = Launcher::new(Default::default());
        let run = async |confinement| {
            let program = Program::new(["perl", "-e", script]).workdir(scratch.path());
            let mut command = launcher.prepare_unreviewed(program).unwrap();
            command.confinement = confinement;
            let (mut tree, mut capture) = launcher.spawn(command).await.unwrap();
            let (mut output, stop) = (Vec::new(), CancellationToken::new());
            let keep = |bytes: &[u8]| output.extend_from_slice(bytes);
            capture.during(keep, tree.gone(&stop)).await.unwrap();
            String::from_utf8(output).unwrap()
        };
        let mut confinement = Confinement::new("");
        let workspace = Workspace::new(scratch.path(), &[], true).unwrap();
        confine_with(&mut confinement, &workspace, false).unwrap();
        assert_eq!([run(None).await, run(Some(confinement)).await], ["yyy", "nny"]);
    }
}
