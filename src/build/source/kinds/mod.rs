//! A file for each kind of source.

mod artifacts;
mod debian;
mod git;
mod path;
mod pypi;
mod url;

pub use path::is_packed_in_place;

use super::provider::SourceProvider;
use crate::plan::Task;
use crate::workspace::SourceKind;

pub fn source_provider(task: &Task) -> Box<dyn SourceProvider + '_> {
    match &task.build.source.kind {
        SourceKind::Path(path) => Box::new(path::PathSource { path }),
        SourceKind::Url { url, sha256 } => Box::new(url::UrlSource { url, sha256 }),
        SourceKind::Git { url, rev, reference, submodules, folders } => {
            Box::new(git::GitSource { url, rev, reference, submodules: *submodules, folders })
        }
        SourceKind::Debian { package, suite, sha256 } => {
            Box::new(debian::DebianSource { package, suite: suite.as_ref(), sha256 })
        }
        SourceKind::Pypi { package, sha256 } => Box::new(pypi::PypiSource { package, sha256 }),
        SourceKind::Artifacts { folder, names, components } => {
            Box::new(artifacts::ArtifactsSource { folder, names, components })
        }
    }
}
