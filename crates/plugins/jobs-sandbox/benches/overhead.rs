//! What the workspace adds to a command, from the hook to the end of its process.

use std::time::{Duration, Instant};

use jobs::{AgentId, BoxError, CancellationToken};
use jobs_process::{Launcher, Program, Proposal};
use jobs_sandbox::{Config, Mode, Sandbox};

const RUNS: usize = 2000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let project = tempfile::tempdir()?;
    std::fs::create_dir_all(project.path().join(".git/hooks"))?;
    std::fs::write(project.path().join(".git/config"), "")?;
    let launcher = |mode, has_network, is_unprotected| {
        let mut config = Config::default();
        (config.sandbox, config.sandbox_network) = (mode, Some(has_network));
        config.sandbox_unprotected = is_unprotected;
        config.sandbox_write = ["a", "b", "c", "d"].map(|name| project.path().join(name)).into();
        let sandbox = Sandbox::new(config, project.path())
            .protect("/home/you/.config/jobhost/config.toml")
            .protect_sockets("/home/you/.local/state/jobhost");
        Launcher::new(Default::default()).with_hook(sandbox)
    };
    let mut cases = [
        ("off", launcher(Mode::Off, true, false), Vec::new()),
        ("workspace, unprotected", launcher(Mode::Workspace, true, true), Vec::new()),
        ("workspace", launcher(Mode::Workspace, true, false), Vec::new()),
        ("workspace, no network", launcher(Mode::Workspace, false, false), Vec::new()),
    ];
    // In turns, so that other load weighs on each alike.
    for _ in 0..RUNS {
        for (_, launcher, times) in &mut cases {
            times.push(time_one(launcher).await?);
        }
    }
    for (name, _, mut times) in cases {
        times.sort();
        println!("{name}: median {} µs of {RUNS}", times[RUNS / 2].as_micros());
    }
    Ok(())
}

async fn time_one(launcher: &Launcher) -> Result<Duration, BoxError> {
    let (agent, began) = (AgentId::new("bench"), Instant::now());
    let proposal = Proposal::new(&agent, "bash", "true");
    let command = launcher.prepare(Program::bash("true"), proposal).await?;
    let (mut tree, _output) = launcher.spawn(command).await?;
    tree.gone(&CancellationToken::new()).await?;
    Ok(began.elapsed())
}
