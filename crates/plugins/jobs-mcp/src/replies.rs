//! Saves what a reply carried when the client's cancellation crosses it.
//!
//! A client ignores the reply to a call that it has cancelled. If the reply was made first, its
//! output and notices already count as told, so they must ride again. Yet some clients also cancel
//! calls that are long over. So a reply is kept until the client has shown that it is reading, by a
//! request made after the reply left the pipe, and for a moment longer.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

/// The longest that a client takes from reading a reply to accepting it.
const CROSSING_TIME: Duration = Duration::from_secs(2);
/// For the replies that the client has read. Those that it has not are all kept.
const MAX_KEPT_BYTES: usize = 4 << 20;
const OVERHEAD_BYTES: usize = 256;

/// The text blocks of a reply. Unless it is known to have arrived, dropping it saves them.
pub(crate) struct Cargo {
    texts: Vec<String>,
    save: Option<Box<dyn FnOnce(Vec<String>) + Send>>,
}

impl Cargo {
    pub(crate) fn new(texts: Vec<String>, save: impl FnOnce(Vec<String>) + Send + 'static) -> Self {
        Self { texts, save: Some(Box::new(save)) }
    }

    fn size(&self) -> usize {
        OVERHEAD_BYTES + self.texts.iter().map(String::len).sum::<usize>()
    }
}

impl Drop for Cargo {
    fn drop(&mut self) {
        if let Some(save) = self.save.take() {
            save(std::mem::take(&mut self.texts));
        }
    }
}

struct Sent {
    request: Value,
    /// Where it ends in the output.
    end: u64,
    cargo: Cargo,
}

#[derive(Default)]
pub(crate) struct Replies {
    unread: VecDeque<Sent>,
    read: VecDeque<(Instant, Sent)>,
    read_bytes: usize,
}

impl Replies {
    pub(crate) fn sent(&mut self, request: Value, end: u64, cargo: Cargo) {
        self.unread.push_back(Sent { request, end, cargo });
    }

    /// The client has made a request, and has read the output up to `offset`.
    pub(crate) fn read_up_to(&mut self, offset: impl FnOnce() -> u64) {
        let now = Instant::now();
        if !self.unread.is_empty() {
            let offset = offset();
            while let Some(sent) = self.unread.pop_front_if(|sent| sent.end <= offset) {
                self.read_bytes += sent.cargo.size();
                self.read.push_back((now, sent));
            }
        }
        self.forget_arrivals(now);
    }

    pub(crate) fn cancelled(&mut self, request: &Value) {
        self.forget_arrivals(Instant::now());
        self.unread.retain(|sent| sent.request != *request);
        self.read.retain(|(_, sent)| {
            let is_crossed = sent.request == *request;
            self.read_bytes -= if is_crossed { sent.cargo.size() } else { 0 };
            !is_crossed
        });
    }

    fn forget_arrivals(&mut self, now: Instant) {
        while let Some((_, mut sent)) = self
            .read
            .pop_front_if(|(at, _)| now - *at >= CROSSING_TIME || self.read_bytes > MAX_KEPT_BYTES)
        {
            self.read_bytes -= sent.cargo.size();
            sent.cargo.save = None;
        }
    }
}

impl Drop for Replies {
    /// The client has left without cancelling these, so the next one need not hear them.
    fn drop(&mut self) {
        let read = self.read.iter_mut().map(|(_, sent)| sent);
        read.chain(&mut self.unread).for_each(|sent| sent.cargo.save = None);
    }
}
