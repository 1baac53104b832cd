//! `git`: one commit of a repository, without its history and with only the wanted folders.

mod packs;

use std::path::Path;
use std::process::Command;

use self::packs::{Checkout, Packs};
use crate::archive::unpack;
use crate::build::log::Log;
use crate::build::source::provider::{Fetcher, HostProgram, SourceOrigin, SourceProvider, public_url};
use crate::model::{Digest, Error, Fault, Result};
use crate::plan::Task;
use crate::store::cache::{Cache, StatCache};
use crate::store::http;
use crate::sys::{atomic, credentials, env, process};

pub struct GitSource<'a> {
    pub url: &'a str,
    pub rev: &'a Result<String>,
    /// `rev` as it was written, which may be a branch or a tag.
    pub reference: &'a str,
    pub submodules: bool,
    /// Empty for the whole tree. Files at the top are always included.
    pub folders: &'a [String],
}

impl SourceProvider for GitSource<'_> {
    fn id(&self, _: &Task, _: &Cache, _: &StatCache<Digest>) -> Result<String> {
        Ok(format!("git:{}:{}", self.rev()?, Digest::of_value(&(self.submodules, self.folders)).short()))
    }

    fn fetch(&self, task: &Task, fetcher: Fetcher<'_>, into: &Path) -> Result<()> {
        self.check_out_cached(fetcher, into).map_err(|error| error.at(&task.build.source.pin_span))
    }

    fn unpinned(&self) -> Option<&Error> {
        self.rev.as_ref().err()
    }

    fn find_pin(&self, _: &Task, _: Fetcher<'_>) -> Result<Option<String>> {
        let (name, tagged_commit) = (self.reference, format!("{}^{{}}", self.reference));
        let listed = process::output(&mut self.git(&["ls-remote", self.url, name, &tagged_commit]), &[])?;
        let listed = String::from_utf8_lossy(&listed);
        let refs: Vec<(&str, &str)> = listed.lines().filter_map(|line| line.split_once('\t')).collect();
        // In git's own order. An annotated tag's first line has the id of the tag, not of its commit.
        let names = [
            name.into(),
            format!("refs/tags/{tagged_commit}"),
            format!("refs/tags/{name}"),
            format!("refs/heads/{name}"),
        ];
        let found = names.iter().find_map(|wanted| refs.iter().find(|(_, name)| name == wanted));
        Ok(found.map(|(commit, _)| {
            format!("a branch or tag can move; for what `{name}` is now, write:\nrev = \"{commit}\"")
        }))
    }

    fn origin(&self, task: &Task) -> SourceOrigin {
        SourceOrigin {
            name: task.recipe.clone(),
            uri: public_url(self.url).zip(self.rev().ok()).map(|(url, rev)| format!("git+{url}@{rev}")),
        }
    }

    fn digest_algorithm(&self) -> &'static str {
        "gitCommit"
    }

    fn host_program(&self) -> Option<HostProgram> {
        Some(HostProgram { name: "git", package: "git" })
    }
}

impl GitSource<'_> {
    fn rev(&self) -> Result<&str> {
        self.rev.as_deref().map_err(Clone::clone)
    }

    /// The cache keeps a checkout as an archive, whose checksum shows any damage.
    fn check_out_cached(&self, Fetcher { downloads, log }: Fetcher<'_>, into: &Path) -> Result<()> {
        let cache = downloads.cache;
        let name = format!("git-{}", Digest::of_value(&(self.rev()?, self.submodules, self.folders)));
        let archive = cache.path("downloads").join(&name);
        let _lock = cache.lock(&name, || {})?;
        if archive.exists() && unpack(&archive, into).is_ok() {
            Cache::mark_used(&archive);
            return Ok(());
        }
        atomic::remove_tree(into)?;
        let (folder, folders) = (cache.temporary_folder()?, Vec::from_iter(self.folders.iter().map(String::as_str)));
        let (checkout, git) =
            (Checkout { top: folder.path(), rev: self.rev()?, folders: &folders }, |words: &[&str]| self.git(words));
        let packs = cache.bucket.as_ref().map(|bucket| Packs { cache, bucket, git: &git, submodules: self.submodules });
        if !packs.as_ref().map_or(Ok(false), |packs| packs.download(checkout))? {
            downloads.refuse_if_offline("this commit is not in the cache")?;
            atomic::remove_tree(checkout.top)?;
            fs_err::create_dir(checkout.top)?;
            self.check_out(checkout, log)?;
            packs.iter().try_for_each(|packs| packs.upload(checkout))?;
        }
        write_archive(folder.path(), &archive, cache)?;
        unpack(&archive, into)
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = credentials::with_logins("git");
        // CodeCommit's credential helper needs the AWS credentials.
        if self.url.contains("codecommit") {
            command.envs(env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_")));
        }
        // The user's line-ending settings and hooks must not change what is built.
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
        command.args(arguments).env("GIT_TERMINAL_PROMPT", "0");
        command
    }

    fn check_out(&self, checkout: Checkout<'_>, log: &Log) -> Result<()> {
        let Checkout { top, rev, folders } = checkout;
        let command = |arguments: &[&str]| {
            let mut command = self.git(arguments);
            command.current_dir(top);
            command
        };
        let git = |arguments: &[&str], what: &str| log.run(&mut command(arguments), what);
        let retried = |arguments: &[&str], what: &str| {
            let again =
                |error: Error| if error.fault == Fault::Interrupted { Err(error) } else { git(arguments, what) };
            git(arguments, what).or_else(again).or_else(again)
        };
        git(&["init", "--quiet", checkout.object_format()], "making a git folder")?;
        git(&["remote", "add", "origin", self.url], "naming the git remote")?;
        let mut fetch = vec!["fetch", "--no-tags", "--no-recurse-submodules", "origin"];
        if !folders.is_empty() {
            git(&[&["sparse-checkout", "set", "--cone", "--"], folders].concat(), "choosing the folders")?;
            fetch.push("--filter=blob:none");
        }
        let what = format!("fetching {:.12} from {}", rev, http::shown(self.url));
        // An old server cannot send a single commit, only whole branches.
        retried(&[&fetch[..], &["--depth=1", rev]].concat(), &what)
            .or_else(|error| git(&fetch, &what).map_err(|_| error))?;
        retried(&["checkout", "--quiet", "--detach", rev], &format!("checking out {:.12}", rev))?;

        let listed = process::output(&mut command(&[&["ls-files", "--stage", "-z", "--"], folders].concat()), &[])?;
        if self.submodules && listed.split(|&byte| byte == 0).any(|row| row.starts_with(b"160000 ")) {
            let update = |depth: &[&'static str]| {
                [&["submodule", "update", "--init", "--recursive"], depth, &["--"], folders].concat()
            };
            git(&update(&["--depth=1"]), "fetching submodules")
                .or_else(|_| retried(&update(&[]), "fetching submodules"))?;
        }
        Ok(())
    }
}

fn write_archive(folder: &Path, archive: &Path, cache: &Cache) -> Result<()> {
    let mut file = cache.temporary()?;
    let mut encoder = zstd::Encoder::new(&mut file, 1)?;
    encoder.include_checksum(true)?;
    let mut tar = tar::Builder::new(encoder);
    tar.follow_symlinks(false);
    tar.sparse(false);
    tar.mode(tar::HeaderMode::Deterministic);
    for entry in
        walkdir::WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".git")
    {
        let path = entry?.into_path();
        tar.append_path_with_name(&path, path.strip_prefix(folder).unwrap_or(&path))?;
    }
    tar.into_inner()?.finish()?;
    atomic::persist(file, archive)
}
