//! Packages and repositories, and the package managers that install from them.

pub mod client;
pub mod containers;
pub mod foreign;
pub mod repo;
pub mod web;
