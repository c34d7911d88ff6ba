//! `jobs-local` keeps the contract.

use jobs_conformance::{Backend, Limits};
use jobs_local::{Config, LocalRegistry};

async fn local(limits: Limits) -> Result<Backend, jobs::BoxError> {
    let spill_dir = tempfile::tempdir()?;
    let mut config = Config::default();
    config.max_concurrent_jobs_per_owner = limits.max_concurrent_jobs_per_owner;
    config.stop_deadline_ms = limits.stop_deadline_ms;
    config.retain_bytes = limits.retain_bytes;
    config.spill_dir = Some(spill_dir.path().into());
    config.spill_bytes_per_job = limits.spill_bytes_per_job;
    config.spill_bytes_total = limits.spill_bytes_total;
    config.max_finished_jobs_per_owner = limits.max_finished_jobs_per_owner;
    config.finished_memory_bytes = limits.finished_memory_bytes;
    let registry = LocalRegistry::new(config)?;
    Ok(Backend::new(registry.operator(), registry).keeping(spill_dir))
}

jobs_conformance::suite!(local);
