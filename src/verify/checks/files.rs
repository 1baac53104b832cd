//! Reads each package and blob once: its hash, an rpm's signature, and the paths that it installs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;

use rayon::prelude::*;

use super::findings::{Findings, ProblemKind};
use crate::inspect;
use crate::model::{Context, Digest, Error, Format, Hashing, Progress, Result, wording};
use crate::repo::{Repository, StoredFile};
use crate::verify::published::PublishedSubrepo;

/// The path of each file and link. An rpm's also has its content's id, since rpms may share identical files.
pub type Paths = Vec<(String, Option<String>)>;

struct Copies<'a> {
    file: StoredFile<'a>,
    format: Option<Format>,
    paths: Vec<String>,
}

/// Returns the paths of the newest packages, by their digest.
pub fn check(
    findings: &mut Findings,
    repository: &Repository<'_>,
    subrepos: &[PublishedSubrepo<'_>],
    progress: &dyn Progress,
) -> HashMap<Digest, Paths> {
    let storage = repository.storage;
    let newest: HashSet<Digest> =
        subrepos.iter().flat_map(|published| published.subrepo.newest()).map(|record| record.sha256).collect();
    // Hard links of one file are read once.
    let mut files = BTreeMap::<(Digest, Result<(u64, u64), String>), Copies<'_>>::new();
    for published in subrepos {
        for file in published.subrepo.files() {
            let (path, sha256) = (published.path(&file.path), file.sha256);
            let inode =
                storage.local_path(&path).and_then(|local| local.metadata().ok()).map(|file| (file.dev(), file.ino()));
            let copies = || Copies { file, format: published.subrepo.kind.format(), paths: Vec::new() };
            files.entry((sha256, inode.ok_or_else(|| path.clone()))).or_insert_with(copies).paths.push(path);
        }
    }
    progress.phase("verify", files.len());
    let files: Vec<Copies<'_>> = files.into_values().collect();
    let expired = Mutex::default();
    let check = |copies: &Copies<'_>| {
        let result = read(repository, copies, newest.contains(&copies.file.sha256), &expired);
        progress.tick();
        result
    };
    let mut paths = HashMap::new();
    for (copies, result) in files.iter().zip(files.par_iter().with_max_len(1).map(check).collect::<Vec<_>>()) {
        findings.files += copies.paths.len();
        findings.bytes += copies.file.size;
        match result {
            Ok(found) => drop(paths.insert(copies.file.sha256, found)),
            Err((kind, error)) => {
                let others = Some(copies.paths.len() - 1)
                    .filter(|count| *count > 0)
                    .map(|count| format!(" (and its {count} hard links)"));
                findings.note::<()>(kind, Err(Error::job(error.message.clone() + &others.unwrap_or_default())));
            }
        }
    }
    let expired = expired.into_inner().expect("no holder panics");
    if !expired.is_empty() {
        progress.warn(&format!(
            "the key that signed these rpms has since expired, and newer clients may refuse them: {}\npublish them again as a new release",
            wording::some_of(expired, 3)
        ));
    }
    paths
}

/// An rpm is never signed again, so an expired key is accepted. Such rpms are added to `expired`.
fn read(
    repository: &Repository<'_>,
    copies: &Copies<'_>,
    wants_paths: bool,
    expired: &Mutex<BTreeSet<String>>,
) -> Result<Paths, (ProblemKind, Error)> {
    let (storage, file, path) = (repository.storage, &copies.file, &copies.paths[0]);
    let of_file = |error: Error| (ProblemKind::File, error);
    let whole = storage.open_required(path).map_err(of_file)?.take(file.size + 1);
    let mut input = BufReader::with_capacity(1 << 17, Hashing::new(whole));
    let rpm = (copies.format == Some(Format::Rpm)).then(|| inspect::rpm::read(&mut input));
    let paths = match &rpm {
        _ if !wants_paths => Ok(Paths::new()),
        Some(rpm) => rpm.as_ref().map_err(Clone::clone).and_then(rpm_paths),
        None => copies.format.map_or(Ok(Paths::new()), |format| installed_paths(&mut input, format)),
    };
    io::copy(&mut input, &mut io::sink()).context(|| storage.name_of(path)).map_err(of_file)?;
    if input.get_ref().digest() != file.sha256 {
        return Err(of_file(file.record.file_ref(path.clone()).damaged(storage)));
    }
    let check_signature = |rpm: inspect::rpm::Rpm| match repository.keys.verify_packets(&rpm.header, &rpm.signatures())
    {
        Err(_) if repository.keys.once_verified(&rpm.header, &rpm.signatures()) => {
            expired.lock().expect("no holder panics").insert(file.record.identity.to_string());
            Ok(())
        }
        other => other,
    };
    let signed = rpm.map_or(Ok(()), |rpm| rpm.and_then(check_signature));
    signed.context(|| storage.name_of(path)).map_err(|error| (ProblemKind::Signature, error))?;
    paths.context(|| storage.name_of(path)).map_err(of_file)
}

fn rpm_paths(rpm: &inspect::rpm::Rpm) -> Result<Paths> {
    Ok(rpm
        .files()?
        .into_iter()
        .filter(|file| !file.is_folder && !file.is_ghost)
        .map(|file| (file.path, Some(file.content)))
        .collect())
}

pub fn installed_paths(mut package: impl Read, format: Format) -> Result<Paths> {
    match format {
        Format::Deb => Ok(inspect::deb::file_paths(package)?.into_iter().map(|path| (path, None)).collect()),
        Format::Rpm => rpm_paths(&inspect::rpm::read(&mut package)?),
        _ => Ok(Paths::new()),
    }
}
