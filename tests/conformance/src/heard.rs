//! Controllers and listeners that keep what they hear, for a rule to wait on.

use std::sync::Arc;

use jobs::{Agent, AgentId, Change, Controller, JobId, JobView, Listener, Receipt};
use tokio::sync::watch;

use crate::waiting::within_patience;

/// What a callback has been given so far.
pub(crate) struct Heard<T>(watch::Sender<Vec<T>>);

impl<T> Default for Heard<T> {
    fn default() -> Self {
        Self(watch::Sender::default())
    }
}

impl<T: Clone> Heard<T> {
    pub(crate) fn push(&self, item: T) {
        self.0.send_modify(|heard| heard.push(item));
    }

    pub(crate) fn all(&self) -> Vec<T> {
        self.0.borrow().clone()
    }

    /// Waits until `find` finds what is `expected`.
    pub(crate) async fn until<R>(&self, expected: &str, find: impl Fn(&[T]) -> Option<R>) -> R {
        let mut heard = self.0.subscribe();
        let found = async {
            loop {
                if let Some(found) = find(&heard.borrow_and_update()) {
                    return found;
                }
                heard.changed().await.ok();
            }
        };
        within_patience(expected, found).await
    }

    pub(crate) async fn at_least(&self, count: usize) -> Vec<T> {
        let enough = |heard: &[T]| (heard.len() >= count).then(|| heard.to_vec());
        self.until(&format!("callback number {count}"), enough).await
    }
}

#[derive(Clone)]
pub(crate) struct Announcement {
    pub(crate) owner: AgentId,
    pub(crate) job: JobView,
    pub(crate) receipt: Arc<dyn Receipt>,
}

pub(crate) type Announcements = Heard<Announcement>;

impl Announcements {
    /// Waits for an alert that includes `why`.
    pub(crate) async fn alert_of(&self, id: JobId, why: &str) -> Announcement {
        let says = |job: &JobView| job.alert.as_ref().is_some_and(|alert| alert.contains(why));
        let is_it = |heard: &&Announcement| heard.job.id == id && says(&heard.job);
        let expected = format!("the alert {why:?} of {id}");
        self.until(&expected, |heard| heard.iter().rfind(is_it).cloned()).await
    }

    pub(crate) async fn ending_of(&self, id: JobId) -> Announcement {
        let is_it = |heard: &&Announcement| heard.job.id == id && heard.job.status.is_finished();
        let expected = format!("the announcement of {id}");
        self.until(&expected, |heard| heard.iter().find(is_it).cloned()).await
    }
}

impl Controller for Announcements {
    fn announce(&self, owner: &dyn Agent, job: &JobView, receipt: Arc<dyn Receipt>) {
        self.push(Announcement { owner: owner.id().clone(), job: job.clone(), receipt });
    }
}

/// Any closure as a controller.
pub(crate) struct OnAnnounce<F>(pub(crate) F);

impl<F: Fn(&JobView) + Send + Sync + 'static> Controller for OnAnnounce<F> {
    fn announce(&self, _: &dyn Agent, job: &JobView, _: Arc<dyn Receipt>) {
        self.0(job);
    }
}

pub(crate) type Events = Heard<(Change, JobView)>;

impl Events {
    /// One job's changes so far.
    pub(crate) fn of(&self, id: JobId) -> Vec<Change> {
        self.all().iter().filter(|(_, job)| job.id == id).map(|&(change, _)| change).collect()
    }

    /// Waits for one change, and yields the view that came with it.
    pub(crate) async fn when(&self, id: JobId, change: Change) -> JobView {
        let is_it = |(heard, job): &&(Change, JobView)| (job.id, *heard) == (id, change);
        let find = |heard: &[_]| heard.iter().find(is_it).map(|(_, job)| job.clone());
        self.until(&format!("{change:?} for {id}"), find).await
    }

    /// One job's changes, once `last` is among them.
    pub(crate) async fn up_to(&self, id: JobId, last: Change) -> Vec<Change> {
        self.when(id, last).await;
        self.of(id)
    }
}

impl Listener for Events {
    fn on_change(&self, change: Change, job: &JobView) {
        self.push((change, job.clone()));
    }
}
