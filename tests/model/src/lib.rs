//! Takes the registry and the inbox through random steps beside a simple model. After each step
//! the two must give the same answer, and show each owner the same jobs.

#![cfg(test)]

mod model;
mod real;
mod step;
mod store;

use proptest::test_runner::{Config, RngSeed};

use crate::real::Check;

proptest_state_machine::prop_state_machine! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_local_rejects: u32::MAX,
        ..Config::default()
    })]

    #[test]
    fn the_registry_and_the_inbox_do_what_the_model_does(sequential 1..150 => Check);
}
