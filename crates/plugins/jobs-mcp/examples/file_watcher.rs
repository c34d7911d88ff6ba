//! An MCP server with a kind of job of its own, which alerts when a file changes. Its jobs show in
//! `jobhost ls` and `jobhost top`.

use std::path::PathBuf;
use std::time::Duration;

use jobs::{BoxError, JobKind, JobSpec, Outcome, Starter};
use tool_jobs::{Context, Reply, Tool, Toolbox};

struct WatchFile(JobKind);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {
    /// The file to watch.
    path: PathBuf,
}

impl Tool for WatchFile {
    type Args = Args;

    fn name(&self) -> &str {
        "watch_file"
    }

    fn description(&self) -> String {
        "Alerts you whenever a file changes, until the file is gone.".into()
    }

    async fn call(&self, cx: Context<'_>, Args { path }: Args) -> Result<Reply, BoxError> {
        let spec = JobSpec::new(self.0, path.display().to_string());
        let look = move || path.metadata().and_then(|file| Ok((file.len(), file.modified()?)));
        let mut last = look()?;
        let watch = Starter::task(async move |job, cancel| {
            let mut ticks = tokio::time::interval(Duration::from_millis(200));
            while cancel.run_until_cancelled(ticks.tick()).await.is_some() {
                let Ok(now) = look() else { return Ok(Outcome::completed()) };
                if std::mem::replace(&mut last, now) != now {
                    job.append(format!("now {} bytes\n", now.0));
                    job.alert("the file changed");
                }
            }
            Ok(Outcome::killed())
        });
        Ok(cx.run_in_background(spec, watch).await?)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let jobs = jobs_local::LocalRegistry::new(Default::default())?;
    let control = jobs_control::Control::open(jobs.operator(), "file watcher")?;
    let mut tools = Toolbox::attach(std::sync::Arc::new(jobs), Default::default())?;
    tools.add(WatchFile(JobKind::register("watch")?));

    let server = jobs_mcp::Server::builder(tools, "watcher").start().await?;
    // With this, `jobhost hook` can wake an idle agent.
    let hooks = server.clone();
    control.answer(jobs_mcp::Report::TOPIC, move |report| hooks.hear(report));
    Ok(server.serve_stdio().await?)
}
