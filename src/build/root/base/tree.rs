//! A base that is a root. What tells the machine or the day that it was made on is left out.

use std::path::Path;

use serde_json::json;

use super::bytecode::source_times;
use super::contents::{Access, Base, BaseLayers, has_file};
use crate::build::root::of_the_machine;
use crate::build::root::of_the_machine::{APT_SOURCES, IDENTITY};
use crate::build::root::roots::Roots;
use crate::build::root::sandbox::{ENVIRONMENT_FILE, Sandbox, WORK_FOLDER};
use crate::build::scan::scan_cached;
use crate::model::{Digest, Entry, FileList, Result, path};
use crate::store::cache::Cache;
use crate::workspace::Root;

/// These folders stay, with nothing in them.
const EMPTIED: [&str; 7] = ["dev", "proc", "run", "sys", "tmp", "var/tmp", "var/lib/apt/lists"];

pub fn base(roots: Roots<'_>, root: &Root) -> Result<Base> {
    let folder = roots.ready(root)?;
    let is_left_out = |found: &Path| {
        let inside = found.strip_prefix(&folder).ok().and_then(Path::to_str).unwrap_or_default();
        EMPTIED.contains(&path::folder(inside))
            || IDENTITY.iter().any(|(path, _)| *path == inside)
            || [ENVIRONMENT_FILE, &WORK_FOLDER[1..]].contains(&inside)
            || is_generated(inside, root) && !found.symlink_metadata().is_ok_and(|found| found.is_dir())
    };
    let scanned = scan_cached(&folder, roots.cache, &is_left_out, None)?;
    let files = FileList::new(scanned.iter().map(|entry| settled(entry, roots.cache)).collect::<Result<Vec<_>>>()?)?;
    let unusual = files.iter().filter(|entry| entry.is_folder() && entry.mode != Access::USUAL.mode);
    let unusual_folders =
        unusual.map(|entry| (entry.path.to_string(), Access { mode: entry.mode, ..Access::USUAL })).collect();

    // A root's own `PATH` lists only the folders that it adds.
    let mut variables = Sandbox(&folder).own_environment();
    if variables.contains_key("PATH") {
        variables = Sandbox(&folder).environment();
    }
    let mut config = json!({ "Env": Vec::from_iter(variables.iter().map(|(name, value)| format!("{name}={value}"))) });
    if let Some(shell) = ["/bin/bash", "/bin/sh"].into_iter().find(|shell| has_file(&folder, shell)) {
        config["Cmd"] = json!([shell]);
    }
    Ok(Base {
        name: root.name.clone(),
        digest: Digest::of_value(&(files.digest(), &config)),
        layers: BaseLayers::Tree { times: source_times(&folder, &files)?, files },
        config: json!({ "config": config }),
        folder,
        unusual_folders,
    })
}

fn is_generated(inside: &str, root: &Root) -> bool {
    of_the_machine::is_generated(inside) || inside == APT_SOURCES && root.debian_suite().is_some()
}

/// The entry without what follows from a umask or a date.
fn settled(entry: &Entry, cache: &Cache) -> Result<Entry> {
    let mode = match entry.mode {
        _ if entry.is_folder() && ["tmp", "var/tmp"].contains(&entry.path.as_str()) => 0o1777,
        mode if entry.link_target().is_some() => mode,
        mode if entry.is_folder() && mode & 0o1000 != 0 => mode & 0o1777,
        // Root owns every file here, so none may give its rights to whoever runs it.
        mode => mode & 0o755,
    };
    let Some(content) = entry.content().filter(|_| ["etc/shadow", "etc/shadow-"].contains(&entry.path.as_str())) else {
        return Ok(Entry { mode, ..entry.clone() });
    };
    let mut text = Vec::new();
    cache.read_checked(content, &mut text)?;
    // The third field is the day on which the account was made.
    let undated = |line: &[u8]| {
        let fields = line.split(|&byte| byte == b':').enumerate();
        Vec::from_iter(fields.map(|(index, field)| if index == 2 { &[] } else { field })).join(&b':')
    };
    Ok(Entry::generated(&entry.path, mode, Vec::from_iter(text.split(|&byte| byte == b'\n').map(undated)).join(&b'\n')))
}
