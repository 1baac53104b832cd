//! The file systems that builds run in.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use super::fetch::download_url;
use super::log::Log;
use super::scan::file_digest;
use super::{Builder, debian};
use crate::archive::{unpack, unpack_tar};
use crate::model::{Context, Digest, Error, Result};
use crate::store::{Cache, Memo, atomic, process};
use crate::workspace::{AptSource, Root, RootKind};

pub enum RootState {
    /// Its top folder: `/` for the host.
    Ready(PathBuf),
    NotMade(PathBuf),
}

impl Builder<'_> {
    /// Names a root that rockpkg makes by what it is made from, so that any machine knows it before making it.
    pub(super) fn root_id(&self, root: &Root, memo: &Memo<Digest>) -> Result<Option<Digest>> {
        let of_file = |path: &Path| {
            file_digest(path, memo)
                .map_err(|error| error.blame_input().at(&root.place).help("paths are relative to arch-matrix.toml"))
        };
        Ok(match &root.kind {
            RootKind::Host | RootKind::Path(_) => None,
            RootKind::Tarball(path) => Some(of_file(path)?),
            RootKind::Download { sha256, .. } => Some(*sha256),
            RootKind::Debian { suite, packages, repositories } => {
                let repositories = repositories
                    .iter()
                    .map(|source| Ok((&source.line, of_file(&source.key)?)))
                    .collect::<Result<Vec<_>>>()?;
                Some(Digest::of_value(&(suite, packages, repositories)))
            }
        })
    }

    pub fn root_state(&self, root: &Root) -> Result<RootState> {
        let memo = self.file_memo();
        let made = self.root_id(root, &memo)?.map(|id| self.cache.path(format!("roots/{}", id.short())));
        Ok(match (&root.kind, made) {
            (_, Some(folder)) if folder.is_dir() => RootState::Ready(folder),
            (_, Some(folder)) => RootState::NotMade(folder),
            (RootKind::Path(folder), None) if folder.join("usr").is_dir() => {
                RootState::Ready(fs_err::canonicalize(folder)?)
            }
            (RootKind::Path(folder), None) => {
                let error = Error::input(format!("{} is not a root file system", folder.display()));
                return Err(error
                    .at(&root.place)
                    .help("name the folder that holds `usr` and `etc`, relative to arch-matrix.toml"));
            }
            _ => RootState::Ready("/".into()),
        })
    }

    /// Makes the root if it is not there yet, and returns its top folder.
    pub(super) fn ready_root(&self, root: &Root) -> Result<PathBuf> {
        let folder = match self.root_state(root)? {
            RootState::Ready(folder) => {
                if folder.starts_with(self.cache.root()) {
                    Cache::mark_used(&folder);
                }
                return Ok(folder);
            }
            RootState::NotMade(folder) => folder,
        };
        let name = format!("root-{}", root.name);
        // By folder, since workspaces that share a cache may call one root by different names.
        let _lock = self.cache.lock(&format!("root-{}", folder.file_name().unwrap_or_default().display()), || {
            self.progress.note(&format!("waiting for another process to make the root `{}`", root.name))
        })?;
        if folder.is_dir() {
            return Ok(folder);
        }
        self.progress.note(&format!("making the root `{}`, once; this can take minutes", root.name));
        let (started, partial) = (Instant::now(), folder.with_extension("partial"));
        atomic::remove_tree(&partial)?;
        match &root.kind {
            RootKind::Debian { suite, packages, repositories } => {
                self.bootstrap(suite, packages, repositories, &partial, &Log::create(self.cache, &name)?)
            }
            RootKind::Download { url, sha256 } => {
                unpack(&self.downloaded(*sha256, &root.place, &|to| download_url(url, *sha256, to))?, &partial)
            }
            RootKind::Tarball(archive) => unpack(archive, &partial),
            RootKind::Host | RootKind::Path(_) => Ok(()),
        }
        .map_err(|error| error.at(&root.place))?;
        if !partial.join("usr").is_dir() {
            atomic::remove_tree(&partial)?;
            return Err(Error::input("this archive is not a root file system")
                .at(&root.place)
                .help("pack it with `usr` and `etc` at its top, as `tar -cf root.tar -C FOLDER .` does"));
        }
        rustix::fs::syncfs(fs_err::File::open(&partial)?).map_err(std::io::Error::from)?;
        fs_err::rename(&partial, &folder)?;
        Cache::mark_used(&folder);
        self.progress.note(&format!("made the root `{}` in {} s", root.name, started.elapsed().as_secs()));
        Ok(folder)
    }

    fn bootstrap(
        &self,
        suite: &str,
        packages: &BTreeSet<String>,
        repositories: &[AptSource],
        into: &Path,
        log: &Log,
    ) -> Result<()> {
        self.refuse_if_offline("this root is not in the cache")?;
        let mut command = Command::new("mmdebstrap");
        command
            .args(["--variant=apt", "--format=tar"])
            .args(packages.iter().map(|package| format!("--include={package}")));
        command.args([suite, "-"]).args(debian::mirror());
        if !repositories.is_empty() && debian::mirror().is_none() {
            return Err(Error::job("this machine's apt names no Debian mirror")
                .help("set ROCKPKG_DEBIAN_MIRROR to a mirror's address"));
        }
        // apt reads keys as another user, so they are copied to where anyone can.
        let keys = atomic::temporary_folder_in(&std::env::temp_dir())?;
        for (index, source) in repositories.iter().enumerate() {
            let key = fs_err::read(&source.key)?;
            let copy = keys
                .path()
                .join(format!("{index}.{}", if key.trim_ascii_start().starts_with(b"-----") { "asc" } else { "gpg" }));
            fs_err::File::create(&copy)?.write_all(&key)?;
            command.arg(format!("deb [signed-by={}] {}", copy.display(), source.line));
        }
        if process::find("mmdebstrap").is_none() {
            return Err(Error::job("a `debian` root is made with mmdebstrap, which is not installed")
                .help("install the package `mmdebstrap`"));
        }
        // Unpacking its tar output ourselves leaves files that we own, with or without root rights.
        let what = format!("bootstrapping Debian {suite}");
        let mut child = log.start(command.stdout(Stdio::piped()), &what)?;
        let mut output = child.0.stdout.take().ok_or_else(|| Error::job("mmdebstrap has no output"))?;
        unpack_tar(&mut output, into).context(|| &what)?;
        std::io::copy(&mut output, &mut std::io::sink())?;
        log.finish(child, &what)
    }
}
