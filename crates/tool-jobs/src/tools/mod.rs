//! The three job tools.

mod kill;
mod list;
mod output;

pub(crate) use self::kill::JobKill;
pub(crate) use self::list::JobList;
pub(crate) use self::output::JobOutput;
