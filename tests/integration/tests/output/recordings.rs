//! What real programs printed, against what tmux shows for the same bytes.
//!
//! `NAME.raw` was recorded from a terminal of 80 by 24, or from a pipe. `NAME.tmux` is
//! `capture-pane -p -J -S -` after `cat NAME.raw` in a pane of that size, with `scroll-on-clear` off.
//! `NAME.txt` is our text.

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::expect_file;
use serde_json::json;
use tool_jobs::ScreenSize;

use crate::harness::{Harness, exit, spec};

const FROM_PIPES: [&str; 4] = ["curl", "dd", "git", "tqdm-pipe"];

pub(super) fn recordings() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/output/recordings");
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "raw"));
    paths.sort();
    assert!(paths.len() >= 10);
    paths
}

async fn shown(recording: &Path) -> String {
    let (h, mut spec) = (Harness::new().await, spec(30_000));
    if !FROM_PIPES.iter().any(|name| recording.file_stem().unwrap() == *name) {
        spec = spec.with_fact(&ScreenSize { rows: 24, columns: 80 });
    }
    let job = h.start_as(spec).await;
    job.append_bytes(&fs::read(recording).unwrap());
    h.body(exit(&job).await, json!({})).await
}

#[tokio::test(start_paused = true)]
async fn each_reads_as_expected() {
    for recording in recordings() {
        expect_file![recording.with_extension("txt")].assert_eq(&shown(&recording).await);
    }
}

#[tokio::test(start_paused = true)]
async fn each_keeps_every_word_that_tmux_shows_in_order_and_few_more_lines() {
    for recording in recordings() {
        let text = shown(&recording).await;
        let screen = fs::read_to_string(recording.with_extension("tmux")).unwrap();
        let mut rest = &text[..];
        for word in screen.split_whitespace() {
            let lost = || panic!("{} loses {word:?}:\n{text}", recording.display());
            rest = rest.split_once(word).unwrap_or_else(lost).1;
        }
        assert!(text.lines().count() <= screen.lines().count() + 3, "{text}");
    }
}
