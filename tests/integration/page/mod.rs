//! The install page, in the real Chromium.

mod browser;
mod choosing;
mod commands;
