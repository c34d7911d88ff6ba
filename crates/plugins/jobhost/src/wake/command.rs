//! The route that runs a program from the config, such as `codex queue`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::BoxFuture;
use jobs::CancellationToken;
use jobs_process::{Event, Exit, Launcher, Program};

use super::Route;
use super::config::{CONVERSATION, MESSAGE};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_COMPLAINT_BYTES: usize = 1000;

pub(crate) struct WakeCommand {
    launcher: Launcher,
    program: String,
    args: Vec<String>,
}

impl WakeCommand {
    /// `None` if `argv` is empty.
    pub(crate) fn new(argv: &[String], process: &jobs_process::Config) -> Option<Self> {
        let (program, args) = argv.split_first()?;
        // The command is the user's and not the model's, and may need a credential.
        let launcher = Launcher::new(process.clone()).with_pass_env(vec!["*".into()]);
        Some(Self { launcher, program: program.clone(), args: args.to_vec() })
    }

    async fn run(&self, message: &str, conversation: Option<&str>) -> Result<()> {
        let mut command = self.launcher.prepare_unreviewed(Program::new([&self.program]))?;
        for arg in &self.args {
            let arg = match arg.as_str() {
                MESSAGE => message,
                CONVERSATION => {
                    conversation.context("the client has not named its conversation")?
                }
                literal => literal,
            };
            command.args.push(arg.into());
        }
        // Dropping the tree stops whatever the command leaves behind.
        let (mut tree, mut capture) = self.launcher.spawn(command).await?;
        let exit = async {
            loop {
                match tree.next(&CancellationToken::new()).await {
                    Event::Exited(exit) => return anyhow::Ok(Some(exit)),
                    Event::Gone(ending) => return Ok(ending.map(|()| None)?),
                    Event::Suspended | Event::Resumed => {}
                }
            }
        };
        let mut output = Vec::new();
        let keep =
            |bytes: &[u8]| output.extend(bytes.iter().take(MAX_COMPLAINT_BYTES - output.len()));
        let exit = capture.during(keep, tokio::time::timeout(TIME_LIMIT, exit)).await;
        let exit = exit.with_context(|| format!("it was stopped after {TIME_LIMIT:?}"))??;
        let exit = exit.context("it never ran")?;
        let output = String::from_utf8_lossy(&output);
        ensure!(exit == Exit::Code(0), "{exit}, after printing {:?}", output.trim());
        Ok(())
    }
}

impl Route for WakeCommand {
    fn push<'a>(
        &'a self,
        message: &'a str,
        conversation: Option<&'a str>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(
            async move { self.run(message, conversation).await.context("wake_command failed") },
        )
    }
}
