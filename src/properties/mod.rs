//! Seeded property tests. `PROPTEST_CASES=100000 cargo test --bin rockpkg properties` looks further.

mod altered;
mod binaries;
mod indexes;
mod order;
mod packages;
mod text;

use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, rng_seed: RngSeed::Fixed(714), failure_persistence: None, ..Config::default() };
    TestRunner::new(contextualize_config(config))
}
