//! A `terminal_send` of `echo` to bash, beside the same echo on a bare PTY.
//!
//! `cargo bench -p tool-terminal`

use std::io::{Read, Write};
use std::process::Child;
use std::time::{Duration, Instant};

use jobs::{AgentId, BoxError};
use jobs_process::Launcher;
use pty_process::Size;
use pty_process::blocking::{Command, Pty};
use serde_json::json;
use tool_jobs::{Inbox, Toolbox};

/// The two take turns, so that both meet the same load.
const TURNS: usize = 20;
const TRIPS_PER_TURN: usize = 100;
const COMMAND: &str = "echo $((6 * 7))";
const ANSWER: &str = "42";
const PROMPT: &str = "ready> ";

/// The least that a round trip can be: one write, and blocking reads up to a known prompt.
struct Bare {
    master: Pty,
    shell: Child,
}

impl Bare {
    fn open() -> Result<Self, BoxError> {
        let (master, slave) = pty_process::blocking::open()?;
        master.resize(Size::new(40, 160))?;
        let shell = Command::new("bash")
            .args(["--norc", "-i"])
            .envs([("TERM", "xterm-256color"), ("HISTFILE", ""), ("PS1", PROMPT)])
            .spawn(slave)?;
        let mut bare = Self { master, shell };
        bare.read_to_prompt()?;
        Ok(bare)
    }

    fn send(&mut self, line: &str) -> Result<String, BoxError> {
        self.master.write_all(format!("{line}\r").as_bytes())?;
        self.read_to_prompt()
    }

    fn read_to_prompt(&mut self) -> Result<String, BoxError> {
        let (mut output, mut buffer) = (Vec::new(), [0; 4096]);
        while !output.ends_with(PROMPT.as_bytes()) {
            let len = self.master.read(&mut buffer)?;
            output.extend(&buffer[..len]);
        }
        Ok(String::from_utf8(output)?)
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        self.shell.kill().and_then(|()| self.shell.wait()).ok();
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let (jobs, agent) = (jobs_local::LocalRegistry::shared(), AgentId::new("bench"));
    let _owner = jobs.register_owner(Inbox::new(&agent)).await?;
    let mut tools = Toolbox::attach(jobs, Default::default())?;
    tool_terminal::add_tools(&mut tools, Launcher::new(Default::default()))?;
    tools.call(&agent, "terminal_open", json!({})).await;
    let mut bare = Bare::open()?;

    let (mut bare_times, mut tool_times) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        for _ in 0..TRIPS_PER_TURN {
            let began = Instant::now();
            let output = bare.send(COMMAND)?;
            bare_times.push(began.elapsed());
            assert!(output.contains(ANSWER), "{output}");
        }
        for _ in 0..TRIPS_PER_TURN {
            let began = Instant::now();
            let args = json!({ "terminal_id": "terminal-1", "text": COMMAND });
            let reply = tools.call(&agent, "terminal_send", args).await.text;
            tool_times.push(began.elapsed());
            assert!(reply.contains(ANSWER) && reply.contains("waiting"), "{reply}");
        }
    }
    let (bare, tool) = (median(bare_times), median(tool_times));
    println!("bare PTY echo  {bare:>9.1?}");
    println!("terminal_send  {tool:>9.1?}");
    println!("ratio          {:>8.2}x (target: under 5x)", tool.div_duration_f64(bare));
    Ok(tools.jobs().shutdown().await?)
}
