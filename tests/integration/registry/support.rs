//! Small repositories with images, and what clients need to check them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Containers, Execute, Repo, Run, TARGETS, Workspace, rockpkg, shared, tree};

/// The image `sdk` for two targets and for both, with no base. Nothing is built yet.
pub fn workspace() -> Repo {
    let repo = Repo::of(Workspace::with_matrix(&TARGETS, &["debian12"]));
    repo.per_target("krylov").matrix("[output]\nformats = []\n\n[images.sdk]\nbase = \"scratch\"");
    repo
}

/// It has no web address. `stable` has 7.14.0 and 7.14.1, and `snapshots/first` has 7.14.0.
pub fn built() -> PathBuf {
    shared("registry-images", |folder| {
        let repo = workspace();
        for words in ["build", "repo snapshot first", "build --version 7.14.1"] {
            repo.rockpkg(words).ok();
        }
        tree::copy(&repo.out(), folder);
    })
}

/// A copy of `built` that a test may change.
pub fn copy() -> Repo {
    let repo = workspace();
    tree::copy(&built(), &repo.out());
    repo
}

/// The manifest of a tag of `stable/sdk`.
pub fn manifest_file(out: &Path, tag: &str) -> PathBuf {
    out.join("stable/oci/sdk/manifests").join(tag)
}

/// The digest and the file of that manifest's last layer.
pub fn last_layer(out: &Path, tag: &str) -> (String, PathBuf) {
    let manifest: Value = serde_json::from_slice(&fs_err::read(manifest_file(out, tag)).unwrap()).unwrap();
    let digest = manifest["layers"].as_array().unwrap().last().unwrap()["digest"].as_str().unwrap();
    (digest.into(), out.join("stable/oci/blobs").join(digest.replace(':', "/")))
}

/// It takes only what the key has signed. With `signed_prefix`, that is for another address than `prefix`.
pub fn policy(prefix: &str, key: &Path, signed_prefix: Option<&str>) -> Value {
    let mut rule = json!({ "type": "signedBy", "keyType": "GPGKeys", "keyPath": key });
    if let Some(signed) = signed_prefix {
        rule["signedIdentity"] = json!({ "type": "remapIdentity", "prefix": prefix, "signedPrefix": signed });
    }
    json!({ "default": [{ "type": "reject" }], "transports": { "docker": { prefix: [rule] } } })
}

/// Has skopeo fetch all of an image, under the policy.
pub fn fetch_image(containers: &Containers, name: &str) -> Run {
    containers.skopeo().args(["copy", "--src-tls-verify=false", &format!("docker://{name}"), "dir:fetched"]).run()
}

/// `repo push`, with no key and with none of this machine's logins. The flags are split at spaces.
pub fn push_command(out: &Path, destination: &str, flags: &str) -> Command {
    let mut command = rockpkg();
    command.args(["repo", "push", &format!("docker://{destination}"), "--out"]).arg(out).args(flags.split_whitespace());
    command.env("REGISTRY_AUTH_FILE", out.join("no-logins"));
    command
}

pub fn push(out: &Path, destination: &str, flags: &str) -> Run {
    push_command(out, destination, flags).run()
}
