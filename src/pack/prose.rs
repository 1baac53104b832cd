//! The description and changelog that Debian's and Fedora's policies require of every package.
//!
//! They follow from the package alone and are no part of its fingerprint, so a published version
//! stays unchanged when their wording changes.

use super::package::Package;

/// rpmlint's limit, and lintian's once a space is put in front.
const WIDTH: usize = 79;

/// A recipe's description, or a sentence where it has none: every format wants one.
pub fn description(package: &Package) -> String {
    let words = match package.about.description.as_str() {
        "" => format!("{}.", package.about.summary.trim_end_matches('.')),
        description => description.into(),
    };
    package.about.recipe_version.iter().fold(words, |words, version| format!("{words}\n\nUpstream version: {version}"))
}

/// Only paragraphs with a line that is too long change.
pub fn wrapped(text: &str) -> String {
    let paragraph = |text: &str| {
        let is_laid_out = |line: &str| line.starts_with([' ', '\t', '-', '*']) || line.starts_with(char::is_numeric);
        match (text.lines().all(fits), text.lines().any(is_laid_out)) {
            (true, _) => text.into(),
            (false, true) => text.lines().map(broken).collect::<Vec<_>>().join("\n"),
            (false, false) => broken(&text.replace('\n', " ")),
        }
    };
    text.split("\n\n").map(paragraph).collect::<Vec<_>>().join("\n\n")
}

fn fits(line: &str) -> bool {
    line.chars().nth(WIDTH).is_none()
}

/// Breaks at spaces, and keeps the indent. A word that is too long stays whole.
fn broken(line: &str) -> String {
    let indent = &line[..line.len() - line.trim_start().len()];
    if fits(line) || !fits(indent) {
        return line.into();
    }
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(indent)
        .subsequent_indent(indent)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    textwrap::fill(line.trim_start(), options)
}

/// The one entry of a package's changelog.
pub fn change(package: &Package) -> String {
    format!("Package version {}.", package.version.upstream())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_prose_is_refilled_and_lists_and_short_paragraphs_keep_their_lines() {
        let words = |count: usize| vec!["größe-123"; count].join(" ");
        let text = format!("Short,\nand kept.\n\n{}\nend\n\n- one\n  {}\n\n{}", words(9), words(9), "x".repeat(99));
        let expected = format!(
            "Short,\nand kept.\n\n{}\n{} end\n\n- one\n  {}\n  {}\n\n{}",
            words(8),
            words(1),
            words(7),
            words(2),
            "x".repeat(99)
        );
        assert_eq!(wrapped(&text), expected);
    }
}
