//! Tells which programs and libraries a debugger will not find all of, and why.

use std::collections::{BTreeMap, BTreeSet};

use crate::build::DebugOutcome;
use crate::model::{Entry, Error, PackageName, Part, Progress, Result, wording};
use crate::split::payloads::Split;
use crate::split::tree::{Tree, tree_of};

const PREBUILT: &str = "prebuilt files are shipped as they are, with no debug package";

fn note_on(outcome: &DebugOutcome) -> Option<&'static str> {
    Some(match outcome {
        DebugOutcome::Split { sources, .. } if !sources.is_empty() => return None,
        DebugOutcome::Split { .. } => "debug information without sources, since it names none of this build's",
        DebugOutcome::NoDebugInfo => "no debug information, as when a build strips its files or ignores $CFLAGS",
        DebugOutcome::NoBuildId => "debug information left in place for want of a build id, which $LDFLAGS would give",
        DebugOutcome::WouldChange => "debug information left in place, since objcopy would change code or data too",
        DebugOutcome::GpuDebugInfo => "debug information left in place, since GPU code is never stripped",
    })
}

impl Split<'_> {
    /// What became of the debug information of one of a package's files.
    pub fn debug_note(&self, name: &PackageName, entry: &Entry) -> Option<&'static str> {
        let (digest, _) = entry.content().map(|content| content.digest).zip(self.payloads.get(name))?;
        let tree = Some(tree_of(&self.trees, name)).filter(|tree| tree.task.build.debug)?;
        // By content, since a file may lie elsewhere in its package.
        let is_it =
            |path: &str| tree.staged.files.get(path).and_then(Entry::content).is_some_and(|file| file.digest == digest);
        match tree.staged.info.debug.iter().find(|(path, _)| is_it(path)) {
            Some((_, outcome)) => note_on(outcome).or(Some("debug information and sources in the debug package")),
            None => (entry.elf().is_some() && !tree.task.build.splits_debug()).then_some(PREBUILT),
        }
    }
}

/// Notes each recipe's gaps once. Fails if a shared debug package would depend on the target that was built.
pub fn check(split: &Split<'_>, prefix: &str, progress: &dyn Progress) -> Result<()> {
    let mut notes = BTreeMap::<(&str, &str), BTreeSet<&str>>::new();
    for tree in split.trees.iter().filter(|tree| tree.task.build.debug) {
        let outcomes = tree.staged.info.debug.iter().filter(|(path, _)| tree.files.get(path).is_some());
        let of_built = outcomes.filter_map(|(path, outcome)| Some((note_on(outcome)?, path)));
        let prebuilt = tree.elf_files().filter(|_| !tree.task.build.splits_debug());
        for (note, path) in of_built
            .map(|(note, path)| (note, path.as_str()))
            .chain(prebuilt.map(|(entry, _)| (PREBUILT, entry.path.as_str())))
        {
            notes.entry((&tree.task.recipe, note)).or_default().insert(path);
        }
        if tree.task.target.is_some() {
            check_shared(split, tree, prefix)?;
        }
    }
    for ((recipe, note), paths) in notes {
        progress.note(&format!("{recipe}: {note}: {}", wording::some_of(paths, 4)));
    }
    Ok(())
}

fn check_shared(split: &Split<'_>, tree: &Tree<'_>, prefix: &str) -> Result<()> {
    let name = PackageName::new(&tree.task.recipe, Part::Host);
    let first = tree_of(&split.trees, &name);
    let digest = |entry: &Entry| entry.content().map(|content| content.digest);
    let [one, other] = [first, tree].map(|tree| {
        let payload = split.debug_payload_from(tree, &name, prefix);
        let sources = payload.sources.iter().map(|(path, entry)| (format!("the source file `{path}`"), digest(entry)));
        let files = payload.files.values().map(|file| {
            (format!("the debug information of `{}`", wording::some_of(&file.paths, 1)), digest(file.entry))
        });
        sources.chain(files).collect::<BTreeSet<_>>()
    });
    let Some((what, _)) = one.symmetric_difference(&other).next() else { return Ok(()) };
    Err(Error::job(format!("{}: {what} differs between {} and {}", name.recipe, first.task.id, tree.task.id))
        .at(&tree.recipe.span)
        .help("it belongs to a file that all targets share; make it the same in each build, list that file under [package.target], or set `debug = false` under [build]"))
}
