//! Brings a task's source into a folder, and patches it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{artifacts, git};
use crate::archive::unpack;
use crate::build::cache::TaskState;
use crate::build::downloads::download_url;
use crate::build::exec::work;
use crate::build::log::Log;
use crate::build::{Builder, apt, scan};
use crate::model::{Context, Digest, Error, FileList, Result, Span, limits, wording};
use crate::plan::Task;
use crate::store::http;
use crate::sys::{atomic, credentials, process, read_limited};
use crate::workspace::{SourceKind, System};

impl Builder<'_> {
    /// Makes these tasks' roots and downloads their sources, so that they can run with `--offline`.
    pub fn fetch_ahead(&self, states: &[TaskState], tasks: impl IntoIterator<Item = usize>) -> Result<()> {
        let mut fetched = BTreeSet::new();
        for (task, state) in tasks.into_iter().map(|index| (&self.tasks[index], &states[index])) {
            if task.build.system != System::Prebuilt {
                self.ready_root(&task.root)?;
            }
            let is_here = matches!(task.build.source.kind, SourceKind::Path(_) | SourceKind::Artifacts { .. });
            if !is_here && fetched.insert(&state.inputs.source) {
                let folder = self.cache.temporary_folder()?;
                self.fetch_source(task, None, &folder.path().join("src"), &Log::create(self.cache, &task.id)?)?;
                atomic::remove_tree(folder.path())?;
            }
        }
        Ok(())
    }

    /// Fills `into`, and returns the folder below it to build in.
    pub fn fetch_source(&self, task: &Task, tree: Option<&FileList>, into: &Path, log: &Log) -> Result<PathBuf> {
        let source = &task.build.source;
        let download = |sha256: &Digest, fetch: &dyn Fn(&Path) -> Result<()>| {
            let archive =
                self.downloads().get(*sha256, &source.pin_span, fetch).map_err(|error| error.at(&source.span))?;
            unpack_source(&archive, into).map_err(|error| error.at(&source.span))
        };
        match (&source.kind, tree) {
            (_, Some(tree)) => scan::lay_out(tree, &FileList::default(), into, Some(work::source_time()), self.cache)?,
            (SourceKind::Path(archive), None) => {
                unpack_source(archive, into).map_err(|error| error.at(&source.span))?
            }
            (SourceKind::Url { url, sha256 }, None) => download(sha256, &|to| download_url(url, *sha256, to))?,
            (SourceKind::Pypi { package, sha256 }, None) => {
                download(sha256, &|to| download_url(&pypi_url(package, *sha256, &source.pin_span)?, *sha256, to))?
            }
            (SourceKind::Debian { package, suite, sha256 }, None) => {
                let suite = suite.as_ref().or(task.root.debian_suite());
                download(sha256, &|to| apt::fetch_tarball(package, suite, *sha256, to, self.cache, log))?;
            }
            (SourceKind::Git { url, rev, submodules, folders }, None) => {
                let wanted = git::Checkout { url, rev, submodules: *submodules, folders };
                self.git_checkout(&wanted, into, log).map_err(|error| error.at(&source.pin_span))?;
            }
            (SourceKind::Artifacts { .. }, None) => artifacts::lay_out(task, into, self.cache)?,
        }
        if let Some((inner, span)) = &source.unpack {
            let outer = into.with_extension("outer");
            fs_err::rename(into, &outer)?;
            unpack_source(&inside(&outer, inner, span)?, into).map_err(|error| error.at(span))?;
            atomic::remove_tree(&outer)?;
        }
        for (patch, span) in &source.patches {
            // GNU patch itself refuses names that are absolute, climb with `..`, or pass through a link.
            let mut command = credentials::with_none("patch");
            command
                .args(["--strip=1", "--batch", "--forward", "--no-backup-if-mismatch", "--input"])
                .arg(patch)
                .current_dir(into);
            log.run(&mut command, &format!("applying {}", patch.display()))
                .map_err(|error| error.at(span).blame_input())?;
        }
        source.subdir.as_ref().map_or(Ok(into.to_owned()), |(subdir, span)| inside(into, subdir, span))
    }
}

fn inside(folder: &Path, relative: &str, span: &Span) -> Result<PathBuf> {
    let real = folder
        .join(relative)
        .canonicalize()
        .ok()
        .filter(|real| folder.canonicalize().is_ok_and(|top| real.starts_with(top)));
    real.map(|_| folder.join(relative)).ok_or_else(|| {
        let names = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned());
        let names: BTreeSet<String> = names.collect();
        Error::input(format!("the source has no `{relative}`"))
            .at(span)
            .help(format!("its top holds {}", wording::some_of(names, 12)))
    })
}

/// Unpacks an archive, without the one folder that wraps most of them.
fn unpack_source(archive: &Path, into: &Path) -> Result<()> {
    const PART_OF_A_PREFIX: [&str; 10] =
        ["bin", "etc", "include", "lib", "lib64", "libexec", "opt", "sbin", "share", "usr"];
    let whole = into.with_extension("unpacked");
    unpack(archive, &whole).context(|| "cannot unpack the source")?;
    let top = fs_err::read_dir(&whole)?.collect::<Result<Vec<_>, _>>()?;
    let wrapper = match &top[..] {
        [only] if only.file_type()?.is_dir() && !PART_OF_A_PREFIX.iter().any(|name| only.file_name() == *name) => {
            only.path()
        }
        _ => whole.clone(),
    };
    fs_err::rename(wrapper, into)?;
    atomic::remove_tree(&whole)
}

/// Finds the file with a checksum in the index that this machine's pip uses. `pip download` would
/// run an sdist's own code, and would take only wheels that fit this machine's Python.
fn pypi_url(package: &str, sha256: Digest, span: &Span) -> Result<String> {
    let index = pip_index()?;
    let project = package.split(['=', '<', '>', ' ']).next().unwrap_or(package).to_lowercase().replace(['_', '.'], "-");
    let address = format!("{}/{project}/", index.trim_end_matches('/'));
    let missing = || {
        Error::input(format!("the package index has no `{project}`"))
            .help("check the name with `pip index versions NAME`")
    };
    let (final_address, page) = http::get(&address)?.ok_or_else(missing)?;
    let page = String::from_utf8_lossy(&read_limited(page, &limits::INDEX)?).into_owned();
    let link = page.split(['"', '\'']).find(|text| text.ends_with(&format!("#sha256={sha256}")));
    link.and_then(|link| final_address.join(&link.replace("&amp;", "&")).ok()).map(String::from).ok_or_else(|| {
        Error::input(format!("no file of `{project}` has this checksum"))
            .at(span)
            .help("`pip download NAME==VERSION` and `sha256sum` give it")
    })
}

fn pip_index() -> Result<String> {
    let pip = |arguments: &[&str]| {
        let printed = process::output(
            credentials::with_logins("python3").args(["-m", "pip"]).args(arguments).env("COLUMNS", "10000"),
            &[],
        )?;
        Ok::<_, Error>(String::from_utf8_lossy(&printed).into_owned())
    };
    let settings = pip(&["config", "list"])?;
    let set = |section| settings.lines().find_map(|line| line.strip_prefix(&format!("{section}.index-url=")));
    if let Some(url) = [":env:", "download", "global"].into_iter().find_map(set) {
        return Ok(url.trim_matches('\'').into());
    }
    // pip tells its built-in default only in its help.
    let help = pip(&["download", "--help"])?;
    let default =
        help.split("--index-url <url>").nth(1).and_then(|rest| rest.split("(default").nth(1)?.split(')').next());
    default
        .map(|url| url.trim_start_matches(':').trim().into())
        .ok_or_else(|| Error::job("cannot tell which index pip uses").help("set PIP_INDEX_URL"))
}
