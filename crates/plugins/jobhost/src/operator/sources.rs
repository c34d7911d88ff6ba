//! Finds every place that holds this user's jobs, and a job among them.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use jobs::JobId;
use jobs_control::RemoteHost;
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use super::away::{self, Away};
use super::describe;
use super::entry::{Entry, PATIENCE, Source};
use crate::session::Session;
use crate::{hook, logging};

/// For a host that was silent last time, so that it does not slow every refresh.
const SHORT_PATIENCE: Duration = Duration::from_millis(250);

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
        let (mut hosts, mut unreachable) = (Vec::new(), BTreeSet::new());
        for (host, answer) in remotes.into_iter().zip(answers) {
            match answer {
                Ok(entries) => hosts.push(entries),
                // One that has ended meanwhile has no jobs to miss.
                Err(_) if !host.socket().exists() => {}
                Err(error) if error.is::<Elapsed>() => _ = self.silent.insert(host),
                Err(error) => {
                    let cause = describe::cause(error);
                    unreachable.insert(format!(
                        "a host cannot be reached, so its jobs are left out: {cause}"
                    ));
                }
            }
        }
        let unreadable = self.visit_sessions(&mut hosts).await;
        hosts.sort_by_key(|entries| Some((entries.first()?.job.started_at_ms, entries[0].name())));
        let silent = match self.silent.len() {
            0 => None,
            1 => Some("1 host does not answer (suspended?), so its jobs are left out".into()),
            n => Some(format!("{n} hosts do not answer (suspended?), so their jobs are left out")),
        };
        let warning = silent
            .into_iter()
            .chain(unreachable)
            .chain(unreadable)
            .reduce(|all, next| all + "; " + &next);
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
            match (Source { info, jobs, host: None, held_back: Vec::new() }).entries().await {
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
            let wakes = hook::wake_status(host).await.unwrap_or_default();
            let (jobs, host) = (Arc::new(host.clone()), Some(host.clone()));
            Source { info, jobs, host, held_back: wakes.held_back }.entries().await
        })
        .await?
    }

    /// The one job that `ID` or `SESSION/ID` names.
    pub(super) async fn find(&mut self, name: &str) -> Result<Entry> {
        self.survey_aloud().await?.find(name)
    }

    /// A survey whose warning is printed.
    pub(super) async fn survey_aloud(&mut self) -> Result<Survey> {
        let survey = self.survey().await?;
        survey.warning.iter().for_each(logging::remark);
        Ok(survey)
    }
}

impl Survey {
    /// See [`Sources::find`].
    pub(super) fn find(&self, name: &str) -> Result<Entry> {
        let (session, id) = name.rsplit_once('/').map_or((None, name), |(s, id)| (Some(s), id));
        let Ok(id) = id.parse::<JobId>() else {
            bail!("{name:?} is not a job id such as bash-1; `jobhost ls` shows them");
        };
        let is_named =
            |entry: &&Entry| entry.job.id == id && session.is_none_or(|name| entry.is_in(name));
        let mut named = Vec::from_iter(self.entries.iter().filter(is_named));
        // An id that `ls` shows once is not in doubt.
        if named.iter().any(|entry| entry.is_listed()) {
            named.retain(|entry| entry.is_listed());
        }
        match named[..] {
            [entry] => Ok(entry.clone()),
            [] => bail!("there is no job {}; `jobhost ls` shows the ids", describe::escaped(name)),
            _ => {
                let candidates = named.iter().map(|entry @ Entry { source, job, .. }| {
                    let (label, host) = (describe::label(job), describe::host(&source.info));
                    format!("\n  {}  {}  {label}  ({host})", entry.name(), job.status)
                });
                bail!("several hosts have a job {id}; name one:{}", String::from_iter(candidates))
            }
        }
    }
}
