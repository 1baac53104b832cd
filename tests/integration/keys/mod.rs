//! Keys that the real gpg made, signing through gpg-agent or a command, and rotation.

mod fitness;
pub mod gpg;
mod rotation;
mod secrets;
mod signing;
