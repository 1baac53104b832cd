//! Helpers for the text of messages and generated files.

use std::fmt::Display;

/// A hint for a name that is not among `known`: the closest one, or else the choices.
pub fn suggest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let typed = typed.to_lowercase();
    let closest = known
        .iter()
        // The edit distance takes quadratic time.
        .filter(|name| name.as_ref().len().max(typed.len()) <= 200)
        .map(|name| (strsim::damerau_levenshtein(&typed, &name.as_ref().to_lowercase()), name.as_ref()))
        // On a tie, prefer the name that differs by swapped letters.
        .min_by_key(|(distance, name)| (*distance, std::cmp::Reverse(strsim::levenshtein(&typed, name))))
        .filter(|(distance, _)| *distance <= (typed.len() / 3).clamp(1, 4));
    match closest {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None => format!("the choices are {}", some_of(known.iter().map(AsRef::as_ref), 24)),
    }
}

pub fn list<D: Display>(items: impl IntoIterator<Item = D>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// "`a`, `b` and `c`"
pub fn quoted_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let quoted: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match &quoted[..] {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => quoted.concat(),
    }
}

/// The first `most` items, and a count of the rest.
pub fn some_of<D: Display>(items: impl IntoIterator<Item = D>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = list(items.by_ref().take(most), ", ");
    match items.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// Shortens text by cutting the middle out of very long lines, and out of very many lines.
pub fn excerpt(text: &str) -> String {
    const WIDEST: usize = 1000;
    const MOST_LINES: usize = 60;
    let narrowed = |line: &str| match line.len() <= WIDEST || line.chars().nth(WIDEST).is_none() {
        true => line.to_owned(),
        false => format!("{} […] {}", first_chars(line, 200), last_chars(line, 200)),
    };
    let lines = text.split('\n');
    match lines.clone().count().checked_sub(MOST_LINES).filter(|left_out| *left_out > 1) {
        None => list(lines.map(narrowed), "\n"),
        Some(left_out) => format!(
            "{}\n[… {left_out} lines …]\n{}",
            list(lines.clone().take(MOST_LINES / 2).map(narrowed), "\n"),
            list(lines.skip(MOST_LINES / 2 + left_out).map(narrowed), "\n")
        ),
    }
}

pub fn first_chars(text: &str, most: usize) -> &str {
    text.char_indices().nth(most).map_or(text, |(end, _)| &text[..end])
}

pub fn last_chars(text: &str, most: usize) -> &str {
    text.char_indices().rev().take(most).last().map_or("", |(start, _)| &text[start..])
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

/// Quotes text as one word for `sh`.
pub fn shell_word(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-+=./:,@%".contains(c);
    if !text.is_empty() && text.chars().all(plain) { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Replaces control characters with spaces.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Escapes text for a double-quoted Tcl string.
pub fn tcl_text(text: &str) -> String {
    text.chars().flat_map(|c| r#"\"$[]{}"#.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
