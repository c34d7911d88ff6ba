//! The host's end. Each connection has a task of its own, so a stalled one holds up nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;
use jobs::{CancellationToken, Error, JobId, JobOperator, JobView, Result};
use parking_lot::Mutex;

use crate::info::HostInfo;
use crate::link::{Link, encode, encode_chunk, explain};
use crate::places::{Place, Places};
use crate::sockets::{self, Listener};
use crate::wire::{MAX_CHUNK_BYTES, MAX_REQUEST_BYTES, Request, unreadable};

const ACCEPT_RETRY: Duration = Duration::from_millis(100);
const LIST_PIECE_BYTES: usize = 64 * 1024;

pub(crate) type Handler =
    Arc<dyn Fn(serde_json::Value, Link) -> BoxFuture<'static, ()> + Send + Sync>;

pub(crate) struct Server {
    pub(crate) info: Mutex<HostInfo>,
    pub(crate) operator: Arc<dyn JobOperator>,
    pub(crate) topics: Mutex<HashMap<&'static str, Handler>>,
    pub(crate) places: Places,
    pub(crate) closed: CancellationToken,
}

impl Server {
    /// Runs `work` in a task that takes no further step once the socket is closed.
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let closed = self.closed.clone();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = closed.cancelled() => {}
                () = work => {}
            }
        });
    }

    pub(crate) async fn accept(self: Arc<Self>, listener: Listener) {
        loop {
            match sockets::accept(&listener).await {
                Ok(stream) => {
                    let (link, place) =
                        (Link::new(stream, MAX_REQUEST_BYTES), self.places.enter_lobby().await);
                    self.spawn(Arc::clone(&self).serve(link, place));
                }
                Err(_out_of_descriptors) => tokio::time::sleep(ACCEPT_RETRY).await,
            }
        }
    }

    async fn serve(self: Arc<Self>, mut link: Link, mut place: Place) {
        let Some(request) = self.places.unless_crowded(link.read()).await else { return };
        let error = match request {
            Ok(Request::Topic { name, body }) => match self.open_topic(&name, &mut place) {
                Ok(handler) => return handler(body, link).await,
                Err(error) => error,
            },
            Ok(request) => match self.answer(request, &mut link, &mut place).await {
                Ok(()) => return,
                Err(error) => error,
            },
            Err(cause) => unreadable(cause),
        };
        self.places.unless_crowded(link.refuse(error)).await;
    }

    fn open_topic(&self, name: &str, place: &mut Place) -> Result<Handler> {
        let unknown = || Error::Backend(format!("the host does not offer {name:?}").into());
        let handler = self.topics.lock().get(name).cloned().ok_or_else(unknown)?;
        *place = self.places.enter_for_topic()?;
        Ok(handler)
    }

    async fn answer(&self, request: Request, link: &mut Link, place: &mut Place) -> Result<()> {
        let jobs = &self.operator;
        let answer = match request {
            Request::Describe => encode(&*self.info.lock()),
            Request::List => {
                let list = link.unless_left(jobs.list()).await??;
                return self.send_list(&list, link).await;
            }
            Request::Get { id } => encode(&link.unless_left(jobs.get(id)).await??),
            Request::Read { id, offset, max_bytes } => {
                let read = jobs.read_at(id, offset, max_bytes.min(MAX_CHUNK_BYTES));
                encode_chunk(link.unless_left(read).await??)
            }
            Request::Follow { id, offset } => {
                *place = self.places.enter_as_observer()?;
                return self.follow(id, offset, link).await;
            }
            Request::Watch { id, until } => {
                *place = self.places.enter_as_observer()?;
                encode(&link.unless_left(jobs.watch(id, until)).await??)
            }
            Request::Kill { id, reason } => {
                encode(&link.unless_left(jobs.kill(id, reason.as_deref())).await??)
            }
            Request::Vitals { id, min_silence } => {
                encode(&link.unless_left(jobs.vitals(id, min_silence)).await??)
            }
            Request::Topic { .. } => Err(unreadable("a topic has a handler of its own")),
        };
        self.write_briefly(&answer?, link).await
    }

    /// In pieces, so that a client that stops reading does not leave us holding all of its JSON.
    async fn send_list(&self, jobs: &[JobView], link: &mut Link) -> Result<()> {
        let mut piece = Vec::from(br#"{"Ok":["#);
        for (position, job) in jobs.iter().enumerate() {
            piece.extend((position > 0).then_some(b','));
            serde_json::to_writer(&mut piece, job).map_err(explain)?;
            if piece.len() >= LIST_PIECE_BYTES {
                self.write_briefly(&std::mem::take(&mut piece), link).await?;
                tokio::task::yield_now().await;
            }
        }
        piece.extend(b"]}\n");
        self.write_briefly(&piece, link).await
    }

    async fn follow(&self, id: JobId, offset: u64, link: &mut Link) -> Result<()> {
        let mut chunks = self.operator.follow(id, offset);
        while let Some(chunk) = link.unless_left(chunks.try_next()).await?? {
            link.write(&encode_chunk(chunk)?).await?;
            // A fast observer of a flood must not hold up tool calls.
            tokio::task::yield_now().await;
        }
        link.send(&None::<()>).await
    }

    async fn write_briefly(&self, bytes: &[u8], link: &mut Link) -> Result<()> {
        let written = self.places.unless_crowded(link.write(bytes)).await;
        written.unwrap_or_else(|| Err(Error::Backend("the answer was not read in time".into())))
    }
}
