//! Rewrites a text file that names the prefix, by the rules of its language.

use super::mentions::{Edits, Mention, Prefix, line_before, way};
use super::shell::Usage;
use super::{cmake, python, shell};
use crate::model::{Entry, Result, path, wording};

/// Linux before 5.1 cuts a longer `#!` line short.
const LONGEST_SHEBANG: usize = 127;

/// Whether the prefix is found from the path that the file is opened by, with no link followed.
pub fn ignores_links(file: &str) -> bool {
    file.ends_with(".pc")
}

/// The new text of `entry`, and whether the prefix still has an effect in it.
pub fn rewrite(prefix: &Prefix<'_>, entry: &Entry, text: &str, is_shared: bool) -> Result<(String, bool)> {
    let (file, is_executable) = (entry.path.as_str(), entry.mode & 0o100 != 0);
    let first_line = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    let (in_shebang, mentions): (Vec<Mention>, Vec<Mention>) =
        prefix.mentions_in(text, is_shared).into_iter().partition(|mention| mention.range.start < first_line.len());
    let is_shell = shell::shell_of(text).is_some();
    let mut edits = match path::name(file).rsplit_once('.').map_or("", |(_, ending)| ending) {
        "pc" => pkg_config(file, text, &mentions),
        "cmake" => cmake::edits(file, text, &mentions)?,
        _ if is_shell && is_executable => shell::edits(file, text, &mentions, Usage::Run)?,
        ending if is_shell || first_line.is_empty() && ["sh", "bash"].contains(&ending) => {
            shell::edits(file, text, &mentions, Usage::Sourced)?
        }
        ending if ending == "py" || first_line.contains("python") => python::edits(file, text, &mentions),
        _ => Edits { replacements: Vec::new(), is_partial: !mentions.is_empty() },
    };
    if is_executable && !in_shebang.is_empty() {
        let line = shebang(prefix, file, first_line);
        edits.is_partial |= line.is_none();
        edits.replacements.extend(line.map(|line| (0..first_line.len(), line)));
    }

    edits.replacements.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut changed, mut at) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in &edits.replacements {
        changed.extend([&text[at..range.start], replacement]);
        at = range.end;
    }
    Ok((changed + &text[at..], edits.is_partial))
}

fn pkg_config(file: &str, text: &str, mentions: &[Mention]) -> Edits {
    let top = format!("${{pcfiledir}}{}", way(file, ""));
    let is_comment =
        |mention: &&Mention| line_before(text, mention.range.start).is_some_and(|line| line.starts_with('#'));
    let (following, staying): (Vec<&Mention>, Vec<&Mention>) =
        mentions.iter().filter(|mention| !is_comment(mention)).partition(|mention| mention.follows);
    let replacements = following.into_iter().map(|mention| (mention.range.clone(), top.clone())).collect();
    Edits { replacements, is_partial: !staying.is_empty() }
}

/// The kernel takes no path relative to the script, so a shell works it out. One line does that in any language.
fn shebang(prefix: &Prefix<'_>, file: &str, line: &str) -> Option<String> {
    let mut words = line[2..].split_whitespace().skip_while(|word| path::name(word) == "env" || *word == "-S");
    let interpreter = prefix.strip(words.next()?).filter(|interpreter| prefix.holds(interpreter))?;
    let command = wording::list([path::relative(file, interpreter).as_str()].into_iter().chain(words), " ");
    let is_plain = command.split(' ').all(|word| wording::shell_word(word) == word) && !command.contains(prefix.text);
    let line = format!(r#"#!/usr/bin/env -S sh -c 'exec "$(dirname "$(readlink -f "$0")")"/{command} "$0" "$@"'"#);
    (is_plain && line.len() <= LONGEST_SHEBANG).then_some(line)
}
