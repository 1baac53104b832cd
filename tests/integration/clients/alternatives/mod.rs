//! Files that each target has its own of, chosen with `update-alternatives`.

mod choosing;
mod links;
pub mod tuning;
