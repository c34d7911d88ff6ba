//! `jobhost ls`

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str};
use jobs::{JobView, Vitals};
use jobs_control::HostInfo;
use jobs_process::Exit;
use serde::Serialize;

use super::describe;
use super::entry::{self, Entry};
use super::sources::{Sources, Survey};
use crate::{logging, stdout};

const WATCH_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Print each job as one line of JSON
    #[arg(long)]
    json: bool,
    /// Leave out the jobs that have finished
    #[arg(long, short)]
    live: bool,
    /// Keep running, and print a job again when its status, progress or marks change
    #[arg(long, short)]
    watch: bool,
}

pub(super) async fn ls(mut sources: Sources, Options { json, live, watch }: Options) -> Result<()> {
    let mut table = Table::default();
    let (mut known, mut last_warning) = (BTreeMap::<String, Entry>::new(), None);
    loop {
        let Survey { mut entries, warning } = sources.survey().await?;
        // A job that was shown is followed to its end.
        entries.retain(|entry| {
            let is_wanted = if live { entry.is_live() } else { entry.is_listed() };
            is_wanted || known.contains_key(&entry.name())
        });
        table.make_room_for(&entries);
        let is_news =
            |now: &&Entry| known.remove(&now.name()).is_none_or(|before| differs(&before, now));
        let mut news = Vec::from_iter(entries.iter().filter(is_news).cloned());
        entry::measure(&mut news).await;
        for entry in &news {
            stdout::print(if json { json_line(entry)? } else { table.row(entry) })?;
        }
        warning.iter().filter(|_| warning != last_warning).for_each(logging::remark);
        for (name, _) in known.iter().filter(|(_, entry)| entry.is_live()) {
            logging::remark(format_args!("{name} is no longer listed"));
        }
        if !watch {
            if entries.is_empty() && stdout::width().is_some() {
                logging::remark(if live { "no live jobs" } else { "no jobs" });
            }
            return Ok(());
        }
        known = entries.into_iter().map(|entry| (entry.name(), entry)).collect();
        last_warning = warning;
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
}

fn differs(before: &Entry, now: &Entry) -> bool {
    before.job.status != now.job.status || before.note() != now.note()
}

#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    job: &'a JobView,
    exit_code: Option<i32>,
    signal: Option<i32>,
    vitals: Option<&'a Vitals>,
    notice_held_back: bool,
}

/// JSON leaves DEL and the C1 controls as they are, and terminals obey some of them.
fn json_line(entry @ Entry { job, vitals, .. }: &Entry) -> Result<String> {
    let exit = job.facts.get::<Exit>();
    let row = JsonRow {
        job,
        exit_code: exit.and_then(|exit| exit.code()),
        signal: exit.and_then(|exit| exit.signal()),
        vitals: vitals.as_ref(),
        notice_held_back: entry.is_held_back(),
    };
    let escape = |c: char| match describe::is_unsafe(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    Ok(serde_json::to_string(&row)?.chars().map(escape).collect::<String>() + "\n")
}

/// Rows, under a heading for each run of them from one host.
#[derive(Default)]
struct Table {
    name_width: usize,
    host: Option<HostInfo>,
}

impl Table {
    fn make_room_for(&mut self, entries: &[Entry]) {
        let widths = entries.iter().map(|entry| measure_text_width(&entry.name()));
        self.name_width = widths.fold(self.name_width, usize::max);
    }

    /// A pipe gets one line for each job. On a terminal, the directory and vitals can take a second.
    fn row(&mut self, entry @ Entry { source, job, vitals }: &Entry) -> String {
        let mut text = String::new();
        if self.host.replace(source.info.clone()).as_ref() != Some(&source.info) {
            text = describe::host(&source.info) + "\n";
        }
        let name = pad_str(&entry.name(), self.name_width, Alignment::Left, None).into_owned();
        let start = format!("  {name}  {:9} {:>6}  ", job.status, describe::duration(job));
        let width = stdout::width().unwrap_or(usize::MAX);
        let room = width.saturating_sub(measure_text_width(&start));
        let summary = describe::summary(job, &entry.note(), room);
        text += &(start + &summary);

        let directory = describe::own_directory(job, &source.info).map(|dir| format!("in {dir}"));
        let vitals = vitals.as_ref().map(|vitals| describe::vitals(job, vitals));
        let more = Vec::from_iter(directory.into_iter().chain(vitals)).join("  ");
        match measure_text_width(&more) {
            0 => text + "\n",
            len if measure_text_width(&summary) + 2 + len <= room => format!("{text}  {more}\n"),
            len => {
                let indent = (width - room).min(width.saturating_sub(len)).max(4);
                format!("{text}\n{}\n", describe::fitted(&(" ".repeat(indent) + &more), width))
            }
        }
    }
}
