//! A model's regex, compiled.

use std::fmt;
use std::sync::Arc;

use regex_automata::MatchKind;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::prefilter::Prefilter;
use regex_syntax::hir::{Hir, HirKind};

const MAX_PATTERN_BYTES: usize = 16 * 1024;
const MAX_COMPILED_BYTES: usize = 10 << 20;
/// A longer pattern may take long to compile, as may one with classes or counted repeats.
const MAX_SIMPLE_BYTES: usize = 256;
/// Folding the case of one class can take milliseconds.
const MAX_CASELESS_CLASSES: usize = 256;
/// How many of a pattern's first parts are tried as the start of a text that every match holds.
const MAX_PREFILTER_TRIES: usize = 8;

/// A regex for the lines of a job's output, as `until`, `grep` and `notify_on` take it.
///
/// ```
/// use tool_jobs::Pattern;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
///
/// assert!(Pattern::new("until", r"listening on \d+").await.is_ok());
/// let error = Pattern::new("until", "(").await.unwrap_err();
/// assert!(error.starts_with("until is not a valid regex"));
/// # }
/// ```
#[derive(Clone)]
pub struct Pattern(pub(super) Arc<Compiled>);

pub(super) struct Compiled {
    source: String,
    pub(super) dfa: DFA,
    /// Finds a text that every matching line holds, far faster than the automaton could.
    pub(super) prefilter: Option<Prefilter>,
    /// The pattern asks to see line feeds. No other does, or `\s` would match every line.
    pub(super) spans_lines: bool,
}

impl Pattern {
    /// Compiles `source`. The error is for the model, and calls the pattern `argument`.
    pub async fn new(argument: &str, source: &str) -> Result<Self, String> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(format!("{argument} is longer than {MAX_PATTERN_BYTES} bytes"));
        }
        if caseless_classes(source) > MAX_CASELESS_CLASSES {
            return Err(format!("{argument} ignores case in over {MAX_CASELESS_CLASSES} classes"));
        }
        let source = source.to_owned();
        let compiled = if source.len() <= MAX_SIMPLE_BYTES && !source.contains(['[', '{']) {
            compile(source)
        } else {
            // The compiler cannot pause, and folding the case of large classes takes it seconds.
            let compiling = tokio::task::spawn_blocking(|| compile(source));
            compiling.await.map_err(|error| format!("{argument} was not compiled: {error}"))?
        };
        match compiled {
            Ok(compiled) => Ok(Self(Arc::new(compiled))),
            Err(error) => Err(format!("{argument} is not a valid regex: {error}")),
        }
    }

    /// The regex, as it was given.
    pub fn as_str(&self) -> &str {
        &self.0.source
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pattern").field(&self.as_str()).finish()
    }
}

/// At least as many as there are.
fn caseless_classes(source: &str) -> usize {
    let mut flags =
        source.split("(?").skip(1).filter_map(|group| group.split([':', ')', '<']).next());
    if !flags.any(|flags| flags.contains('i')) {
        return 0;
    }
    ["[", r"\p", r"\P", "&&", "--", "~~"].iter().map(|sign| source.matches(sign).count()).sum()
}

fn compile(source: String) -> Result<Compiled, jobs::BoxError> {
    let hir = regex_syntax::ParserBuilder::new().multi_line(true).build().parse(&source)?;
    let config = thompson::Config::new()
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(MAX_COMPILED_BYTES));
    let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir)?;
    // A full cache is an error and is never cleared behind our back, so a state stays valid.
    let config = DFA::config()
        .match_kind(MatchKind::All)
        .unicode_word_boundary(true)
        .skip_cache_capacity_check(true)
        .minimum_cache_clear_count(Some(0));
    let dfa = DFA::builder().configure(config).build_from_nfa(nfa)?;
    let spans_lines = ["\\n", "\n", "(?s"].iter().any(|sign| source.contains(sign));
    let prefilter = if spans_lines { None } else { prefilter(&hir) };
    Ok(Compiled { source, dfa, prefilter, spans_lines })
}

/// A match of `abc` holds a match of `bc` and of `c`, so the start of any of them will do.
fn prefilter(hir: &Hir) -> Option<Prefilter> {
    let parts = match hir.kind() {
        HirKind::Concat(parts) => parts,
        _ => std::slice::from_ref(hir),
    };
    (0..parts.len().min(MAX_PREFILTER_TRIES)).find_map(|skipped| {
        let rest = Hir::concat(parts[skipped..].to_vec());
        Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &rest).filter(Prefilter::is_fast)
    })
}
