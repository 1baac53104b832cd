//! A subrepo's path log: which paths each package that `build` published has had. Nothing ever leaves it.

mod entry;
mod log;

pub use entry::{OwnedPath, PackageFacts, PathEntry, Role};
pub use log::{LogWriter, PathLog};
