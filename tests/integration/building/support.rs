//! Workspaces that make debs alone, and a look into those.

use std::path::{Path, PathBuf};

use crate::harness::{Execute, PREFIX, TARGETS, Workspace, scratch, sh, tree, write};

/// A build that installs its whole source folder.
pub const COPY_ALL: &str = "system = \"script\"\nrun = 'cp -r . \"$DESTDIR$PREFIX\"'";

pub fn workspace() -> Workspace {
    workspace_for(&TARGETS)
}

pub fn workspace_for(targets: &[&str]) -> Workspace {
    let workspace = Workspace::with_matrix(targets, &["debian12"]);
    workspace.matrix("[output]\nformats = [\"deb\"]");
    workspace
}

/// Writes the recipe `tool` from the bodies of its two tables.
pub fn tool(workspace: &Workspace, source: &str, build: &str) {
    workspace
        .recipe("tool", &format!("summary = \"A tool\"\nlicense = \"MIT\"\n[source]\n{source}\n[build]\n{build}\n"));
}

/// Unpacks the newest stable deb of a package afresh, and returns its prefix.
#[track_caller]
pub fn contents(workspace: &Workspace, package: &str) -> PathBuf {
    let debs = tree::find(&workspace.out().join("stable/debian12"), &format!("amdrocm-{package}_*.deb"));
    let (deb, folder) = (debs.last().expect("the package is published"), workspace.path("unpacked").join(package));
    sh(r#"rm -rf "$2"; mkdir -p "$2"; dpkg-deb -x "$1" "$2""#).arg(deb).arg(&folder).run().ok();
    folder.join(PREFIX.trim_start_matches('/'))
}

/// A file of the package `tool`.
#[track_caller]
pub fn packed(workspace: &Workspace, path: &str) -> String {
    fs_err::read_to_string(contents(workspace, "tool7.14").join(path)).unwrap()
}

/// The files and links under a folder.
pub fn names(folder: &Path) -> Vec<String> {
    tree::listing(folder).into_iter().filter(|(_, kind)| !kind.starts_with("folder")).map(|(path, _)| path).collect()
}

/// Writes a tar archive, compressed as its name says, with the files in one wrapping folder. Returns its checksum.
pub fn archive(path: &Path, files: &[(&str, &str)]) -> String {
    let folder = scratch();
    files.iter().for_each(|(name, content)| write(folder.path().join("tool-1.0").join(name), content));
    sh(r#"mkdir -p "${1%/*}"; tar -caf "$1" -C "$2" tool-1.0"#).arg(path).arg(folder.path()).run().ok();
    tree::sha256(path)
}

#[track_caller]
pub fn assert_nothing_published(workspace: &Workspace) {
    assert_eq!(tree::find(&workspace.out(), "{*.deb,InRelease}"), Vec::<PathBuf>::new());
}

/// Builds on the host note their runs in a file, which tells more surely than any message what was compiled.
pub struct Journal(PathBuf);

impl Journal {
    pub fn of(workspace: &Workspace) -> Self {
        Self(workspace.path("journal"))
    }

    /// A line of shell that notes a word.
    pub fn note(&self, word: &str) -> String {
        format!("echo {word} >>{}", self.0.display())
    }

    /// The words since the last call, sorted.
    pub fn take(&self) -> Vec<String> {
        let mut words: Vec<String> =
            std::fs::read_to_string(&self.0).unwrap_or_default().lines().map(Into::into).collect();
        write(&self.0, "");
        words.sort();
        words
    }
}

/// A per-target recipe that notes each target, runs `steps`, and installs a file named after the target.
pub fn noted_recipe(workspace: &Workspace, name: &str, steps: &str) {
    let note = Journal::of(workspace).note(&format!("{name}-$GFX"));
    let run = format!("{note}\n{steps}\necho \"$GFX\" >\"$DESTDIR$PREFIX/{name}-$GFX.txt\"");
    let build =
        format!("system = \"script\"\nper-target = true\nrun = '''\n{run}\n'''\n[audit]\nallow = [\"gpu-code\"]");
    workspace.local_recipe(name, &build);
}

/// Makes a root file system of this machine's bash and cat.
pub fn small_root(folder: &Path) {
    let make = r#"mkdir -p "$1"; cd "$1"; mkdir -p usr etc bin; echo inside >etc/place
        cp /bin/bash bin/sh; cp /bin/cat bin
        cp --parents $(ldd /bin/bash /bin/cat | grep -o '/[^ ]*\.so[^ ]*' | sort -u) ."#;
    sh(make).arg(folder).run().ok();
}

/// A workspace whose one recipe runs `script` in the root `made`, and ships what that prints as `report`.
pub fn reporting(script: &str, roots: &str) -> Workspace {
    let workspace = workspace();
    let build = format!("system = \"script\"\nrun = '''\nexec >\"$DESTDIR$PREFIX/report\"\n{script}\n'''");
    workspace.local_recipe("tool", &build).replace("arch-matrix.toml", "glibc =", "root = \"made\"\nglibc =");
    workspace.matrix(roots);
    workspace
}

/// The key of the plan's first task.
pub fn task_key(workspace: &Workspace) -> serde_json::Value {
    workspace.run(["plan", "--json"]).ok().json()["tasks"][0]["key"].clone()
}

/// The `resolvedDependencies` of the first statement of provenance, as text.
pub fn materials(workspace: &Workspace) -> String {
    use base64::Engine;
    let envelope = fs_err::read(workspace.published("stable/provenance", "amdrocm-7.14.0.intoto.jsonl")).unwrap();
    let envelope: serde_json::Value = serde_json::from_slice(&envelope).unwrap();
    let payload = base64::prelude::BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    let statement: serde_json::Value = serde_json::from_slice(&payload).unwrap();
    statement["predicate"]["buildDefinition"]["resolvedDependencies"].to_string()
}
