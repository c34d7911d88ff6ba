//! Brings a session's jobs back from the store.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::poll_immediate;
use jobs::{AgentId, Error, Hooks, JobView, Outcome, Reclaim, Result, Starter, Watch};
use jobs_local::Snapshot;
use jobs_spool::{Segments, Writer};
use tokio::sync::oneshot;

use crate::directory::remove_quietly;
use crate::keeper::{Entry, Keeper};
use crate::output::Log;
use crate::sink::Sink;
use crate::store::Lodging;

impl Keeper {
    /// What concerns the whole store.
    pub(crate) fn recover_totals(&self) -> Result<()> {
        let (counters, stored_bytes, needed) = self.with_store(|store| {
            Ok((store.counters()?, store.stored_bytes()?, store.directories()?))
        })?;
        counters.into_iter().for_each(|last| self.memory.resume_numbering(last));
        self.stored_bytes.store(stored_bytes, Ordering::Relaxed);
        // A host can die between changing a row and removing its files.
        for (parent, needed) in
            [self.directory.homes(), self.directory.outputs()].iter().zip(needed)
        {
            for found in std::fs::read_dir(parent).into_iter().flatten().flatten() {
                if !needed.contains(&*found.file_name().to_string_lossy()) {
                    remove_quietly(&found.path());
                }
            }
        }
        Ok(())
    }

    /// Returns once every job that ended while no host was there has settled.
    pub(crate) async fn recover(self: &Arc<Self>, owner: Option<&AgentId>) -> Result<()> {
        let mut first_polls = Vec::new();
        for (snapshot, lodging) in
            self.with_store(|store| store.jobs_of(owner.map(AgentId::session)))?
        {
            let id = snapshot.job.id;
            if snapshot.job.status.is_finished() {
                self.entries.insert(id, Entry::new(owner.cloned(), lodging, None));
                self.memory.restore(snapshot, None)?;
            } else {
                first_polls.push((id, self.reclaim(owner, snapshot, lodging)?));
            }
        }
        let operator = self.memory.operator();
        for (id, is_still_running) in first_polls {
            if is_still_running.await.is_err() {
                operator.watch(id, Watch::Ending).await.ok();
            }
        }
        Ok(())
    }

    /// The channel gets a message if the job's `done` is pending after its first poll.
    fn reclaim(
        self: &Arc<Self>,
        owner: Option<&AgentId>,
        mut snapshot: Snapshot,
        lodging: Lodging,
    ) -> Result<oneshot::Receiver<()>> {
        let (id, output) = (snapshot.job.id, &mut snapshot.job.output);
        let files = Segments::list(&self.directory.output(id))
            .map_err(|error| Error::Backend(error.into()))?;
        output.end = output.end.max(files.end());
        let log = Log::new(Writer::resume(files, lodging.max_stored_bytes), output.end);
        self.stored_bytes.fetch_add(log.bytes_held(), Ordering::Relaxed);
        let entry = Entry::new(owner.cloned(), lodging.clone(), Some(log));
        self.entries.insert(id, Arc::clone(&entry));

        let (keeper, job) = (Arc::clone(self), snapshot.job.clone());
        let (pending, is_still_running) = oneshot::channel();
        let starter = Starter::new(move |inner| {
            let starter = keeper.starter_for(job, lodging);
            let Hooks { mut done, cancel, .. } =
                Sink { keeper, entry, inner, draft: None }.run(starter, Vec::new())?;
            let done = async move {
                if let Some(outcome) = poll_immediate(&mut done).await {
                    return outcome;
                }
                pending.send(()).ok();
                done.await
            };
            Ok(Hooks::new(done, move |cause| cancel(cause)))
        });
        self.memory.restore(snapshot, Some(starter))?;
        Ok(is_still_running)
    }

    fn starter_for(&self, job: JobView, lodging: Lodging) -> Starter {
        let Some(((name, ticket), home)) = lodging.reclaim.clone().zip(lodging.home) else {
            return refusal(format!(
                "its host went away, and {} jobs end with their host",
                job.kind
            ));
        };
        let starter = match self.options.reclaimer(&name) {
            Some(reclaimer) => {
                let home = self.home(home, &lodging);
                reclaimer.reclaim(Reclaim { job, ticket, home, is_visit: self.is_visit })
            }
            None => refusal(format!("this program cannot reach {name} jobs as it is set up")),
        };
        let is_visit = self.is_visit;
        Starter::new(move |job| match starter.run(job).map_err(|error| error.to_string()) {
            Ok(hooks) => Ok(hooks),
            // The next host may well reach it, so a visitor leaves the job as it was.
            Err(cause) if is_visit => {
                let never = std::future::pending::<Outcome>();
                Ok(Hooks::new(never, move |_reason| Err(cause.clone().into())))
            }
            Err(cause) => Err(format!("{cause}, so its work may still be running").into()),
        })
    }
}

fn refusal(cause: String) -> Starter {
    Starter::new(|_job| Err(cause.into()))
}
