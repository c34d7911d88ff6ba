//! Who asks for a command.

use serde_json::{Map, Value};

/// What a call says of the agent program that made it. The default is one that says nothing.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Client<'a> {
    /// The name that it gave itself, such as `claude-code`.
    pub name: Option<&'a str>,
    /// The call's `_meta`. Never take this from a model: it names a program that runs unconfined.
    pub meta: Option<&'a Map<String, Value>>,
}

impl<'a> Client<'a> {
    /// A client of that name, in a call with that `_meta`.
    pub fn new(name: Option<&'a str>, meta: Option<&'a Map<String, Value>>) -> Self {
        Self { name, meta }
    }
}
