//! What the user asked for: the cells to build, and the version to give them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::selector::{TargetWord, Targets, Words, support_hint};
use crate::model::{Channel, Distro, Error, ProductVersion, ReleaseStage, Result, Target, Version, wording};
use crate::workspace::{Matrix, Variables, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Release {
    #[serde(rename = "Number")]
    Number(u32),
    /// One more than the highest that the repository has ever held for this version.
    #[serde(rename = "Next")]
    Next,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    #[serde(rename = "gfx")]
    pub gfx: Vec<String>,
    #[serde(rename = "gpus")]
    pub gpus: Vec<String>,
    #[serde(rename = "distros")]
    pub distros: Vec<String>,
    #[serde(rename = "version")]
    pub version: Option<ProductVersion>,
    #[serde(rename = "release")]
    pub release: Option<Release>,
    #[serde(rename = "channel")]
    pub channel: Channel,
    #[serde(rename = "rc")]
    pub rc: Option<u32>,
    #[serde(rename = "date")]
    pub date: Timestamp,
    #[serde(rename = "source_date")]
    pub source_date: Option<u32>,
    #[serde(rename = "vars")]
    pub vars: Vec<(String, String)>,
    /// Recipes, as they were typed. If there are any, only these and what they need are planned.
    #[serde(rename = "only", default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
}

impl Request {
    /// The whole matrix, at exactly this version.
    pub fn of_version(version: Version) -> Self {
        let (channel, rc, date) = match version.stage {
            ReleaseStage::Dev(time) => (Channel::Dev, None, time),
            ReleaseStage::Nightly(time) => (Channel::Nightly, None, time),
            ReleaseStage::Candidate(number) => (Channel::Rc, Some(number), Timestamp::UNIX_EPOCH),
            ReleaseStage::Final => (Channel::Stable, None, Timestamp::UNIX_EPOCH),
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
            only: Vec::new(),
        }
    }

    pub(super) fn version(&self, matrix: &Matrix) -> Result<Version> {
        let stage = match (self.channel, self.rc) {
            (Channel::Rc, Some(number)) => ReleaseStage::Candidate(number),
            (Channel::Rc, None) => {
                return Err(
                    Error::input("the `rc` channel needs a number").help("pass `--rc 1` for the first candidate")
                );
            }
            (channel, Some(_)) => {
                return Err(Error::input(format!("`{channel}` takes no release candidate"))
                    .help("pass `--channel rc`, or leave out `--rc`"));
            }
            (Channel::Dev, None) => ReleaseStage::Dev(self.date),
            (Channel::Nightly, None) => ReleaseStage::Nightly(self.date),
            (Channel::Staging | Channel::Stable, None) => ReleaseStage::Final,
        };
        let release = match (stage, self.release) {
            (ReleaseStage::Dev(_), None) => 1,
            (ReleaseStage::Dev(_), Some(_)) => {
                return Err(Error::input("`dev` has no releases")
                    .help("leave out `--release`: each dev version has its own time"));
            }
            (_, Some(Release::Number(number))) => number,
            // The matrix's `release` applies only to the matrix's `version`.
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
        let unknown_gpu = |word: &str| {
            Error::input(format!("`{word}` is not a GPU of this matrix"))
                .help(wording::suggest(word, matrix.gpus.keys()))
        };
        let (gfx, gpus) = (Words::parse("--gfx", &self.gfx)?, Words::parse("--gpu", &self.gpus)?);
        let targets = Targets::new(&gfx, &gpus, &matrix.gpus, |word| matrix.target(word), unknown_gpu)?;
        for word in &targets.words {
            if let TargetWord::Gpu(_, gpus) = word
                && !gpus.iter().any(|gpu| matrix.targets.contains_key(&gpu.target))
            {
                matrix.target(gpus[0].target.name())?;
            }
        }
        let distros = Words::parse("--distro", &self.distros)?;
        distros.named.iter().try_for_each(|word| Distro::select(&matrix.distros, word).map(drop))?;

        let is_named =
            |distro: &&Distro| distros.takes_all() || distros.named.iter().any(|word| distro.answers_to(word));
        let column = |distro: &'a Distro| {
            let mut selected = matrix.targets_of(distro);
            selected.retain(|&target| targets.takes(Some(&distro.id), target));
            (!selected.is_empty()).then_some((distro, selected))
        };
        let cells: Vec<_> = matrix.distros.iter().filter(is_named).filter_map(column).collect();

        let refusal = |what: String, hint: Option<String>| {
            let excluded = "`exclude` under [matrix] rules out these targets on these distros";
            Err(Error::input(format!("{what} leaves no cell of the matrix")).help(hint.unwrap_or(excluded.into())))
        };
        let is_used = |word: &TargetWord| {
            cells.iter().any(|(distro, selected)| selected.iter().any(|&target| word.takes(Some(&distro.id), target)))
        };
        let is_unused = |word: &&String| !cells.iter().any(|(distro, _)| distro.answers_to(word));
        if cells.is_empty() {
            refusal("the selection".into(), support_hint(&targets.words))
        } else if let Some(word) = targets.words.iter().find(|word| !is_used(word)) {
            refusal(format!("on the selected distros, {word}"), support_hint([word]))
        } else if let Some(word) = distros.named.iter().find(is_unused) {
            refusal(format!("for the selected targets, `{word}`"), support_hint(&targets.words))
        } else {
            Ok(cells)
        }
    }
}

/// What to plan: the selection, and the recipes if they are not the workspace's own.
#[derive(Clone, Serialize, Deserialize)]
pub struct BuildRequest {
    #[serde(rename = "recipes")]
    pub recipes: Option<PathBuf>,
    #[serde(rename = "request")]
    pub request: Request,
}

impl BuildRequest {
    /// The same request for these recipes and what they need, or for all if none is given.
    pub fn only(&self, recipes: impl IntoIterator<Item = String>) -> Self {
        let request = Request { only: recipes.into_iter().collect(), ..self.request.clone() };
        Self { recipes: self.recipes.clone(), request }
    }
}
