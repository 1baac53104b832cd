//! A repository's signed state: its settings, and the snapshots of each channel.

mod additional;
mod history;
mod image;
mod journal;
mod kind;
mod ownership;
mod paths;
mod provenance;
mod publication;
mod record;
mod repository;
mod settings;
mod snapshot;
mod subrepo;
mod validate;

pub use additional::{AdditionalMetadata, Document, ModularPackages, ModuleDocument, XmlElement};
pub use history::expired::Expired;
pub use image::entry::{BLOB_FOLDER, ImageBlob, ImageEntry, ImagePath, blob_path, shown_name, tag_path};
pub use image::{ImageSummary, TaggedImage};
pub use journal::{Commit, Journal};
pub use kind::SubrepoKind;
pub use ownership::{PUBLICATION_LIST, listed_publications, refuse_lost_channel, refuse_occupied};
pub use paths::{LogWriter, OwnedPath, PackageFacts, PathEntry, PathLog, Role};
pub use provenance::{package_subrepos, remove_unused_provenance, versions_built};
pub use publication::Publication;
pub use record::{BuiltDetails, IndexEntry, ListedFile, PackageRecord};
pub use repository::{Heads, Repository, Runs};
pub use settings::{Marker, Naming, PageSettings, RepoSettings, SETTINGS_PATH, SITE_PATH, SiteSettings};
pub use snapshot::{FORMAT, Head, IndexFile, Snapshot, StoredSubrepo, parse_versioned, runs};
pub use subrepo::{StoredFile, Subrepo};
pub use validate::base_url;
