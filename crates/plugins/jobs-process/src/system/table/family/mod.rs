//! Which rows of the process table have come from a supervisor's command.
//!
//! A process belongs if any of these holds:
//! 1. It belonged at the last look.
//! 2. It is, or was, a child of the supervisor or of one that belongs.
//! 3. It is an orphan with one of the [marks](super::marks).
//! 4. It shares a session with one that belongs. A session can be left, but never joined.
//!
//! Nothing belongs that shares a session with a process older than the supervisor.

use std::collections::{HashMap, HashSet};

use super::entry::Entry;
use super::marks::has_mark;
use super::source;
use crate::system::vocabulary::Identity;

/// On a machine that starts processes without a pause, the table never stands still.
const MAX_LISTINGS: usize = 16;

pub(crate) struct Family {
    supervisor: Identity,
    /// While it is unreaped, and for one look more, its pid can name no other's session.
    command: Option<Identity>,
    known: HashSet<Identity>,
}

impl Family {
    /// The `command` must be unreaped until just before the first look.
    pub(crate) fn new(supervisor: Identity, command: Option<Identity>) -> Self {
        Self { supervisor, command, known: HashSet::new() }
    }

    /// All that belong now, zombies among them, with the oldest first.
    pub(crate) fn look(&mut self) -> Vec<Entry> {
        let (mut table, mut listed, mut members) = (Vec::new(), HashSet::new(), Vec::new());
        // One may have started another and ended between being listed and being read. So that none
        // is left is certain only once a listing shows nothing new.
        for _ in 0..MAX_LISTINGS {
            let new = Vec::from_iter(source::pids().into_iter().filter(|&pid| listed.insert(pid)));
            if new.is_empty() {
                break;
            }
            table.extend(new.into_iter().filter_map(source::entry));
            members = self.pick(&table, |pid| has_mark(pid, self.supervisor));
            self.known.extend(members.iter().map(|member| member.identity));
            if members.iter().any(|member| !member.is_zombie) {
                break;
            }
        }
        self.known = members.iter().map(|member| member.identity).collect();
        self.command.take_if(|command| !self.known.contains(command));
        members
    }

    fn pick(&self, table: &[Entry], has_mark: impl Fn(i32) -> bool) -> Vec<Entry> {
        let supervisor = self.supervisor;
        let is_elder = |entry: &&Entry| {
            entry.identity.started < supervisor.started || entry.identity == supervisor
        };
        let (elders, mut others): (Vec<_>, Vec<_>) = table.iter().partition(is_elder);
        let foreign = HashSet::<i32>::from_iter(elders.iter().filter_map(|elder| elder.session));
        others.retain(|entry| entry.session.is_none_or(|session| !foreign.contains(&session)));
        others.sort_by_key(|entry| (entry.identity.started, entry.identity.pid));

        let holders = HashMap::<i32, Identity>::from_iter(
            table.iter().map(|entry| (entry.identity.pid, entry.identity)),
        );
        let is_reused = |own: &Identity| holders.get(&own.pid).is_some_and(|holder| holder != own);
        let command = self.command.filter(|command| !is_reused(command));
        let mut sessions = HashSet::<i32>::from_iter(command.map(|command| command.pid));
        let mut ours = self.known.clone();
        ours.extend(command.into_iter().chain([supervisor]));
        let is_marked = |entry: &&&Entry| entry.may_be_orphan && has_mark(entry.identity.pid);
        let unknown = others.iter().filter(|entry| !self.known.contains(&entry.identity));
        ours.extend(unknown.filter(is_marked).map(|entry| entry.identity));
        let mut starts = HashSet::<u64>::from_iter(ours.iter().map(|own| own.started));

        loop {
            let count = ours.len() + sessions.len();
            for entry in &others {
                if ours.contains(&entry.identity)
                    || holders.get(&entry.parent).is_some_and(|parent| ours.contains(parent))
                    || entry.former_parent.is_some_and(|started| starts.contains(&started))
                    || entry.session.is_some_and(|session| sessions.contains(&session))
                {
                    ours.insert(entry.identity);
                    starts.insert(entry.identity.started);
                    sessions.extend(entry.session);
                }
            }
            if count == ours.len() + sessions.len() {
                others.retain(|entry| ours.contains(&entry.identity));
                return others.into_iter().cloned().collect();
            }
        }
    }
}

#[cfg(test)]
mod tests;
