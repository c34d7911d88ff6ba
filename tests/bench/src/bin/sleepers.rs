//! A thousand shell jobs that do nothing, in a process of their own.

use std::time::Duration;

use anyhow::Result;
use jobs_bench::{Owner, block_on, local_tools};
use jobs_process::Launcher;
use serde_json::json;
use tool_shell::Shell;

fn main() -> Result<()> {
    block_on(async {
        let (mut tools, mut owners) = (local_tools(true)?, Vec::new());
        tools.add(Shell::bash(Launcher::new(Default::default())));
        for session in 0..100 {
            let owner = Owner::new(&tools, session).await?;
            for _ in 0..10 {
                owner
                    .call("bash", json!({ "command": "sleep 60", "run_in_background": true }))
                    .await?;
            }
            owners.push(owner);
        }
        println!("started");
        tokio::time::sleep(Duration::from_secs(8)).await;
        Ok(tools.jobs().shutdown().await?)
    })
}
