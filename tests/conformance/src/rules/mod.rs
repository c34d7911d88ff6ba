//! The rules. One that `list.rs` leaves out shows up as dead code.

pub(crate) mod access;
pub(crate) mod alerts;
pub(crate) mod disposal;
pub(crate) mod drop_cancels;
pub(crate) mod drop_detaches;
pub(crate) mod facts;
pub(crate) mod foreground;
pub(crate) mod hand_over;
pub(crate) mod kill;
mod list;
pub(crate) mod operator;
pub(crate) mod output;
pub(crate) mod registrations;
pub(crate) mod reported;
pub(crate) mod restart;
pub(crate) mod retention;
pub(crate) mod settlement;
pub(crate) mod sources;
pub(crate) mod start;
pub(crate) mod vitals;
