//! What a recipe's packages do to a machine beyond filling the prefix.

mod scripts;
mod system_files;

pub use scripts::Script;
pub use system_files::SystemFile;
