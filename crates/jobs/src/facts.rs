//! Typed data about a job.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Something that programs want to know about a job, such as its exit code.
///
/// ```
/// use jobs::{Fact, Outcome};
///
/// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
/// struct Pages(u32);
///
/// impl Fact for Pages {
///     const NAME: &'static str = "pages";
/// }
///
/// let outcome = Outcome::completed().with_fact(&Pages(3));
/// assert_eq!(outcome.facts.get(), Some(Pages(3)));
/// ```
pub trait Fact: Serialize + DeserializeOwned {
    /// Its key among a job's facts. It is stored, so it must not change between versions.
    const NAME: &'static str;
}

/// At most one [`Fact`] of each type. They are held as JSON, so any backend can store or send them.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Facts(Option<Arc<Map<String, Value>>>);

impl Facts {
    /// Just this fact.
    pub fn of<F: Fact>(fact: &F) -> Self {
        Self::default().with(fact)
    }

    /// Adds a fact, in place of any of its type.
    pub fn with<F: Fact>(self, fact: &F) -> Self {
        self.with_value(F::NAME, serde_json::to_value(fact).unwrap_or_default())
    }

    /// Adds the absence of a fact, so that a [merge](Self::merge) removes it.
    pub fn without<F: Fact>(self) -> Self {
        self.with_value(F::NAME, Value::Null)
    }

    fn with_value(mut self, name: &str, value: Value) -> Self {
        Arc::make_mut(self.0.get_or_insert_default()).insert(name.to_owned(), value);
        self
    }

    /// The fact of this type, if there is one and it has that shape.
    pub fn get<F: Fact>(&self) -> Option<F> {
        F::deserialize(self.0.as_ref()?.get(F::NAME)?).ok()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Takes over each of `newer`.
    pub fn merge(&mut self, newer: Self) {
        let Some(newer) = newer.0 else { return };
        let all = Arc::make_mut(self.0.get_or_insert_default());
        all.extend(Arc::unwrap_or_clone(newer));
        all.retain(|_, value| !value.is_null());
        self.0.take_if(|all| all.is_empty());
    }
}

impl fmt::Debug for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.0.iter().flat_map(|all| all.iter())).finish()
    }
}
