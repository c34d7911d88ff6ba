//! Runs a pattern over text that is still growing, and can pause after any byte.
//!
//! The lazy DFA does the work where it can. It gives up at a Unicode word boundary next to a
//! character that is not ASCII, and when its cache is full. The NFA then takes that text over.

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{NFA, State as NfaState};
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;

use super::pattern::Pattern;

/// How much work may be done before a pause, counted in steps of an automaton.
pub(super) type Fuel = usize;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Run {
    /// A match ends at this index.
    Matched(usize),
    /// None ends in the text so far.
    Unmatched,
    OutOfFuel,
}

#[derive(Debug)]
pub(super) struct Matcher {
    pattern: Pattern,
    cache: Cache,
    engine: Engine,
    threads: Threads,
    /// The index of the next byte.
    at: usize,
    /// The start of the text was dropped, so `^` must not match at what is left.
    is_clipped: bool,
}

#[derive(Clone, Copy, Debug)]
enum Engine {
    Unstarted,
    Dfa(LazyStateID),
    Nfa,
}

struct GaveUp;

impl Matcher {
    pub(super) fn new(pattern: &Pattern) -> Self {
        Self {
            pattern: pattern.clone(),
            cache: pattern.0.dfa.create_cache(),
            engine: Engine::Unstarted,
            threads: Threads::default(),
            at: 0,
            is_clipped: false,
        }
    }

    /// Makes ready for another text.
    pub(super) fn restart(&mut self) {
        (self.engine, self.at, self.is_clipped) = (Engine::Unstarted, 0, false);
    }

    /// How much of the text has been searched.
    pub(super) fn searched(&self) -> usize {
        self.at
    }

    /// Takes note that `len` searched bytes are gone from the start of the text.
    pub(super) fn forget(&mut self, len: usize) {
        self.at -= len;
        self.is_clipped |= len > 0;
    }

    /// Goes on in `text`. With `may_end`, a match that needs the text to end there counts too.
    pub(super) fn run(&mut self, text: &str, may_end: bool, fuel: &mut Fuel) -> Run {
        if !matches!(self.engine, Engine::Nfa) {
            match self.run_dfa(text.as_bytes(), may_end, fuel) {
                Ok(run) => return run,
                Err(GaveUp) => {
                    self.threads.restart(self.pattern.0.dfa.get_nfa());
                    self.engine = Engine::Nfa;
                    self.at = if self.is_clipped { text.ceil_char_boundary(1) } else { 0 };
                }
            }
        }
        let nfa = self.pattern.0.dfa.get_nfa();
        while *fuel > 0 {
            let is_at_end = self.at == text.len();
            if (may_end || !is_at_end) && self.threads.step(nfa, text.as_bytes(), self.at, fuel) {
                return Run::Matched(self.at);
            }
            if is_at_end {
                return Run::Unmatched;
            }
            self.at += 1;
        }
        Run::OutOfFuel
    }

    fn run_dfa(&mut self, text: &[u8], may_end: bool, fuel: &mut Fuel) -> Result<Run, GaveUp> {
        let (dfa, cache) = (&self.pattern.0.dfa, &mut self.cache);
        let mut state = match self.engine {
            Engine::Dfa(state) => state,
            _ => dfa.start_state(cache, &start::Config::new()).map_err(|_| reset(dfa, cache))?,
        };
        loop {
            // A match shows one byte after its end.
            if state.is_match() {
                return Ok(Run::Matched(self.at - 1));
            } else if state.is_quit() {
                return Err(GaveUp);
            } else if state.is_dead() {
                (self.engine, self.at) = (Engine::Dfa(state), text.len());
                return Ok(Run::Unmatched);
            }
            let allowed = &text[self.at..text.len().min(self.at + *fuel)];
            let mut passed = 0;
            for &byte in allowed {
                let next = dfa.next_state_untagged(cache, state, byte);
                if next.is_tagged() {
                    break;
                }
                (state, passed) = (next, passed + 1);
            }
            (self.engine, self.at) = (Engine::Dfa(state), self.at + passed);
            *fuel -= passed;
            let Some(&byte) = allowed.get(passed) else { break };
            if dfa.next_state_untagged(cache, state, byte).is_unknown() {
                // A new state can be made of every state of the NFA.
                *fuel = fuel.saturating_sub(dfa.get_nfa().states().len());
            }
            state = dfa.next_state(cache, state, byte).map_err(|_| reset(dfa, cache))?;
            self.at += 1;
        }
        if self.at < text.len() {
            return Ok(Run::OutOfFuel);
        }
        let matches_at_end =
            may_end && dfa.next_eoi_state(cache, state).map_err(|_| reset(dfa, cache))?.is_match();
        Ok(if matches_at_end { Run::Matched(self.at) } else { Run::Unmatched })
    }
}

fn reset(dfa: &DFA, cache: &mut Cache) -> GaveUp {
    cache.reset(dfa);
    GaveUp
}

/// The states that the NFA is in.
#[derive(Debug, Default)]
struct Threads {
    /// Where the last byte led, before any assertion about the next is tried.
    current: Vec<StateID>,
    next: Vec<StateID>,
    stack: Vec<StateID>,
    /// For each state, the latest step that came by it.
    visits: Vec<u64>,
    steps: u64,
}

impl Threads {
    fn restart(&mut self, nfa: &NFA) {
        self.visits.resize(nfa.states().len(), 0);
        self.current.clear();
        self.current.push(nfa.start_unanchored());
    }

    /// Returns whether a match ends at `at`. If not, takes in the byte there, if there is one.
    fn step(&mut self, nfa: &NFA, text: &[u8], at: usize, fuel: &mut Fuel) -> bool {
        let byte = text.get(at).copied();
        self.steps += 1;
        self.next.clear();
        self.stack.clone_from(&self.current);
        while let Some(id) = self.stack.pop() {
            if std::mem::replace(&mut self.visits[id], self.steps) == self.steps {
                continue;
            }
            *fuel = fuel.saturating_sub(1);
            match (nfa.state(id), byte) {
                (NfaState::Match { .. }, _) => return true,
                (NfaState::ByteRange { trans }, Some(byte)) if trans.matches_byte(byte) => {
                    self.next.push(trans.next);
                }
                (NfaState::Sparse(ranges), Some(byte)) => {
                    self.next.extend(ranges.matches_byte(byte))
                }
                (NfaState::Dense(table), Some(byte)) => self.next.extend(table.matches_byte(byte)),
                (NfaState::Look { look, next }, _)
                    if nfa.look_matcher().matches(*look, text, at) =>
                {
                    self.stack.push(*next);
                }
                (NfaState::Union { alternates }, _) => self.stack.extend(alternates),
                (NfaState::BinaryUnion { alt1, alt2 }, _) => self.stack.extend([alt1, alt2]),
                (NfaState::Capture { next, .. }, _) => self.stack.push(*next),
                _ => {}
            }
        }
        if byte.is_some() {
            std::mem::swap(&mut self.current, &mut self.next);
        }
        false
    }
}
