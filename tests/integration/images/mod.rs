//! Container images.

mod channel;
