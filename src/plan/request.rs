//! What the user asked for: the cells to build, and the version to give them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Channel, Distro, Error, ProductVersion, Result, Stage, Target, Version, wording};
use crate::workspace::{Matrix, Variables, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Release {
    Number(u32),
    /// One more than the highest that the repository has ever held for this version.
    Next,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub gfx: Vec<String>,
    pub gpus: Vec<String>,
    pub distros: Vec<String>,
    pub version: Option<ProductVersion>,
    pub release: Option<Release>,
    pub channel: Channel,
    pub rc: Option<u32>,
    pub date: Timestamp,
    pub source_date: Option<u32>,
    pub vars: Vec<(String, String)>,
}

impl Request {
    /// The whole matrix, at exactly this version.
    pub fn of_version(version: Version) -> Self {
        let (channel, rc, date) = match version.stage {
            Stage::Dev(time) => (Channel::Dev, None, time),
            Stage::Nightly(time) => (Channel::Nightly, None, time),
            Stage::Candidate(number) => (Channel::Rc, Some(number), Timestamp::UNIX_EPOCH),
            Stage::Final => (Channel::Stable, None, Timestamp::UNIX_EPOCH),
        };
        Self {
            gfx: Vec::new(),
            gpus: Vec::new(),
            distros: Vec::new(),
            version: Some(version.product),
            release: (channel != Channel::Dev).then_some(Release::Number(version.release)),
            channel,
            rc,
            date,
            source_date: None,
            vars: Vec::new(),
        }
    }

    pub(super) fn version(&self, matrix: &Matrix) -> Result<Version> {
        let stage = match (self.channel, self.rc) {
            (Channel::Rc, Some(number)) => Stage::Candidate(number),
            (Channel::Rc, None) => {
                return Err(
                    Error::input("the `rc` channel needs a number").help("pass `--rc 1` for the first candidate")
                );
            }
            (channel, Some(_)) => {
                return Err(Error::input(format!("`{channel}` takes no release candidate"))
                    .help("pass `--channel rc`, or leave out `--rc`"));
            }
            (Channel::Dev, None) => Stage::Dev(self.date),
            (Channel::Nightly, None) => Stage::Nightly(self.date),
            (Channel::Staging | Channel::Stable, None) => Stage::Final,
        };
        let release = match (stage, self.release) {
            (Stage::Dev(_), None) => 1,
            (Stage::Dev(_), Some(_)) => {
                return Err(Error::input("`dev` has no releases")
                    .help("leave out `--release`: each dev version has its own time"));
            }
            (_, Some(Release::Number(number))) => number,
            // The matrix's release counts packagings of the matrix's version, not of another.
            _ if self.version.is_some_and(|version| version != matrix.version) => 1,
            _ => matrix.release,
        };
        Ok(Version { product: self.version.unwrap_or(matrix.version), stage, release })
    }

    pub(super) fn variables(&self, workspace: &Workspace, version: Version) -> Result<Variables> {
        let matrix = &workspace.matrix;
        let is_known = |name: &str| {
            matrix.vars.contains_key(name) || workspace.recipes.values().any(|recipe| recipe.mentions(name))
        };
        if let Some((name, _)) = self.vars.iter().find(|(name, _)| !is_known(name)) {
            return Err(Error::input(format!("nothing uses the variable `{name}`"))
                .help(wording::suggest(name, matrix.vars.keys())));
        }
        let built_in = Variables::default().with("version", version.product).with("series", version.product.series());
        let own = matrix.vars.iter().chain(self.vars.iter().map(|(name, value)| (name, value)));
        Ok(own.fold(built_in, |variables, (name, value)| variables.with(name, value)))
    }

    /// Each selected distro, with its selected targets.
    pub(super) fn cells<'a>(&self, matrix: &'a Matrix) -> Result<Vec<(&'a Distro, BTreeSet<Target>)>> {
        let (gfx, gpu_names) = (names("--gfx", &self.gfx)?, names("--gpu", &self.gpus)?);
        let is_all = |name: &&str| name.eq_ignore_ascii_case("all");
        let targets: BTreeSet<Target> = match gfx.iter().any(is_all) || gfx.is_empty() && gpu_names.is_empty() {
            true => matrix.targets.keys().copied().collect(),
            false => gfx.iter().map(|name| matrix.target(name)).collect::<Result<_>>()?,
        };
        let mut gpus = Vec::new();
        for name in gpu_names {
            let id = name.to_lowercase();
            let fitting = matrix.gpus.iter().filter(|(known, gpu)| id == "all" || **known == id || gpu.family == id);
            let fitting: Vec<_> = fitting.map(|(_, gpu)| gpu).collect();
            match fitting[..] {
                [] => {
                    return Err(Error::input(format!("`{name}` is not a GPU of this matrix"))
                        .help(wording::suggest(&id, matrix.gpus.keys())));
                }
                [gpu] => drop(matrix.target(gpu.target.name())?),
                _ => {}
            }
            gpus.extend(fitting);
        }
        let named = names("--distro", &self.distros)?
            .into_iter()
            .map(|name| Distro::select(&matrix.distros, name))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let distros =
            matrix.distros.iter().filter(|distro| self.distros.is_empty() || named.iter().any(|d| d.id == distro.id));
        let cells = distros.map(|distro| {
            let supported = |target| gpus.iter().any(|gpu| gpu.target == target && gpu.distros.contains(&distro.id));
            (
                distro,
                matrix
                    .targets_of(distro)
                    .into_iter()
                    .filter(|&target| targets.contains(&target) || supported(target))
                    .collect::<BTreeSet<_>>(),
            )
        });
        let cells: Vec<_> = cells.filter(|(_, targets)| !targets.is_empty()).collect();
        if cells.is_empty() {
            return Err(Error::input("the selection leaves no cell of the matrix").help(match gpus.first() {
                Some(gpu) => format!(
                    "{} is supported on {}; `--gfx {}` selects its target on any distro",
                    gpu.name,
                    wording::list(&gpu.distros, ", "),
                    gpu.target
                ),
                None => "`exclude` under [matrix] rules out these targets on these distros".into(),
            }));
        }
        Ok(cells)
    }
}

/// A stray comma is harmless. A flag with nothing in it is an unset variable in a script, and must not mean "all".
fn names<'a>(flag: &str, given: &'a [String]) -> Result<Vec<&'a str>> {
    let names: Vec<&str> = given.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
    match names.is_empty() && !given.is_empty() {
        true => {
            Err(Error::input(format!("`{flag}` names nothing")).help("give a name or `all`, or leave the flag out"))
        }
        false => Ok(names),
    }
}
