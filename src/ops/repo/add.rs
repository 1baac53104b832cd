//! Adds debs and rpms that other tools made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Change, conclude, publishing};
use crate::model::{Channel, Context, Distro, Error, Format, Manager, Result, wording};
use crate::ops::context::GlobalContext;
use crate::plan::Words;
use crate::repo::publish::import;
use crate::repo::state::{Naming, SubrepoKind};
use crate::repo::{Families, unmet_dependencies};
use crate::workspace::Matrix;

/// Each batch's records are copied and then freed. As made, they lie between the decompressors' freed
/// buffers, and keep glibc before 2.38 from using those again: 45 KB for each deb.
const BATCH: usize = 512;

pub fn add(context: &GlobalContext<'_>, paths: &[PathBuf], distros: &[String], channel: Channel) -> Result<Change> {
    let (distros, files) = (Words::parse("--distro", distros)?, package_files(paths)?);
    let formats = files.par_iter().map(|file| import::format_of(file)).collect::<Result<Vec<Format>>>()?;
    let (storage, matrix) = (context.storage()?, context.matrix()?);
    publishing(context, &*storage, Some(&Naming::of(matrix.as_ref())), &distros.named, false, |publisher| {
        let recorded = publisher.repository.settings.families.clone();
        publisher.record_families(matrix.iter().flat_map(Matrix::families).chain(recorded))?;
        let families = Families::new(Some(&publisher.repository.settings), matrix.as_ref());
        let mut draft = publisher.draft(channel)?;
        let subrepos = subrepos(draft.known_subrepos(), matrix.as_ref(), &families, &distros, &formats)?;
        if let Some((file, format)) =
            files.iter().zip(&formats).find(|(_, format)| subrepos.values().all(|kind| kind.format() != **format))
        {
            return Err(Error::input(format!(
                "{} is a {} package, which {} cannot take",
                file.display(),
                format.name(),
                wording::list(subrepos.keys(), ", ")
            ))
            .help("add a distro of its kind to `--distro`; each file goes to those that fit it"));
        }
        let subrepos: BTreeMap<_, _> =
            subrepos.into_iter().filter(|(_, kind)| formats.contains(&kind.format())).collect();
        subrepos.iter().try_for_each(|(name, kind)| draft.open(name, *kind).map(drop))?;

        context.progress.phase("read", files.len());
        let import = |index: usize| {
            let file = &files[index];
            let taken = publisher.import(file, formats[index], &format!("added-{index}"));
            context.progress.tick();
            taken
                .map_err(|error| {
                    if error.help.is_none() { error.help("check that it was built or downloaded whole") } else { error }
                })
                .context(|| file.display())
        };
        for start in (0..files.len()).step_by(BATCH) {
            let batch = (start..files.len().min(start + BATCH)).into_par_iter().map(import);
            for ((record, source), format) in batch.collect::<Result<Vec<_>>>()?.iter().zip(&formats[start..]) {
                let record = Arc::new(record.clone());
                for (name, _) in subrepos.iter().filter(|(_, kind)| kind.format() == *format) {
                    draft.add(name, record.clone(), source.clone())?;
                }
            }
        }
        context.progress.phase("publish", 0);
        let action =
            format!("add {} to {}", wording::count(files.len(), "package"), wording::some_of(subrepos.keys(), 4));
        let change = conclude(publisher, &mut draft, &action, false)?;
        // Not refused, since what is missing may be the next thing added.
        let unmet = draft.subrepos.values().flat_map(|subrepo| unmet_dependencies(subrepo, &mut BTreeSet::new()));
        let unmet: BTreeSet<String> = unmet.collect();
        if !unmet.is_empty() {
            context
                .progress
                .warn(&format!("{}\n`rockpkg verify` fails until that is added", wording::some_of(unmet, 3)));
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
pub fn subrepos<'a>(
    stored: impl Iterator<Item = (&'a String, SubrepoKind)>,
    matrix: Option<&Matrix>,
    families: &Families,
    typed: &Words,
    formats: &[Format],
) -> Result<BTreeMap<String, SubrepoKind>> {
    let of_matrix = matrix.iter().flat_map(|matrix| &matrix.distros);
    let mut known: BTreeMap<String, SubrepoKind> =
        of_matrix.map(|distro| (distro.id.clone(), distro.manager.into())).collect();
    known.extend(stored.filter(|(_, kind)| kind.manager().is_some()).map(|(name, kind)| (name.clone(), kind)));
    if typed.has_all && known.is_empty() {
        return Err(
            Error::input("`all` names no distro, since none is known here").help("name one, such as `debian13`")
        );
    }
    let mut subrepos = if typed.has_all { known.clone() } else { BTreeMap::new() };
    for word in &typed.named {
        let found = families.select(word, known.keys());
        if found.is_empty() {
            let format = formats.iter().all(|format| *format == formats[0]).then(|| formats[0]);
            subrepos.insert(Distro::checked_id(word)?, new_subrepo(word, format)?);
        }
        subrepos.extend(found.into_iter().map(|id| (id.clone(), known[id])));
    }
    Ok(subrepos)
}

fn new_subrepo(id: &str, format: Option<Format>) -> Result<SubrepoKind> {
    if Manager::of_family(id).is_some() {
        return Err(Error::input(format!("no release of `{id}` is known here"))
            .help(format!("name one with its number, as in `{id}9`")));
    }
    let by_format = format.map(|format| if format == Format::Deb { Manager::Apt } else { Manager::Dnf });
    Manager::of_family(Distro::family_of(id)).or(by_format).map(SubrepoKind::from).ok_or_else(|| {
        Error::input(format!("it is not clear whether `{id}` takes debs or rpms"))
            .help("add only its own kind of package to it first")
    })
}
