//! A task's source, as others can name and check it. No path of this machine and no password is in it.

use std::path::Path;

use crate::build::StagedTree;
use crate::plan::Task;
use crate::store::http;
use crate::sys::atomic;
use crate::workspace::SourceKind;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceDescriptor {
    pub recipe: String,
    /// For one that lies beside the recipe, its path from there.
    pub name: String,
    /// An address or a package URL.
    pub uri: Option<String>,
    /// As in-toto names it.
    pub algorithm: &'static str,
    pub digest: String,
}

impl SourceDescriptor {
    pub fn of(task: &Task, stage: &StagedTree) -> Self {
        let mut id = stage.about.inputs.source.split(':');
        let algorithm = match id.next() {
            Some("sha256") => "sha256",
            Some("git") => "gitCommit",
            _ => "rockpkgTree",
        };
        let (name, uri) = match &task.build.source.kind {
            SourceKind::Path(path) | SourceKind::Artifacts { folder: path, .. } => (beside_recipe(task, path), None),
            SourceKind::Url { url, .. } => (task.recipe.clone(), public(url)),
            SourceKind::Git { url, rev, .. } => {
                (task.recipe.clone(), public(url).map(|url| format!("git+{url}@{rev}")))
            }
            SourceKind::Debian { package, .. } => (package.clone(), Some(purl("deb/debian", package) + "?arch=source")),
            SourceKind::Pypi { package, .. } => (package.clone(), Some(purl("pypi", package))),
        };
        Self { recipe: task.recipe.clone(), name, uri, algorithm, digest: id.next().unwrap_or_default().into() }
    }
}

pub fn beside_recipe(task: &Task, path: &Path) -> String {
    let relative = path.strip_prefix(atomic::parent(&task.recipe_path)).ok();
    let name = relative.or(path.file_name().map(Path::new)).filter(|name| !name.as_os_str().is_empty());
    name.unwrap_or(Path::new(".")).display().to_string()
}

/// Without its user and its query, where tokens go.
fn public(url: &str) -> Option<String> {
    let mut url = reqwest::Url::parse(&http::shown(url)).ok().filter(|url| url.has_host())?;
    url.set_query(None);
    Some(url.into())
}

/// From `name`, `name=version` or `name==version`.
pub fn purl(kind: &str, package: &str) -> String {
    let encoded = |text: &str| text.trim().replace('+', "%2B").replace(':', "%3A");
    match package.split_once('=') {
        Some((name, version)) if !name.contains(['<', '>', '~', '!']) => {
            format!("pkg:{kind}/{}@{}", encoded(name), encoded(version.trim_start_matches('=')))
        }
        _ => format!("pkg:{kind}/{}", encoded(package.split(['<', '>', '~', '!']).next().unwrap_or_default())),
    }
}
