//! Typed values that pass through layers which do not know them.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// At most one value of each type. A harness uses it to hand something about one tool call, such as
/// a client's sandbox policy, to a plugin that it knows and the layers between them do not.
///
/// ```
/// struct ReadOnly(bool);
///
/// let mut extensions = jobs::Extensions::default();
/// extensions.insert(ReadOnly(false));
/// extensions.insert(ReadOnly(true));
/// assert!(extensions.get::<ReadOnly>().is_some_and(|policy| policy.0));
/// assert!(extensions.get::<String>().is_none());
/// ```
#[derive(Clone, Default)]
pub struct Extensions(Vec<Arc<dyn Any + Send + Sync>>);

impl Extensions {
    /// Adds `value`, in place of any of its type.
    pub fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.retain(|other| !other.is::<T>());
        self.0.push(Arc::new(value));
    }

    /// Adds each of `others`, in place of any of its type.
    pub fn extend(&mut self, others: &Self) {
        let type_of = |value: &Arc<dyn Any + Send + Sync>| (**value).type_id();
        self.0.retain(|ours| others.0.iter().all(|theirs| type_of(theirs) != type_of(ours)));
        self.0.extend_from_slice(&others.0);
    }

    /// The value of this type, if there is one.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find_map(|value| value.downcast_ref())
    }
}

impl fmt::Debug for Extensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extensions").field("len", &self.0.len()).finish()
    }
}
