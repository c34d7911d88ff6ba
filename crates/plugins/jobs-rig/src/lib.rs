//! Background jobs for a [rig](https://docs.rs/rig-agent) agent: the tools, the prompt sections and
//! the notices. [`RigProvider`] also runs such agents as subagents.
//!
//! ```no_run
//! use jobs::AgentId;
//! use jobs_rig::Session;
//! use rig_agent::AgentBuilder;
//! use rig_core::providers::openai::OpenAI;
//! # async fn run(tools: tool_jobs::Toolbox) -> Result<(), jobs::BoxError> {
//!
//! let agent = AgentBuilder::new(OpenAI::from_env()?.chat("my-model"));
//! let mut session = Session::start(agent, &tools, &AgentId::new("main")).await?;
//! session.inbox().send("Build it, and tell me how that went.");
//! loop {
//!     let inputs = session.inbox().next_turn().await; // Until a person types or a job ends.
//!     println!("{}", session.respond(inputs).await?);
//! }
//! # }
//! ```

mod equip;
mod error;
mod hook;
mod provider;
mod session;

pub use equip::Builder;
pub use error::TurnError;
pub use provider::RigProvider;
pub use session::Session;
