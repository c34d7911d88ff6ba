//! Output on stdout, each line under its job's id. On a terminal, a live row for each job too.

use std::io;
use std::time::Duration;

use console::{Color, style};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use jobs::{Chunk, JobView};
use memchr::memchr_iter;
use tool_jobs::text;

use crate::lines::Lines;
use crate::stdout;

const MAX_ROW_BYTES: usize = 400;
const JOB_COLOURS: [Color; 4] = [Color::Cyan, Color::Magenta, Color::Blue, Color::Yellow];

pub(super) struct Console {
    rows: MultiProgress,
    /// An echoed `^C` moves the cursor down, and the top row then stays behind. So that one is blank.
    _blank_row: ProgressBar,
}

impl Console {
    pub(super) fn new() -> anyhow::Result<Self> {
        // Not on stderr, where the rows would draw over a pager that reads stdout.
        let rows = MultiProgress::with_draw_target(ProgressDrawTarget::stdout());
        let blank =
            rows.add(ProgressBar::new_spinner().with_style(ProgressStyle::with_template(" ")?));
        blank.tick();
        Ok(Self { rows, _blank_row: blank })
    }

    /// Prints how a command ended, or why it never started.
    pub(super) fn report(&self, text: &str, is_success: bool) -> io::Result<()> {
        let colour = if is_success { Color::Green } else { Color::Red };
        self.print(&format!("{}\n", style(text).fg(colour)))
    }

    fn print(&self, lines: &str) -> io::Result<()> {
        self.rows.suspend(|| stdout::print(lines))
    }

    pub(super) fn lane(&self, job: &JobView) -> anyhow::Result<Lane<'_>> {
        let label = text::one_line(&job.label, MAX_ROW_BYTES).into_owned();
        let started = format!("started background job {}: {label}", job.id);
        self.print(&format!("{}\n", style(started).dim()))?;
        let id = style(job.id).fg(JOB_COLOURS[(job.id.number - 1) as usize % JOB_COLOURS.len()]);
        let template =
            ProgressStyle::with_template("{spinner} {prefix} {elapsed:>3.dim} {wide_msg}")?;
        let row = self.rows.add(ProgressBar::new_spinner().with_style(template));
        row.set_prefix(id.to_string());
        row.set_message(label.clone());
        if !row.is_hidden() {
            row.enable_steady_tick(Duration::from_millis(120));
        }
        Ok(Lane {
            console: self,
            row,
            label,
            prefix: format!("{id} {} ", style('|').dim()),
            lines: Lines::of(job),
            prefixed: String::new(),
        })
    }
}

/// One job's share of the console.
pub(super) struct Lane<'a> {
    console: &'a Console,
    row: ProgressBar,
    label: String,
    prefix: String,
    lines: Lines,
    /// Kept, as fresh memory for each chunk of a flood costs more than filling it.
    prefixed: String,
}

impl Lane<'_> {
    pub(super) fn show(&mut self, chunk: Chunk) -> io::Result<()> {
        let lines = self.lines.feed(chunk);
        // The unfinished line is usually the program's own progress bar.
        self.row.set_message(match self.lines.unfinished() {
            "" => self.label.clone(),
            open_line => text::one_line(open_line, MAX_ROW_BYTES).into_owned(),
        });
        self.print(&lines)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.row.finish_and_clear();
        self.console.rows.remove(&self.row);
        let last_line = self.lines.finish();
        self.print(&last_line)
    }

    /// Each of `lines` ends with a line feed.
    fn print(&mut self, lines: &str) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let (prefixed, mut start) = (&mut self.prefixed, 0);
        prefixed.clear();
        for end in memchr_iter(b'\n', lines.as_bytes()) {
            prefixed.push_str(&self.prefix);
            prefixed.push_str(&lines[start..=end]);
            start = end + 1;
        }
        self.console.print(prefixed)
    }
}
