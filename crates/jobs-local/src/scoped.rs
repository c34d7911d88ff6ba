//! Controllers and listeners, filed by the scope that they serve.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use jobs::{Guard, Scope};
use parking_lot::RwLock;

type Entries<T> = HashMap<Option<Scope>, Vec<Arc<T>>>;

pub(crate) struct Scoped<T: ?Sized> {
    entries: RwLock<Entries<T>>,
    len: AtomicUsize,
}

impl<T: ?Sized + Send + Sync + 'static> Scoped<T> {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self { entries: RwLock::default(), len: AtomicUsize::new(0) })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len.load(Ordering::Acquire) == 0
    }

    pub(crate) fn add(self: &Arc<Self>, scope: Option<Scope>, entry: Arc<T>) -> Guard {
        self.entries.write().entry(scope).or_default().push(Arc::clone(&entry));
        self.len.fetch_add(1, Ordering::Release);
        let table = Arc::clone(self);
        // The closure holds the last reference, so the entry is dropped outside the lock.
        Guard::new(move || table.remove(scope, &entry))
    }

    fn remove(&self, scope: Option<Scope>, entry: &Arc<T>) {
        let mut entries = self.entries.write();
        let peers = entries.entry(scope).or_default();
        if let Some(position) = peers.iter().position(|peer| Arc::ptr_eq(peer, entry)) {
            peers.remove(position);
            self.len.fetch_sub(1, Ordering::Release);
        }
        if peers.is_empty() {
            entries.remove(&scope);
        }
    }

    pub(crate) fn nearest(&self, chain: &[Scope]) -> Option<Arc<T>> {
        serving(&self.entries.read(), chain).find_map(<[_]>::last).cloned()
    }

    pub(crate) fn all(&self, chain: &[Scope]) -> Vec<Arc<T>> {
        let mut all = Vec::new();
        serving(&self.entries.read(), chain)
            .for_each(|peers| all.extend(peers.iter().rev().cloned()));
        all
    }
}

/// The entries that serve a scope chain, nearest first. Within a scope the latest counts as nearest.
fn serving<'a, T: ?Sized>(
    entries: &'a Entries<T>,
    chain: &'a [Scope],
) -> impl Iterator<Item = &'a [Arc<T>]> {
    let scopes = chain.iter().copied().map(Some).chain([None]);
    scopes.filter_map(|scope| entries.get(&scope)).map(Vec::as_slice)
}
