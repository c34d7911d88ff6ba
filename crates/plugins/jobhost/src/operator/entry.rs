//! One job among those of all hosts, and what a person can do to it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::{StreamExt, stream};
use jobs::{JobId, JobOperator, JobView, Kill, Placement, SessionId, Vitals};
use jobs_control::{HostInfo, RemoteHost};
use tokio::time::timeout;

use super::describe;
use crate::attach::{self, Parting};

/// How long a host has to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// A host may take 100 ms over each job's vitals.
const MEASURED_AT_ONCE: usize = 32;

/// One host's jobs.
pub(super) struct Source {
    pub(super) info: HostInfo,
    pub(super) jobs: Arc<dyn JobOperator>,
    /// `None` for a named session whose host is away.
    pub(super) host: Option<RemoteHost>,
    /// The jobs whose notices a spent wake budget holds back.
    pub(super) held_back: Vec<JobId>,
}

/// A job, and where it is.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) source: Arc<Source>,
    pub(super) job: JobView,
    /// Set by [`measure`].
    pub(super) vitals: Option<Vitals>,
}

impl Source {
    pub(super) async fn entries(self) -> Result<Vec<Entry>> {
        let source = Arc::new(self);
        let entry = |job| Entry { source: Arc::clone(&source), job, vitals: None };
        Ok(source.jobs.list().await?.into_iter().map(entry).collect())
    }
}

/// Gives the live jobs their vitals, as far as their hosts tell them in time.
pub(super) async fn measure(entries: &mut [Entry]) {
    let live = stream::iter(entries.iter_mut().filter(|entry| entry.is_live()));
    let measuring = live.for_each_concurrent(MEASURED_AT_ONCE, async |entry| {
        entry.vitals = entry.source.jobs.vitals(entry.job.id, Duration::ZERO).await.ok().flatten();
    });
    timeout(PATIENCE, measuring).await.ok();
}

impl Entry {
    /// `SESSION/ID`
    pub(super) fn name(&self) -> String {
        format!("{}/{}", describe::escaped(self.source.info.session.as_str()), self.job.id)
    }

    pub(super) fn is_live(&self) -> bool {
        !self.job.status.is_finished()
    }

    /// A foreground command that has ended is kept only so that its output can be fetched again.
    pub(super) fn is_listed(&self) -> bool {
        self.is_live() || self.job.placement != Placement::Foreground
    }

    pub(super) fn is_held_back(&self) -> bool {
        self.source.held_back.contains(&self.job.id)
    }

    /// A session goes by its name, or by that name as it is shown. A subagent's job is also in the
    /// session that owns it.
    pub(super) fn is_in(&self, name: &str) -> bool {
        let is_named = |session: &SessionId| {
            session.as_str() == name || describe::escaped(session.as_str()) == name
        };
        is_named(&self.source.info.session) || self.job.owner.as_ref().is_some_and(is_named)
    }

    /// Its row's words: see [`describe::note`].
    pub(super) fn note(&self) -> String {
        describe::note(&self.job, self.is_held_back())
    }

    /// Says what came of it.
    pub(super) async fn kill(&self, reason: Option<&str>) -> Result<String> {
        let (jobs, id) = (&self.source.jobs, self.job.id);
        let kill = async {
            anyhow::Ok(match jobs.kill(id, reason).await? {
                Kill::Requested => format!("requested cancellation of job {id}"),
                Kill::AlreadyFinished => {
                    format!(
                        "job {id} had already finished {}",
                        describe::status(&jobs.get(id).await?)
                    )
                }
            })
        };
        let answer = timeout(PATIENCE, kill).await.ok().context("its host does not answer");
        answer.flatten().map_err(|error| self.explain(error))
    }

    /// Joins its terminal, and afterwards says how that ended.
    pub(super) async fn attach(&self) -> Result<String> {
        let (name, id) = (self.name(), self.job.id);
        ensure!(self.is_live(), "{name} has already finished");
        ensure!(
            describe::is_terminal(&self.job),
            "{name} is no terminal, and takes no input; `jobhost tail -f` follows its output"
        );
        let host = self.source.host.as_ref().with_context(|| format!("{name} has no host"))?;
        Ok(match attach::join(host, id).await.map_err(|error| self.explain(error))? {
            Parting::Left => format!("left {name}, which is still running"),
            Parting::Closed => {
                let ending = timeout(PATIENCE, self.source.jobs.watch(id, jobs::Watch::Ending));
                let job = ending.await.ok().and_then(Result::ok);
                let status = job.as_ref().map(describe::status);
                format!("{name} has closed {}", status.unwrap_or_default())
            }
        })
    }

    pub(super) fn explain(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        anyhow!("{}: {}", self.name(), describe::cause(error.into()))
    }
}
