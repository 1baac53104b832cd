//! A repository: its snapshots, the rule of what is indexed, the indexes, and publishing them.

pub mod edit;
mod index;
pub mod keys;
mod metadata;
mod options;
mod publish;
mod resolve;
mod state;

pub use index::apt::deb_record;
pub use index::{ReleaseFiles, ServedSubrepo, indexes_of, read_record, rpm_record};
pub use metadata::{RepoMetadata, Section};
pub use options::PublishOptions;
pub use publish::{
    Added, Draft, Garbage, Packer, Publisher, SiteFiles, mark_published, next_release, replace_if_changed,
    restore_indexes, unsound,
};
pub use resolve::{Families, Filter, ProvidesIndex, Query, UnindexedVersion, named_subrepos, unmet_dependencies};
pub use state::{
    BuiltDetails, FORMAT, IndexEntry, Naming, PackageRecord, PageSettings, Publication, Repository, SETTINGS_PATH,
    SITE_PATH, Settings, SiteSettings, Snapshot, StoredSubrepo, Subrepo, SubrepoKind, base_url, package_subrepos,
    parse_versioned, refuse_lost_channel, refuse_occupied,
};
