//! Writes messages without ever making their sender wait.

use std::collections::VecDeque;
use std::io;

use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::message::Error;

const KEPT_CAPACITY: usize = 128 << 10;

pub(crate) struct Writer<W> {
    output: W,
    backlog: VecDeque<u8>,
    /// How many bytes the output has taken.
    written: u64,
    is_flushed: bool,
}

#[derive(Default, Serialize)]
struct Message<'a> {
    jsonrpc: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
}

impl<W: AsyncWrite + Unpin> Writer<W> {
    pub(crate) fn new(output: W) -> Self {
        Self { output, backlog: VecDeque::new(), written: 0, is_flushed: true }
    }

    pub(crate) fn answer(&mut self, id: &Value, result: &Value) {
        self.queue(Message { id: Some(id), result: Some(result), ..Message::default() });
    }

    pub(crate) fn refuse(&mut self, id: Option<&Value>, error: &Error) {
        self.queue(Message { id, error: Some(error), ..Message::default() });
    }

    pub(crate) fn notify(&mut self, method: &str, params: &Value) {
        self.queue(Message { method: Some(method), params: Some(params), ..Message::default() });
    }

    fn queue(&mut self, message: Message<'_>) {
        let line = serde_json::to_vec(&Message { jsonrpc: "2.0", ..message });
        self.backlog.extend(line.expect("JSON values can be written to memory"));
        self.backlog.push_back(b'\n');
        self.is_flushed = false;
    }

    pub(crate) fn written(&self) -> u64 {
        self.written
    }

    /// How many bytes the output has yet to take.
    pub(crate) fn backlog(&self) -> usize {
        self.backlog.len()
    }

    pub(crate) fn is_flushed(&self) -> bool {
        self.is_flushed
    }

    /// Cancel safe.
    pub(crate) async fn flush(&mut self) -> io::Result<()> {
        while !self.backlog.is_empty() {
            let len = self.output.write(self.backlog.as_slices().0).await?;
            if len == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            self.backlog.drain(..len);
            self.written += len as u64;
        }
        self.backlog.shrink_to(KEPT_CAPACITY);
        self.output.flush().await?;
        self.is_flushed = true;
        Ok(())
    }
}
