//! Every library that an image's files load must be in the image or its base, with the symbol versions that they need.

use std::collections::HashSet;

use super::file_system::File;
use super::input::{ImageInput, Problem};
use super::process::{Load, Loader};
use crate::model::{GccSeries, Result, path};
use crate::split::audit::input::Finding;
use crate::split::runtime::runtime_package;
use crate::workspace::Check;

pub fn check(input: &ImageInput<'_>) -> Result<Vec<Problem>> {
    let loader = Loader::new(input.files, input.variable("LD_LIBRARY_PATH"))?;
    let (mut problems, mut misses, mut met) = (Vec::new(), Vec::new(), HashSet::new());
    for first in input.files.own_files(|entry| entry.elf().is_some()) {
        for load in loader.load(&first) {
            let Some(found) = &load.found else {
                misses.push((first.clone(), load));
                continue;
            };
            if met.insert((load.user.path.clone(), load.soname.clone(), found.path.clone())) {
                problems.extend(missing_version(input, &first, &load, found));
            }
        }
    }
    let met_needs: HashSet<(&String, &String)> = met.iter().map(|(user, soname, _)| (user, soname)).collect();
    let loaded: HashSet<&String> = met.iter().map(|(_, soname, _)| soname).collect();
    for (first, load) in misses {
        // A library may count on the search path of a program that loads it, or on what that has loaded.
        let is_library = first.elf().is_some_and(|elf| !elf.is_program);
        let finding = if is_library && met_needs.contains(&(&load.user.path, &load.soname)) {
            continue;
        } else if is_library && loaded.contains(&load.soname) {
            let need = need(&first, &load.user, &load.soname);
            Finding::warning(format!("{need}, and loads only where another file finds that library for it"))
        } else {
            missing_library(input, &first, &load)
        };
        problems.push(Problem { check: Check::Libraries, lacking: load.soname, file: first, finding });
    }
    Ok(problems)
}

fn need(first: &File, user: &File, needed: &str) -> String {
    match first.path == user.path {
        true => format!("`{}` needs {needed}", user.path),
        false => format!("`{}` loads `{}`, which needs {needed}", first.path, user.path),
    }
}

fn missing_library(input: &ImageInput<'_>, first: &File, Load { user, soname, .. }: &Load) -> Finding {
    let need = need(first, user, soname);
    let Some((path, file)) = input.files.anywhere(soname) else {
        let deb = (input.deb_of)(soname).map(|deb| format!(", which the deb {deb} holds")).unwrap_or_default();
        let remedy = input.add_to_base(&format!("{soname}{deb}")) + ", or add a recipe that has it to `recipes`";
        return Finding::error(format!("{need}, which neither the base nor the image holds"), remedy);
    };
    let folder = path::folder(&path);
    let remedy = match file.is_own {
        true => format!("add {folder} to the RUNPATH of `{}`", user.path),
        false => format!(
            "in the base, put {folder} into LD_LIBRARY_PATH, or list it in /etc/ld.so.conf.d and then run ldconfig"
        ),
    };
    Finding::error(format!("{need}, which is at `{path}`, where the loader does not look"), remedy)
}

fn missing_version(input: &ImageInput<'_>, first: &File, load: &Load, found: &File) -> Option<Problem> {
    let Load { user, soname, .. } = load;
    let lacking = user.elf()?.versions_lacking_in(soname, found.elf()?).next()?;
    let is_runtime =
        runtime_package(soname).is_some() || GccSeries::ALL.iter().any(|series| series.soname() == soname.as_str());
    let problem = format!("{}, which `{}` does not have", need(first, user, &lacking.to_string()), found.path);
    let remedy = match (user.is_own, found.is_own) {
        (true, false) => {
            input.add_to_base(&format!("a newer {soname}")) + ", or a `distro` that is built in an older root"
        }
        (_, true) => format!("ship a newer {soname}, or `exclude` ours so that the base's is loaded"),
        (false, false) => input.add_to_base(&format!("a newer {soname}")),
    };
    Some(Problem {
        check: if is_runtime { Check::Glibc } else { Check::Libraries },
        lacking: found.path.clone(),
        file: first.clone(),
        finding: Finding::error(problem, remedy),
    })
}
