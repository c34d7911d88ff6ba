//! The recordings, mutated. `FUZZ_SECONDS` makes these go on.

use jobs_fuzz::fuzz;
use regex::Regex;
use serde_json::json;
use tool_jobs::{Renderer, ScreenSize};

use super::recordings::recordings;
use crate::harness::{Harness, NO_LIMIT, exit, spec};

const WORDS: &str = "\r|\n|\r\n|\x08|\t| |%|,|\0|\u{9b}|日|\u{301}|\x1b|\x1b[|\x1b]|\x1b\\|\x07|\x1b7|\x1b8|\x1bM|\
                     \x1b[A|\x1b[3A|\x1b[B|\x1b[2E|\x1b[F|\x1b[C|\x1b[999C|\x1b[9D|\x1b[G|\x1b[70G|\x1b[H|\x1b[J|\
                     \x1b[K|\x1b[1K|\x1b[2K|\x1b[99@|\x1b[4P|\x1b[9X|99999";

fn fuzz_output(cases: usize, check: impl FnMut(&[u8])) {
    let mut samples = Vec::from_iter(recordings().iter().map(|path| std::fs::read(path).unwrap()));
    samples.retain(|sample| sample.len() < 2000);
    samples.extend(vec![Vec::new(); 5]);
    fuzz(cases, &samples, &Vec::from_iter(WORDS.split('|')), check);
}

/// One of `choices`, which an input picks by its last byte, so that it alone repeats a failure.
fn choose<T: Copy>(raw: &[u8], choices: &[T]) -> T {
    choices[usize::from(raw.last().copied().unwrap_or(0)) % choices.len()]
}

fn screen_size(raw: &[u8]) -> ScreenSize {
    let (rows, columns) = choose(raw, &[(24, 80), (50, u16::MAX), (5, 7), (0, 0), (999, 1)]);
    ScreenSize { rows, columns }
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

fn check_renderer(raw: &[u8]) {
    let input = [raw, b"\nerror: real\n"].concat();
    let render = |step: usize, takes_lines: bool| {
        let (mut renderer, mut text) = (Renderer::for_screen(screen_size(raw)), String::new());
        for piece in input.chunks(step) {
            renderer.feed(piece);
            if takes_lines {
                text += &renderer.take_lines();
            }
        }
        text + renderer.text()
    };
    let (whole, step) = (render(input.len(), false), choose(raw, &[1, 2, 7, 64]));
    assert!(whole == render(step, false));
    for text in [whole, render(step, true)] {
        assert!(text.contains("error: real"));
        assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        assert!(text.len() <= 64 * input.len());
    }
}

#[test]
fn the_renderer_hides_no_later_line_however_its_input_is_split() {
    fuzz_output(300, check_renderer);
}

async fn check_reads(raw: &[u8]) {
    let (h, limit) = (Harness::new().await, choose(raw, &[200, 700, 5000]));
    let job = h.start_as(spec(limit).with_fact(&screen_size(raw))).await;
    job.append_bytes(&[raw, b"\nerror: real\n"].concat());
    let id = exit(&job).await;
    let paged = String::from_iter(h.pages(id, 0, json!({})).await.into_iter().map(|page| page.1));
    assert!(paged.replace('\n', "").contains("real"));
    let rows = h.pages(id, 0, json!({ "grep": "^error: real$" })).await;
    assert!(rows.last().unwrap().1.ends_with(&format!("{}: error: real\n", raw.len() + 1)));
    let text = h.output(id, json!({ "until": "^error: real$" })).await;
    assert!(text.len() <= limit && text.contains("error: real"));
}

#[test]
fn a_last_line_can_be_paged_to_and_searched_for() {
    let runtime = runtime();
    fuzz_output(100, |raw| runtime.block_on(check_reads(raw)));
}

#[test]
fn grep_agrees_with_the_regex_crate_on_any_pattern() {
    let lines = ["", "a", "ab ab", "café 12", "Été, 日本 x_y", " b\tB ", "error: a-b"];
    let words =
        r"a b é 日 . * + ? | ( ) [ ] [^ ^ $ \A \z \b \B \< \> \w \W \s \d \pL {2} {0,3} (?i) (?-m)";
    let samples = ["", "a+b", r"\bcaf.\b", r"(?i)^error\b.*", r"\w+ \d+$"];
    let runtime = runtime();
    let h = runtime.block_on(Harness::new());
    let id = runtime.block_on(h.ran(NO_LIMIT, lines.join("\n") + "\n"));
    fuzz(500, &samples, &Vec::from_iter(words.split(' ')), |pattern| {
        let pattern = String::from_utf8_lossy(&pattern[..pattern.len().min(24)]);
        // These ask to see line ends.
        let is_special = [r"\n", "\n", "(?s"].iter().any(|sign| pattern.contains(sign));
        let Some(regex) = Regex::new(&pattern).ok().filter(|_| !is_special) else { return };
        if !pattern.is_empty() {
            let rows = runtime.block_on(h.body(id, json!({ "grep": pattern })));
            let found = rows.lines().filter_map(|row| Some(row.split_once(": ")?.1));
            assert!(found.eq(lines.into_iter().filter(|line| regex.is_match(line))), "{rows}");
        }
    });
}
