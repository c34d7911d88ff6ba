//! Runs the starter of an ordinary shell job, with the store in place of a registry.

use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::OptionFuture;
use jobs::{Alert, Error, Facts, Hooks, JobHandle, JobId, JobSink, JobSpec, Outcome, Starter};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::watch::Stop;
use crate::output::{Store, Writer};
use crate::protocol::{Part, Report, Reports};

/// Returns once the processes are gone and the output is stored.
pub(super) async fn run(
    id: JobId,
    starter: Starter,
    store: &Store,
    max_output_bytes: u64,
    stop: &Stop,
) -> Reports {
    let sink = |part, heir| {
        let writer = Writer::new(store.part(part), max_output_bytes);
        Arc::new(Sink { id, writer, heir: Mutex::new(heir) })
    };
    let (bequest, inheritance) = oneshot::channel();
    let (shell, leftovers) = (sink(Part::Shell, Some(bequest)), sink(Part::Leftovers, None));
    let (first, second) = tokio::join!(shell.run(starter, stop), async {
        OptionFuture::from(inheritance.await.ok().map(|heir| leftovers.run(heir, stop))).await
    });
    [first].into_iter().chain(second).collect()
}

struct Sink {
    id: JobId,
    writer: Writer,
    /// Where the starter of a follow-on job goes. A hand-over takes it.
    heir: Mutex<Option<oneshot::Sender<Starter>>>,
}

impl Sink {
    async fn run(self: Arc<Self>, starter: Starter, stop: &Stop) -> Report {
        let could_hand_over = self.heir.lock().is_some();
        let work = async {
            let outcome = match starter.run(JobHandle::new(Arc::<Self>::clone(&self))) {
                Ok(hooks) => stop.explain(until_done(hooks, stop).await),
                Err(error) => Outcome::failed(error),
            };
            let mut report = Report::from(outcome);
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            report.ended_at_ms.get_or_insert(now.as_millis() as u64);
            report.has_leftovers = self.heir.lock().take().is_none() && could_hand_over;
            self.writer.finish(report)
        };
        match tokio::join!(work, self.writer.upload()) {
            (report, Ok(())) => report,
            (report, Err(error)) => {
                report.with_detail(format!("the worker cannot write to the output store: {error}"))
            }
        }
    }
}

async fn until_done(Hooks { mut done, cancel, .. }: Hooks, stop: &Stop) -> Outcome {
    if let Some(outcome) = stop.token.run_until_cancelled(&mut done).await {
        return outcome;
    }
    match cancel("the worker is stopping it") {
        Ok(()) => done.await,
        Err(error) => Outcome::failed(error),
    }
}

impl JobSink for Sink {
    fn id(&self) -> JobId {
        self.id
    }

    fn append(&self, bytes: &[u8]) {
        self.writer.append(bytes);
    }

    /// A shell job that is not persisted reads from a pipe, which loses nothing.
    fn skip(&self, _len: u64) {}

    fn update_progress(self: Arc<Self>, line: &str) {
        self.writer.update_progress(line);
    }

    /// A shell's ending has all of its facts.
    fn set_facts(self: Arc<Self>, _facts: Facts) {}

    /// A shell alerts on its vitals, which do not travel. Watches are the host's.
    fn alert(self: Arc<Self>, _alert: Alert) {}

    fn withdraw_alert(self: Arc<Self>, _topic: &str) {}

    /// Always granted here. The host cancels the activity if its registry refuses.
    fn hand_over(self: Arc<Self>, _: Outcome, _: JobSpec, heir: Starter) -> jobs::Result<JobId> {
        match self.heir.lock().take().map(|bequest| bequest.send(heir)) {
            Some(Ok(())) => Ok(self.id),
            _ => Err(Error::Backend("a command has one follow-on job at most".into())),
        }
    }
}
