//! Seeded property tests. `PROPTEST_CASES=100000 cargo test --bin rockpkg properties` looks further.

mod binaries;
mod fixture;
mod indexes;
mod mutation;
mod order;
mod packages;
mod runner;
mod text;
