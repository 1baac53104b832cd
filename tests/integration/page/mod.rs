//! The install page, in the real Chromium.

mod browser;
mod changes;
mod choosing;
mod commands;
mod links;
mod support;
mod using;
