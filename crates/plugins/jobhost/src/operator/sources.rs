//! Finds every place that holds this user's jobs, and a job among them.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::future::join_all;
use jobs::{JobId, JobOperator, JobView, Kill, SessionId};
use jobs_control::{HostInfo, RemoteHost};
use tokio::time::timeout;
use tool_jobs::text;

use super::away::{self, Away};
use super::describe;
use crate::logging;
use crate::session::Session;

const PATIENCE: Duration = Duration::from_secs(2);
/// For a host that was silent last time, so that it does not slow every refresh.
const SHORT_PATIENCE: Duration = Duration::from_millis(250);

/// One host's jobs.
pub(super) struct Source {
    pub(super) info: HostInfo,
    pub(super) jobs: Arc<dyn JobOperator>,
}

/// A job, and where it is.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) source: Arc<Source>,
    pub(super) job: JobView,
}

/// What was there at one moment.
#[derive(Default)]
pub(super) struct Survey {
    /// Host by host, oldest first.
    pub(super) entries: Vec<Entry>,
    /// Says that some jobs are missing, if they are.
    pub(super) warning: Option<String>,
}

pub(super) struct Sources {
    state_dir: PathBuf,
    silent: HashSet<RemoteHost>,
}

impl Sources {
    pub(super) fn open() -> Result<Self> {
        Ok(Self { state_dir: jobs_control::state_dir()?, silent: HashSet::new() })
    }

    pub(super) async fn survey(&mut self) -> Result<Survey> {
        let remotes = jobs_control::hosts(&self.state_dir).await?;
        let answers = join_all(remotes.iter().map(|host| self.ask_host(host))).await;
        self.silent.clear();
        let mut hosts = Vec::new();
        for (host, answer) in remotes.into_iter().zip(answers) {
            match answer {
                Ok(entries) => hosts.push(entries),
                // One that has ended meanwhile has no jobs to miss.
                Err(error) if host.socket().exists() => {
                    tracing::info!(?host, %error, "a host does not answer");
                    self.silent.insert(host);
                }
                Err(_) => {}
            }
        }
        let unreadable = self.visit_sessions(&mut hosts).await;
        hosts.sort_by_key(|entries| Some((entries.first()?.job.started_at_ms, entries[0].name())));
        let silent = match self.silent.len() {
            0 => None,
            1 => Some("1 host does not answer (suspended?), so its jobs are left out".into()),
            n => Some(format!("{n} hosts do not answer (suspended?), so their jobs are left out")),
        };
        let warning = silent.into_iter().chain(unreadable).reduce(|all, next| all + "; " + &next);
        Ok(Survey { entries: hosts.concat(), warning })
    }

    /// Adds the named sessions that have no host. Returns a warning for each that cannot be read.
    async fn visit_sessions(&self, hosts: &mut Vec<Vec<Entry>>) -> Vec<String> {
        let mut unreadable = Vec::new();
        for session in Session::all(&self.state_dir).await {
            let Some(mut info) = session.description() else { continue };
            let name = info.session.clone();
            // Its host may have answered just before it went away.
            if hosts
                .iter()
                .filter_map(|host| host.first())
                .any(|entry| entry.source.info.session == name)
            {
                continue;
            }
            info.client = Some("no host".into());
            let jobs =
                Arc::new(Away { session, name: name.clone(), state_dir: self.state_dir.clone() });
            match (Source { info, jobs }).entries().await {
                Ok(entries) => hosts.push(entries),
                Err(error) if error.downcast_ref().is_some_and(away::has_host) => {}
                Err(error) => {
                    unreadable.push(describe::escaped(&format!("session {name}: {error}")))
                }
            }
        }
        unreadable
    }

    async fn ask_host(&self, host: &RemoteHost) -> Result<Vec<Entry>> {
        let patience = if self.silent.contains(host) { SHORT_PATIENCE } else { PATIENCE };
        timeout(patience, async {
            let info = host.info().await?;
            Source { info, jobs: Arc::new(host.clone()) }.entries().await
        })
        .await?
    }

    /// The one job that `ID` or `SESSION/ID` names.
    pub(super) async fn find(&mut self, name: &str) -> Result<Entry> {
        let (session, id) = name.rsplit_once('/').map_or((None, name), |(s, id)| (Some(s), id));
        let Ok(id) = id.parse::<JobId>() else {
            bail!("{name:?} is not a job id such as bash-1; `jobhost ls` shows them");
        };
        let Survey { mut entries, warning } = self.survey().await?;
        warning.inspect(|warning| logging::remark(warning));
        entries.retain(|entry| entry.job.id == id && session.is_none_or(|name| entry.is_in(name)));
        match &entries[..] {
            [entry] => Ok(entry.clone()),
            [] => bail!("there is no job {}; `jobhost ls` shows the ids", describe::escaped(name)),
            several => {
                let candidates = several.iter().map(|entry| {
                    let (job, host) = (&entry.job, describe::host(&entry.source.info));
                    format!(
                        "\n  {}  {}  {}  ({host})",
                        entry.name(),
                        job.status,
                        describe::label(job)
                    )
                });
                bail!("several hosts have a job {id}; name one:{}", String::from_iter(candidates))
            }
        }
    }
}

impl Source {
    async fn entries(self) -> Result<Vec<Entry>> {
        let source = Arc::new(self);
        let jobs = source.jobs.list().await?;
        Ok(jobs.into_iter().map(|job| Entry { source: Arc::clone(&source), job }).collect())
    }
}

impl Entry {
    /// `SESSION/ID`
    pub(super) fn name(&self) -> String {
        format!("{}/{}", describe::escaped(self.source.info.session.as_str()), self.job.id)
    }

    /// A session goes by its name, or by that name as it is shown. A subagent's job is also in the
    /// session that owns it.
    fn is_in(&self, name: &str) -> bool {
        let is_named = |session: &SessionId| {
            session.as_str() == name || describe::escaped(session.as_str()) == name
        };
        is_named(&self.source.info.session) || self.job.owner.as_ref().is_some_and(is_named)
    }

    /// Says what came of it.
    pub(super) async fn kill(&self, reason: Option<&str>) -> Result<String> {
        let (jobs, id) = (&self.source.jobs, self.job.id);
        let kill = async {
            Ok(match jobs.kill(id, reason).await? {
                Kill::Requested => format!("requested cancellation of job {id}"),
                Kill::AlreadyFinished => {
                    let status = text::status(&jobs.get(id).await?, None, usize::MAX);
                    format!("job {id} had already finished {status}")
                }
            })
        };
        match timeout(PATIENCE, kill).await {
            Ok(answer) => answer.map_err(|error| self.explain(error)),
            Err(_) => bail!("{}: its host does not answer", self.name()),
        }
    }

    /// The contract's own messages are written for a model.
    pub(super) fn explain(&self, error: jobs::Error) -> anyhow::Error {
        let cause = match error {
            jobs::Error::Backend(cause) => cause.to_string(),
            jobs::Error::Expired(_) => "its host no longer keeps it".into(),
            other => other.to_string(),
        };
        anyhow!("{}: {}", self.name(), describe::escaped(&cause))
    }
}
