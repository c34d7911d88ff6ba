//! Moves a terminal's unread output to a send, so that the model gets it once.

use std::sync::Arc;

use jobs::{AgentId, Facts, JobHandle, JobRegistry, JobView, Result, Seen, Watch, utf8};
use tool_jobs::NotifyOn;

use crate::terminal::Terminal;

const PAGE_BYTES: usize = 64 * 1024;

pub(crate) struct Relay<'a> {
    pub(crate) jobs: &'a Arc<dyn JobRegistry>,
    pub(crate) agent: &'a AgentId,
    pub(crate) from: &'a Terminal,
    pub(crate) to: &'a JobHandle,
    /// The offset from which a full-screen program's output was left out, if any was.
    pub(crate) skipped_from: Option<u64>,
    /// The terminal's watch, as it was last passed on.
    pub(crate) watch: Option<NotifyOn>,
}

impl Relay<'_> {
    /// Returns the terminal's job once that has ended. Cancel safe.
    pub(crate) async fn until_closed(&mut self) -> Result<JobView> {
        loop {
            let job = self.catch_up().await?;
            if job.status.is_finished() {
                return Ok(job);
            }
            self.jobs.watch(self.agent.caller(), job.id, Watch::OutputPast(job.output.end)).await?;
        }
    }

    /// Moves what is left. In place of a full-screen program's drawing comes the picture that it made.
    pub(crate) async fn finish(mut self) -> Result<()> {
        self.catch_up().await?;
        let (is_full_screen, broken_line_at) = {
            let screen = &self.from.display.lock().screen;
            (screen.is_full_screen(), screen.broken_line_at())
        };
        if let (Some(from), true) = (self.skipped_from, is_full_screen) {
            let line_end = if broken_line_at >= Some(from) { "\n" } else { "" };
            self.to.append(format!("{line_end}[screen]\n{}\n", self.from.show_screen(usize::MAX)));
        }
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<JobView> {
        let (caller, id) = (self.agent.caller(), self.from.id());
        let job = self.jobs.get(caller, id).await?;
        self.pass_on_watch(&job);
        let mut cursor = job.output.cursor;
        while cursor < job.output.end {
            let mut page = self.jobs.read_at(caller, id, cursor, PAGE_BYTES).await?;
            let is_last = page.end() >= job.output.end;
            if is_last && !job.status.is_finished() {
                page.bytes.truncate(utf8::whole_len(&page.bytes));
            }
            let seen = Seen::output(cursor..page.end());
            if !self.jobs.acknowledge(caller, id, seen).await? {
                // The model has read the terminal itself.
                cursor = self.jobs.get(caller, id).await?.output.cursor;
                continue;
            }
            if page.gap > 0 {
                self.to.skip(page.gap);
            }
            self.append(page.offset, &page.bytes);
            if is_last {
                break;
            }
            cursor = page.end();
            tokio::task::yield_now().await;
        }
        Ok(job)
    }

    /// The lines are unread only in the send, so only there can the terminal's watch alert.
    fn pass_on_watch(&mut self, terminal: &JobView) {
        let watch = terminal.facts.get();
        if watch != self.watch {
            let cleared = || Facts::default().without::<NotifyOn>();
            self.to.set_facts(watch.as_ref().map_or_else(cleared, Facts::of));
            self.watch = watch;
        }
    }

    fn append(&mut self, offset: u64, bytes: &[u8]) {
        let index = |at: u64| at.saturating_sub(offset).min(bytes.len() as u64) as usize;
        let drawings = Vec::from_iter(self.from.display.lock().screen.drawings());
        let mut start = 0;
        for drawing in drawings.iter().map(|drawing| index(drawing.start)..index(drawing.end)) {
            if !drawing.is_empty() {
                self.to.append_bytes(&bytes[start..drawing.start]);
                self.skipped_from.get_or_insert(offset + drawing.start as u64);
                start = drawing.end;
            }
        }
        self.to.append_bytes(&bytes[start..]);
    }
}
