//! The files of a staged tree or a package.

mod entry;
mod facts;
mod hard_links;
mod list;

pub use entry::{Content, ContentLocation, Entry, Kind};
pub use facts::{Elf, Facts, SymbolNeed};
pub use hard_links::HardLinks;
pub use list::FileList;
