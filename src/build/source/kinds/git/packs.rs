//! Checkouts that machines share through a bucket, as git's own packs: one for the commit, and one for each submodule.
//! git names each object of a pack by its hash, so what is checked out from one is the pinned commit or nothing.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::model::{Digest, Error, Result};
use crate::store::cache::{Cache, CacheBucket};
use crate::sys::process;
use crate::sys::process::Supervised;

pub struct Packs<'a> {
    pub cache: &'a Cache,
    pub bucket: &'a CacheBucket,
    pub git: &'a dyn Fn(&[&str]) -> Command,
    pub submodules: bool,
}

/// A commit's files in a folder. `folders` is empty for the whole tree.
#[derive(Clone, Copy)]
pub struct Checkout<'a> {
    pub top: &'a Path,
    pub rev: &'a str,
    pub folders: &'a [&'a str],
}

impl Checkout<'_> {
    pub fn object_format(self) -> &'static str {
        if self.rev.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" }
    }

    fn path_in_bucket(self) -> String {
        format!("git/{}-{}", self.rev, Digest::of_value(&self.folders).short())
    }
}

impl Packs<'_> {
    pub fn upload(&self, checkout: Checkout<'_>) -> Result<()> {
        self.bucket.try_upload(&checkout.path_in_bucket(), || self.pack(checkout));
        let mut submodules = self.submodules_of(checkout)?.into_iter();
        submodules.try_for_each(|(top, rev)| self.upload(Checkout { top: &top, rev: &rev, folders: &[] }))
    }

    /// Returns whether the bucket had all of it. If not, the folder may hold a part.
    pub fn download(&self, checkout: Checkout<'_>) -> Result<bool> {
        let unpack = |pack| self.unpack(pack, checkout);
        if !self.bucket.try_download(&checkout.path_in_bucket(), &self.cache.path("tmp"), unpack) {
            return Ok(false);
        }
        for (top, rev) in self.submodules_of(checkout)? {
            if !self.download(Checkout { top: &top, rev: &rev, folders: &[] })? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn command(&self, checkout: Checkout<'_>, arguments: &[&str]) -> Command {
        let mut command = (self.git)(arguments);
        command.current_dir(checkout.top);
        command
    }

    fn run(&self, checkout: Checkout<'_>, arguments: &[&str]) -> Result<Vec<u8>> {
        process::output(&mut self.command(checkout, arguments), &[])
    }

    /// For input and output that may not fit in memory.
    fn filter(&self, checkout: Checkout<'_>, arguments: &[&str], input: &NamedTempFile) -> Result<NamedTempFile> {
        let (mut command, output) = (self.command(checkout, arguments), self.cache.temporary()?);
        command.stdin(input.reopen()?).stdout(output.reopen()?).stderr(std::process::Stdio::null());
        let status = Supervised::start(&mut command)?.wait()?;
        if status.success() { Ok(output) } else { Err(Error::job(format!("`git {}` failed ({status})", arguments[0]))) }
    }

    /// It holds the commit, its trees, and those of its files that were fetched. It has no address and no history.
    fn pack(&self, checkout: Checkout<'_>) -> Result<NamedTempFile> {
        let list = ["rev-list", "--objects", "--no-walk", "--missing=allow-any", "--no-object-names", checkout.rev];
        let objects = self.filter(checkout, &list, &self.cache.temporary()?)?;
        self.filter(checkout, &["pack-objects", "--quiet", "--stdout"], &objects)
    }

    fn unpack(&self, pack: NamedTempFile, checkout: Checkout<'_>) -> Result<()> {
        self.run(checkout, &["init", "--quiet", checkout.object_format()])?;
        if !checkout.folders.is_empty() {
            self.run(checkout, &[&["sparse-checkout", "set", "--cone", "--"], checkout.folders].concat())?;
        }
        self.filter(checkout, &["index-pack", "--stdin"], &pack)?;
        self.run(checkout, &["read-tree", "-m", "-u", checkout.rev])?;
        // Some versions of git succeed although a file's object is missing.
        match self.run(checkout, &["ls-files", "--deleted"])?.is_empty() {
            true => Ok(()),
            false => Err(Error::job("it lacks files of the commit")),
        }
    }

    /// The folder and commit of each one that `git submodule update` would check out.
    fn submodules_of(&self, checkout: Checkout<'_>) -> Result<Vec<(PathBuf, String)>> {
        if !self.submodules {
            return Ok(Vec::new());
        }
        let listed = self.run(checkout, &[&["ls-files", "--stage", "-z", "--"], checkout.folders].concat())?;
        // `160000 COMMIT STAGE<tab>PATH`
        let submodule = |row: &[u8]| {
            let (fields, path) = row.strip_prefix(b"160000 ")?.split_at_checked(checkout.rev.len() + 3)?;
            let rev = String::from_utf8_lossy(&fields[..checkout.rev.len()]).into_owned();
            Some((checkout.top.join(OsStr::from_bytes(path)), rev))
        };
        let mut found: Vec<_> = listed.split(|&byte| byte == 0).filter_map(submodule).collect();
        if !found.is_empty() {
            let settings = self.run(checkout, &["config", "--file", ".gitmodules", "--list", "-z"])?;
            let settings = String::from_utf8_lossy(&settings);
            let settings = || settings.split('\0');
            for name in settings().filter_map(|setting| setting.strip_suffix(".update\nnone")) {
                let path = settings().find_map(|setting| setting.strip_prefix(name)?.strip_prefix(".path\n"));
                found.retain(|(top, _)| path.is_none_or(|path| *top != checkout.top.join(path)));
            }
        }
        Ok(found)
    }
}
