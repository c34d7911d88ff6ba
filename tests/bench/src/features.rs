//! Each tool through MCP and each command of the command line, on little and on much.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jobs_bench::{heading, median, median_ms, rounded, row, timed};
use serde_json::{Value, json};

use crate::client::{Client, command_in, drain};
use crate::logs::{NEEDLE, PATTERN, log};

const SAMPLES: usize = 9;
const WORK: &str = "work";
const CONFIG: &str = "agent_command = ['cat']";

/// What a host holds while it is timed.
struct Load {
    log_bytes: usize,
    /// For what passes through a terminal or an agent's input.
    text_bytes: usize,
    finished_jobs: usize,
}

type Times = Vec<(&'static str, f64)>;

pub(crate) fn run() -> Result<()> {
    let little = measure(&Load { log_bytes: 1000, text_bytes: 1000, finished_jobs: 1 })?;
    let much = measure(&Load { log_bytes: 50 << 20, text_bytes: 1 << 20, finished_jobs: 950 })?;
    println!("\n| Through `jobhost` | Little | Much |\n|---|--:|--:|");
    for ((name, little), (_, much)) in little.into_iter().zip(much) {
        println!("| {name} | {} ms | {} ms |", rounded(little), rounded(much));
    }
    confinement()
}

fn connect(home: &Path, config: &str) -> Result<Client> {
    let (file, work) = (home.join("config.toml"), home.join(WORK));
    fs::write(&file, config).and(fs::create_dir_all(&work))?;
    let mut host = command_in(home, crate::sibling("jobhost")?, &["mcp", "--config"]);
    // A sandbox refuses to let jobs write where the host keeps its own files.
    Client::connect(host.arg(file).current_dir(&work).env("TMPDIR", &work))
}

fn measure(load: &Load) -> Result<Times> {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path();
    let mut client = connect(home, CONFIG)?;
    for (name, sort, bytes) in [
        ("plain", "plain", load.log_bytes),
        ("coloured", "coloured", load.log_bytes),
        ("text", "coloured", load.text_bytes),
    ] {
        let path = home.join(WORK).join(name);
        fs::write(&path, log(sort, bytes)?)?;
        fs::File::open(path)?.sync_all()?;
    }
    (0..load.finished_jobs).try_for_each(|_| client.run("echo hello").map(drop))?;
    let mut times = of_tools(&mut client, load)?;
    times.extend(of_commands(&mut client, home)?);
    client.close().map(|()| times)
}

fn of_tools(client: &mut Client, load: &Load) -> Result<Times> {
    let (plain, coloured) = (client.run("cat plain")?, client.run("cat coloured")?);
    let opened = client.call("terminal_open", json!({}))?;
    let terminal = opened.rsplit(' ').next().context("no id")?;
    let task = json!({ "description": "echo", "prompt": log("plain", load.text_bytes / 2)? });
    let calls: [(_, _, Value, _); _] = [
        ("`bash`, printing a coloured log", "bash", json!({ "command": "cat coloured" }), NEEDLE),
        (
            "`grep` in a plain log",
            "job_output",
            json!({ "job_id": plain, "grep": PATTERN }),
            NEEDLE,
        ),
        (
            "`grep` in a coloured log",
            "job_output",
            json!({ "job_id": coloured, "grep": PATTERN }),
            NEEDLE,
        ),
        ("`job_list`", "job_list", json!({}), "completed"),
        ("`subagent`, which is `cat`", "subagent", task, NEEDLE.trim_end()),
        (
            "`terminal_send`, printing the text",
            "terminal_send",
            json!({ "terminal_id": terminal, "text": "cat text" }),
            NEEDLE,
        ),
        ("`terminal_screen`", "terminal_screen", json!({ "terminal_id": terminal }), NEEDLE),
    ];
    let time = |(name, tool, arguments, expected): (_, _, Value, _)| {
        let call = || {
            let reply = client.call(tool, arguments.clone())?;
            ensure!(reply.contains(expected), "{name}: {reply}");
            Ok(())
        };
        Ok((name, median_ms(SAMPLES, call)?))
    };
    let mut times: Times = calls.into_iter().map(time).collect::<Result<_>>()?;
    let open = |_| {
        let (opened, ms) = timed(|| client.call("terminal_open", json!({})))?;
        let id = opened.rsplit(' ').next();
        client.call("job_kill", json!({ "job_id": id, "wait": true })).map(|_| ms)
    };
    times.push(("`terminal_open`", median((0..SAMPLES).map(open).collect::<Result<_>>()?)));
    Ok(times)
}

fn of_commands(client: &mut Client, home: &Path) -> Result<Times> {
    let jobhost = crate::sibling("jobhost")?;
    let run = |args: &[&str]| drain(&mut command_in(home, &jobhost, args));
    let job = client.run("cat coloured")?;
    let commands: [(_, &[&str]); _] = [
        ("`jobhost --version`", &["--version"]),
        ("`jobhost hook tool-use`", &["hook", "tool-use"]),
        ("`jobhost ls`", &["ls"]),
        ("`jobhost wait`", &["wait", &job]),
        ("`jobhost tail -n 10`", &["tail", "-n", "10", &job]),
        ("`jobhost tail`", &["tail", &job]),
    ];
    let time = |(name, args)| Ok((name, median_ms(SAMPLES, || run(args))?));
    let mut times: Times = commands.into_iter().map(time).collect::<Result<_>>()?;
    let kill = |_| {
        let job = client.start("exec sleep 60")?;
        Ok(timed(|| run(&["kill", &job]).and_then(|_| client.finish(&job)))?.1)
    };
    times.push((
        "`jobhost kill`, until the agent knows",
        median((0..SAMPLES).map(kill).collect::<Result<_>>()?),
    ));
    Ok(times)
}

fn confinement() -> Result<()> {
    let configs = [
        "sandbox = 'workspace'",
        "sandbox = 'workspace'\nsandbox_unprotected = true",
        "sandbox = 'off'",
    ];
    let mut sides = Vec::new();
    for config in configs {
        let home = tempfile::tempdir()?;
        sides.push((connect(home.path(), config)?, Vec::new(), home));
    }
    for _ in 0..300 {
        for (client, samples, _) in &mut sides {
            samples.push(timed(|| client.run("true"))?.1);
        }
    }
    let [whole, unprotected, free] = [0, 1, 2].map(|side| median(sides[side].1.clone()));
    heading("Confined, through MCP");
    row("run `true` in the workspace", "ms", whole, "no sandbox", free);
    row("the same, with `sandbox_unprotected`", "ms", unprotected, "no sandbox", free);
    sides.into_iter().try_for_each(|(client, _, _home)| client.close())
}
