//! The cache folder, which several processes may share. Everything in it can be made again.
//!
//! | folder | holds |
//! |---|---|
//! | `objects/` | the files of staged trees, named by their SHA-256 |
//! | `builds/` | a record for each build key, which lists a staged tree |
//! | `pieces/` | compressed large files |
//! | `downloads/`, `roots/` | sources, debs and images' blobs; roots and their layers |
//! | `pins/` | what layers were resolved to, for workspaces with no lock file |
//! | `plans/` | saved plans |
//! | `memos/` | what is known of files that have not changed since they were read |
//! | `logs/`, `work/`, `tmp/`, `locks/` | what tasks leave and use |
//! | `last/` | each task's last inputs, to say why it must run again |
//!
//! A folder is marked as a cache only while it holds nothing else. One that an earlier release opened
//! among other files stays in use without a mark, and only entries with our own names are removed from it.

pub mod cache_layout;
mod folder;
mod stat_cache;

pub use folder::Cache;
pub use stat_cache::StatCache;
