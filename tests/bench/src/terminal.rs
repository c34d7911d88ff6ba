//! A `terminal_send` of `echo` to bash, beside the same echo on a bare PTY.

use std::io::{Read, Write};
use std::process::Child;

use anyhow::{Result, ensure};
use jobs_bench::{Owner, each_us, heading, local_tools, median, median_of, row};
use jobs_process::Launcher;
use pty_process::Size;
use pty_process::blocking::{Command, Pty};
use serde_json::json;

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
    fn open() -> Result<Self> {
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

    fn send(&mut self, line: &str) -> Result<String> {
        self.master.write_all(format!("{line}\r").as_bytes())?;
        self.read_to_prompt()
    }

    fn read_to_prompt(&mut self) -> Result<String> {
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

pub(crate) async fn run() -> Result<()> {
    let mut owner = Owner::new(&local_tools(true)?, "typist").await?;
    tool_terminal::add_tools(&mut owner.tools, Launcher::new(Default::default()))?;
    owner.call("terminal_open", json!({})).await?;
    let mut bare = Bare::open()?;
    let mut echo = async || {
        ensure!(bare.send(COMMAND)?.contains(ANSWER));
        Ok(())
    };
    let send = async || {
        let args = json!({ "terminal_id": "terminal-1", "text": COMMAND });
        let reply = owner.call("terminal_send", args).await?;
        ensure!(reply.contains(ANSWER) && reply.contains("waiting"), "{reply}");
        Ok(())
    };

    let (mut echoes, mut sends) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        echoes.push(median_of(TRIPS_PER_TURN, async || each_us(1, &mut echo).await).await?);
        sends.push(median_of(TRIPS_PER_TURN, async || each_us(1, send).await).await?);
    }
    heading("A terminal");
    row("`terminal_send` to bash", "µs", median(sends), "a bare PTY echo", median(echoes));
    Ok(owner.jobs().shutdown().await?)
}
