//! Container images.

mod audit;
mod channel;
mod making;
