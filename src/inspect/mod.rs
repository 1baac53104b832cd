//! What a file is: ELF needs and provides, GPU code and its targets, anyone's deb or rpm.

mod binary;
mod bundle;
mod contents;
pub mod deb;
mod elf;
mod identity;
pub mod rpm;

pub use binary::{facts, may_be_binary};
pub use contents::{Contents, contents};
pub use identity::Identity;
