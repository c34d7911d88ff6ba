//! A live job's call for attention.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A reason for a live job's owner to look at it. Any text converts to one.
///
/// It takes the way of an ending's [`Notice`](crate::Notice). A job has at most one pending, into
/// which later ones merge. Reading the job withdraws it, and the ending replaces it.
///
/// ```
/// let alert = jobs::Alert::new("3 tests fail").about("tests").for_output_at(120);
/// assert_eq!((&*alert.topic, alert.output_at), ("tests", Some(120)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alert {
    /// A few words for the model. They can reach it in the user's role, so quote no output.
    pub why: Arc<str>,
    /// See [`about`](Self::about).
    pub topic: Arc<str>,
    /// See [`for_output_at`](Self::for_output_at).
    pub output_at: Option<u64>,
}

impl Alert {
    /// An alert that is its own topic.
    pub fn new(why: impl Into<Arc<str>>) -> Self {
        let why = why.into();
        Self { topic: Arc::clone(&why), why, output_at: None }
    }

    /// Replaces any pending reason on this topic. Reasons on different topics are joined.
    pub fn about(mut self, topic: impl Into<Arc<str>>) -> Self {
        self.topic = topic.into();
        self
    }

    /// Holds only while the byte at `offset` is unread. Until then the owner is told of it once,
    /// however often it is raised.
    pub fn for_output_at(mut self, offset: u64) -> Self {
        self.output_at = Some(offset);
        self
    }
}

impl<T: Into<Arc<str>>> From<T> for Alert {
    fn from(why: T) -> Self {
        Self::new(why)
    }
}
