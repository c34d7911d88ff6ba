//! MCP's revisions, and the shapes of its messages.
//!
//! Up to 2025-11-25 a client opens with a handshake. From 2026-07-28 on there is none, and each
//! request describes its client.

use serde_json::{Value, json};
use tool_jobs::{Definition, Effect};

use crate::rpc::{Error, Object};

const STATELESS: &str = "2026-07-28";
/// Newest first. 2025-03-26 is missing because it requires batches.
const WITH_HANDSHAKE: [&str; 3] = ["2025-11-25", "2025-06-18", "2024-11-05"];

const REVISION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const CLIENT_KEY: &str = "io.modelcontextprotocol/clientInfo";
const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";
const TASKS: &str = "io.modelcontextprotocol/tasks";

/// Who made a call. Tools find it in [`Context::extensions`](tool_jobs::Context::extensions).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Origin {
    /// The name that the client gave, such as `claude-code`.
    pub client: Option<String>,
    /// The request's `_meta`.
    pub meta: serde_json::Map<String, Value>,
}

impl Origin {
    /// Takes `_meta` out of a request, and checks it against the revision that it names.
    pub(crate) fn take_from(params: &mut Object) -> Result<Self, Error> {
        let meta = match params.remove("_meta") {
            Some(Value::Object(meta)) => meta,
            None | Some(Value::Null) => Object::new(),
            Some(_) => return Err(Error::invalid_params("_meta must be an object")),
        };
        if let Some(requested) = meta.get(REVISION_KEY) {
            let supported = revisions();
            if !supported.iter().any(|revision| requested == revision) {
                let data = json!({ "supported": supported, "requested": requested });
                return Err(Error::new(-32022, "unsupported protocol version", data));
            }
            if requested == STATELESS && !meta.get(CAPABILITIES_KEY).is_some_and(Value::is_object) {
                return Err(Error::invalid_params(format_args!("_meta lacks {CAPABILITIES_KEY}")));
            }
        }
        let client = params.get("clientInfo").or_else(|| meta.get(CLIENT_KEY));
        Ok(Self { client: client.and_then(|info| Some(info["name"].as_str()?.into())), meta })
    }

    pub(crate) fn is_stateless(&self) -> bool {
        self.meta.get(REVISION_KEY).is_some_and(|revision| revision == STATELESS)
    }

    pub(crate) fn has_extension(&self, name: &str) -> bool {
        let capabilities = self.meta.get(CAPABILITIES_KEY).filter(|_| self.is_stateless());
        capabilities.is_some_and(|capabilities| capabilities["extensions"][name].is_object())
    }

    pub(crate) fn has_tasks(&self) -> bool {
        self.has_extension(TASKS)
    }

    pub(crate) fn require_tasks(&self) -> Result<(), Error> {
        self.has_tasks().then_some(()).ok_or_else(|| {
            let data = json!({ "requiredCapabilities": { "extensions": { TASKS: {} } } });
            Error::new(-32021, format_args!("the request does not declare {TASKS}"), data)
        })
    }
}

fn revisions() -> Vec<&'static str> {
    [STATELESS].into_iter().chain(WITH_HANDSHAKE).collect()
}

/// What the server says of itself.
#[derive(Debug)]
pub(crate) struct Identity {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) experimental: Object,
}

impl Identity {
    /// A client is sure to know no revision after the one that it asks for.
    pub(crate) fn initialize(&self, params: &Object, instructions: String) -> Result<Value, Error> {
        let requested = params.get("protocolVersion").and_then(Value::as_str);
        let requested =
            requested.ok_or_else(|| Error::invalid_params("protocolVersion must be a string"))?;
        let nearest = WITH_HANDSHAKE.into_iter().find(|revision| *revision <= requested);
        Ok(json!({
            "protocolVersion": nearest.unwrap_or(WITH_HANDSHAKE[0]),
            "capabilities": self.capabilities(),
            "serverInfo": self.info(),
            "instructions": instructions,
        }))
    }

    pub(crate) fn discover(&self, instructions: String) -> Value {
        let mut capabilities = self.capabilities();
        capabilities["extensions"] = json!({ TASKS: {} });
        uncached(json!({
            "supportedVersions": revisions(),
            "capabilities": capabilities,
            "instructions": instructions,
            "_meta": { SERVER_KEY: self.info() },
        }))
    }

    fn info(&self) -> Value {
        json!({ "name": self.name, "version": self.version })
    }

    fn capabilities(&self) -> Value {
        let mut capabilities = json!({ "tools": {} });
        if !self.experimental.is_empty() {
            capabilities["experimental"] = self.experimental.clone().into();
        }
        capabilities
    }
}

/// Gives a result the type that stateless revisions require, unless it has one.
pub(crate) fn typed(mut result: Value) -> Value {
    if result.get("resultType").is_none() {
        result["resultType"] = "complete".into();
    }
    result
}

fn uncached(mut result: Value) -> Value {
    result["ttlMs"] = 0.into();
    result["cacheScope"] = "private".into();
    result
}

pub(crate) fn tool_list<'a>(tools: impl Iterator<Item = &'a Definition>, to: &Origin) -> Value {
    let list = json!({ "tools": Vec::from_iter(tools.map(describe)) });
    if to.is_stateless() { uncached(list) } else { list }
}

fn describe(tool: &Definition) -> Value {
    let hints = match tool.effect {
        Effect::ReadsJobs => json!({ "readOnlyHint": true, "openWorldHint": false }),
        Effect::StopsJobs => json!({
            "readOnlyHint": false,
            "destructiveHint": true,
            "idempotentHint": true,
            "openWorldHint": false,
        }),
        _ => json!({ "readOnlyHint": false, "destructiveHint": true, "openWorldHint": true }),
    };
    json!({
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.parameters,
        "annotations": hints,
    })
}

/// Text blocks only: some clients would show the model structured content without the notices.
pub(crate) fn tool_result(texts: &[String], is_error: bool) -> Value {
    let blocks = texts.iter().map(|text| json!({ "type": "text", "text": text }));
    let content = ("content".into(), blocks.collect());
    Object::from_iter([content, ("isError".into(), is_error.into())]).into()
}
