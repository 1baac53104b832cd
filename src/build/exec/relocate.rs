//! Rewrites the prefix in CMake and pkg-config files.
//!
//! A build finds the builds that it needs in its `needs` folder, not in the prefix. Their paths are
//! changed to that folder before it runs, and changed back in the files that it installs.

use std::path::Path;

use crate::model::{Entry, FileList, Result};
use crate::store::cache::Cache;

const LARGEST_TEXT: u64 = 16 << 20;

fn is_build_setting(path: &str, size: u64) -> bool {
    size <= LARGEST_TEXT && [".cmake", ".pc", ".la"].iter().any(|ending| path.ends_with(ending))
}

/// The needed files, with their paths changed from `prefix` to `folder`.
pub fn into_folder(needs: &FileList, prefix: &str, folder: &str, cache: &Cache) -> Result<FileList> {
    let relocated = |entry: &Entry| -> Result<Entry> {
        let Some(content) = entry.content().filter(|content| is_build_setting(&entry.path, content.size)) else {
            return Ok(entry.clone());
        };
        let mut bytes = Vec::new();
        cache.read_checked(content, &mut bytes)?;
        Ok(match str::from_utf8(&bytes) {
            Ok(text) => Entry::generated(&entry.path, entry.mode, redirect(text, prefix, folder, needs)),
            Err(_) => entry.clone(),
        })
    };
    FileList::new(needs.iter().map(relocated).collect::<Result<Vec<_>>>()?)
}

/// Paths that lead to no needed file stay, since the root may have packages of its own in the prefix.
fn redirect(text: &str, prefix: &str, folder: &str, needs: &FileList) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || "/._+-".contains(c);
    let word = |word: &str| {
        let path = word.trim_end_matches(|c| !is_in_path(c));
        let path = ["-I", "-L"].iter().find_map(|flag| path.strip_prefix(flag)).unwrap_or(path);
        let below = path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        match below.map(|rest| rest.trim_matches('/')) {
            Some(rest) if rest.is_empty() || needs.get(rest).is_some() => word.replacen(prefix, folder, 1),
            _ => word.into(),
        }
    };
    text.split_inclusive(|c| !is_in_path(c)).map(word).collect()
}

/// Replaces texts in the CMake and pkg-config files that a build installed.
pub fn in_installed(destdir: &Path, replacements: &[(&str, &str)]) -> Result<()> {
    for entry in walkdir::WalkDir::new(destdir) {
        let entry = entry?;
        let (path, metadata) = (entry.path(), fs_err::symlink_metadata(entry.path())?);
        if !metadata.is_file() || !is_build_setting(&path.to_string_lossy(), metadata.len()) {
            continue;
        }
        let Ok(text) = String::from_utf8(fs_err::read(path)?) else { continue };
        let changed = replacements.iter().fold(text.clone(), |text, (old, new)| text.replace(old, new));
        if changed != text {
            // A new file, since this one may be read-only or have other hard links.
            fs_err::remove_file(path)?;
            fs_err::write(path, changed)?;
            fs_err::set_permissions(path, metadata.permissions())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_to_needed_files_are_redirected() {
        let needs = FileList::new([Entry::generated("lib/a.so", 0o644, "")]).unwrap();
        let redirected = |text| redirect(text, "/opt/x", "/needs", &needs);
        assert_eq!(
            redirected("p=/opt/x\n\"/opt/x/lib/a.so;-L/opt/x/lib/\""),
            "p=/needs\n\"/needs/lib/a.so;-L/needs/lib/\""
        );
        for other in ["/opt/x/lib/b.so", "/opt/x2/lib", "../opt/x/lib", "/usr/opt/x"] {
            assert_eq!(redirected(other), other);
        }
    }
}
