//! No descendant is lost from sight, or survives.

use std::process::Stdio;

use jobs_process::{Launcher, Program};
use serde_json::json;

use crate::support::*;

/// The one in the middle exits, which leaves the last an orphan.
const FAMILY: &str = "spawn spawn hold orphan; hold leader";

#[tokio::test]
async fn a_kill_ends_every_descendant_and_no_other_job() {
    let host = Host::new().await;
    let (job, other) = (host.start(FAMILY).await, host.start("wait gate; say spared").await);
    let family = [host.holder("leader").await, host.holder("orphan").await];
    assert!(family.iter().all(Holder::is_alive));
    assert_has(&host.kill(&job).await, &["[status: killed"]);
    assert!(!family.iter().any(Holder::is_alive));
    host.touch("gate");
    assert_eq!(host.finish(&other).await, format!("spared\n{SUCCESS}"));
}

#[tokio::test]
async fn a_host_that_is_killed_leaves_nothing() {
    let host = Host::new().await;
    if let Some(dir) = rerun_dir() {
        host.run_with(FAMILY, json!({ "workdir": dir })).await;
        return;
    }
    let mut doomed = rerun_in(&host.dir);
    let scratch = ["TMPDIR", "TMP"].map(|name| (name, host.dir.path()));
    let mut doomed = doomed.envs(scratch).stdout(Stdio::null()).spawn().unwrap();
    let family = [host.holder("leader").await, host.holder("orphan").await];
    assert!(family.iter().all(Holder::is_alive));
    doomed.kill().unwrap();
    doomed.wait().unwrap();
    for member in family {
        member.ends().await;
    }
}

#[tokio::test]
async fn a_tree_that_is_dropped_is_stopped() {
    let (host, launcher) = (Host::new().await, Launcher::new(Default::default()));
    let program = Program::new([std::path::absolute(PUPPET).unwrap(), FAMILY.into()])
        .workdir(host.dir.path());
    let spawned = launcher.spawn(launcher.prepare_unreviewed(program).unwrap()).await.unwrap();
    let orphan = host.holder("orphan").await;
    drop(spawned);
    orphan.ends().await;
}

#[tokio::test]
async fn leftovers_go_on_as_a_job_until_the_last_has_ended() {
    let host = Host::new().await;
    let text = host.run("spawn wait gate, say later, spawn say last; say first; exit 4").await;
    assert_eq!(text, "first\n[status: completed, exit code: 4; still running as bash-2]");
    host.touch("gate");
    let text = host.finish("bash-2").await;
    assert_eq!(text, "later\nlast\n[status: completed, its last process ended]");
}

#[tokio::test]
async fn a_follow_on_job_can_be_killed() {
    let host = Host::new().await;
    let job = job_after("still running as ", &host.run("spawn hold daemon").await);
    let daemon = host.holder("daemon").await;
    assert_has(&host.kill(&job).await, &["[status: killed"]);
    assert!(!daemon.is_alive());
}
