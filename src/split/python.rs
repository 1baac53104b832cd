//! A `python` recipe's dependencies on Python itself, and on the recipes whose modules it imports.

use serde::Deserialize;

use super::tree::{Cause, Tree};
use crate::model::{Context, Dependency, Entry, Format, PackageName, Part, Relation, Result, limits, path};
use crate::store::cache::Cache;
use crate::sys::read_limited;
use crate::workspace::System;

const SITE: &str = "lib/python";

/// `templates/build/python/install.py` works this out in the root. The numbers are minor versions of Python 3.
#[derive(Default, Deserialize)]
pub struct PythonNeeds {
    exactly: Option<u8>,
    at_least: Option<u8>,
    below: Option<u8>,
    /// The `.dist-info` folders of what it imports from its `needs`.
    packages: Vec<String>,
    /// The path of the project's own list of requirements.
    #[serde(skip)]
    metadata: String,
}

impl PythonNeeds {
    /// `None` unless this is the package with a `python` recipe's modules.
    pub(super) fn of(tree: &Tree<'_>, name: &PackageName, cache: &Cache) -> Result<Option<Self>> {
        let is_note = |entry: &&Entry| {
            entry.path.ends_with(".dist-info/rockpkg.json") && path::folder(path::folder(&entry.path)) == SITE
        };
        if tree.task.build.system != System::Python || !matches!(name.part, Part::Whole | Part::Host) {
            return Ok(None);
        }
        let note = tree.staged.files.below(SITE).iter().find(is_note);
        let Some((note, content)) = note.zip(note.and_then(Entry::content)) else {
            return Ok(Some(Self::default()));
        };
        let json = read_limited(cache.read(content)?, &limits::TOML_FILE)?;
        let needs: Self = serde_json::from_slice(&json).context(|| format!("the rockpkg.json of {}", tree.task.id))?;
        Ok(Some(Self { metadata: format!("{}/METADATA", path::folder(&note.path)), ..needs }))
    }

    /// Our packages that hold what it imports.
    pub(super) fn causes(&self, trees: &[Tree<'_>]) -> Vec<Cause> {
        let cause = |name: &String| {
            let tree = trees.iter().find(|tree| tree.files.get(&format!("{SITE}/{name}")).is_some())?;
            let part = if tree.task.target.is_some() { Part::Host } else { Part::Whole };
            let how = format!("requires {}", name.trim_end_matches(".dist-info"));
            Some(Cause { needed: PackageName::new(&tree.task.recipe, part), file: self.metadata.clone(), how })
        };
        self.packages.iter().filter_map(cause).collect()
    }

    pub fn on_interpreter(&self, format: Format) -> Vec<Dependency> {
        let on = |name, relation, minor: u8| Dependency::versioned(name, relation, format!("3.{minor}"));
        match (self.exactly, self.at_least, self.below) {
            // The rpm is `python3.11` on RHEL and `python311` on SLES.
            (Some(minor), ..) if format == Format::Rpm => vec![on("python(abi)", Relation::Exactly, minor)],
            (Some(minor), ..) => vec![Dependency::on(format!("python3.{minor}"))],
            (None, None, None) => vec![Dependency::on("python3")],
            (None, oldest, limit) => {
                let oldest = oldest.map(|minor| on("python3", Relation::AtLeast, minor));
                oldest.into_iter().chain(limit.map(|minor| on("python3", Relation::Below, minor))).collect()
            }
        }
    }
}
