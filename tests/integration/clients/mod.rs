//! From a workspace to an installed program, judged by the real apt, dnf and zypper.

mod alternatives;
mod dnf5;
mod installing;
mod keys;
mod linting;
mod rebuilding;
mod releases;
mod relocating;
pub mod starter;
mod tampering;
mod tarballs;
mod verifying;
