//! Tests that drive the `rockpkg` binary, with a module for each area.

#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the house rules are for the product"
)]

#[path = "../harness/mod.rs"]
mod harness;

mod audit;
mod authoring;
mod building;
mod changed_only;
mod clients;
mod cluster;
mod compatibility;
mod compression;
mod contents;
mod debugging;
mod examples;
mod golden;
mod history;
mod images;
mod input;
mod keys;
mod limits;
mod manual;
mod mirror;
mod operating;
mod packages;
mod page;
mod portable;
mod publishing;
mod registry;
mod reproducible;
mod s3;
mod starter;
mod testing;
mod upgrades;

use harness::checkout;
