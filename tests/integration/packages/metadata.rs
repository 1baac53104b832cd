//! What a recipe says of itself, as other readers find it.

use std::process::Command;

use crate::harness::{Execute, Workspace, require};

const RECIPE: &str = r#"summary = "Größe & <shape>"
description = """
The first paragraph.

Depends: on nothing, for this is prose.
"""
license = "MIT OR Apache-2.0"
homepage = "https://example.org/notes?a=1&b=2"

[source]
path = "notes"

[build]
system = "prebuilt"

[package]
external = [{ deb = "libfoo1", rpm = "foo-libs", version = ">= 1.2" }]
"#;

#[test]
fn a_recipes_words_and_dependencies_reach_both_formats() {
    require!("rpm", "dpkg-deb");
    let workspace = Workspace::new();
    workspace.recipe("notes", RECIPE).file("recipes/notes/notes.txt", "hello").build(&[]);

    let path = workspace.published("stable/debian12", "amdrocm-notes7.14_*.deb");
    let mut deb = debpkg::DebPkg::parse(fs_err::File::open(&path).unwrap()).unwrap();
    let control = debpkg::Control::extract(deb.control().unwrap()).unwrap();
    assert_eq!((control.name(), control.version()), ("amdrocm-notes7.14", "7.14.0-1"));
    assert_eq!(control.short_description(), Some("Größe & <shape>"));
    assert_eq!(control.get("Depends"), Some("libfoo1 (>= 1.2)"));
    assert_eq!(control.get("Homepage"), Some("https://example.org/notes?a=1&b=2"));
    let description = Command::new("dpkg-deb").arg("--field").arg(path).arg("Description").run().ok();
    description.prints("Größe & <shape>\n The first paragraph.\n .\n Depends: on nothing, for this is prose.");

    let path = workspace.published("stable/rhel9", "amdrocm-notes7.14-*.rpm");
    let query = |flags: &[&str]| Command::new("rpm").arg("-qp").args(flags).arg(&path).run().ok();
    query(&["--qf", "%{SUMMARY}|%{LICENSE}|%{URL}"])
        .prints("Größe & <shape>|MIT OR Apache-2.0|https://example.org/notes?a=1&b=2");
    query(&["--qf", "%{DESCRIPTION}"]).prints("The first paragraph.\n\nDepends: on nothing, for this is prose.");
    query(&["--requires"]).says("foo-libs >= 1.2");
}
