//! One client's requests, from reading to answering.
//!
//! Each request runs as a task of its own, and all else here takes no time. So no call holds up
//! another, and nor does a client that is slow to read.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::{self, AbortHandle, JoinError, JoinSet};
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::call::Answer;
use crate::replies::Replies;
use crate::rpc::{Error, Incoming, Reader, Request, Writer};
use crate::service::Service;
use crate::transport::{Input, Output, Transport, Unread};

const MAX_OPEN_REQUESTS: usize = 4096;
/// With this much unread by the client, its further requests wait in the pipe.
const MAX_BACKLOG_BYTES: usize = 64 << 20;
/// Clients that reset their timeout on progress then let a long wait run its course.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) struct Connection {
    service: Arc<Service>,
    /// `None` once the input has ended.
    reader: Option<Reader<Input>>,
    writer: Writer<Output>,
    unread: Unread,
    running: JoinSet<Result<Answer, Error>>,
    /// The running requests that the client has not cancelled.
    awaited: HashMap<task::Id, Awaited>,
    replies: Replies,
    progress: Interval,
}

struct Awaited {
    id: Value,
    task: AbortHandle,
    since: Instant,
    progress_token: Option<Value>,
}

impl Connection {
    pub(crate) fn new(service: Arc<Service>, transport: Transport) -> Self {
        let mut progress = tokio::time::interval(PROGRESS_INTERVAL);
        progress.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            service,
            reader: Some(Reader::new(transport.input)),
            writer: Writer::new(transport.output),
            unread: transport.unread,
            running: JoinSet::new(),
            awaited: HashMap::new(),
            replies: Replies::default(),
            progress,
        }
    }

    /// Serves until the input ends.
    pub(crate) async fn serve(&mut self) -> io::Result<()> {
        while self.reader.is_some() {
            self.step().await?;
        }
        Ok(())
    }

    /// Answers the requests that were under way when the input ended.
    pub(crate) async fn finish(&mut self) -> io::Result<()> {
        while !self.running.is_empty() || !self.writer.is_flushed() {
            self.step().await?;
        }
        Ok(())
    }

    async fn step(&mut self) -> io::Result<()> {
        let is_flushed = self.writer.is_flushed();
        let may_read = self.reader.is_some() && self.writer.backlog() < MAX_BACKLOG_BYTES;
        tokio::select! {
            biased;
            flushed = self.writer.flush(), if !is_flushed => flushed?,
            Some(done) = self.running.join_next_with_id() => self.answer(done),
            Some(message) = async { Some(self.reader.as_mut()?.next().await) }, if may_read => {
                match message? {
                    Some(message) => self.receive(message),
                    None => self.reader = None,
                }
            }
            _ = self.progress.tick(), if is_flushed && !self.awaited.is_empty() => {
                self.report_progress();
            }
        }
        Ok(())
    }

    fn receive(&mut self, message: Incoming) {
        match message {
            Incoming::Request { id, request } => self.begin(id, request),
            Incoming::Notification(Request { method, params }) => {
                if method == "notifications/cancelled"
                    && let Some(id) = params.get("requestId")
                {
                    self.cancel(id);
                }
            }
            Incoming::Invalid { id, error } => self.writer.refuse(id.as_ref(), &error),
        }
    }

    fn begin(&mut self, id: Value, request: Request) {
        self.replies.read_up_to(|| self.writer.written().saturating_sub((self.unread)()));
        if self.awaited.len() >= MAX_OPEN_REQUESTS {
            let why =
                format_args!("{MAX_OPEN_REQUESTS} requests are under way, which is the limit");
            return self.writer.refuse(Some(&id), &Error::internal(why));
        }
        let meta = request.params.get("_meta");
        let progress_token = meta.and_then(|meta| meta.get("progressToken")).cloned();
        let service = Arc::clone(&self.service);
        let task = self.running.spawn(async move { service.answer(request).await });
        self.awaited.insert(task.id(), Awaited { id, task, since: Instant::now(), progress_token });
    }

    fn cancel(&mut self, id: &Value) {
        self.awaited.extract_if(|_, call| call.id == *id).for_each(|(_, call)| call.task.abort());
        self.replies.cancelled(id);
    }

    fn answer(&mut self, done: Result<(task::Id, Result<Answer, Error>), JoinError>) {
        let (task, answer) = done.unwrap_or_else(|panic| (panic.id(), Err(Error::internal(panic))));
        // If it was cancelled too late to be stopped, dropping the answer saves its cargo.
        let Some(Awaited { id, .. }) = self.awaited.remove(&task) else { return };
        match answer {
            Ok(Answer { result, cargo }) => {
                self.writer.answer(&id, &result);
                if let Some(cargo) = cargo {
                    let end = self.writer.written() + self.writer.backlog() as u64;
                    self.replies.sent(id, end, cargo);
                }
            }
            Err(error) => self.writer.refuse(Some(&id), &error),
        }
    }

    fn report_progress(&mut self) {
        for Awaited { since, progress_token, .. } in self.awaited.values() {
            if let (Some(token), seconds @ 1..) = (progress_token, since.elapsed().as_secs()) {
                let message = format!("waiting for {seconds} s");
                let params =
                    json!({ "progressToken": token, "progress": seconds, "message": message });
                self.writer.notify("notifications/progress", &params);
            }
        }
    }
}
