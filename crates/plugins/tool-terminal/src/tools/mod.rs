//! The three tools.

mod open;
mod screen;
mod send;

pub(crate) use open::TerminalOpen;
pub(crate) use screen::TerminalScreen;
pub(crate) use send::TerminalSend;

const OUTPUT_LIMIT_BYTES: usize = 30_000;
