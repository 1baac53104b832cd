//! TODO

pub mod choice;
mod compare;
mod consent;
pub mod index;
mod report;

pub use compare::{Pair, Verdict};
pub use consent::{Consent, Given, Recorded};
pub use report::{Compared, Rebuilt};
