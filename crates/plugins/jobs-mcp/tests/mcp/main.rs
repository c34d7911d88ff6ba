//! The server on the wire, with a paused clock. `tests/clients` covers it through real clients.

#![allow(clippy::unwrap_used)]

mod cancellation;
mod conversations;
mod protocol;
mod subagents;
mod support;
mod tasks;
mod wakes;
