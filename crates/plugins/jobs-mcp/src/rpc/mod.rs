//! JSON-RPC 2.0, one message to a line.

mod message;
mod outline;
mod reader;
mod surrogates;
mod writer;

pub(crate) use self::message::{Error, Incoming, Object, Request};
pub(crate) use self::reader::Reader;
pub use self::reader::{MAX_MESSAGE_BYTES, MAX_MESSAGE_VALUES};
pub(crate) use self::writer::Writer;
