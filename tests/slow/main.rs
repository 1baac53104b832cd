//! Real payloads, downloaded and compiled. `scripts/test-slow` runs these, one at a time, and they print their figures.
//!
//! Downloads, roots and build caches last between runs in `ROCKPKG_SLOW_DIR`, or else in Cargo's target folder.

#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the house rules are for the product"
)]

#[allow(dead_code, unused_imports, unused_macros, reason = "these tests use a part of it")]
#[path = "../harness/mod.rs"]
mod harness;

mod mirror;
mod portable;
mod repositories;
mod rocalution;
mod rocblas;
mod support;
mod tracers;
