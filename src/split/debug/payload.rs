//! Picks a package's debug files and sources from a staged tree.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::build::{DebugOutcome, SourceFolder};
use crate::model::{Digest, Entry, PackageName, Part};
use crate::split::payloads::Split;
use crate::split::tree::{Tree, tree_of};

pub struct DebugPayload<'a> {
    /// By build id.
    pub files: BTreeMap<&'a str, DebugFile<'a>>,
    /// By their paths in the work folder.
    pub sources: BTreeMap<&'a str, &'a Entry>,
    pub source_folder: SourceFolder,
}

pub struct DebugFile<'a> {
    pub entry: &'a Entry,
    /// The package of the program or library that it describes, and the absolute paths of that.
    pub package: &'a PackageName,
    pub paths: BTreeSet<String>,
}

impl Split<'_> {
    /// `None` if the package has no debug package.
    pub fn debug_payload(&self, name: &PackageName, prefix: &str) -> Option<DebugPayload<'_>> {
        self.payloads.get(name)?;
        Some(self.debug_payload_from(tree_of(&self.trees, name), name, prefix)).filter(|found| !found.files.is_empty())
    }

    pub(super) fn debug_payload_from<'s>(
        &'s self,
        tree: &'s Tree<'_>,
        name: &PackageName,
        prefix: &str,
    ) -> DebugPayload<'s> {
        let parts = match name.part {
            Part::Whole | Part::Host => vec![name.part, Part::Dev],
            Part::Target(_) => vec![name.part],
            _ => Vec::new(),
        };
        let (staged, source_folder) = (tree.staged, SourceFolder::of(tree.task, prefix));
        let mut found = DebugPayload { files: BTreeMap::new(), sources: BTreeMap::new(), source_folder };
        // By content, since a file may lie elsewhere in its package.
        let outcomes = staged.info.debug.iter();
        let outcomes: HashMap<Digest, &DebugOutcome> =
            outcomes.filter_map(|(path, outcome)| Some((staged.files.get(path)?.content()?.digest, outcome))).collect();
        for part in parts.into_iter().filter(|_| !outcomes.is_empty()) {
            let Some((package, payload)) = self.payloads.get_key_value(&PackageName::new(&name.recipe, part)) else {
                continue;
            };
            let inside = payload.files.iter().map(|entry| (prefix, entry));
            for (lead, entry) in inside.chain(payload.system.files.iter().map(|entry| ("", entry))) {
                let outcome = entry.content().and_then(|content| outcomes.get(&content.digest).copied());
                let Some(DebugOutcome::Split { build_id, file, sources }) = outcome else { continue };
                let Some(debug_file) = staged.debug_files.get(file) else { continue };
                let new = || DebugFile { entry: debug_file, package, paths: BTreeSet::new() };
                let known = found.files.entry(build_id).or_insert_with(new);
                known.paths.extend((known.package == package).then(|| format!("{lead}/{}", entry.path)));
                let sources = sources.iter().filter_map(|path| Some((path.as_str(), staged.debug_files.get(path)?)));
                found.sources.extend(sources);
            }
        }
        found
    }
}
