//! What happens to commands when the host or a helper process is killed or suspended.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// A running job, with the processes above it.
struct Supervised {
    job: String,
    shell: Process,
    supervisor: Process,
    forker: Process,
}

impl Supervised {
    async fn start(host: &Host) -> Self {
        Self::after(host, "").await
    }

    async fn after(host: &Host, prelude: &str) -> Self {
        let job = host.start(&format!("{HOLD}; {prelude}\necho $$ >pid; echo begun; {WAIT}")).await;
        // Output is read only once the supervisor has reported the start.
        host.output(&job, json!({ "until": "begun" })).await;
        let shell = host.dir.process("pid").await;
        let supervisor = shell.helper_above();
        Self { job, shell, forker: supervisor.helper_above(), supervisor }
    }

    async fn finish(&self, host: &Host) {
        host.dir.release();
        assert_has(&host.finish(&self.job).await, &[SUCCESS]);
    }

    /// The helpers that a finished job has left waiting for the next.
    async fn idle(host: &Host) -> Self {
        let supervised = Self::start(host).await;
        supervised.finish(host).await;
        supervised
    }
}

async fn assert_runs_a_command_once(host: &Host) {
    assert_eq!(host.run("echo ran >>log; cat log").await, format!("ran\n{SUCCESS}"));
}

#[tokio::test]
async fn a_killed_supervisor_fails_its_own_job_and_leaves_nothing() {
    let host = Host::new().await;
    let neighbour = host.start("sleep 60").await;
    let Supervised { job, supervisor, .. } = Supervised::start(&host).await;
    supervisor.kill().await;
    let cause = "[status: failed, its supervisor died (signal: SIGKILL)";
    assert_has(&host.finish(&job).await, &[cause]);
    assert!(!host.dir.is_held());
    assert_has(&host.kill(&neighbour).await, &["[status: killed, signal: SIGTERM"]);
    assert_runs_a_command_once(&host).await;
}

#[tokio::test]
async fn a_command_that_kills_its_supervisor_at_once_is_not_run_again() {
    let host = Host::new().await;
    let text = host.run(&format!("echo ran >>log; kill -KILL $PPID; {WAIT}")).await;
    assert_has(&text, &["[status: failed, its supervisor died"]);
    assert_eq!(host.dir.line("log").await, "ran");
}

#[tokio::test]
async fn helpers_outlast_every_signal_that_can_be_blocked() {
    let host = Host::new().await;
    let running = Supervised::start(&host).await;
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT, Signal::TSTP] {
        running.supervisor.signal(signal);
        running.forker.signal(signal);
    }
    running.finish(&host).await;
    assert!(running.supervisor.is_alive() && running.forker.is_alive());
}

#[tokio::test]
async fn a_suspended_supervisor_is_resumed() {
    let host = Host::new().await;
    let running = Supervised::start(&host).await;
    running.supervisor.signal(Signal::STOP);
    running.finish(&host).await;
}

#[tokio::test]
async fn a_kill_works_with_both_helpers_suspended() {
    let host = Host::new().await;
    let Supervised { job, supervisor, forker, .. } = Supervised::start(&host).await;
    forker.suspend().await;
    supervisor.suspend().await;
    assert_has(&host.kill(&job).await, &["[status: killed, signal: SIGTERM"]);
}

#[tokio::test]
async fn a_killed_forker_costs_no_job() {
    let host = Host::new().await;
    let running = Supervised::start(&host).await;
    running.forker.signal(Signal::KILL);
    assert_runs_a_command_once(&host).await;
    running.finish(&host).await;
}

#[tokio::test]
async fn with_both_helpers_killed_the_host_kills_the_tree_and_no_other() {
    let host = Host::new().await;
    let neighbour = host.start(WAIT).await;
    let hiding = "(setsid sleep 60 &); (env -i sleep 60 &); env -i setsid sleep 60 &";
    let Supervised { job, supervisor, forker, .. } = Supervised::after(&host, hiding).await;
    forker.kill().await;
    supervisor.kill().await;
    assert_has(&host.finish(&job).await, &["[status: failed, its supervision was lost"]);
    assert!(!host.dir.is_held());
    host.dir.release();
    assert_has(&host.finish(&neighbour).await, &[SUCCESS]);
    assert_runs_a_command_once(&host).await;
}

#[tokio::test]
async fn a_kill_works_with_the_forker_dead_and_the_supervisor_suspended() {
    let host = Host::new().await;
    let Supervised { job, supervisor, forker, .. } = Supervised::start(&host).await;
    forker.kill().await;
    supervisor.suspend().await;
    assert_has(&host.kill(&job).await, &["[status: killed, signal: SIGTERM"]);
}

#[tokio::test]
async fn a_command_starts_after_an_idle_supervisor_was_killed() {
    let host = Host::new().await;
    let idle = Supervised::idle(&host).await;
    // So that it has not noticed the death when the order is sent.
    idle.forker.suspend().await;
    idle.supervisor.kill().await;
    assert_runs_a_command_once(&host).await;
}

#[tokio::test]
async fn a_command_starts_while_the_idle_helpers_are_dying() {
    let host = Host::new().await;
    let idle = Supervised::idle(&host).await;
    idle.forker.signal(Signal::KILL);
    idle.supervisor.signal(Signal::KILL);
    assert_runs_a_command_once(&host).await;
}

#[tokio::test]
async fn a_command_starts_after_the_idle_helpers_were_suspended() {
    let host = Host::new().await;
    let idle = Supervised::idle(&host).await;
    idle.forker.suspend().await;
    idle.supervisor.suspend().await;
    assert_runs_a_command_once(&host).await;
}

#[tokio::test]
async fn dropping_the_tools_leaves_no_process_and_no_zombie() {
    let host = Host::new().await;
    let Supervised { shell, supervisor, forker, .. } = Supervised::start(&host).await;
    assert_runs_a_command_once(&host).await;
    drop(host);
    for process in [shell, supervisor, forker] {
        let entry = format!("/proc/{}", process.pid);
        eventually("it is reaped", async || !Path::new(&entry).exists()).await;
    }
}

/// Has another process host `command` in `dir`, and returns that process. In the rerun, this is
/// that host, and returns `None` after a minute.
async fn other_host(command: &str, grace_ms: u64) -> Option<(Scratch, Process)> {
    if is_rerun() {
        let host = Host::with(|setup| {
            setup.process.kill_grace_ms = grace_ms;
            setup.registry.spill_dir = Some("spill".into());
        })
        .await;
        host.run_with(command, json!({ "workdir": ".", "run_in_background": true })).await;
        tokio::time::sleep(Duration::from_secs(60)).await;
        return None;
    }
    let dir = Scratch::new();
    fs::create_dir(dir.path().join("spill")).unwrap();
    let mut host = Command::new("bash")
        .args(["--norc", "-c", &format!("exec {}", rerun_line())])
        .current_dir(dir.path())
        .env("TMPDIR", dir.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let process = Process::new(host.id());
    std::thread::spawn(move || host.wait());
    Some((dir, process))
}

#[tokio::test]
async fn a_killed_host_leaves_no_orphan_no_helper_and_no_spill() {
    let stubborn = format!("trap '' TERM HUP; set -m; ( ({WAIT}) & )");
    let command = format!("{HOLD}; seq 500000; {stubborn}; echo $$ >pid; {WAIT}");
    let Some((dir, host)) = other_host(&command, 50).await else { return };
    let supervisor = dir.process("pid").await.helper_above();
    let forker = supervisor.helper_above();
    forker.suspend().await;
    supervisor.suspend().await;

    host.kill().await;
    supervisor.ends().await;
    assert!(!dir.is_held());
    forker.ends().await;
    assert_eq!(fs::read_dir(dir.path().join("spill")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_killed_host_leaves_nothing_with_the_forker_dead_and_the_supervisor_suspended() {
    let command = format!("{HOLD}; echo $$ >pid; {WAIT}");
    let Some((dir, host)) = other_host(&command, 50).await else { return };
    let supervisor = dir.process("pid").await.helper_above();
    supervisor.helper_above().kill().await;
    supervisor.suspend().await;
    host.kill().await;
    supervisor.ends().await;
    assert!(!dir.is_held());
}

#[tokio::test]
async fn a_clean_up_that_prints_much_still_runs_after_the_host_is_killed() {
    let command = format!("trap 'seq 500000 && echo done >cleaned' EXIT; echo >ready; {WAIT}");
    let Some((dir, host)) = other_host(&command, 20_000).await else { return };
    dir.line("ready").await;
    host.kill().await;
    assert_eq!(dir.line("cleaned").await, "done");
}

#[tokio::test]
#[cfg_attr(process_table, ignore = "the table has to be polled")]
async fn nothing_runs_while_a_job_is_silent() {
    let command = format!("seq 100000; exec &>/dev/null; echo $$ >pid; {WAIT}");
    let Some((dir, host)) = other_host(&command, 50).await else { return };
    let supervisor = dir.process("pid").await.helper_above();
    let forker = supervisor.helper_above();
    let activity = || [&host, &supervisor, &forker].map(Process::activity);
    eventually("the host and its helpers sleep through a second", async || {
        let before = activity();
        tokio::time::sleep(Duration::from_secs(1)).await;
        before == activity()
    })
    .await;
    host.kill().await;
}
