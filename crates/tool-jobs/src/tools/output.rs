//! `job_output`

use jobs::{BoxError, Watch};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use crate::output::{self, Footer, Pattern, Read};
use crate::{Context, Effect, Reply, Tool};

pub(crate) struct JobOutput;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    job_id: String,
    /// Block until the job ends.
    #[serde(default)]
    wait: bool,
    /// Longest wait. A timeout leaves the job running.
    timeout_ms: Option<u64>,
    /// Regex. Wait, but also return once an unread line matches, such as a server's ready message.
    until: Option<String>,
    /// Page forward from this byte offset, read or not.
    from: Option<u64>,
    /// Regex. List the matching lines of all output, with their byte offsets.
    grep: Option<String>,
}

impl Tool for JobOutput {
    type Args = Args;
    const EFFECT: Effect = Effect::ReadsJobs;

    fn name(&self) -> &str {
        "job_output"
    }

    fn description(&self) -> String {
        "Returns a background job's output since your last read, then its status. Long output is \
         cut to its start and end; from and grep reach the rest, and consume nothing."
            .into()
    }

    async fn call(&self, cx: Context<'_>, args: Args) -> Result<Reply, BoxError> {
        let (jobs, caller, id) = (cx.jobs(), cx.caller(), args.job_id.trim().parse()?);
        let patience = cx.timeout(args.timeout_ms);
        let is_browsing = args.from.is_some() || args.grep.is_some();
        if let Some(pattern) = &args.until {
            if is_browsing {
                return Err(
                    "until waits for unread output, so it cannot go with from or grep".into()
                );
            }
            let _claim = jobs.claim(caller, id).await?;
            let pattern = Pattern::new("until", pattern).await?;
            // Boxed, here and below, to keep the future of a plain read small.
            let waited = Box::pin(output::until(cx, id, &pattern, patience)).await?;
            let (footer, matches) = (Footer::Status(Some(&waited.remark)), waited.found.as_slice());
            return Ok(output::read(cx, id, Read { footer, matches, ..Read::default() }).await?);
        }

        let from = args.from.unwrap_or(0);
        let pattern = match &args.grep {
            Some(pattern) => Some(Pattern::new("grep", pattern).await?),
            None => None,
        };
        let _claim = if args.wait { Some(jobs.claim(caller, id).await?) } else { None };
        if args.wait {
            timeout(patience, jobs.watch(caller, id, Watch::Ending)).await.ok().transpose()?;
        }
        if !is_browsing {
            return Ok(output::read(cx, id, Read::default()).await?);
        }
        let job = jobs.get(caller, id).await?;
        Ok(match pattern {
            Some(pattern) => Box::pin(output::grep(cx, job, &pattern, from, patience)).await?,
            None => Box::pin(output::page(cx, job, from)).await?,
        })
    }
}
