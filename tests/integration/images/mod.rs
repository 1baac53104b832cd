//! Container images.

mod audit;
pub mod channel;
mod making;
