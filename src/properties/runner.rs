//! A test runner with a fixed seed.

use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

pub fn seeded_runner(cases: u32) -> TestRunner {
    let config = Config { cases, rng_seed: RngSeed::Fixed(714), failure_persistence: None, ..Config::default() };
    TestRunner::new(contextualize_config(config))
}
