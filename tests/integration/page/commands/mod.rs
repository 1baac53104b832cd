//! The page's own commands, run with the real clients.

mod containers;
mod downloads;
mod python;
mod redirects;
mod starter;
mod support;
mod switching;
