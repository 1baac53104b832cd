//! What a file is: ELF needs and provides, GPU code and its targets, anyone's deb or rpm.

mod binary;
mod contents;
pub mod deb;
mod elf;
mod gpu_code;
mod identity;
pub mod rpm;

pub use binary::{FACTS_VERSION, facts, may_be_binary};
pub use contents::{Contents, Member, Role, unsigned_rpm_digest};
pub use identity::Identity;
