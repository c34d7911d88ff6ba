//! `jobhost ls`

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str};
use jobs::JobView;
use jobs_control::HostInfo;

use super::describe;
use super::sources::{Entry, Sources, Survey};
use crate::{logging, stdout};

const WATCH_INTERVAL: Duration = Duration::from_millis(500);

pub(super) async fn ls(mut sources: Sources, json: bool, watch: bool) -> Result<()> {
    let mut table = Table::default();
    let (mut known, mut last_warning) = (BTreeMap::<String, JobView>::new(), None);
    loop {
        let Survey { entries, warning } = sources.survey().await?;
        table.make_room_for(&entries);
        for entry in &entries {
            if known.remove(&entry.name()).is_none_or(|before| differs(&before, &entry.job)) {
                stdout::print(if json { json_line(&entry.job)? } else { table.row(entry) })?;
            }
        }
        warning.iter().filter(|_| warning != last_warning).for_each(logging::remark);
        for (name, _) in known.iter().filter(|(_, job)| !job.status.is_finished()) {
            logging::remark(format_args!("{name} is no longer listed"));
        }
        if !watch {
            if entries.is_empty() && stdout::width().is_some() {
                logging::remark("no jobs");
            }
            return Ok(());
        }
        known = entries.into_iter().map(|entry| (entry.name(), entry.job)).collect();
        last_warning = warning;
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
}

fn differs(before: &JobView, now: &JobView) -> bool {
    before.status != now.status || before.progress != now.progress
}

/// JSON leaves DEL and the C1 controls as they are, and terminals obey some of them.
fn json_line(job: &JobView) -> Result<String> {
    let escape = |c: char| match describe::is_unsafe(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    Ok(serde_json::to_string(job)?.chars().map(escape).collect::<String>() + "\n")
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

    fn row(&mut self, entry @ Entry { source, job }: &Entry) -> String {
        let mut text = String::new();
        if self.host.replace(source.info.clone()).as_ref() != Some(&source.info) {
            text = describe::host(&source.info) + "\n";
        }
        let name = pad_str(&entry.name(), self.name_width, Alignment::Left, None).into_owned();
        let start = format!("  {name}  {:9} {:>6}  ", job.status, describe::duration(job));
        let room = stdout::width()
            .map_or(usize::MAX, |width| width.saturating_sub(measure_text_width(&start)));
        format!("{text}{start}{}\n", describe::summary(job, room))
    }
}
