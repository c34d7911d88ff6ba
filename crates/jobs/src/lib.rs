//! The contract of a background-job runtime for LLM agents.
//!
//! Four parties meet here, and none knows another's implementation.
//!
//! | Party | Owns | Starts at |
//! |---|---|---|
//! | Producer | the work and its resources | [`JobRegistryExt::spawn`], [`Starter`] |
//! | Backend | identity, access, lifecycle state, output | [`JobRegistry`], [`JobOperator`] |
//! | Controller | telling owners of endings and alerts | [`Controller`] |
//! | Agent | its turns, and the notices that wait for one | [`Agent`] |
//!
//! This crate holds no backend. `jobs-local` is the in-process one, and `tool-jobs` is the
//! controller that gives a model its tools.
//!
//! ```
//! use jobs::{Caller, JobKind, JobRegistryExt, JobSpec, Outcome};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> jobs::Result<()> {
//! # let jobs = jobs_local::LocalRegistry::shared();
//! # let _controller = jobs::testing::attach_silent_controller(&*jobs);
//!
//! let spec = JobSpec::new(JobKind::register("greet")?, "say hello");
//! let id = jobs
//!     .spawn(spec, |job, _cancel| async move {
//!         job.append("hello\n");
//!         Ok(Outcome::completed())
//!     })
//!     .await?;
//!
//! jobs.wait(Caller::Anonymous, id, std::time::Duration::MAX).await?;
//! assert_eq!(jobs.read(Caller::Anonymous, id).await?.text, "hello\n");
//! # Ok(()) }
//! ```

mod agent;
mod alert;
mod error;
mod event;
mod ext;
mod extensions;
mod facts;
mod guard;
mod handle;
mod id;
mod kind;
mod notice;
mod operator;
mod outcome;
mod producer;
mod reclaim;
mod registry;
pub mod segments;
pub mod testing;
pub mod utf8;
mod view;
mod vitals;

pub use agent::{Activity, Agent, AgentId, Caller, Lane, Scope, SessionId};
pub use alert::Alert;
pub use async_trait::async_trait;
pub use error::{BoxError, Error, Result};
pub use event::{Change, Listener};
pub use ext::{ChunkStream, JobRegistryExt};
pub use extensions::Extensions;
pub use facts::{Fact, Facts};
pub use guard::Guard;
pub use handle::{JobHandle, JobSink};
pub use id::JobId;
pub use kind::JobKind;
pub use notice::{Controller, Notice, NoticeKind, Receipt};
pub use operator::JobOperator;
pub use outcome::{Ending, Outcome};
pub use producer::{CancelHook, Hooks, JobSpec, Source, Starter, VitalsHook};
pub use reclaim::{Home, Reclaim, Reclaimer};
pub use registry::{JobRegistry, Kill, Listing, Reading, Seen, Watch};
pub use tokio_util::sync::CancellationToken;
pub use view::{Chunk, JobView, Offsets, Placement, Status};
pub use vitals::Vitals;
