//! From a workspace to an installed program, judged by the real apt, dnf and zypper.

#[path = "../harness/mod.rs"]
mod harness;

mod alternatives;
mod choosing;
mod dnf5;
mod installing;
mod keys;
mod linting;
mod rebuilding;
mod releases;
mod relocating;
mod starter;
mod tampering;
mod tarballs;
mod tuning;
mod verifying;
