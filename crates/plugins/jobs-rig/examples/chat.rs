//! A chat agent with a shell, background jobs and subagents, for any OpenAI-compatible endpoint.
//!
//! ```sh
//! OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=none \
//!     cargo run -p jobs-rig --features rustls --example chat -- MODEL
//! ```
//!
//! The model's commands run as you, and nothing asks first. Ctrl-D leaves, and stops all jobs.

use std::io::stdin;

use jobs::{AgentId, BoxError};
use jobs_local::LocalRegistry;
use jobs_process::Launcher;
use jobs_rig::{RigProvider, Session};
use rig_agent::AgentBuilder;
use rig_core::providers::openai::OpenAI;
use tool_jobs::{Input, Renderer, Toolbox};
use tool_shell::Shell;
use tool_subagent::Subagent;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let name = std::env::args().nth(1).ok_or("usage: chat MODEL")?;
    let model = OpenAI::from_env()?.chat(name);
    let agent = move || AgentBuilder::new(model.clone()).preamble("You help with software work.");

    let jobs = LocalRegistry::shared();
    let mut tools = Toolbox::attach(jobs.clone(), Default::default())?;
    tools.add(Shell::bash(Launcher::new(Default::default())));
    tools.add(Subagent::new(RigProvider::new(agent.clone()), &Default::default())?);
    let mut session = Session::start(agent(), &tools, &AgentId::new("chat")).await?;

    let inbox = session.inbox().clone();
    let mut typing = tokio::task::spawn_blocking(move || {
        let lines = stdin().lines().map_while(Result::ok);
        lines.filter(|line| !line.trim().is_empty()).for_each(|line| inbox.send(line));
    });
    loop {
        let inputs = tokio::select! {
            biased;
            inputs = session.inbox().next_turn() => inputs,
            _end_of_input = &mut typing => return Ok(jobs.shutdown().await?),
        };
        for notice in inputs.iter().filter(|input| matches!(input, Input::Notice(_))) {
            println!("* {}", notice.text());
        }
        match session.respond(inputs).await {
            Ok(answer) => println!("{}", Renderer::render(answer.as_bytes())),
            Err(error) => eprintln!("error: {error}"),
        }
    }
}
