//! What a file is: ELF needs and provides, GPU code and its targets, anyone's deb or rpm.

mod binary;
mod contents;
pub mod deb;
mod debug_info;
mod elf;
mod gpu_code;
mod identity;
pub mod rpm;

pub use binary::{FACTS_VERSION, facts, loader_facts, may_be_binary};
pub use contents::{Contents, Member, Role, extract, unsigned_rpm_digest};
pub use debug_info::{LinkedFile, source_paths};
pub use identity::Identity;
