//! What a harness knows about one call.

use std::any::Any;
use std::time::Duration;

use jobs::Extensions;

/// The limits of the client that makes a call, and whatever else a tool should know of it.
/// See [`Toolbox::call_with`](crate::Toolbox::call_with).
///
/// ```
/// use std::time::Duration;
///
/// struct Tenant(&'static str);
///
/// let options = tool_jobs::CallOptions::default()
///     .max_wait(Duration::from_secs(55))
///     .max_reply_bytes(10_000)
///     .with(Tenant("acme"));
/// assert_eq!(options.extensions.get::<Tenant>().map(|tenant| tenant.0), Some("acme"));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CallOptions {
    /// See [`max_wait`](Self::max_wait()).
    pub max_wait: Option<Duration>,
    /// See [`max_reply_bytes`](Self::max_reply_bytes()).
    pub max_reply_bytes: Option<usize>,
    /// See [`with`](Self::with).
    pub extensions: Extensions,
}

impl CallOptions {
    /// All waits of the call together end within this time, whatever the model asked for.
    pub fn max_wait(mut self, longest: Duration) -> Self {
        self.max_wait = Some(longest);
        self
    }

    /// The most that the client shows whole. Output is cut to fit, in a way that says how to get
    /// the rest.
    pub fn max_reply_bytes(mut self, bytes: usize) -> Self {
        self.max_reply_bytes = Some(bytes);
        self
    }

    /// Adds a value that tools find in [`Context::extensions`](crate::Context::extensions).
    pub fn with<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.extensions.insert(value);
        self
    }
}
