//! The workspaces of these tests, and reading what they store.

use std::path::Path;

use serde_json::Value;

use crate::harness::{Run, Workspace, checkout, tree};

/// Compares the text with `snapshots/<name>.snap`.
pub fn assert_golden(name: &str, text: &str) {
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

pub fn run(workspace: &Workspace, line: &str) -> Run {
    workspace.run(line.split_whitespace())
}

/// It uses every feature of a package, and needs no compiler.
pub fn every_feature() -> Workspace {
    let workspace = Workspace::empty();
    tree::copy(&checkout("tests/fixtures/golden"), workspace.root());
    workspace
}

/// A workspace that has published one file for one distro.
pub fn small_repository() -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]).build(&[]);
    workspace
}

/// A workspace with a root of each kind that a lock file pins, and that lock file, which also pins a root that is gone.
pub fn locked() -> Workspace {
    let workspace = Workspace::new();
    workspace.matrix(
        r#"[roots]
bootstrapped = { debian = "trixie", packages = ["g++"] }
image = { image = "registry.invalid/alma:8" }
debs = { layers = [{ debs = ["hipcc"], suite = "sid" }] }
conda = { layers = [{ conda = ["clang=22"], into = "/usr" }] }"#,
    );
    let [one, two, three, four] = ["1", "2", "3", "4"].map(|digit| digit.repeat(64));
    let lock = format!(
        r#"version = 1
[roots]
bootstrapped = [{{ request = "debian trixie: g++", packages = [{{ name = "g++", version = "4:14", sha256 = "{one}" }}] }}]
image = [{{ request = "image: alma:8", sha256 = "{two}" }}]
gone = [{{ request = "image: alma:7", sha256 = "{two}" }}]
debs = [{{ request = "debs sid: hipcc", packages = [{{ name = "hipcc", version = "7.0-1", sha256 = "{three}" }}] }}]
conda = [{{ request = "conda: clang=22", packages = [{{ name = "clang", version = "22.1", build = "h0", sha256 = "{four}" }}] }}]
"#
    );
    workspace.file("rockpkg.lock", lock);
    workspace
}

/// The JSON in a file, with or without a cleartext signature around it or a checksum before it.
pub fn read_json(path: impl AsRef<Path>) -> Value {
    let text = fs_err::read_to_string(path.as_ref()).unwrap();
    serde_json::from_str(&text[text.find('{').unwrap()..=text.rfind('}').unwrap()]).unwrap()
}

fn object(channel: &Path, digest: &Value) -> Value {
    let file = fs_err::File::open(channel.join("state/objects").join(digest.as_str().unwrap())).unwrap();
    serde_json::from_slice(&zstd::decode_all(file).unwrap()).unwrap()
}

/// The current one of the channel in this folder.
pub fn snapshot(channel: &Path) -> Value {
    object(channel, &read_json(channel.join("state/head"))["snapshot"])
}

/// Each of the channel's `records`, or of its `retired` ones, with the folder that it belongs to.
pub fn records(channel: &Path, list: &str) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for (folder, stored) in snapshot(channel)["shelves"].as_object().unwrap() {
        for digest in stored[list].as_array().unwrap() {
            found.extend(
                object(channel, digest).as_array().unwrap().iter().map(|record| (folder.clone(), record.clone())),
            );
        }
    }
    found
}
