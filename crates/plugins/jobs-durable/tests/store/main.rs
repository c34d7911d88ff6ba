//! What a store gives back to the next host, and which stores are refused.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod mishaps;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jobs::testing::ManualJob;
use jobs::{AgentId, JobId, JobKind, JobRegistry, JobSpec, Outcome, Reclaimer, Watch};
use jobs_durable::{DurableRegistry, Options};
use jobs_local::LocalRegistry;
use jobs_process::Launcher;
use serde_json::{Value, json};
use tempfile::TempDir;
use tool_jobs::{Inbox, Toolbox};
use tool_shell::{Shell, ShellReclaimer};

struct Host {
    jobs: Arc<LocalRegistry>,
    tools: Toolbox,
    agent: AgentId,
    inbox: Arc<Inbox>,
}

impl Host {
    async fn open(dir: &Path) -> Self {
        Self::open_with(dir, Options::default().reclaim_with(ShellReclaimer)).await
    }

    async fn open_with(dir: &Path, options: Options) -> Self {
        let jobs = Arc::new(DurableRegistry::open(dir, options).await.unwrap());
        let mut tools = Toolbox::attach(jobs.clone(), Default::default()).unwrap();
        tools.add(Shell::bash(Launcher::new(Default::default())));
        let agent = AgentId::new("night");
        let inbox = Inbox::new(&agent);
        jobs.register_owner(inbox.clone()).await.unwrap().keep();
        Self { jobs, tools, agent, inbox }
    }

    async fn start(&self) -> ManualJob {
        let spec = JobSpec::new(JobKind::SUBAGENT, "by hand").owned_by(&self.agent);
        ManualJob::start(&*self.jobs, spec).await.unwrap()
    }

    async fn start_shell(&self, command: &str) -> JobId {
        let args = json!({ "command": command, "run_in_background": true });
        let reply = self.tools.call(&self.agent, "bash", args).await;
        let id = reply.text.lines().next().unwrap().rsplit(' ').next().unwrap();
        id.parse().unwrap()
    }

    async fn finish(&self, job: &ManualJob, outcome: Outcome) {
        job.finish(outcome);
        self.jobs.watch(self.agent.caller(), job.id(), Watch::Ending).await.unwrap();
    }

    async fn output(&self, args: Value) -> String {
        self.tools.call(&self.agent, "job_output", args).await.text
    }

    /// The ids in the notices that are waiting.
    fn take_notices(&self) -> Vec<String> {
        let notices = self.inbox.next_step();
        notices.iter().map(|notice| notice.text().split(' ').nth(2).unwrap().to_owned()).collect()
    }
}

fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(dir).unwrap().flatten() {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            found.extend(
                files(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)),
            );
        } else if name.extension().is_none_or(|extension| extension != "lock") {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}

/// Copied while a host has it open, a store is as a crash would leave it.
fn copy(store: &Path) -> TempDir {
    let copy = TempDir::new().unwrap();
    for (path, bytes) in files(store) {
        fs::create_dir_all(copy.path().join(&path).parent().unwrap()).unwrap();
        fs::write(copy.path().join(path), bytes).unwrap();
    }
    copy
}

fn fixture(name: &str) -> TempDir {
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name))
}

fn version_1() -> TempDir {
    fixture("v1")
}

#[tokio::test]
async fn a_version_1_store_opens_whole() {
    let dir = version_1();
    let host = Host::open(dir.path()).await;
    assert_eq!(host.take_notices(), ["bash-4"]);
    let expected = [
        (json!({ "job_id": "bash-1" }), "(no new output)\n[status: completed, exit code: 0]"),
        (json!({ "job_id": "bash-1", "from": 0 }), "read\n[status: completed, exit code: 0]"),
        (json!({ "job_id": "bash-2" }), "unread\n[status: completed, exit code: 3]"),
        (json!({ "job_id": "bash-4" }), "after\n[status: completed, exit code: 7]"),
    ];
    for (args, text) in expected {
        assert_eq!(host.output(args).await, text);
    }
    let unread = host.jobs.operator().get("bash-2".parse().unwrap()).await.unwrap();
    assert_eq!(serde_json::to_value(unread.facts).unwrap(), json!({ "exit": { "code": 3 } }));
    assert!(host.output(json!({ "job_id": "bash-3" })).await.ends_with("owner: not needed]"));
    let spec = JobSpec::new(JobKind::BASH, "next").owned_by(&host.agent);
    assert_eq!(ManualJob::start(&*host.jobs, spec).await.unwrap().id().number, 5);
}

#[tokio::test]
async fn a_version_2_store_opens_whole() {
    let dir = fixture("v2");
    let host = Host::open(dir.path()).await;
    assert_eq!(host.take_notices(), ["bash-4"]);
    let expected = [
        ("bash-1", "(no new output)\n[status: completed, exit code: 0]"),
        ("bash-2", "unread\n[status: completed, exit code: 3]"),
        ("bash-4", "after\n[status: completed, exit code: 7]"),
    ];
    for (id, text) in expected {
        assert_eq!(host.output(json!({ "job_id": id })).await, text);
    }
    let attended = host.jobs.operator().get("bash-3".parse().unwrap()).await.unwrap();
    assert_eq!(attended.placement, jobs::Placement::Foreground);
    assert_eq!(attended.facts.get(), Some(jobs_process::Exit::Code(0)));
}

#[tokio::test]
async fn a_newer_or_damaged_store_is_refused_and_left_untouched() {
    type Spoil = fn(&mut Vec<u8>);
    let spoilers: [(Spoil, &str); 5] = [
        (|database| database[63] = 9, "format version 9"),
        (|database| database.clear(), "damaged"),
        (|database| database.truncate(5000), "damaged"),
        (|database| database[..16].fill(b'x'), "damaged"),
        (|database| database[8192..8300].fill(0xff), "damaged"),
    ];
    for (spoil, complaint) in spoilers {
        let dir = version_1();
        let mut database = fs::read(dir.path().join("jobs.db")).unwrap();
        spoil(&mut database);
        fs::write(dir.path().join("jobs.db"), database).unwrap();
        assert_refused(dir.path(), complaint).await;
    }
}

#[tokio::test]
async fn a_store_whose_database_is_missing_is_not_taken_for_a_new_one() {
    let dir = version_1();
    fs::remove_file(dir.path().join("jobs.db")).unwrap();
    assert_refused(dir.path(), "damaged").await;
}

#[tokio::test]
async fn a_newer_store_that_crashed_keeps_its_log() {
    let dir = version_1();
    let newer = rusqlite::Connection::open(dir.path().join("jobs.db")).unwrap();
    newer.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 3").unwrap();
    assert_refused(copy(dir.path()).path(), "format version 3").await;
}

async fn assert_refused(dir: &Path, complaint: &str) {
    let before = files(dir);
    let error = DurableRegistry::open(dir, Options::default()).await.unwrap_err().to_string();
    assert!(error.contains(complaint), "{error}");
    assert!(jobs_durable::remove_if_unused(dir, Duration::ZERO).await.is_err());
    assert!(files(dir) == before, "{error}, but it changed");
}

#[tokio::test]
async fn a_crash_keeps_results_and_output_and_fails_what_cannot_be_reclaimed() {
    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    let (answered, live) = (host.start().await, host.start().await);
    let answer = "an answer ".repeat(5000);
    host.finish(&answered, Outcome::completed().with_result(&answer)).await;
    live.append("so far");

    let crashed = copy(dir.path());
    let host = Host::open(crashed.path()).await;
    assert_eq!(host.take_notices(), ["subagent-1", "subagent-2"]);
    for _each_read in 0..2 {
        let read = host.output(json!({ "job_id": "subagent-1" })).await;
        assert_eq!(read, format!("{answer}\n[status: completed]"));
    }
    let read = host.output(json!({ "job_id": "subagent-2" })).await;
    assert!(
        read.starts_with("so far\n[status: failed") && read.contains("host went away"),
        "{read}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_notice_repeats_only_if_the_crash_comes_right_after_it() {
    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    host.finish(&host.start().await, Outcome::completed()).await;
    assert_eq!(host.take_notices(), ["subagent-1"]);
    let early = copy(dir.path());
    tokio::time::sleep(Duration::from_secs(3)).await;
    let late = copy(dir.path());

    assert_eq!(Host::open(early.path()).await.take_notices(), ["subagent-1"]);
    assert!(Host::open(late.path()).await.take_notices().is_empty());
}

#[tokio::test]
async fn output_that_cannot_be_stored_costs_neither_the_job_nor_its_latest_lines() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("output"), "in the way").unwrap();
    let host = Host::open(dir.path()).await;
    let job = host.start().await;
    job.append("filler\n".repeat(100_000) + "the error\n");
    host.finish(&job, Outcome::completed()).await;
    let read = host.output(json!({ "job_id": job.id() })).await;
    assert!(
        read.starts_with("[gap: ") && read.ends_with("the error\n[status: completed]"),
        "{read}"
    );
}

#[tokio::test]
async fn disposal_leaves_no_file_and_frees_no_id() {
    let dir = version_1();
    Host::open(dir.path()).await.jobs.shutdown().await.unwrap();
    assert_eq!(Vec::from_iter(files(dir.path()).into_keys()), [Path::new("jobs.db")]);
    let host = Host::open(dir.path()).await;
    assert!(host.output(json!({ "job_id": "bash-4" })).await.contains("expired"));
}

#[tokio::test]
async fn the_guard_of_an_earlier_registration_detaches_nothing() {
    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    host.jobs.dispose_owner(&host.agent).await.unwrap();
    let earlier = host.jobs.register_owner(host.inbox.clone()).await.unwrap();
    host.jobs.dispose_owner(&host.agent).await.unwrap();
    let _current = host.jobs.register_owner(host.inbox.clone()).await.unwrap();
    let job = host.start().await;
    drop(earlier);
    let read = host.output(json!({ "job_id": job.id() })).await;
    assert_eq!(read, "(no new output)\n[status: running]");
}

#[tokio::test]
async fn a_command_has_output_even_if_none_may_spill() {
    let dir = TempDir::new().unwrap();
    let mut options = Options::default().reclaim_with(ShellReclaimer);
    options.limits.spill_bytes_per_job = 0;
    let host = Host::open_with(dir.path(), options).await;
    let reply = host.tools.call(&host.agent, "bash", json!({ "command": "echo seen" })).await;
    assert_eq!(reply.text, "seen\n[status: completed, exit code: 0]");
}

#[tokio::test(flavor = "multi_thread")]
async fn detaching_tells_no_ending_of_work_that_goes_on() {
    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    let command = json!({ "command": "echo up; sleep 30", "run_in_background": true });
    host.tools.call(&host.agent, "bash", command).await;
    host.output(json!({ "job_id": "bash-1", "until": "up" })).await;
    let inbox = Arc::clone(&host.inbox);
    let turn = tokio::spawn(async move { inbox.next_turn().await.remove(0).text().to_owned() });
    host.jobs.detach().await.unwrap();
    host.inbox.send("typed");
    let first_input = turn.await.unwrap();

    Host::open(dir.path()).await.jobs.shutdown().await.unwrap();
    assert_eq!(first_input, "typed");
}

#[cfg(unix)]
#[tokio::test]
async fn a_visit_that_cannot_reach_a_job_or_store_its_output_leaves_it_for_the_host() {
    // A link into nowhere cannot be opened or created, and one to itself cannot even be listed.
    let links = [
        ("homes/bash-4/doorbell", "no/where"),
        ("output/bash-4/7", "no/where"),
        ("homes/bash-4/99", "99"),
    ];
    for (blocked, target) in links {
        let dir = version_1();
        fs::write(dir.path().join("host.lock"), "").unwrap();
        // So that the next output needs a new file.
        fs::remove_file(dir.path().join("output/bash-4/0")).unwrap();
        let blocked = dir.path().join(blocked);
        std::os::unix::fs::symlink(target, &blocked).unwrap();
        let options = Options::default().reclaim_with(ShellReclaimer);
        DurableRegistry::visit(dir.path(), options).await.unwrap().detach().await.unwrap();
        fs::remove_file(&blocked).ok();

        let read = Host::open(dir.path()).await.output(json!({ "job_id": "bash-4" })).await;
        assert_eq!(read, "after\n[status: completed, exit code: 7]", "{blocked:?}");
    }
}

#[tokio::test]
async fn facts_and_an_untold_alert_come_back_with_a_live_job() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Branch(String);

    impl jobs::Fact for Branch {
        const NAME: &str = "branch";
    }

    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    let (id, caller) = (host.start_shell("echo up; sleep 30").await, host.agent.caller());
    host.output(json!({ "job_id": id, "until": "up" })).await;
    host.jobs.set_facts(caller, id, jobs::Facts::of(&Branch("main".into()))).await.unwrap();
    host.jobs.alert(caller, id, "look".into()).await.unwrap();
    host.jobs.detach().await.unwrap();

    let host = Host::open(dir.path()).await;
    let job = host.jobs.get(host.agent.caller(), id).await.unwrap();
    let notices = host.take_notices();
    host.jobs.shutdown().await.unwrap();
    assert_eq!(job.facts.get::<Branch>().unwrap().0, "main");
    assert_eq!((job.alert.as_deref(), notices), (Some("look"), vec![id.to_string()]));
}

#[tokio::test]
async fn a_spent_wake_budget_stays_spent() {
    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    for _each_wake in 0..3 {
        host.finish(&host.start().await, Outcome::completed()).await;
        host.inbox.next_turn().await;
    }
    host.jobs.detach().await.unwrap();

    let host = Host::open(dir.path()).await;
    host.finish(&host.start().await, Outcome::completed()).await;
    assert!(host.inbox.try_next_turn().is_none() && host.inbox.held_back() == 1);
}

#[tokio::test]
async fn a_transient_owners_jobs_are_not_kept() {
    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    let child = host.agent.child("helper");
    host.jobs.register_owner(Inbox::new(&child)).await.unwrap().keep();
    let spec = JobSpec::new(JobKind::BASH, "the child's").owned_by(&child);
    let job = ManualJob::start(&*host.jobs, spec).await.unwrap();
    assert!(job.persist(ShellReclaimer.name(), "").unwrap().is_none());

    let crashed = copy(dir.path());
    fs::write(crashed.path().join("host.lock"), "").unwrap();
    let visit = DurableRegistry::visit(crashed.path(), Options::default()).await.unwrap();
    assert_eq!(visit.operator().list().await.unwrap(), []);
}

#[tokio::test]
async fn a_foreground_ending_that_nobody_saw_is_told_after_a_crash() {
    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    let spec = JobSpec::new(JobKind::BASH, "attended").owned_by(&host.agent).in_foreground();
    host.finish(&ManualJob::start(&*host.jobs, spec).await.unwrap(), Outcome::completed()).await;
    assert!(host.take_notices().is_empty());
    assert_eq!(Host::open(copy(dir.path()).path()).await.take_notices(), ["bash-1"]);
}
