//! Holds a tree to its caps, and notices the kernel's out-of-memory killer.

use std::time::{Duration, Instant};

use crate::command::Caps;
use crate::system::{self, Identity, Usage};

/// Most commands are over by then, and so pay nothing.
const FIRST_LOOK: Duration = Duration::from_millis(10);
const WHILE_BUSY: Duration = Duration::from_millis(100);
const WHILE_IDLE: Duration = Duration::from_millis(500);

pub(super) struct Gauge {
    caps: Caps,
    /// The supervisor, if there is a cap to keep below it.
    capped: Option<Identity>,
    next_look: Option<Instant>,
    last: Usage,
    oom_kills_before: Option<u64>,
}

impl Gauge {
    pub(super) fn new(caps: Caps, supervisor: Option<Identity>) -> Self {
        Self {
            caps,
            capped: supervisor.filter(|_| caps != Caps::default()),
            next_look: Some(Instant::now() + FIRST_LOOK),
            last: Usage::default(),
            oom_kills_before: None,
        }
    }

    /// How soon to call [`excess`](Self::excess) again.
    pub(super) fn time_left(&self) -> Option<Duration> {
        Some(self.next_look?.saturating_duration_since(Instant::now()))
    }

    /// Says once which cap the tree has gone over.
    pub(super) fn excess(&mut self) -> Option<String> {
        self.next_look.take_if(|due| *due <= Instant::now())?;
        self.oom_kills_before = self.oom_kills_before.or_else(system::oom_kills);
        let usage = system::usage_below(self.capped?).unwrap_or_default();
        let excess = self.judge(&usage);
        let pause = if usage == self.last { WHILE_IDLE } else { WHILE_BUSY };
        self.next_look = excess.is_none().then(|| Instant::now() + pause);
        self.last = usage;
        excess
    }

    fn judge(&self, usage: &Usage) -> Option<String> {
        // Forked workers share most of their pages, which the cheap figure counts many times.
        self.caps.excess(usage, || (*usage != self.last).then(|| system::proportional_bytes(usage)))
    }

    /// Whether the killer has struck nearby since the command began. It does not say whom.
    pub(super) fn saw_oom_kill(&self) -> bool {
        self.oom_kills_before.is_some_and(|before| system::oom_kills() > Some(before))
    }
}
