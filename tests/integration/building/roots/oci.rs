//! OCI layouts with chosen layers.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use crate::building::support::small_root;
use crate::harness::{Execute, Registry, scratch, sh, write};

/// A gzipped layer with a shell.
pub fn base_layer() -> Vec<u8> {
    let folder = scratch();
    small_root(&folder.path().join("root"));
    sh("tar -c -C root . | gzip -1 >layer").current_dir(folder.path()).run().ok();
    fs_err::read(folder.path().join("layer")).unwrap()
}

/// A layer of members in this order: `folder/`, `link -> target`, `link => original`, or `file`, which holds `content`.
pub fn layer(content: &str, members: &[&str]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for member in members {
        let (mut header, words) = (Header::new_gnu(), Vec::from_iter(member.split(' ')));
        let (kind, mode, data) = match words[..] {
            [_, "->", _] => (EntryType::Symlink, 0o777, ""),
            [_, "=>", _] => (EntryType::Link, 0o644, ""),
            [name] if name.ends_with('/') => (EntryType::Directory, 0o555, ""),
            [name] if name.ends_with("shadow") => (EntryType::Regular, 0, content),
            _ => (EntryType::Regular, 0o4755, content),
        };
        // The tar crate's own setter refuses names that climb.
        header.as_old_mut().name[..words[0].len()].copy_from_slice(words[0].as_bytes());
        words.get(2).inspect(|target| header.set_link_name_literal(target).unwrap());
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(data.len() as u64);
        header.set_cksum();
        archive.append(&header, data.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub struct Layout(pub PathBuf);

impl Layout {
    fn blob(&self, kind: &str, bytes: &[u8]) -> Value {
        let digest = hex::encode(Sha256::digest(bytes));
        write(self.0.join("blobs/sha256").join(&digest), bytes);
        json!({ "mediaType": format!("application/vnd.oci.image.{kind}"), "digest": format!("sha256:{digest}"), "size": bytes.len() })
    }

    /// Returns the descriptor of its manifest.
    pub fn image(&self, architecture: &str, layers: &[Vec<u8>]) -> Value {
        let env = ["PATH=/opt/toolset/bin:/bin", "TOOLSET=13", "HOME=/root"];
        let config = json!({ "architecture": architecture, "os": "linux", "config": { "Env": env }, "rootfs": { "type": "layers", "diff_ids": [] } });
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "config": self.blob("config.v1+json", config.to_string().as_bytes()),
            "layers": Vec::from_iter(layers.iter().map(|layer| self.blob("layer.v1.tar+gzip", layer))),
        });
        let mut descriptor = self.blob("manifest.v1+json", manifest.to_string().as_bytes());
        descriptor["platform"] = json!({ "architecture": architecture, "os": "linux" });
        descriptor
    }

    /// Each tag names an index of its images.
    pub fn tag(&self, tags: &[(&str, &[Value])]) {
        let index = |images: &[Value]| json!({ "schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": images });
        let tagged = tags.iter().map(|(tag, images)| {
            let mut descriptor = self.blob("index.v1+json", index(images).to_string().as_bytes());
            descriptor["annotations"] = json!({ "org.opencontainers.image.ref.name": tag });
            descriptor
        });
        write(self.0.join("index.json"), index(&Vec::from_iter(tagged)).to_string());
        write(self.0.join("oci-layout"), r#"{"imageLayoutVersion":"1.0.0"}"#);
    }
}

pub fn skopeo_copy(flags: &[&str], from: &str, to: &str) {
    Command::new("skopeo").args(["--insecure-policy", "copy", "--quiet"]).args(flags).args([from, to]).run().ok();
}

pub fn push(registry: &Registry, layout: &Path, format: &str, name: &str) {
    let flags = ["--all", "--format", format, "--dest-tls-verify=false", "--dest-creds", Registry::LOGIN];
    skopeo_copy(&flags, &format!("oci:{}", layout.display()), &format!("docker://{}/{name}", registry.host));
}

pub fn log_in(registry: &Registry, auth_file: &Path) {
    let (user, password) = Registry::LOGIN.split_once(':').unwrap();
    let mut command = Command::new("skopeo");
    command.args(["login", "--tls-verify=false", "--username", user, "--password", password, "--authfile"]);
    command.arg(auth_file).arg(&registry.host).run().ok();
}
