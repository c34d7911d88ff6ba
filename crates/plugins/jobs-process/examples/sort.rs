//! Runs a program from its arguments, with input, and gets its exit code as a value.

use std::time::Duration;

use jobs::{AgentId, BoxError, JobKind, JobSpec};
use jobs_process::{Exit, Launcher, Program, Proposal};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let (jobs, agent) = (jobs_local::LocalRegistry::shared(), AgentId::new("main"));
    let _tools = tool_jobs::Toolbox::attach(jobs.clone(), Default::default())?;
    let launcher = Launcher::new(Default::default());

    let sort = Program::new(["sort", "--check"]).env("LC_ALL", "C").input("pear\napple\n");
    let starter = launcher.starter(sort, Proposal::new(&agent, "sort", "check the list")).await?;
    let id =
        jobs.start(JobSpec::new(JobKind::register("sort")?, "check the list"), starter).await?;
    jobs.wait(agent.caller(), id, Duration::MAX).await?;

    let read = jobs.read(agent.caller(), id).await?;
    print!("{}", read.text);
    assert_eq!(read.job.facts.get(), Some(Exit::Code(1)));
    Ok(())
}
