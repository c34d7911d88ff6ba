//! The first-party backends keep the contract.

use std::sync::Arc;

use jobs::BoxError;
use jobs_conformance::{Backend, Limits, Link, SuiteReclaimer};
use jobs_local::Config;

fn config(limits: Limits) -> Config {
    let mut config = Config::default();
    config.max_concurrent_jobs_per_owner = limits.max_concurrent_jobs_per_owner;
    config.max_live_jobs_per_owner = limits.max_live_jobs_per_owner;
    config.stop_deadline_ms = limits.stop_deadline_ms;
    config.retain_bytes = limits.retain_bytes;
    config.spill_bytes_per_job = limits.spill_bytes_per_job;
    config.spill_bytes_total = limits.spill_bytes_total;
    config.max_finished_jobs_per_owner = limits.max_finished_jobs_per_owner;
    config.finished_memory_bytes = limits.finished_memory_bytes;
    config
}

mod local {
    use super::*;

    async fn fresh(limits: Limits) -> Result<Backend, BoxError> {
        let (dir, mut config) = (tempfile::tempdir()?, config(limits));
        config.spill_dir = Some(dir.path().into());
        let registry = jobs_local::LocalRegistry::new(config)?;
        Ok(Backend::new(registry.operator(), registry).keeping(dir))
    }

    jobs_conformance::suite!(fresh);
}

mod distant {
    use super::*;

    async fn fresh(limits: Limits) -> Result<Backend, BoxError> {
        let (dir, mut config) = (tempfile::tempdir()?, config(limits));
        config.spill_dir = Some(dir.path().into());
        let (registry, link) = (jobs_local::LocalRegistry::new(config)?, Link::loopback().await?);
        let operator = Arc::new(link.to(registry.operator()));
        Ok(Backend::new(operator, link.to(Arc::new(registry))).keeping(dir))
    }

    jobs_conformance::suite!(fresh);
}

mod durable {
    use super::*;

    async fn fresh(limits: Limits) -> Result<Backend, BoxError> {
        let dir = tempfile::tempdir()?;
        let mut options = jobs_durable::Options::default().reclaim_with(SuiteReclaimer);
        options.limits = config(limits);
        let registry = jobs_durable::DurableRegistry::open(dir.path(), options).await?;
        Ok(Backend::new(registry.operator(), registry).keeping(dir))
    }

    jobs_conformance::suite!(fresh, survives_drop);
}
