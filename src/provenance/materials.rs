//! A task's source, as others can name and check it. No path of this machine and no password is in it.

use crate::build::{SourceOrigin, StagedTree, source_provider};
use crate::model::{Digest, purl};
use crate::plan::Task;
use crate::workspace::PythonPackage;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceDescriptor {
    pub recipe: String,
    /// A local source is named by its path from the recipe.
    pub name: String,
    /// An address or a package URL.
    pub uri: Option<String>,
    /// The digest's algorithm, in in-toto's spelling.
    pub algorithm: &'static str,
    pub digest: String,
}

impl SourceDescriptor {
    pub fn of(task: &Task, staged: &StagedTree) -> Self {
        let (provider, mut id) = (source_provider(task), staged.info.inputs.source.split(':'));
        let algorithm = if id.next() == Some("sha256") { "sha256" } else { provider.digest_algorithm() };
        let SourceOrigin { name, uri } = provider.origin(task);
        Self { recipe: task.recipe.clone(), name, uri, algorithm, digest: id.next().unwrap_or_default().into() }
    }

    /// A descriptor for each pinned file of these packages from the index.
    pub fn of_python_packages(task: &Task, packages: &[PythonPackage]) -> Vec<Self> {
        let pins =
            packages.iter().flat_map(|package| package.sha256.iter().flatten().map(|sha256| (&package.name, sha256)));
        let descriptor = |(requirement, sha256): (&String, &Digest)| {
            // Extras are no part of a package URL.
            let spec: String = requirement.split(['[', ']']).step_by(2).collect();
            let (recipe, uri) = (task.recipe.clone(), purl("pypi", &spec, &[]));
            Self { recipe, name: spec, uri, algorithm: "sha256", digest: sha256.to_string() }
        };
        pins.map(descriptor).collect()
    }
}
