//! The install page, in the real Chromium.

#[path = "../harness/mod.rs"]
mod harness;

mod browser;
mod choosing;
mod commands;
#[path = "../portable/starter.rs"]
mod starter;
