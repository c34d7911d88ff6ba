//! What a producer hands to the registry.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use tokio::io::AsyncRead;

use crate::{
    AgentId, BoxError, CancellationToken, Fact, Facts, JobHandle, JobKind, Outcome, Vitals,
};

/// A reader that the registry drains into a job's output: as data arrives, and once more before
/// the job settles. Several sources never interleave within a character.
pub type Source = Pin<Box<dyn AsyncRead + Send>>;

/// Describes a job to start.
///
/// ```
/// use jobs::{AgentId, JobKind, JobSpec};
///
/// let agent = AgentId::new("main");
/// let spec = JobSpec::new(JobKind::BASH, "cargo build").owned_by(&agent).output_limit(30_000);
/// assert_eq!(spec.owner, Some(agent));
/// ```
#[non_exhaustive]
pub struct JobSpec {
    /// The namespace of its id.
    pub kind: JobKind,
    /// What it does, for people and models. It must not be blank.
    pub label: Arc<str>,
    /// See [`owned_by`](Self::owned_by).
    pub owner: Option<AgentId>,
    /// See [`output_limit`](Self::output_limit).
    pub output_limit_bytes: Option<usize>,
    /// See [`source`](Self::source).
    pub sources: Vec<Source>,
    /// See [`in_foreground`](Self::in_foreground).
    pub foreground: bool,
    /// See [`with_fact`](Self::with_fact).
    pub facts: Facts,
}

impl JobSpec {
    /// An unowned job: open to every caller, and announced to nobody.
    pub fn new(kind: JobKind, label: impl Into<Arc<str>>) -> Self {
        Self {
            kind,
            label: label.into(),
            owner: None,
            output_limit_bytes: None,
            sources: Vec::new(),
            foreground: false,
            facts: Facts::default(),
        }
    }

    /// Only `owner` can reach the job. It is told of the ending, and its disposal ends the job.
    pub fn owned_by(mut self, owner: &AgentId) -> Self {
        self.owner = Some(owner.clone());
        self
    }

    /// Caps each result and notice about this job that a model sees.
    pub fn output_limit(mut self, bytes: usize) -> Self {
        self.output_limit_bytes = Some(bytes);
        self
    }

    /// Attaches a fact that is known from the start.
    pub fn with_fact(mut self, fact: &impl Fact) -> Self {
        self.facts = self.facts.with(fact);
        self
    }

    /// Adds a pull [`Source`].
    pub fn source(mut self, reader: impl AsyncRead + Send + 'static) -> Self {
        self.sources.push(Box::pin(reader));
        self
    }

    /// The caller stays with this job and shows its ending. Until it is
    /// [promoted](crate::JobRegistry::promote) it takes no slot, is not listed, and
    /// sends no notice. Disposal ends it like any other job.
    pub fn in_foreground(mut self) -> Self {
        self.foreground = true;
        self
    }
}

impl fmt::Debug for JobSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobSpec")
            .field("kind", &self.kind)
            .field("label", &self.label)
            .field("owner", &self.owner)
            .finish_non_exhaustive()
    }
}

/// Begins a job's work. The registry runs it once, after every check has passed.
pub struct Starter(Box<dyn FnOnce(JobHandle) -> Result<Hooks, BoxError> + Send>);

impl Starter {
    /// A starter with hooks of its own making. `run` must not block. If it fails or panics, no job
    /// is registered, so it must leave nothing running.
    pub fn new(run: impl FnOnce(JobHandle) -> Result<Hooks, BoxError> + Send + 'static) -> Self {
        Self(Box::new(run))
    }

    /// A starter that runs `work` as the job. A kill cancels the token, and an error makes the job
    /// `failed` with the error as its detail.
    pub fn task<F>(work: impl FnOnce(JobHandle, CancellationToken) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Outcome, BoxError>> + Send + 'static,
    {
        Self::new(|job| {
            let token = CancellationToken::new();
            let done = work(job, token.clone()).unwrap_or_else(Outcome::failed);
            Ok(Hooks::new(done, move |_reason| {
                token.cancel();
                Ok(())
            }))
        })
    }

    /// Begins the work. For backends, and for a starter that wraps this one.
    pub fn run(self, job: JobHandle) -> Result<Hooks, BoxError> {
        self.0(job)
    }
}

impl fmt::Debug for Starter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Starter").finish_non_exhaustive()
    }
}

/// Measures a job's work. See [`Hooks::vitals`].
pub type VitalsHook = Arc<dyn Fn(Duration) -> BoxFuture<'static, Option<Vitals>> + Send + Sync>;

/// Asks a job to stop, given the cause. See [`Hooks::cancel`].
pub type CancelHook = Arc<dyn Fn(&str) -> Result<(), BoxError> + Send + Sync>;

/// The registry's hold on running work.
#[non_exhaustive]
pub struct Hooks {
    /// Yields the outcome once the producer has released its resources, not when the work merely
    /// ends. If it panics or is dropped, the job is `failed`. The registry drops it if it is still
    /// pending at the stop deadline.
    pub done: BoxFuture<'static, Outcome>,
    /// Requests the stop and returns at once. It may be called again, and after the work has
    /// ended. An error leaves the job as it was.
    pub cancel: CancelHook,
    /// Pull sources that exist only once the work has begun, such as a child's stdout.
    pub sources: Vec<Source>,
    /// See [`vitals`](Self::vitals()).
    pub vitals: Option<VitalsHook>,
}

impl Hooks {
    /// Hooks with no pull source.
    pub fn new(
        done: impl Future<Output = Outcome> + Send + 'static,
        cancel: impl Fn(&str) -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self { done: Box::pin(done), cancel: Arc::new(cancel), sources: Vec::new(), vitals: None }
    }

    /// Lets callers ask for the job's [`Vitals`]. `measure` may take a moment. It should answer
    /// `None` at once if the job has been silent for less than the time that it is given.
    pub fn vitals<F>(mut self, measure: impl Fn(Duration) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Vitals>> + Send + 'static,
    {
        self.vitals = Some(Arc::new(move |min_silence| Box::pin(measure(min_silence))));
        self
    }

    /// Adds a pull [`Source`].
    pub fn source(mut self, reader: impl AsyncRead + Send + 'static) -> Self {
        self.sources.push(Box::pin(reader));
        self
    }
}

impl fmt::Debug for Hooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hooks").field("sources", &self.sources.len()).finish_non_exhaustive()
    }
}
