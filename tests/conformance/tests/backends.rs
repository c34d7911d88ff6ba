//! The first-party backends keep the contract.

use std::sync::Arc;

use jobs::BoxError;
use jobs_conformance::{Backend, Limits, Link, SuiteReclaimer};
use jobs_local::LocalRegistry;

mod local {
    use super::*;

    async fn fresh(limits: Limits) -> Result<Backend, BoxError> {
        let registry = LocalRegistry::new(limits.config())?;
        Ok(Backend::new(registry.operator(), registry))
    }

    jobs_conformance::suite!(fresh);
}

mod distant {
    use super::*;

    async fn fresh(limits: Limits) -> Result<Backend, BoxError> {
        let (registry, link) = (LocalRegistry::new(limits.config())?, Link::loopback().await?);
        Ok(Backend::new(Arc::new(link.to(registry.operator())), link.to(Arc::new(registry))))
    }

    jobs_conformance::suite!(fresh);
}

mod durable {
    use super::*;

    async fn open(limits: Limits) -> Result<Backend, BoxError> {
        let mut options = jobs_durable::Options::default().reclaim_with(SuiteReclaimer);
        options.limits = limits.config();
        let registry = jobs_durable::DurableRegistry::open(&limits.dir, options).await?;
        Ok(Backend::new(registry.operator(), registry))
    }

    jobs_conformance::suite!(open, survives_restart);
}
