//! `job_output`

mod cost;
mod from;
mod fuzz;
mod grep;
mod properties;
mod read;
mod recordings;
mod tail;
mod until;

use std::ops::Range;

use jobs::JobId;
use regex::Regex;
use serde_json::{Value as Json, json};

use crate::harness::{Harness, split_status};

impl Harness {
    /// What `job_output` shows above its status line.
    async fn body(&self, id: JobId, options: Json) -> String {
        split_status(&self.output(id, options).await).0.to_owned()
    }

    /// Follows `[more: from=N]` to the end, as a model would. Returns each page's offset and text.
    async fn pages(&self, id: JobId, mut from: usize, mut options: Json) -> Vec<(usize, String)> {
        let mut pages = Vec::new();
        loop {
            options["from"] = json!(from);
            let body = self.body(id, options.clone()).await;
            let Some((page, next)) = body.split_once("[more: from=") else {
                pages.push((from, body));
                return pages;
            };
            pages.push((from, page.to_owned()));
            let next = next.strip_suffix("]\n").and_then(|next| next.parse().ok());
            from = next.filter(|&next| next > from).unwrap_or_else(|| panic!("stuck: {body}"));
        }
    }
}

/// The parts of an over-long read.
struct Abridged<'a> {
    head: &'a str,
    omitted: Range<usize>,
    marker: &'a str,
    tail: &'a str,
}

impl<'a> Abridged<'a> {
    fn parse(body: &'a str) -> Option<Self> {
        let (head, rest) = body.split_once("[omitted ")?;
        let (marker, tail) = rest.split_once("]\n")?;
        let (from, to) = marker.split(',').next()?.split_once("..")?;
        Some(Self { head, omitted: from.parse().ok()?..to.parse().ok()?, marker, tail })
    }
}

/// The sum of the numbers that `pattern` captures in `text`.
fn sum(pattern: &Regex, text: &str) -> usize {
    pattern.captures_iter(text).map(|found| found[1].parse::<usize>().unwrap()).sum()
}

fn numbered(lines: Range<usize>) -> String {
    lines.map(|line| format!("line {line:04}\n")).collect()
}
