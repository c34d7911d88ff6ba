//! Typed data about a job.

use std::borrow::Cow;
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
#[serde(from = "Object", into = "Object")]
pub struct Facts(Option<Arc<[Entry]>>);

type Object = Option<Map<String, Value>>;
/// A name and its JSON. As text it takes a tenth of the memory, and every finished job keeps some.
type Entry = (Cow<'static, str>, Box<str>);

const ABSENT: &str = "null";

impl Facts {
    /// Just this fact.
    pub fn of<F: Fact>(fact: &F) -> Self {
        Self::default().with(fact)
    }

    /// Adds a fact, in place of any of its type.
    pub fn with<F: Fact>(self, fact: &F) -> Self {
        let value = serde_json::to_value(fact).unwrap_or_default();
        Self::collect(self.under(&[(F::NAME.into(), text_of(&value))]))
    }

    /// Adds the absence of a fact, so that a [merge](Self::merge) removes it.
    pub fn without<F: Fact>(self) -> Self {
        Self::collect(self.under(&[(F::NAME.into(), ABSENT.into())]))
    }

    /// The fact of this type, if there is one and it has that shape.
    pub fn get<F: Fact>(&self) -> Option<F> {
        let (_, json) = self.entries().iter().find(|(name, _)| name == F::NAME)?;
        serde_json::from_str(json).ok()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Takes over each of `newer`.
    pub fn merge(&mut self, newer: Self) {
        if !newer.is_empty() {
            *self =
                Self::collect(self.under(newer.entries()).filter(|(_, json)| &**json != ABSENT));
        }
    }

    fn entries(&self) -> &[Entry] {
        self.0.as_deref().unwrap_or_default()
    }

    /// `newer`, and those of ours that it does not replace.
    fn under<'a>(&'a self, newer: &'a [Entry]) -> impl Iterator<Item = Entry> {
        let stays = |(name, _): &&Entry| newer.iter().all(|(other, _)| other != name);
        self.entries().iter().filter(stays).chain(newer).cloned()
    }

    fn collect(entries: impl Iterator<Item = Entry>) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_unstable();
        Self((!entries.is_empty()).then(|| entries.into()))
    }
}

fn text_of(value: &Value) -> Box<str> {
    serde_json::to_string(value).as_deref().unwrap_or(ABSENT).into()
}

impl From<Object> for Facts {
    fn from(object: Object) -> Self {
        let entries = object.into_iter().flatten();
        Self::collect(entries.map(|(name, value)| (name.into(), text_of(&value))))
    }
}

impl From<Facts> for Object {
    fn from(facts: Facts) -> Self {
        let parse = |(name, json): &Entry| {
            (name.to_string(), serde_json::from_str(json).unwrap_or_default())
        };
        Some(facts.0?.iter().map(parse).collect())
    }
}

impl fmt::Debug for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(Object::from(self.clone()).into_iter().flatten()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Share(f64);

    impl Fact for Share {
        const NAME: &'static str = "share";
    }

    #[test]
    fn a_number_comes_back_to_the_last_bit() {
        for share in (1..1000).map(|n| Share(f64::from(n) / 997e9)) {
            assert_eq!(Facts::of(&share).get(), Some(share));
        }
    }

    #[test]
    fn they_are_stored_as_one_object_whatever_order_they_came_in() {
        let mut facts: Facts = serde_json::from_str(r#"{"z":[1],"a":{"b":"c"}}"#).unwrap();
        facts.merge(Facts::of(&Share(0.5)));
        assert_eq!(
            serde_json::to_string(&facts).unwrap(),
            r#"{"a":{"b":"c"},"share":0.5,"z":[1]}"#
        );
        facts.merge(Facts::default().without::<Share>());
        assert_eq!(facts, serde_json::from_str(r#"{"a":{"b":"c"},"z":[1]}"#).unwrap());
    }
}
