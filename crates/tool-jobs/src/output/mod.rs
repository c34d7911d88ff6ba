//! A job's output as a tool result: rendered, searched, and within the limit.

mod browse;
mod excerpt;
mod layout;
mod pages;
mod read;
mod search;
mod tally;
mod until;

pub(crate) use self::browse::{grep, page};
pub(crate) use self::layout::Footer;
pub(crate) use self::read::{Read, read};
pub(crate) use self::search::Match;
pub use self::search::Pattern;
pub(crate) use self::tally::Tally;
pub(crate) use self::until::until;
