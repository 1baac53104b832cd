//! One commit of a git repository: only that commit, and of it only the wanted folders.

use std::path::Path;

use crate::archive::unpack;
use crate::build::Builder;
use crate::build::log::Log;
use crate::model::{Digest, Error, Fault, Result};
use crate::store::cache::Cache;
use crate::store::http;
use crate::sys::{atomic, credentials, process};

pub struct Checkout<'a> {
    pub url: &'a str,
    pub rev: &'a str,
    pub submodules: bool,
    /// Empty for the whole tree. Files at the top always come along.
    pub folders: &'a [String],
}

impl Builder<'_> {
    /// The cache keeps a checkout as an archive, whose checksum shows any damage.
    pub(super) fn git_checkout(&self, wanted: &Checkout<'_>, into: &Path, log: &Log) -> Result<()> {
        let name = format!("git-{}", Digest::of_value(&(wanted.rev, wanted.submodules, wanted.folders)));
        let archive = self.cache.path("downloads").join(&name);
        let _lock = self.cache.lock(&name, || {})?;
        if archive.exists() && unpack(&archive, into).is_ok() {
            Cache::mark_used(&archive);
            return Ok(());
        }
        atomic::remove_tree(into)?;
        self.downloads().refuse_if_offline("this commit is not in the cache")?;
        let folder = self.cache.temporary_folder()?;
        wanted.fetch(folder.path(), log)?;

        let mut file = self.cache.temporary()?;
        let mut encoder = zstd::Encoder::new(&mut file, 1)?;
        encoder.include_checksum(true)?;
        let mut tar = tar::Builder::new(encoder);
        tar.follow_symlinks(false);
        tar.sparse(false);
        tar.mode(tar::HeaderMode::Deterministic);
        for entry in walkdir::WalkDir::new(folder.path())
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let path = entry?.into_path();
            tar.append_path_with_name(&path, path.strip_prefix(folder.path()).unwrap_or(&path))?;
        }
        tar.into_inner()?.finish()?;
        atomic::keep(file, &archive)?;
        unpack(&archive, into)
    }
}

impl Checkout<'_> {
    fn fetch(&self, folder: &Path, log: &Log) -> Result<()> {
        let command = |arguments: &[&str]| {
            let mut command = credentials::with_logins("git");
            // This service's credential helper signs in with the cloud's own keys.
            if self.url.contains("codecommit") {
                command.envs(std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_")));
            }
            // Line endings and hooks of the user's own must not change what is built.
            command.args([
                "-c",
                "core.autocrlf=false",
                "-c",
                "core.hooksPath=/dev/null",
                "-c",
                "advice.detachedHead=false",
            ]);
            if self.url.starts_with('/') || self.url.starts_with("file:") {
                command.args(["-c", "protocol.file.allow=always"]);
            }
            for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
                command.env_remove(inherited);
            }
            command.args(arguments).current_dir(folder).env("GIT_TERMINAL_PROMPT", "0");
            command
        };
        let git = |arguments: &[&str], what: &str| log.run(&mut command(arguments), what);
        let retried = |arguments: &[&str], what: &str| {
            let again =
                |error: Error| if error.fault == Fault::Interrupted { Err(error) } else { git(arguments, what) };
            git(arguments, what).or_else(again).or_else(again)
        };
        let format = if self.rev.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        git(&["init", "--quiet", format], "making a git folder")?;
        git(&["remote", "add", "origin", self.url], "naming the git remote")?;
        let folders: Vec<&str> = self.folders.iter().map(String::as_str).collect();
        let mut fetch = vec!["fetch", "--no-tags", "--no-recurse-submodules", "origin"];
        if !folders.is_empty() {
            git(&[&["sparse-checkout", "set", "--cone", "--"], &folders[..]].concat(), "choosing the folders")?;
            fetch.push("--filter=blob:none");
        }
        let what = format!("fetching {:.12} from {}", self.rev, http::shown(self.url));
        // An old server gives out only whole branches.
        retried(&[&fetch[..], &["--depth=1", self.rev]].concat(), &what)
            .or_else(|error| git(&fetch, &what).map_err(|_| error))?;
        retried(&["checkout", "--quiet", "--detach", self.rev], &format!("checking out {:.12}", self.rev))?;

        let listed =
            process::output(&mut command(&[&["ls-files", "--stage", "-z", "--"], &folders[..]].concat()), &[])?;
        if self.submodules && listed.split(|&byte| byte == 0).any(|row| row.starts_with(b"160000 ")) {
            let update = |depth: &[&'static str]| {
                [&["submodule", "update", "--init", "--recursive"], depth, &["--"], &folders[..]].concat()
            };
            git(&update(&["--depth=1"]), "fetching submodules")
                .or_else(|_| retried(&update(&[]), "fetching submodules"))?;
        }
        Ok(())
    }
}
