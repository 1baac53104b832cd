//! The dynamic loader that a program names, and the interpreter that a script names, must be in the image or its base.

use std::collections::HashSet;

use super::input::{ImageInput, Problem};
use crate::model::{Result, path};
use crate::split::audit::input::Finding;
use crate::workspace::Check;

/// Linux reads no more of a `#!` line.
const LONGEST_SHEBANG: u64 = 256;

pub fn check(input: &ImageInput<'_>) -> Result<Vec<Problem>> {
    let files = input.files;
    let search_path = input.variable("PATH");
    let is_program = |path: &str| path.starts_with('/') && files.file(path).is_some_and(|file| file.is_executable);
    let can_run = |program: &str| match program.contains('/') {
        true => is_program(program),
        false => search_path.split(':').any(|folder| is_program(&format!("{folder}/{program}"))),
    };
    let in_search_path = files
        .own
        .iter()
        .filter(|entry| search_path.split(':').any(|folder| folder.trim_matches('/') == path::folder(&entry.path)));
    let commands: HashSet<String> =
        in_search_path.filter_map(|entry| Some(files.file(&format!("/{}", entry.path))?.path)).collect();
    let mut problems = Vec::new();
    for file in files.own_files(|entry| entry.mode & 0o111 != 0) {
        let needed = match file.elf() {
            Some(elf) => Vec::from_iter(elf.interpreter.clone()),
            None => script_interpreters(&String::from_utf8_lossy(&files.read(&file, LONGEST_SHEBANG)?)),
        };
        let Some(lacking) = needed.into_iter().find(|program| !can_run(program)) else { continue };
        let problem =
            format!("`{}` needs the interpreter `{lacking}`, which neither the base nor the image holds", file.path);
        // A script outside the PATH is often an example or a module, which nobody runs.
        let finding = match commands.contains(&file.path) || file.elf().is_some() {
            true => Finding::error(problem, input.add_to_base(&format!("`{lacking}`"))),
            false => Finding::warning(problem),
        };
        problems.push(Problem { check: Check::Libraries, lacking, file, finding });
    }
    Ok(problems)
}

/// The absolute path on a `#!` line and, if that is `env`, the program that it plainly starts.
fn script_interpreters(start: &str) -> Vec<String> {
    let line = start.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
    let mut words = line.split_whitespace();
    let Some(first) = words.next().filter(|first| first.starts_with('/')) else { return Vec::new() };
    let is_plain = |word: &&str| !word.starts_with(['-', '.']) && !word.contains(['$', '"', '\'', '\\']);
    let started = words.find(|word| *word != "-S" && !word.contains('=')).filter(is_plain);
    let started = started.filter(|_| path::name(first) == "env");
    [first].into_iter().chain(started).map(|word| word.replace(char::is_control, "?")).collect()
}
