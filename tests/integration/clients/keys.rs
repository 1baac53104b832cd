//! The key of a first build, and of a repository that someone else signed.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::harness::{Client, Execute, Manager, Workspace, other_key, require, tree};

fn secrets_under(folder: &Path) -> Vec<PathBuf> {
    let is_secret = |path: &PathBuf| String::from_utf8_lossy(&fs_err::read(path).unwrap()).contains("PRIVATE KEY");
    tree::find(folder, "*").into_iter().filter(is_secret).collect()
}

#[test]
fn a_first_build_makes_a_private_development_key_and_says_so() {
    let workspace = Workspace::new();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]);
    let first = workspace.keyless().arg("build").run().ok().stderr_has("development key");
    let secrets = secrets_under(workspace.root());
    assert!(secrets.len() == 1 && !secrets[0].starts_with(workspace.out()), "{secrets:?}");
    assert_eq!(secrets[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);
    first.says(secrets[0].file_name().unwrap().to_str().unwrap());

    let public_key = workspace.read("repo-out/key.asc");
    workspace.keyless().args(["build", "--release", "2"]).run().ok();
    assert_eq!((secrets_under(workspace.root()), workspace.read("repo-out/key.asc")), (secrets, public_key));

    require!("root", "apt-get");
    Client::new(Manager::Apt).with(&workspace.out(), "stable").install(&["amdrocm-notes"]).ok();
}

#[test]
fn a_repository_that_another_key_signed_is_left_as_it_is() {
    let workspace = Workspace::new();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]).build(&[]);
    let before = tree::listing(&workspace.out());

    workspace.keyless().args(["build", "--release", "2", "--key"]).arg(other_key()).run().fails().says("signed by");
    workspace.keyless().args(["build", "--release", "2"]).run().fails().says("signed by");
    tree::assert_matches(&workspace.out(), &before);
    assert_eq!(secrets_under(workspace.root()), Vec::<PathBuf>::new(), "no key was made in vain");
}
