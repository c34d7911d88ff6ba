//! The kinds of message.

use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;
use tool_jobs::text;

/// An error can quote what the client sent, which can be of any size.
const MAX_ERROR_BYTES: usize = 2000;

pub(crate) type Object = serde_json::Map<String, Value>;

#[derive(Debug)]
pub(crate) enum Incoming {
    Request {
        id: Value,
        request: Request,
    },
    Notification(Request),
    /// It gets this error, under its id if that could be read.
    Invalid {
        id: Option<Value>,
        error: Error,
    },
}

#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) params: Object,
}

impl Incoming {
    /// `None` for what needs nothing done: a response, or a notification with unusable parameters.
    pub(super) fn classify(message: Value) -> Option<Self> {
        let invalid = |id, why| Some(Self::Invalid { id, error: Error::invalid_request(why) });
        let Value::Object(mut message) = message else {
            return invalid(None, "a message must be one JSON object; there are no batches");
        };
        let (id, method) = (message.remove("id"), message.remove("method"));
        if method.is_none() && (message.contains_key("result") || message.contains_key("error")) {
            return None;
        }
        if id.as_ref().is_some_and(|id| !is_id(id)) {
            return invalid(None, "id must be a string or a number");
        }
        if message.get("jsonrpc").is_none_or(|version| version != "2.0") {
            return invalid(id, r#"jsonrpc must be "2.0""#);
        }
        let Some(Value::String(method)) = method else {
            return invalid(id, "method must be a string");
        };
        let params = match message.remove("params") {
            Some(Value::Object(params)) => params,
            None | Some(Value::Null) => Object::new(),
            Some(_) => {
                let error = Error::invalid_params("params must be an object");
                return Some(Self::Invalid { id: Some(id?), error });
            }
        };
        let request = Request { method, params };
        Some(match id {
            Some(id) => Self::Request { id, request },
            None => Self::Notification(request),
        })
    }
}

pub(super) fn is_id(value: &Value) -> bool {
    value.is_string() || value.is_number()
}

#[derive(Debug, Serialize)]
pub(crate) struct Error {
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    data: Value,
}

impl Error {
    pub(crate) fn new(code: i32, message: impl Display, data: Value) -> Self {
        Self { code, message: text::cut(&message.to_string(), MAX_ERROR_BYTES).into(), data }
    }

    pub(super) fn unparsable(why: impl Display) -> Self {
        Self::new(-32700, format_args!("the message is not valid JSON: {why}"), Value::Null)
    }

    pub(crate) fn invalid_request(why: impl Display) -> Self {
        Self::new(-32600, why, Value::Null)
    }

    pub(crate) fn no_such_method(method: &str) -> Self {
        Self::new(-32601, format_args!("there is no method {method:?}"), Value::Null)
    }

    pub(crate) fn invalid_params(why: impl Display) -> Self {
        Self::new(-32602, why, Value::Null)
    }

    pub(crate) fn internal(why: impl Display) -> Self {
        Self::new(-32603, why, Value::Null)
    }
}
