//! TODO

mod journal;
mod ownership;
pub mod publication_list;
mod record;
mod repository;
mod settings;
mod snapshot;
mod subrepo;
mod validate;

pub use journal::{Commit, Journal};
pub use ownership::{refuse_lost_channel, refuse_occupied};
pub use record::{BuiltDetails, IndexEntry, PackageRecord};
pub use repository::{Repository, Runs};
pub use settings::{Naming, PageSettings, SETTINGS_PATH, SITE_PATH, Settings, SiteSettings};
pub use snapshot::{FORMAT, Head, IndexFile, Marker, Publication, Snapshot, StoredSubrepo, parse_versioned, runs};
pub use subrepo::{Subrepo, SubrepoKind};
pub use validate::base_url;
