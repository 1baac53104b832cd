//! Workspaces that make images alone, a small base, and a look into what they publish.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::building::support::small_root;
use crate::harness::{Execute, TARGETS, Workspace, sh, shared, tree};

/// `keys` follow `[images.sdk]`.
pub fn workspace(keys: &str) -> Workspace {
    let workspace = Workspace::with_matrix(&TARGETS, &["debian12"]);
    workspace.matrix(&format!("[output]\nformats = []\n[images.sdk]\n{keys}"));
    workspace
}

/// A per-target recipe with a shared file, and a program `which-<name>` that is an alternative and prints its target.
pub fn switched(workspace: &Workspace, name: &str, more: &str) {
    let build = format!(
        r#"system = "script"
per-target = true
{more}
run = '''
cd "$DESTDIR$PREFIX"; mkdir -p bin lib include
echo host >lib/{name}.txt; echo header >include/{name}.h
printf '#!/bin/sh\necho %s\n' "$GFX" >bin/which-{name}; chmod +x bin/which-{name}
'''
[package.target]
files = ["bin/**"]
[audit]
allow = ["gpu-code", "libraries"]"#
    );
    workspace.local_recipe(name, &build);
}

/// An OCI layout that umoci made, with a shell. Its `/opt` is a link, and `/srv` is not root's.
pub fn base() -> PathBuf {
    let make = r#"cd root; mkdir -p var/opt var/lib/dpkg srv; ln -s var/opt opt; chmod 1777 var/opt; chmod 750 srv
        echo ID=ubuntu >etc/os-release
        printf 'Package: libnuma1\nVersion: 2.0.18-1\n' >var/lib/dpkg/status
        tar -cf ../layer.tar --owner=0 --group=0 --exclude=./srv .
        tar -rf ../layer.tar --owner=1000 --group=50 ./srv; cd ..
        umoci init --layout base; umoci new --image base:1; umoci raw add-layer --image base:1 layer.tar
        umoci config --image base:1 --config.env PATH=/bin --config.env LANG=C --config.user 1000 \
            --config.entrypoint /bin/sh --config.cmd=-i --config.workingdir /srv \
            --config.label team=base --config.label org.opencontainers.image.revision=base
        umoci gc --layout base"#;
    let folder = shared("small-base", |folder| {
        small_root(&folder.join("root"));
        sh(make).current_dir(folder).run().ok();
    });
    folder.join("base")
}

pub fn on_base(keys: &str) -> Workspace {
    let workspace = workspace(&format!("base = \"oci:base\"\n{keys}"));
    tree::copy(&base(), &workspace.path("base"));
    workspace
}

/// The tags of `sdk` in `stable` that hold a whole version.
pub fn tags(workspace: &Workspace) -> Vec<String> {
    let files = tree::find(&workspace.out(), "7.14.*-*")
        .into_iter()
        .filter(|file| file.parent().unwrap().ends_with("manifests"));
    files.map(|file| file.file_name().unwrap().to_str().unwrap().into()).collect()
}

pub struct Image {
    blobs: PathBuf,
    pub manifest: Value,
}

fn json_in(file: &Path) -> Value {
    serde_json::from_slice(&fs_err::read(file).unwrap()).unwrap()
}

impl Image {
    /// `name` is such as `stable/sdk:7.14-gfx942`.
    pub fn published(workspace: &Workspace, name: &str) -> Self {
        let (channel, tagged) = name.split_once('/').unwrap();
        let folder = workspace.out().join(channel).join("oci");
        Self { manifest: json_in(&folder.join(tagged.replace(':', "/manifests/"))), blobs: folder.join("blobs/sha256") }
    }

    pub fn in_layout(folder: &Path) -> Self {
        let mut image = Self { manifest: json_in(&folder.join("index.json")), blobs: folder.join("blobs/sha256") };
        image.manifest = json_in(&image.blob(&image.manifest["manifests"][0]));
        image
    }

    pub fn blob(&self, descriptor: &Value) -> PathBuf {
        self.blobs.join(&descriptor["digest"].as_str().unwrap()["sha256:".len()..])
    }

    pub fn config(&self) -> Value {
        json_in(&self.blob(&self.manifest["config"]))
    }

    pub fn env(&self) -> BTreeMap<String, String> {
        let pair = |setting: &Value| setting.as_str()?.split_once('=').map(|(name, value)| (name.into(), value.into()));
        self.config()["config"]["Env"].as_array().unwrap().iter().filter_map(pair).collect()
    }

    /// Their descriptors.
    pub fn layers(&self) -> &[Value] {
        self.manifest["layers"].as_array().unwrap()
    }

    /// What GNU tar lists in a layer: `drwxr-xr-x 0/0 opt/`.
    pub fn members(&self, layer: usize) -> Vec<String> {
        let listed = Command::new("tar").args(["--numeric-owner", "-tvf"]).arg(self.blob(&self.layers()[layer])).run();
        let member = |line: &String| {
            let words = Vec::from_iter(line.split_whitespace());
            [&words[..2], &words[5..]].concat().join(" ")
        };
        listed.ok().lines().iter().map(member).collect()
    }

    /// The names of the files and links in a layer.
    pub fn names(&self, layer: usize) -> Vec<String> {
        let name = |member: &String| member.split(' ').nth(2).unwrap().rsplit('/').next().unwrap().to_owned();
        self.members(layer).iter().map(name).filter(|name| !name.is_empty()).collect()
    }
}
