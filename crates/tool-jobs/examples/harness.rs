//! A harness loop that mounts the tools, goes idle, and is woken by a completion.

use std::time::Duration;

use jobs::{AgentId, JobKind, JobRegistryExt, JobSpec, Outcome};
use jobs_local::LocalRegistry;
use serde_json::{Value, json};
use tool_jobs::{Config, Inbox, Input, Toolbox};

#[tokio::main(flavor = "current_thread")]
async fn main() -> jobs::Result<()> {
    let jobs = LocalRegistry::shared();
    let tools = Toolbox::attach(jobs.clone(), Config::default())?;
    let agent = AgentId::new("main");
    let inbox = Inbox::new(&agent);
    let _owner = jobs.register_owner(inbox.clone()).await?;

    let spec = JobSpec::new(JobKind::SUBAGENT, "think it over").owned_by(&agent);
    jobs.spawn(spec, |_job, _cancel| async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        Ok(Outcome::completed().with_result("42"))
    })
    .await?;
    inbox.send("Tell me when you have the answer.");

    for _turn in 0..2 {
        let mut inputs = inbox.next_turn().await; // Idle until a person types or a job ends.
        while let Some((tool, args)) = model(&inputs) {
            println!("{tool}: {}", tools.call(&agent, tool, args).await.text);
            inputs = inbox.next_step(); // What has come in meanwhile.
        }
    }
    jobs.dispose_owner(&agent).await
}

/// A real model would also be sent `tools.prompt()`, `tools.definitions()` and the tools' results.
fn model(inputs: &[Input]) -> Option<(&'static str, Value)> {
    inputs.iter().inspect(|input| println!("> {}", input.text())).find_map(|input| match input {
        Input::Notice(notice) => Some(("job_output", json!({ "job_id": notice.job }))),
        Input::Human(_) => None,
    })
}
