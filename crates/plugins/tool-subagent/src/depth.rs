//! How many delegations lie between an agent and the one that a person started.

use std::env;
use std::sync::LazyLock;

use jobs::{AgentId, JobId, Scope};
use jobs_process::OtherProcess;

/// A subagent of this depth cannot delegate any further.
pub const MAX_DEPTH: usize = 3;

/// The environment variable that carries a subagent's depth into another process.
pub const DEPTH_VARIABLE: &str = "JOBS_SUBAGENT_DEPTH";

/// An agent's scope chain holds this once for each delegation. So the depth goes with the agent,
/// whichever toolbox it calls.
static DELEGATED: LazyLock<Scope> = LazyLock::new(Scope::unique);

static OF_THIS_PROCESS: LazyLock<usize> = LazyLock::new(|| {
    let own = env::var(DEPTH_VARIABLE).ok().and_then(|depth| depth.parse().ok());
    own.or_else(of_nearest_ancestor).unwrap_or(0)
});

pub(crate) fn of(agent: &AgentId) -> usize {
    let in_process = agent.scopes().iter().filter(|&scope| *scope == *DELEGATED).count();
    OF_THIS_PROCESS.saturating_add(in_process)
}

/// The agent that does `job` for `parent`: within its scopes, and one deeper.
pub(crate) fn child_of(parent: &AgentId, job: JobId) -> AgentId {
    let scopes = [parent.scopes(), &[*DELEGATED]].concat();
    let delegator = AgentId::within(parent.session().clone(), &scopes);
    delegator.child(format!("{}/{job}", parent.session()))
}

/// MCP clients strip their servers' environment, but still have the variable in their own.
fn of_nearest_ancestor() -> Option<usize> {
    let depth = |ancestor: OtherProcess| ancestor.variable(DEPTH_VARIABLE)?.to_str()?.parse().ok();
    OtherProcess::current().ancestors().find_map(depth)
}
