//! Container images.

mod audit;
mod channel;
