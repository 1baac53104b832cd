//! All that a test sees, and the key that its result is stored under.
//!
//! A key covers the commands, the test's own files, the installed files, the prefix, the target, the module's
//! variables, and the root or toolchain. No build's key is in it, so a build that gives the same files keeps its pass.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::installed::Installed;
use crate::build::{KeyCalculator, Toolchain, scan_file};
use crate::model::{Digest, Entry, Error, FileList, Result, path};
use crate::plan::PlannedTest;
use crate::workspace::TestFile;

/// Raise it when the same inputs may start to give another result.
const TEST_FORMAT: u32 = 1;

/// What is known of a test before anything is built.
pub struct Prepared<'a> {
    pub planned: &'a PlannedTest,
    /// The files of the folder that it runs in.
    pub own_files: Arc<FileList>,
    /// With a saved plan, the planner's.
    pub toolchain: Toolchain,
}

pub struct TestInputs<'a> {
    pub prepared: &'a Prepared<'a>,
    pub installed: Installed,
    pub prefix: &'a str,
}

impl<'a> Prepared<'a> {
    pub fn all(keys: &KeyCalculator<'a>) -> Result<Vec<Self>> {
        let (mut toolchains, mut scanned) = (keys.test_toolchains()?, BTreeMap::new());
        let prepare = |planned: &'a PlannedTest| {
            let paths: Vec<_> = planned.test.files.iter().map(|file| &file.path).collect();
            if !scanned.contains_key(&paths) {
                let entries = planned.test.files.iter().map(|file| entries_of(file, keys));
                scanned.insert(paths.clone(), Arc::new(FileList::new(entries.collect::<Result<Vec<_>>>()?.concat())?));
            }
            let toolchain = toolchains.remove(&planned.id).unwrap_or_default();
            Ok(Self { planned, own_files: Arc::clone(&scanned[&paths]), toolchain })
        };
        keys.tests.iter().map(prepare).collect()
    }
}

fn entries_of(file: &TestFile, keys: &KeyCalculator<'_>) -> Result<Vec<Entry>> {
    let Ok(real) = file.path.canonicalize() else {
        let error = Error::input(format!("{} does not exist", file.path.display())).at(&file.span);
        return Err(error.help("paths are relative to the recipe; name a folder in place of a pattern"));
    };
    let entries = if real.is_dir() {
        let inside = keys.local_folders.scan(&real, keys.roots.cache, None);
        let moved = |entry: &Entry| entry.moved_to(path::join(&file.name, &entry.path));
        inside.map(|inside| inside.iter().map(moved).chain([Entry::folder(&file.name)]).collect())
    } else {
        scan_file(&real, &file.name)
    };
    // A checkout's other bits depend on the umask.
    let plain = |entry: Entry| Entry { mode: if entry.mode & 0o100 == 0 { 0o644 } else { 0o755 }, ..entry.unlinked() };
    Ok(entries.map_err(|error| error.at(&file.span))?.into_iter().map(plain).collect())
}

impl TestInputs<'_> {
    pub fn key(&self) -> Digest {
        self.key_with(&self.prepared.toolchain)
    }

    pub fn key_with(&self, toolchain: &Toolchain) -> Digest {
        let Installed { files, system_files, environment, shares_prefix } = &self.installed;
        let PlannedTest { test, target, .. } = self.prepared.planned;
        let own = (&test.run, test.needs_gpu, self.prepared.own_files.digest());
        let installed = (self.prefix, files.digest(), system_files.digest(), environment, shares_prefix);
        Digest::of_value(&(TEST_FORMAT, own, installed, target, toolchain))
    }
}
