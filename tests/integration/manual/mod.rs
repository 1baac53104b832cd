//! The manual says what the binary does.

mod imports;
mod walks;

use crate::harness::{Execute, checkout, rockpkg};

/// A command's help, then that of each command below it. The global options stand once, at the top.
fn reference(words: &[&str]) -> String {
    let help = rockpkg().args(words).arg("-h").env("COLUMNS", "110").run().ok().stdout;
    let sections =
        help.trim_end().split("\n\n").filter(|section| words.is_empty() || !section.starts_with("Global options:"));
    let own = sections.collect::<Vec<_>>().join("\n\n").lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let below = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let below: String =
        below.filter(|name| *name != "help").map(|name| reference(&[words, &[name]].concat())).collect();
    format!("\n## {}\n\n```text\n{own}\n```\n{below}", [&["rockpkg"], words].concat().join(" "))
}

#[test]
fn the_command_reference_is_what_the_binary_prints() {
    let (path, text) =
        (checkout("docs/commands.md"), format!("# Commands\n\nGenerated from `rockpkg -h`.\n{}", reference(&[])));
    if std::env::var_os("REWRITE_COMMANDS").is_some() {
        fs_err::write(&path, &text).unwrap();
    }
    assert!(
        fs_err::read_to_string(path).unwrap() == text,
        "run `REWRITE_COMMANDS=1 cargo test --test integration command_reference`"
    );
}

#[test]
fn every_link_between_the_documents_leads_to_a_file() {
    let documents = fs_err::read_dir(checkout("docs")).unwrap().map(|entry| entry.unwrap().path());
    for document in documents.filter(|path| path.extension().unwrap() == "md").chain([checkout("README.md")]) {
        let text = fs_err::read_to_string(&document).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(
                link.contains("://") || document.parent().unwrap().join(link).exists(),
                "{document:?} links to {link}"
            );
        }
    }
}
