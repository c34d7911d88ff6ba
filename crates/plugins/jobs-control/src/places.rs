//! How many connections a host serves, so that clients cannot use up the descriptors that jobs
//! need, nor shut each other out.
//!
//! Every connection starts in the lobby. One whose request may last moves on to a room, or is
//! refused if that is full. So the lobby stays full only through clients that have stalled, and
//! those are then dropped.

use std::sync::Arc;
use std::time::Duration;

use jobs::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

const LOBBY: u32 = 64;
const OBSERVERS: u32 = 128;
const TOPICS: u32 = 64;
/// How long a client can keep a full lobby waiting.
const PATIENCE: Duration = Duration::from_millis(100);

pub(crate) type Place = OwnedSemaphorePermit;

#[derive(Debug)]
pub(crate) struct Places {
    lobby: Arc<Semaphore>,
    is_crowded: watch::Sender<bool>,
    observers: Arc<Semaphore>,
    topics: Arc<Semaphore>,
}

impl Places {
    pub(crate) fn new() -> Self {
        let [lobby, observers, topics] =
            [LOBBY, OBSERVERS, TOPICS].map(|size| Arc::new(Semaphore::new(size as usize)));
        Self { lobby, is_crowded: watch::Sender::new(false), observers, topics }
    }

    pub(crate) async fn enter_lobby(&self) -> Place {
        if let Ok(place) = Arc::clone(&self.lobby).try_acquire_owned() {
            return place;
        }
        self.is_crowded.send_replace(true);
        let place = Arc::clone(&self.lobby).acquire_owned().await;
        self.is_crowded.send_replace(false);
        place.expect("the semaphore is never closed")
    }

    /// Waits for a client in the lobby, unless it is slow while another needs its place.
    pub(crate) async fn unless_crowded<T>(&self, client: impl Future<Output = T>) -> Option<T> {
        let crowded_out = async {
            tokio::time::sleep(PATIENCE).await;
            self.is_crowded.subscribe().wait_for(|&is_crowded| is_crowded).await.ok();
        };
        tokio::select! {
            biased;
            done = client => Some(done),
            () = crowded_out => None,
        }
    }

    /// For following a job or waiting for one.
    pub(crate) fn enter_as_observer(&self) -> Result<Place> {
        enter(&self.observers, OBSERVERS, "observers")
    }

    pub(crate) fn enter_for_topic(&self) -> Result<Place> {
        enter(&self.topics, TOPICS, "conversations")
    }

    /// Resolves once no observer is left, and the lobby has emptied.
    pub(crate) async fn emptied(&self) {
        drop(self.lobby.acquire_many(LOBBY).await);
        drop(self.observers.acquire_many(OBSERVERS).await);
    }
}

fn enter(room: &Arc<Semaphore>, size: u32, who: &str) -> Result<Place> {
    let full = format!("the host already has {size} {who}, which is its limit");
    Arc::clone(room).try_acquire_owned().map_err(|_| Error::Backend(full.into()))
}
