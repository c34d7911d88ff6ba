//! These need the server that `.ci/postgres` starts.

use std::path::Path;

use jobs::testing::{ManualJob, attach_silent_controller};
use jobs::{BoxError, Caller, JobKind, JobRegistry, JobSpec, Outcome, Status, Watch};
use jobs_conformance::{Backend, Limits, SuiteReclaimer};
use jobs_local::{Config, LocalRegistry, Recovery, Store};
use jobs_postgres::PostgresStore;

type Result<T = ()> = std::result::Result<T, BoxError>;

fn url() -> Result<String> {
    std::env::var("TEST_POSTGRES_URL").map_err(|_| "run these tests through .ci/postgres".into())
}

/// The store that goes with a temporary directory. Its connection bears that name too.
fn store(dir: &Path) -> Result<PostgresStore> {
    let name = dir.to_string_lossy();
    PostgresStore::open(&format!("{}?application_name={name}", url()?), &name, dir)
}

/// Has the server hang up on that store, and on no other.
fn cut_off(dir: &Path) -> Result {
    let sql = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
               WHERE application_name = $1";
    let cut = || {
        let mut client = postgres::Client::connect(&url()?, postgres::NoTls)?;
        Ok(client.query_one(sql, &[&dir.to_string_lossy()]).map(drop)?)
    };
    std::thread::scope(|threads| threads.spawn(cut).join().map_err(|_| "it panicked")?)
}

async fn open(limits: Limits) -> Result<Backend> {
    let recovery = Recovery::default().reclaim_with(SuiteReclaimer);
    let registry = LocalRegistry::with_store(limits.config(), store(&limits.dir)?, recovery)?;
    Ok(Backend::new(registry.operator(), registry))
}

jobs_conformance::suite!(open, survives_restart);

#[tokio::test]
async fn what_happens_while_the_connection_is_broken_is_saved_afterwards() -> Result {
    let dir = tempfile::tempdir()?;
    let open = || -> Result<_> {
        Ok(LocalRegistry::with_store(Config::default(), store(dir.path())?, Recovery::default())?)
    };
    let (jobs, anyone) = (open()?, Caller::Anonymous);
    let _controller = attach_silent_controller(&jobs);
    let job = ManualJob::start(&jobs, JobSpec::new(JobKind::BASH, "work")).await?;
    job.append("before, ");
    cut_off(dir.path())?;
    job.append("after");
    job.finish(Outcome::completed());
    jobs.watch(anyone, job.id(), Watch::Ending).await?;
    jobs.detach().await?;

    let reading = open()?.read(anyone, job.id()).await?;
    assert_eq!((&*reading.text, reading.job.status), ("before, after", Status::Completed));
    Ok(())
}

#[test]
fn a_host_that_was_replaced_while_it_was_cut_off_writes_no_more() -> Result {
    let (dir, id) = (tempfile::tempdir()?, "bash-1".parse()?);
    let old = store(dir.path())?;
    cut_off(dir.path())?;
    drop(store(dir.path())?);
    assert!(old.spend(id).is_err(), "this finds the connection broken");
    assert!(old.spend(id).is_err_and(|error| error.to_string().contains("taken over")));
    Ok(())
}
