//! The packages that a dev package's files use: through `#include`, pkg-config's `Requires`, CMake's `find_dependency`
//! and libtool's `dependency_libs`.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

use crate::model::{Entry, FileList, PackageName, Result, path};
use crate::split::tree::Cause;
use crate::store::cache::Cache;

const LARGEST_TEXT: u64 = 16 << 20;
const HEADER_ENDINGS: [&str; 7] = [".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl"];

/// What a file is asked for by.
#[derive(PartialEq, Eq, Hash)]
enum Name {
    Header(String),
    PkgConfig(String),
    Cmake(String),
    Libtool(String),
}

impl Name {
    fn how_used(&self) -> String {
        match self {
            Self::Header(name) => format!("includes {name}"),
            Self::PkgConfig(name) => format!("requires the pkg-config module {name}"),
            Self::Cmake(name) => format!("finds the CMake package {name}"),
            Self::Libtool(name) => format!("links to {name}"),
        }
    }
}

/// The packages among `needed` whose files those of `dev` ask for. What the recipe's `own` files answer does not count.
pub fn used_packages(
    dev: &FileList,
    own: &FileList,
    needed: &[(&PackageName, &FileList)],
    cache: &Cache,
) -> Result<Vec<Cause>> {
    let mut holders = HashMap::new();
    for (package, files) in needed {
        holders.extend(names_in(files, cache)?.into_iter().map(|name| (name, *package)));
    }
    if holders.is_empty() {
        return Ok(Vec::new());
    }
    names_in(own, cache)?.iter().for_each(|name| _ = holders.remove(name));
    let used = |entry: &Entry| -> Result<Vec<Cause>> {
        let cause = |name: &Name| {
            Some(Cause {
                needed: PackageName::clone(holders.get(name)?),
                file: entry.path.to_string(),
                how: name.how_used(),
            })
        };
        Ok(asked_for(entry, own, cache)?.iter().filter_map(cause).collect())
    };
    Ok(dev.par_iter().map(used).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn text_of(entry: &Entry, cache: &Cache) -> Result<String> {
    let mut bytes = Vec::new();
    if let Some(content) = entry.content().filter(|content| content.size <= LARGEST_TEXT) {
        cache.read_checked(content, &mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The names that these files answer to. A header has one for `include`, and one for each folder in it that a
/// pkg-config file names.
fn names_in(files: &FileList, cache: &Cache) -> Result<Vec<Name>> {
    let (mut names, mut folders) = (Vec::new(), BTreeSet::from(["include".to_owned()]));
    for entry in files.iter().filter(|entry| !entry.is_folder()) {
        let name = path::name(&entry.path);
        if let Some(module) = name.strip_suffix(".pc") {
            names.push(Name::PkgConfig(module.into()));
            let text = text_of(entry, cache)?.replace("${includedir}", "/include");
            let below = text.split_whitespace().filter_map(|word| word.rsplit_once("/include/"));
            folders.extend(below.map(|(_, folder)| format!("include/{}", folder.trim_end_matches(['/', '"']))));
        } else if let Some(package) = name.strip_suffix("Config.cmake").or(name.strip_suffix("-config.cmake")) {
            names.push(Name::Cmake(package.to_lowercase()));
        } else if name.ends_with(".la") {
            names.push(Name::Libtool(name.into()));
        }
    }
    for folder in &folders {
        let headers = files.below(folder).iter().filter(|entry| !entry.is_folder());
        names.extend(headers.map(|entry| Name::Header(entry.path[folder.len() + 1..].into())));
    }
    Ok(names)
}

fn asked_for(entry: &Entry, own: &FileList, cache: &Cache) -> Result<Vec<Name>> {
    let of_lines = |names_of: &dyn Fn(&str) -> Vec<Name>| -> Result<Vec<Name>> {
        Ok(text_of(entry, cache)?.lines().flat_map(|line| names_of(line.trim())).collect())
    };
    match entry.path.as_str() {
        file if file.ends_with(".pc") => of_lines(&required_modules),
        file if file.ends_with(".cmake") => of_lines(&|line| found_package(line).into_iter().collect()),
        file if file.ends_with(".la") => of_lines(&libtool_archives),
        file if file.starts_with("include/") || HEADER_ENDINGS.iter().any(|ending| file.ends_with(ending)) => {
            of_lines(&|line| included(line, path::folder(file), own).unwrap_or_default())
        }
        _ => Ok(Vec::new()),
    }
}

/// A name in quotes is looked for beside the header first.
fn included(line: &str, folder: &str, own: &FileList) -> Option<Vec<Name>> {
    let operand = line.strip_prefix('#')?.trim_start().strip_prefix("include")?.trim_start();
    let name = operand.strip_prefix(['<', '"'])?.split(['>', '"']).next()?;
    let beside = operand.starts_with('"').then(|| own.resolve(&path::join(folder, name))).flatten();
    if beside.as_ref().is_some_and(|beside| own.get(beside).is_some()) {
        return None;
    }
    let beside = beside.as_ref().and_then(|beside| beside.strip_prefix("include/"));
    Some(beside.into_iter().chain([name]).map(|name| Name::Header(name.into())).collect())
}

/// Versions and their signs are among the words too, and name no module.
fn required_modules(line: &str) -> Vec<Name> {
    let list = line.split_once(':').filter(|(key, _)| ["Requires", "Requires.private"].contains(&key.trim()));
    let words = list.into_iter().flat_map(|(_, list)| list.split([' ', '\t', ',', '<', '>', '=', '!']));
    words.map(|word| Name::PkgConfig(word.into())).collect()
}

fn found_package(line: &str) -> Option<Name> {
    let (command, arguments) = line.split_once('(')?;
    let is_search = ["find_dependency", "find_package"].iter().any(|name| command.trim().eq_ignore_ascii_case(name));
    let package = arguments.split([' ', '\t', ')', '"']).find(|word| !word.is_empty())?;
    is_search.then(|| Name::Cmake(package.to_lowercase()))
}

fn libtool_archives(line: &str) -> Vec<Name> {
    let words = line.strip_prefix("dependency_libs=").into_iter().flat_map(|list| list.split([' ', '\'']));
    words.map(|word| Name::Libtool(path::name(word).into())).collect()
}
