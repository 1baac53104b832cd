//! Adds debs and rpms that other tools made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Change, conclude, publishing};
use crate::model::{Channel, Context, Distro, Error, Format, Manager, Result, wording};
use crate::ops::Setup;
use crate::ops::families::Families;
use crate::plan::Words;
use crate::repo::{Naming, ShelfKind, intake, verify};
use crate::workspace::Matrix;

/// Each batch's records are copied and then freed. As made, they lie between the decompressors' freed
/// buffers, and keep glibc before 2.38 from using those again: 45 KB for each deb.
const BATCH: usize = 512;

pub fn add(setup: &Setup<'_>, paths: &[PathBuf], distros: &[String], channel: Channel) -> Result<Change> {
    let (distros, files) = (Words::parse("--distro", distros)?, package_files(paths)?);
    let formats = files.par_iter().map(|file| intake::format_of(file)).collect::<Result<Vec<Format>>>()?;
    let (site, matrix) = (setup.site()?, setup.matrix()?);
    publishing(setup, &*site, Some(&Naming::of(matrix.as_ref())), &distros.named, false, |publisher| {
        let recorded = publisher.repository.settings.families.clone();
        publisher.record_families(matrix.iter().flat_map(Matrix::families).chain(recorded))?;
        let families = Families::new(Some(&publisher.repository.settings), matrix.as_ref());
        let mut draft = publisher.draft(channel)?;
        let shelves = shelves(draft.known_shelves(), matrix.as_ref(), &families, &distros, &formats)?;
        if let Some((file, format)) =
            files.iter().zip(&formats).find(|(_, format)| shelves.values().all(|kind| kind.format() != **format))
        {
            return Err(Error::input(format!(
                "{} is a {} package, which {} cannot take",
                file.display(),
                format.name(),
                wording::list(shelves.keys(), ", ")
            ))
            .help("add a distro of its kind to `--distro`; each file goes to those that fit it"));
        }
        let shelves: BTreeMap<_, _> =
            shelves.into_iter().filter(|(_, kind)| formats.contains(&kind.format())).collect();
        shelves.iter().try_for_each(|(name, kind)| draft.open(name, *kind).map(drop))?;

        setup.progress.phase("read", files.len());
        let take_in = |index: usize| {
            let file = &files[index];
            let taken = publisher.take_in(file, formats[index], &format!("added-{index}"));
            setup.progress.tick();
            taken
                .map_err(|error| {
                    if error.help.is_none() { error.help("check that it was built or downloaded whole") } else { error }
                })
                .context(|| file.display())
        };
        for start in (0..files.len()).step_by(BATCH) {
            let batch = (start..files.len().min(start + BATCH)).into_par_iter().map(take_in);
            for ((record, source), format) in batch.collect::<Result<Vec<_>>>()?.iter().zip(&formats[start..]) {
                let record = Arc::new(record.clone());
                for (name, _) in shelves.iter().filter(|(_, kind)| kind.format() == *format) {
                    draft.add(name, record.clone(), source.clone())?;
                }
            }
        }
        setup.progress.phase("publish", 0);
        let action =
            format!("add {} to {}", wording::count(files.len(), "package"), wording::some_of(shelves.keys(), 4));
        let change = conclude(publisher, &mut draft, &action, false)?;
        // Not refused, since what is missing may be the next thing added.
        let unmet = draft.shelves.values().flat_map(|shelf| verify::unmet_dependencies(shelf, &mut BTreeSet::new()));
        let unmet: BTreeSet<String> = unmet.collect();
        if !unmet.is_empty() {
            setup.progress.warn(&format!("{}\n`rockpkg verify` fails until that is added", wording::some_of(unmet, 3)));
        }
        Ok(change)
    })
}

/// Files are taken as named. In folders, only those that end in `.deb` or `.rpm` are.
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

/// What the typed ids and families mean: the matrix's distros and the repository's, or else a new one.
pub(in crate::ops) fn shelves<'a>(
    stored: impl Iterator<Item = (&'a String, ShelfKind)>,
    matrix: Option<&Matrix>,
    families: &Families,
    typed: &Words,
    formats: &[Format],
) -> Result<BTreeMap<String, ShelfKind>> {
    let of_matrix = matrix.iter().flat_map(|matrix| &matrix.distros);
    let mut known: BTreeMap<String, ShelfKind> =
        of_matrix.map(|distro| (distro.id.clone(), distro.manager.into())).collect();
    known.extend(stored.filter(|(_, kind)| kind.manager().is_some()).map(|(name, kind)| (name.clone(), kind)));
    if typed.has_all && known.is_empty() {
        return Err(
            Error::input("`all` names no distro, since none is known here").help("name one, such as `debian13`")
        );
    }
    let mut shelves = if typed.has_all { known.clone() } else { BTreeMap::new() };
    for word in &typed.named {
        let found = families.select(word, known.keys());
        if found.is_empty() {
            let format = formats.iter().all(|format| *format == formats[0]).then(|| formats[0]);
            shelves.insert(Distro::checked_id(word)?, new_shelf(word, format)?);
        }
        shelves.extend(found.into_iter().map(|id| (id.clone(), known[id])));
    }
    Ok(shelves)
}

fn new_shelf(id: &str, format: Option<Format>) -> Result<ShelfKind> {
    if Manager::of_family(id).is_some() {
        return Err(Error::input(format!("no release of `{id}` is known here"))
            .help(format!("name one with its number, as in `{id}9`")));
    }
    let by_format = format.map(|format| if format == Format::Deb { Manager::Apt } else { Manager::Dnf });
    Manager::of_family(Distro::family_of(id)).or(by_format).map(ShelfKind::from).ok_or_else(|| {
        Error::input(format!("it is not clear whether `{id}` takes debs or rpms"))
            .help("add only its own kind of package to it first")
    })
}
