//! Gives a rig agent a toolbox.

use jobs::AgentId;
use rig_agent::agent::{NoToolConfig, WithBuilderTools};
use rig_agent::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use rig_agent::{Agent, AgentBuilder};
use rig_core::message::ToolName;
use tool_jobs::{Definition, Toolbox};

/// An [`AgentBuilder`], with or without tools of its own.
///
/// One on a shared tool server will not do, because each job tool acts for a single owner.
pub trait Builder {
    /// Builds the agent with these tools added.
    fn build_with(self, tools: Vec<DynamicTool>) -> Agent;
}

impl Builder for AgentBuilder<NoToolConfig> {
    fn build_with(self, tools: Vec<DynamicTool>) -> Agent {
        self.dynamic_tools(tools).build()
    }
}

impl Builder for AgentBuilder<WithBuilderTools> {
    fn build_with(self, tools: Vec<DynamicTool>) -> Agent {
        self.dynamic_tools(tools).build()
    }
}

/// Builds the agent, with every tool of `tools` acting for `owner`.
pub(crate) fn equip(builder: impl Builder, tools: &Toolbox, owner: &AgentId) -> Agent {
    builder.build_with(tools.definitions().filter_map(|tool| adapt(tool, tools, owner)).collect())
}

/// A tool with no name cannot be called, and is left out.
fn adapt(tool: &Definition, tools: &Toolbox, owner: &AgentId) -> Option<DynamicTool> {
    let (name, parameters) = (ToolName::new(&tool.name).ok()?, tool.parameters.clone().into());
    let binding = (tools.clone(), owner.clone(), tool.name.clone());
    Some(DynamicTool::new(name, &tool.description, parameters, move |args| {
        let (tools, owner, name) = binding.clone();
        Box::pin(async move {
            let reply = tools.call(&owner, &name, args).await;
            if reply.is_error() {
                Err(ToolExecutionError::other(reply.text))
            } else {
                Ok(ToolOutput::text(reply.text))
            }
        })
    }))
}
