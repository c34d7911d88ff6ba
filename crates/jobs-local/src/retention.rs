//! The order in which finished things are given up.

use std::collections::BTreeMap;
use std::iter;

/// Entries under rising tickets. Those already read go first, and within each group the oldest.
pub(crate) struct EvictionQueue<T> {
    read: BTreeMap<u64, T>,
    unread: BTreeMap<u64, T>,
}

impl<T> Default for EvictionQueue<T> {
    fn default() -> Self {
        Self { read: BTreeMap::new(), unread: BTreeMap::new() }
    }
}

impl<T> EvictionQueue<T> {
    pub(crate) fn len(&self) -> usize {
        self.read.len() + self.unread.len()
    }

    pub(crate) fn read_len(&self) -> usize {
        self.read.len()
    }

    pub(crate) fn insert(&mut self, ticket: u64, entry: T) {
        self.unread.insert(ticket, entry);
    }

    pub(crate) fn mark_read(&mut self, ticket: u64) {
        if let Some(entry) = self.unread.remove(&ticket) {
            self.read.insert(ticket, entry);
        }
    }

    pub(crate) fn remove(&mut self, ticket: u64) -> Option<T> {
        self.read.remove(&ticket).or_else(|| self.unread.remove(&ticket))
    }

    pub(crate) fn pop_victim(&mut self) -> Option<(u64, T)> {
        self.read.pop_first().or_else(|| self.unread.pop_first())
    }

    pub(crate) fn newest_first(&self) -> impl Iterator<Item = &T> {
        let mut read = self.read.iter().rev().peekable();
        let mut unread = self.unread.iter().rev().peekable();
        iter::from_fn(move || {
            let read_is_newer = read.peek().map(|next| next.0) > unread.peek().map(|next| next.0);
            if read_is_newer { read.next() } else { unread.next() }.map(|(_, entry)| entry)
        })
    }
}

/// Finished jobs by the memory that their output holds, across all owners.
pub(crate) struct MemoryLedger<T> {
    queue: EvictionQueue<(T, usize)>,
    total: usize,
    last_ticket: u64,
}

impl<T> MemoryLedger<T> {
    pub(crate) fn new() -> Self {
        Self { queue: EvictionQueue::default(), total: 0, last_ticket: 0 }
    }

    /// Enters a job, and takes out those that must make room for it under `cap`.
    /// Returns its ticket, which is never zero, and them.
    pub(crate) fn admit(&mut self, job: T, bytes: usize, cap: usize) -> (u64, Vec<T>) {
        self.total += bytes;
        let mut displaced = Vec::new();
        while self.total > cap
            && let Some((_, (victim, bytes))) = self.queue.pop_victim()
        {
            self.total -= bytes;
            displaced.push(victim);
        }
        self.last_ticket += 1;
        self.queue.insert(self.last_ticket, (job, bytes));
        (self.last_ticket, displaced)
    }

    pub(crate) fn mark_read(&mut self, ticket: u64) {
        self.queue.mark_read(ticket);
    }

    pub(crate) fn remove(&mut self, ticket: u64) {
        if let Some((_, bytes)) = self.queue.remove(ticket) {
            self.total -= bytes;
        }
    }
}
