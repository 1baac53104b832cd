//! The packages from the index that a `python` build installs, or builds with.

use std::path::Path;

use serde::Deserialize;

use super::package_index::{FileKind, IndexFile, IndexPage, offer, project_of};
use crate::archive::unpack;
use crate::build::downloads::Downloads;
use crate::model::{Error, Result, limits, wording};
use crate::plan::Task;
use crate::sys::{atomic, read_limited};
use crate::workspace::{Python, PythonPackage, System};

/// In the work folder. Each file is unpacked into a folder in it that is named by its checksum.
pub const PYTHON_PACKAGES: &str = "python-packages";

/// A wheel needs no compiler and no backend.
const PREFERENCE: [FileKind; 4] = [FileKind::Pure, FileKind::Fitting, FileKind::Sdist, FileKind::Other];

/// Fetches every pinned file. Which of a package's files fits is known only in the root.
pub fn fetch_python_packages(python: &Python, downloads: Downloads<'_>, work: &Path) -> Result<()> {
    let folder = work.join(PYTHON_PACKAGES);
    atomic::remove_tree(&folder)?;
    for PythonPackage { name, sha256, span } in python.packages() {
        for sha256 in sha256.clone()? {
            // One file may be both a dependency and a build dependency.
            if folder.join(sha256.to_string()).exists() {
                continue;
            }
            let download = |to: &Path| IndexPage::of(name, downloads)?.download(sha256, span, to, &to_paste);
            let file = downloads.get(sha256, name, span, &download);
            file.and_then(|file| unpack(&file, &folder.join(sha256.to_string()))).map_err(|error| error.at(span))?;
        }
    }
    Ok(())
}

/// Help with the entry to paste for a package that has no checksum.
pub fn find_python_pin(package: &PythonPackage, downloads: Downloads<'_>) -> Result<String> {
    to_paste(&IndexPage::of(&package.name, downloads)?)
}

fn to_paste(page: &IndexPage<'_>) -> Result<String> {
    Ok(offer(&page.newest(None, PREFERENCE)?, |file| entry(page.requirement, file)))
}

fn entry(requirement: &str, file: &IndexFile) -> String {
    let extras = requirement.split_once('[').and_then(|(_, rest)| rest.split_once(']'));
    let extras = extras.map(|(extras, _)| format!("[{extras}]")).unwrap_or_default();
    format!("{{ name = \"{}{extras}=={}\", sha256 = \"{}\" }},", project_of(requirement), file.version, file.sha256)
}

/// What `templates/build/python/install.py` leaves if it lacks packages.
#[derive(Deserialize)]
pub struct UnmetRequirements {
    /// The key of `[build.python]` that they belong under.
    key: String,
    /// The minor version of the root's Python.
    python: u8,
    unmet: Vec<Unmet>,
    pub is_fatal: bool,
}

#[derive(Deserialize)]
struct Unmet {
    requirement: String,
    /// The package that requires it. `None` for an entry of the recipe whose files do not fit.
    of: Option<String>,
}

impl UnmetRequirements {
    pub fn read(task: &Task, work: &Path) -> Option<Self> {
        let path = work.join("tmp/unmet.json");
        if task.build.system != System::Python || !path.canonicalize().is_ok_and(|real| real == path && real.is_file())
        {
            return None;
        }
        let json = read_limited(fs_err::File::open(&path).ok()?, &limits::TOML_FILE).ok()?;
        let mut report: Self = serde_json::from_slice(&json).ok()?;
        // The build wrote these, and each becomes part of an address that may hold the index's password.
        let is_name = |name: String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        report.unmet.retain(|unmet| is_name(project_of(&unmet.requirement)));
        Some(report)
    }

    pub fn warning(&self, task: &Task) -> String {
        let names = wording::list(self.unmet.iter().map(|unmet| format!("{:?}", project_of(&unmet.requirement))), ", ");
        format!(
            "{} has Python dependencies that no recipe supplies; if its `external` packages do, \
             write provided = [{names}] under [build.python]",
            task.id
        )
    }

    /// Looks each one up in the index, for the lines to paste.
    pub fn error(&self, task: &Task, downloads: Downloads<'_>) -> Error {
        let Self { key, python, unmet, .. } = self;
        let problem = |Unmet { requirement, of }: &Unmet| match of {
            Some(owner) => format!("{owner} requires `{requirement}`, which nothing supplies"),
            None => format!("no file that is pinned for `{requirement}` has that version and fits Python 3.{python}"),
        };
        let line = |Unmet { requirement, .. }: &Unmet| match (!downloads.offline)
            .then(|| IndexPage::of(requirement, downloads)?.newest(Some(*python), PREFERENCE))
        {
            Some(Ok(files)) => entry(requirement, &files[0]),
            Some(Err(error)) => format!("{requirement:?}, # {error}"),
            None => format!("{requirement:?},"),
        };
        let lines = wording::list(unmet.iter().map(line), "\n");
        let otherwise = match key.as_str() {
            "dependencies" => {
                "or name a recipe that installs it in `needs`; if the distro supplies it, list it in `provided`"
            }
            _ => "or add the distro's package to the root",
        };
        let help = format!("if you trust these, put them into `{key}` under [build.python]:\n{lines}\n{otherwise}");
        Error::input(wording::list(unmet.iter().map(problem), "; ")).at(&task.build.span).help(help)
    }
}
