//! Adds debs and rpms that other tools made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::change::{ChannelChange, commit_change};
use crate::model::{Channel, Context, Error, Format, Manager, Result, wording};
use crate::plan::Words;
use crate::repo::publish::{Draft, Publisher, format_of};
use crate::repo::resolve::{Families, named_subrepos, unmet_dependencies};
use crate::repo::state::ModularPackages;
use crate::workspace::Matrix;

/// Each batch's records are cloned and then freed. The originals lie between the decompressors' freed
/// buffers, and keep glibc before 2.38 from reusing those, which costs 45 KB for each deb.
const BATCH: usize = 512;

/// The files that the user named, and their formats.
pub struct PackageFiles {
    files: Vec<PathBuf>,
    formats: Vec<Format>,
}

impl PackageFiles {
    pub fn find(paths: &[PathBuf]) -> Result<Self> {
        let files = package_files(paths)?;
        let formats = files.par_iter().map(|file| format_of(file)).collect::<Result<_>>()?;
        Ok(Self { files, formats })
    }
}

pub fn add(
    publisher: &mut Publisher<'_>,
    matrix: Option<&Matrix>,
    PackageFiles { files, formats }: &PackageFiles,
    distros: &Words,
    channel: Channel,
) -> Result<ChannelChange> {
    let recorded = publisher.repository.settings.families.clone();
    publisher.record_families(matrix.into_iter().flat_map(Matrix::families).chain(recorded))?;
    let families = Families::new(Some(&publisher.repository.settings), matrix);
    let mut draft = publisher.draft(channel)?;
    let subrepos = named_subrepos(draft.known_subrepos(), matrix, &families, distros, formats)?;
    if let Some((file, format)) =
        files.iter().zip(formats).find(|(_, format)| subrepos.values().all(|kind| kind.format() != Some(**format)))
    {
        return Err(Error::input(format!(
            "{} is a {} package, which {} cannot take",
            file.display(),
            format.name(),
            wording::list(subrepos.keys(), ", ")
        ))
        .help("add a distro of its kind to `--distro`; each file goes to those that fit it"));
    }
    let subrepos: BTreeMap<_, _> = subrepos
        .into_iter()
        .filter(|(_, kind)| kind.format().is_some_and(|format| formats.contains(&format)))
        .collect();
    subrepos.iter().try_for_each(|(name, kind)| draft.open(name, *kind).map(drop))?;

    publisher.progress.phase("read", files.len());
    let import = |index: usize| {
        let file = &files[index];
        let imported = publisher.import(file, formats[index], &format!("added-{index}"));
        publisher.progress.tick();
        imported
            .map_err(|error| {
                if error.help.is_none() { error.help("check that it was built or downloaded whole") } else { error }
            })
            .context(|| file.display())
    };
    for start in (0..files.len()).step_by(BATCH) {
        let batch = (start..files.len().min(start + BATCH)).into_par_iter().map(import);
        for ((record, source), format) in batch.collect::<Result<Vec<_>>>()?.iter().zip(&formats[start..]) {
            let record = Arc::new(record.clone());
            for (name, _) in subrepos.iter().filter(|(_, kind)| kind.format() == Some(*format)) {
                draft.add(name, record.clone(), source.clone())?;
            }
        }
    }
    publisher.progress.phase("publish", 0);
    let action = format!("add {} to {}", wording::count(files.len(), "package"), wording::some_of(subrepos.keys(), 4));
    draft.check_system_paths()?;
    let change = commit_change(publisher, &mut draft, &action, false)?;
    warn_of_hidden(publisher, &draft, &change);
    // This only warns, since the missing package may be added next.
    let unmet = draft.subrepos.values().flat_map(|subrepo| unmet_dependencies(subrepo, &mut BTreeSet::new()));
    let unmet: BTreeSet<String> = unmet.collect();
    if !unmet.is_empty() {
        publisher.progress.warn(&format!("{}\n`rockpkg verify` fails until that is added", wording::some_of(unmet, 3)));
    }
    Ok(change)
}

fn warn_of_hidden(publisher: &Publisher<'_>, draft: &Draft<'_>, change: &ChannelChange) {
    let (added, mut hidden) = (BTreeSet::from_iter(change.added.iter().map(|entry| entry.sha256)), BTreeSet::new());
    for subrepo in draft.subrepos.values().filter(|subrepo| subrepo.kind.manager() == Some(Manager::Dnf)) {
        let records = subrepo.records().iter().filter(|record| added.contains(&record.sha256));
        let (packages, documents) = (records.map(|record| &record.identity), subrepo.additional.merged());
        let modular = ModularPackages::new(&documents, packages.clone());
        let plain = packages.enumerate().filter(|(_, package)| modular.stream_of(package).is_none());
        hidden.extend(plain.filter(|(index, _)| modular.is_hidden(*index)).map(|(_, package)| package.to_string()));
    }
    if !hidden.is_empty() {
        publisher.progress.warn(&format!(
            "a default module stream hides these from dnf: {}\nits clients need `dnf module disable`, or `module_hotfixes=1` in their `.repo` file",
            wording::some_of(hidden, 3)
        ));
    }
}

/// A named file is always taken. From a folder, only the files that end in `.deb` or `.rpm` are.
fn package_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| Error::from(error).blame_input())?;
            let is_package =
                entry.depth() == 0 || entry.path().extension().is_some_and(|ending| ending == "deb" || ending == "rpm");
            files.extend((is_package && entry.file_type().is_file()).then(|| entry.into_path()));
        }
        if files.len() == before {
            return Err(Error::input(format!("there is no deb or rpm in {}", path.display()))
                .help("name package files, or folders that hold some"));
        }
    }
    Ok(files)
}
