//! A repository: its state, its indexes, its keys, and the changes to them.

pub mod edit;
pub mod index;
pub mod keys;
mod metadata;
mod options;
mod publish;
mod resolve;
mod stamps;
mod state;
mod unchanged;
mod upgrade;

pub use metadata::{
    Capability, Expression, Fetched, IndexFile, ListedIndex, MultiArch, Operator, RepoMetadata, Section, Solvable,
};
pub use options::PublishOptions;
pub use publish::{
    Added, Draft, Garbage, Packer, Publisher, ScratchBlobs, SiteFiles, damaged_files, mark_published, next_release,
    replace_if_changed, restore_indexes, write_tags,
};
pub use resolve::{
    Exclusions, Families, Filter, ProvidesIndex, Query, UnindexedVersion, named_subrepos, unmet_dependencies,
};
pub use stamps::{MIRROR_STATE, STAMPS, Stamp};
pub use state::{
    BuiltDetails, Document, Expired, FORMAT, Heads, ImageBlob, ImageSummary, IndexEntry, ModularPackages, Naming,
    PackageRecord, PageSettings, Publication, RepoSettings, Repository, SETTINGS_PATH, SITE_PATH, SiteSettings,
    Snapshot, StoredFile, StoredSubrepo, Subrepo, SubrepoKind, TaggedImage, base_url, blob_path, package_subrepos,
    parse_versioned, refuse_lost_channel, refuse_occupied, shown_name,
};
pub use unchanged::{keep_unchanged, record_kept};
pub use upgrade::{Preview, Stranded, Upgrades, take_recorded};
