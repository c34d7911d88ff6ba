//! Races in the real sources of the core crates, explored by [shuttle](https://docs.rs/shuttle).
//!
//! A test sets up a [`world::World`], runs a few calls in a [`race!`], and checks what came of them.
//! What must hold after any race is checked by [`world::World::audit`], and shuttle itself reports
//! a deadlock or a lost wake-up.

#![cfg(test)]

#[macro_use]
mod explore;
mod producer;
#[path = "../../model/src/store.rs"]
mod store;
mod world;

mod races {
    mod alerts;
    mod disposal;
    mod facts;
    mod hand_over;
    mod inbox;
    mod kill;
    mod mounts;
    mod output;
    mod start;
    mod store;
    mod wait;
}
