//! The worker's side: from an activity to a process tree.

mod run;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jobs::{AgentId, BoxError, CancellationToken, JobId, Outcome, Starter};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::activities::{
    ActivityContext, ActivityDefinitions, ActivityError, ActivityImplementer, ExecutableActivity,
};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::time::sleep;
use tokio_util::task::TaskTracker;
use tool_jobs::Tool;
use tool_shell::Shell;

use self::watch::{Cause, Stop};
use crate::cluster::Cluster;
use crate::output::Store;
use crate::protocol::{Order, Reports, RunCommand, check_queue};
use crate::tether::{Parting, Tether};

/// How long a worker whose commands are gone waits for the SDK, which needs the server to shut down.
const FAREWELL: Duration = Duration::from_secs(3);

impl Cluster {
    /// Runs the commands that are sent to `queue`, with these shells' environment policy and hook.
    /// Whoever can start an activity on that queue can run anything as this process's user.
    ///
    /// Once `shutdown` is cancelled it stops its commands, which fail with that cause, and returns.
    ///
    /// # Errors
    /// The server cannot be reached at the start. Later outages are waited out.
    pub async fn work(
        &self,
        queue: &str,
        shells: Vec<Shell>,
        shutdown: CancellationToken,
    ) -> Result<(), BoxError> {
        check_queue(queue)?;
        let slots = || FixedSizeSlotSupplier::new(self.config.max_worker_jobs);
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots())
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(2))
            .local_activity_task_slot_supplier(slots())
            .nexus_task_slot_supplier(slots());
        // The SDK's default is a checksum of the whole executable.
        let build = WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").to_owned());
        let commands = TaskTracker::new();
        let activities = Worker {
            cluster: self.clone(),
            shells,
            shutdown: shutdown.clone(),
            commands: commands.clone(),
        };
        let options = WorkerOptions::new(queue)
            .register_activities(activities)
            .deployment_options(build)
            .tuner(tuner.build());

        let runtime = Runtime::from_current_tokio(Default::default())?;
        let mut worker =
            temporalio_sdk::Worker::new(&runtime, self.client().await?, options.build())?;
        let stop_polling = worker.shutdown_handle();
        let wind_down = async {
            shutdown.cancelled().await;
            stop_polling();
            commands.close();
            commands.wait().await;
            sleep(FAREWELL).await;
            // One may have been on its way when the polling stopped.
            commands.wait().await;
        };
        tokio::select! {
            result = worker.run() => result.map_err(|error| self.trouble(&error).into()),
            () = wind_down => Ok(()),
        }
    }
}

pub(crate) struct Worker {
    cluster: Cluster,
    shells: Vec<Shell>,
    shutdown: CancellationToken,
    commands: TaskTracker,
}

impl ActivityImplementer for Worker {
    fn register_all(self: Arc<Self>, activities: &mut ActivityDefinitions) {
        activities.register_activity::<RunCommand>(self);
    }
}

impl ExecutableActivity for RunCommand {
    type Implementer = Worker;
    const REQUIRES_INSTANCE: bool = true;

    fn definition() -> Self {
        Self
    }

    fn execute(
        worker: Option<Arc<Worker>>,
        context: ActivityContext,
        order: Order,
    ) -> BoxFuture<'static, Result<Reports, ActivityError>> {
        async move { Ok(worker.expect("the SDK passes what was registered").run(&context, order).await) }
            .boxed()
    }
}

impl Worker {
    async fn run(&self, context: &ActivityContext, order: Order) -> Reports {
        let _running = self.commands.token();
        let id = &context.info().activity_id;
        let (store, tether) = (self.cluster.store.of(id), Tether::of(&self.cluster, id));
        let stop = Stop::default();
        let work = async {
            let prepared = self.prepare(&order, &store, &tether, &stop);
            match stop.token.run_until_cancelled(prepared).await {
                Some(Ok((job, starter))) if !stop.token.is_cancelled() => {
                    run::run(job, starter, &store, order.max_output_bytes, &stop).await
                }
                Some(Err(refusal)) => vec![Outcome::failed(refusal).into()],
                _ => vec![stop.explain(Outcome::killed().with_detail("it had not begun")).into()],
            }
        };
        tracing::info!(id, session = order.session, "command taken");
        let reports = tokio::select! {
            biased;
            never = stop.watch(&self.cluster, context, order.max_silence, &self.shutdown) => match never {},
            reports = work => reports,
        };
        tracing::info!(id, ?reports, "command ended");

        // The host clears the store too, but it may have died, or done so before our last write.
        tokio::spawn(async move {
            // A host that was found gone is not waited for a second time.
            let parting = match stop.is_host_gone() && !order.is_persisted {
                true => Parting::Lost,
                false => tether.parted(order.max_host_silence()).await,
            };
            if parting == Parting::Released || !order.is_persisted {
                store.clear().await;
            }
        });
        reports
    }

    async fn prepare(
        &self,
        order: &Order,
        store: &Store,
        tether: &Tether,
        stop: &Stop,
    ) -> Result<(JobId, Starter), BoxError> {
        // An order can arrive late, when Temporal has already failed or cancelled it.
        let (is_held, is_announced, ()) = tokio::join!(
            tether.is_held(order.max_host_silence()),
            store.is_announced(),
            stop.answered.cancelled()
        );
        if !is_held? {
            stop.request(Cause::HostGone);
            return std::future::pending().await;
        }
        if !is_announced
            .map_err(|error| format!("the worker cannot read the output store: {error}"))?
        {
            return Err(
                "the worker does not share this host's output_store, so it ran nothing".into()
            );
        }
        let shell = self.shells.iter().find(|shell| shell.name() == order.shell);
        let shell = shell.ok_or_else(|| format!("the worker has no {}", order.shell))?;

        let mut args = tool_shell::Args::default();
        args.command = String::from_utf8(BASE64_STANDARD.decode(&order.command)?)?;
        args.workdir.clone_from(&order.workdir);
        // The pattern stays with the host. Any at all keeps the command from buffering.
        args.notify_on = order.is_watched.then(|| "^".to_owned());
        let starter = shell.starter(&AgentId::new(&*order.session), &args).await;
        // The real id is the host's, and nothing that leaves this machine shows this one.
        let job = format!("{}-1", order.shell).parse()?;
        Ok((job, starter.map_err(|error| format!("on the worker: {error}"))?))
    }
}
