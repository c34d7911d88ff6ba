//! Runaway commands, and a host under the user's limits.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::*;

/// Holds 20 MB.
const HOG: &str = "printf -v kept %20000000s";

#[tokio::test]
async fn a_tree_over_the_memory_cap_fails_though_each_process_is_under_it() {
    let host = Host::with(|setup| setup.process.max_job_memory_bytes = 100_000_000).await;
    let text =
        host.run(&format!("{HOLD}; for n in {{1..8}}; do ({HOG}; {WAIT}) & done; wait")).await;
    assert_has(&text, &["[status: failed, it used ", "max_job_memory_bytes (100000000)"]);
    assert!(!host.dir.is_held());
}

#[tokio::test]
#[cfg_attr(process_table, ignore = "the system does the sharing out")]
async fn memory_that_forks_share_counts_once() {
    let host = Host::with(|setup| setup.process.max_job_memory_bytes = 150_000_000).await;
    let text =
        host.run(&format!("{HOG}; for n in {{1..12}}; do (sleep 1; true) & done; wait")).await;
    assert_has(&text, &[SUCCESS]);
}

#[tokio::test]
async fn leftovers_over_the_process_cap_fail_too() {
    let host = Host::with(|setup| setup.process.max_job_processes = 5).await;
    let text =
        host.run(&format!("{HOLD}; ({WAIT}; for n in {{1..6}}; do sleep 60 & done) &")).await;
    host.dir.release();
    let text = host.finish(&job_after("still running as ", &text)).await;
    assert_has(&text, &["[status: failed, it ran ", "max_job_processes (5)"]);
    assert!(!host.dir.is_held());
}

#[tokio::test]
#[cfg_attr(process_table, ignore = "only Linux can be told whom to kill")]
async fn the_kernel_would_kill_a_command_before_its_host_or_its_supervisor() {
    let own = fs::read_to_string("/proc/self/oom_score_adj").unwrap();
    let text = Host::new().await.run("cat /proc/{$$,$PPID}/oom_score_adj").await;
    let score = |text: &str| text.lines().next().unwrap().parse::<i32>().unwrap();
    assert!(score(&text) > score(&own) || score(&own) == 1000, "{text}");
    // The supervisor lowers its own just after the command has started.
    let host = Host::new().await;
    host.start(&format!("echo $PPID >pid; {WAIT}")).await;
    let path = format!("/proc/{}/oom_score_adj", host.dir.line("pid").await);
    eventually("it is the host's", async || fs::read_to_string(&path).unwrap() == own).await;
}

#[tokio::test]
#[ignore = "needs user namespaces"]
async fn a_death_is_put_down_to_memory_only_if_the_kernel_has_counted_one() {
    let dir = Scratch::new();
    let counter = dir.path().join("vmstat");
    fs::write(&counter, "oom_kill 0\n").unwrap();
    let mock = format!("mount -t tmpfs none /sys/fs/cgroup; mount --bind {counter:?} /proc/vmstat");
    if passed_in_own_process(&format!("unshare -rm sh -ec '{mock}; \"$@\"' sh")) {
        return;
    }
    let host = Host::new().await;
    assert!(!host.run("sleep 0.5; kill -KILL $$").await.contains("memory"));
    let text = host.run("sleep 0.5; echo oom_kill 1 >/proc/vmstat; kill -KILL $$").await;
    assert_has(&text, &["[status: failed, signal: SIGKILL; the kernel ran out of memory"]);
}

#[tokio::test]
async fn the_host_outlasts_the_users_limits_and_commands_still_get_them() {
    if passed_in_own_process("ulimit -Sn 40 -f 1024;") {
        return;
    }
    jobs_process::outlast_limits();
    let host = Host::with(|setup| setup.registry.max_concurrent_jobs_per_owner = 50).await;
    assert!(File::create(host.dir.path().join("big")).unwrap().set_len(2 << 20).is_err());
    for _ in 0..50 {
        host.start(WAIT).await;
    }
    let text = host.run("ulimit -Sn; head -c 2M /dev/zero >big").await;
    assert!(text.starts_with("40\n") && text.contains("File size limit exceeded"), "{text}");
    assert!(!host.list().await.contains("failed"));
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_host_with_file_capabilities_runs_commands_without_them() {
    let capabilities = "grep -c 'CapPrm:.0*$' /proc/$$/status /proc/$PPID/status -h";
    if is_rerun() {
        assert!(
            !fs::read_to_string("/proc/self/status").unwrap().contains("CapPrm:\t0000000000000000")
        );
        return assert_eq!(Host::new().await.run(capabilities).await, format!("1\n1\n{SUCCESS}"));
    }
    let dir = Scratch::new();
    let (original, copy) = (std::env::current_exe().unwrap(), dir.path().join("host"));
    // In another process, so that none of our forks holds the copy open for writing.
    assert!(Command::new("cp").args([&original, &copy]).status().unwrap().success());
    fs::set_permissions(dir.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let net_bind_service = [0x0200_0001_u32, 1 << 10, 0, 0, 0].map(u32::to_le_bytes).concat();
    let flags = rustix::fs::XattrFlags::empty();
    rustix::fs::setxattr(&copy, "security.capability", &net_bind_service, flags).unwrap();
    let line = rerun_line().replace(original.to_str().unwrap(), copy.to_str().unwrap());
    let line = format!("cd /; setpriv --reuid 65534 --regid 65534 --clear-groups {line} 2>&1");
    let output = Command::new("bash").args(["--norc", "-c", &line]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), &["ok. 1 passed"]);
}
