//! A store that fails, is locked, or loses its last writes.

use super::*;

/// A store in which every save fails while the job's cursor is at the start.
async fn full_until_read() -> TempDir {
    let dir = TempDir::new().unwrap();
    drop(DurableRegistry::open(dir.path(), Options::default()).await.unwrap());
    let trigger = "CREATE TRIGGER disk BEFORE INSERT ON records
        WHEN new.record ->> '$.job.output.cursor' = 0
        BEGIN SELECT raise(ABORT, 'the disk is full'); END";
    let database = rusqlite::Connection::open(dir.path().join("jobs.db"));
    database.unwrap().execute_batch(trigger).unwrap();
    dir
}

#[tokio::test]
async fn a_failed_save_is_made_up_for_and_nothing_is_told_twice() {
    let dir = full_until_read().await;
    let host = Host::open(dir.path()).await;
    let job = host.start().await;
    job.append("kept");
    host.finish(&job, Outcome::completed()).await;
    host.output(json!({ "job_id": job.id() })).await;
    host.jobs.detach().await.unwrap();

    let host = Host::open(dir.path()).await;
    assert!(host.take_notices().is_empty());
    assert!(host.output(json!({ "job_id": job.id() })).await.starts_with("(no new output)"));
    let read = host.output(json!({ "job_id": job.id(), "from": 0 })).await;
    assert_eq!(read, "kept\n[status: completed]");
}

#[tokio::test]
async fn a_command_that_cannot_be_saved_runs_and_says_that_it_would_not_survive() {
    let dir = full_until_read().await;
    let host = Host::open(dir.path()).await;
    let reply = host.tools.call(&host.agent, "bash", json!({ "command": "echo ran" })).await;
    assert_eq!(reply.text, "ran\n[status: completed, exit code: 0]");

    let id = host.start_shell("sleep 30").await;
    let alert = host.jobs.get(host.agent.caller(), id).await.unwrap().alert;
    host.jobs.shutdown().await.unwrap();
    assert!(alert.is_some_and(|why| why.contains("not survive a restart") && why.contains("full")));
}

#[tokio::test(start_paused = true)]
async fn output_is_stored_once_it_can_be() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("output"), "in the way").unwrap();
    let host = Host::open(dir.path()).await;
    let job = host.start().await;
    job.append("kept");
    host.finish(&job, Outcome::completed()).await;
    fs::remove_file(dir.path().join("output")).unwrap();
    tokio::time::sleep(Duration::from_secs(3)).await;

    let crashed = copy(dir.path());
    let read = Host::open(crashed.path()).await.output(json!({ "job_id": job.id() })).await;
    assert_eq!(read, "kept\n[status: completed]");
}

#[tokio::test]
async fn a_store_that_another_program_has_open_is_called_locked() {
    let dir = TempDir::new().unwrap();
    drop(DurableRegistry::open(dir.path(), Options::default()).await.unwrap());
    let browser = rusqlite::Connection::open(dir.path().join("jobs.db")).unwrap();
    browser.execute_batch("SELECT count(*) FROM records").unwrap();
    let error = DurableRegistry::open(dir.path(), Options::default()).await.unwrap_err();
    assert!(error.to_string().contains("locked by another program"), "{error}");
}

#[tokio::test]
async fn a_running_job_whose_record_was_lost_is_found_by_its_home() {
    let dir = TempDir::new().unwrap();
    drop(DurableRegistry::open(dir.path(), Options::default()).await.unwrap());
    let before = fs::read(dir.path().join("jobs.db")).unwrap();
    let host = Host::open(dir.path()).await;
    let id = host.start_shell("echo up; sleep 30").await;
    host.output(json!({ "job_id": id, "until": "up" })).await;
    host.jobs.detach().await.unwrap();
    fs::write(dir.path().join("jobs.db"), before).unwrap();

    let host = Host::open(dir.path()).await;
    let read = host.output(json!({ "job_id": id })).await;
    let next = host.start_shell("true").await;
    host.jobs.shutdown().await.unwrap();
    assert!(read.starts_with("up\n") && read.ends_with("[status: running]"), "{read}");
    assert!(next > id);
}

#[tokio::test]
async fn ids_are_not_reused_when_only_the_first_write_reached_the_disk() {
    let dir = TempDir::new().unwrap();
    let host = Host::open(dir.path()).await;
    host.start().await;
    let after_the_power_cut = copy(dir.path());
    let forgotten = host.start().await.id();
    assert!(Host::open(after_the_power_cut.path()).await.start().await.id() > forgotten);
}

#[tokio::test]
async fn at_the_total_cap_the_latest_output_is_stored() {
    let (dir, mut options) = (TempDir::new().unwrap(), Options::default());
    (options.limits.spill_bytes_per_job, options.limits.retain_bytes) = (4096, 100);
    options.limits.spill_bytes_total = 3000;
    let host = Host::open_with(dir.path(), options.clone()).await;
    let job = host.start().await;
    job.append(format!("first\n{}last\n", "filler\n".repeat(10_000)));
    host.finish(&job, Outcome::completed()).await;
    host.jobs.detach().await.unwrap();

    let read =
        Host::open_with(dir.path(), options).await.output(json!({ "job_id": job.id() })).await;
    assert!(read.starts_with("first\n") && read.ends_with("last\n[status: completed]"), "{read}");
}

#[tokio::test]
async fn many_gaps_cost_a_job_none_of_its_cap() {
    let (dir, mut options) = (TempDir::new().unwrap(), Options::default());
    (options.limits.spill_bytes_per_job, options.limits.retain_bytes) = (4096, 100);
    let host = Host::open_with(dir.path(), options).await;
    let job = host.start().await;
    for _each_gap in 0..100 {
        job.append("a line\n");
        job.skip(1);
    }
    let reading = host.jobs.read(host.agent.caller(), job.id()).await.unwrap();
    assert_eq!((reading.text.lines().count(), reading.gap), (100, 100));
}
