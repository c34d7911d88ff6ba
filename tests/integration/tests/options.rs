//! What a harness can say about one call.

use std::time::Duration;

use jobs::testing::ManualJob;
use jobs::{BoxError, Extensions};
use serde_json::json;
use tool_jobs::{CallError, CallOptions, Context, Reply, Tool};

use crate::harness::{Harness, NO_LIMIT, timed};
use crate::plugin::Run;

#[tokio::test(start_paused = true)]
async fn every_wait_ends_within_the_clients_limit() {
    let (mut h, (starter, _foreground)) = (Harness::new().await, ManualJob::starter());
    h.tools.add(Run::new(starter));
    let (job, client) = (h.start().await, CallOptions::default().max_wait(Duration::from_secs(2)));
    let calls = [
        ("job_output", json!({ "job_id": job.id(), "wait": true })),
        ("job_output", json!({ "job_id": job.id(), "until": "never", "timeout_ms": 90_000 })),
        ("job_list", json!({ "wait": true, "job_ids": [job.id()] })),
        ("job_kill", json!({ "job_id": job.id(), "wait": true })),
        ("run", json!({})),
    ];
    for (tool, args) in calls {
        let (reply, waited) = timed(h.tools.call_with(&h.agent, tool, args, &client)).await;
        assert!(!reply.is_error() && waited == 2000, "{tool} took {waited} ms: {}", reply.text);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_fits_the_client_and_names_its_job() {
    let (h, client) = (Harness::new().await, CallOptions::default().max_reply_bytes(600));
    let id = h.ran(NO_LIMIT, "a line\n".repeat(1000)).await;
    let reply = h.tools.call_with(&h.agent, "job_output", json!({ "job_id": id }), &client).await;
    assert!(reply.text.len() <= 600 && reply.text.contains("bash-1"), "{}", reply.text);
}

/// Answers with its call's `u8` and `char`.
struct Peek;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NoArgs {}

impl Tool for Peek {
    type Args = NoArgs;

    fn name(&self) -> &str {
        "peek"
    }

    fn description(&self) -> String {
        "Peeks.".into()
    }

    async fn call(&self, cx: Context<'_>, _: NoArgs) -> Result<Reply, BoxError> {
        let number = cx.extensions().get::<u8>().ok_or(std::fmt::Error)?;
        Ok(Reply::text(format!("{number}{}", cx.extensions().get().unwrap_or(&'-'))))
    }
}

#[tokio::test(start_paused = true)]
async fn extensions_reach_the_tool_and_inherited_ones_win() {
    let (mut h, options) = (Harness::new().await, CallOptions::default().with(1_u8).with('a'));
    h.tools.add(Peek);
    assert_eq!(h.tools.call_with(&h.agent, "peek", json!({}), &options).await.text, "1a");
    let mut inherited = Extensions::default();
    inherited.insert(2_u8);
    h.tools.inherit(&inherited);
    assert_eq!(h.tools.call_with(&h.agent, "peek", json!({}), &options).await.text, "2a");
    assert_eq!(h.text("peek", json!({})).await, "2-");
}

#[tokio::test(start_paused = true)]
async fn an_error_keeps_its_kind() {
    let mut h = Harness::new().await;
    h.tools.add(Peek);
    let error = async |tool, args| h.call(tool, args).await.error.unwrap();
    assert!(error("peek", json!({})).await.downcast_ref::<std::fmt::Error>().is_some());
    assert!(matches!(error("poke", json!({})).await, CallError::UnknownTool(_)));
    let invalid = error("peek", json!({ "x": 1 })).await;
    assert!(matches!(invalid, CallError::InvalidArguments(why) if why.contains("takes none")));
}
