//! The cache folder, which several processes may share. Everything in it can be made again.
//!
//! | folder | holds |
//! |---|---|
//! | `objects/` | the files of staged trees, named by their SHA-256 |
//! | `builds/` | a record for each build key, which lists a staged tree |
//! | `compiled/` | ccache's store for each recipe and root |
//! | `test-results/` | whether each test passed, by the key of all that it saw |
//! | `pieces/` | chunks: large files, compressed |
//! | `downloads/`, `roots/` | sources, debs and images' blobs; roots and their layers |
//! | `pins/` | what layers were resolved to, for workspaces with no lock file |
//! | `plans/` | saved plans |
//! | `memos/` | digests and facts of files that have not changed, and the digests of images' layers |
//! | `logs/`, `work/`, `tmp/`, `locks/` | what tasks leave and use |
//! | `last/` | each task's last inputs, to say why it must run again |
//!
//! A folder is marked as a cache only if it holds nothing else. A cache that an earlier release made among other files
//! is still used, but is not marked, and only entries with our own names are removed from it.

mod bucket;
pub mod cache_layout;
mod folder;
mod memo;
mod stat_cache;

pub use bucket::CacheBucket;
pub use folder::Cache;
pub use memo::Memo;
pub use stat_cache::StatCache;
