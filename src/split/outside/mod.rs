//! What packages do outside the prefix: a recipe's system files and scripts.

mod entries;
mod owners;
mod scripts;

pub use owners::{SystemFiles, system_files};
pub use scripts::{check_scripts, note_portable};
