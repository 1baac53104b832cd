//! A plan in the cache, so that other machines and later hours work on the very same one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::context::{BuildRequest, GlobalContext};
use crate::build::{Builder, Inputs, TaskState};
use crate::model::{Digest, Error, Result, limits, wording};
use crate::plan::{Plan, Request};
use crate::store::cache::Cache;
use crate::sys::{atomic, read_limited};
use crate::workspace::{MATRIX_FILE, Pins, Settings, Workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// It names no secret, and paths in it are relative to the workspace where they can be.
/// The cache stores these field names.
#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    rockpkg: String,
    #[serde(rename = "order")]
    pub request: BuildRequest,
    /// What lies in the workspace and is no part of any source.
    not_source: Vec<PathBuf>,
    tasks: BTreeMap<String, Inputs>,
    #[serde(rename = "pins", default, skip_serializing_if = "Pins::is_empty")]
    pins: Pins,
    release: Release,
}

/// What decides the published bytes beside the tasks' results and the order.
/// The cache stores these field names.
#[derive(Serialize, Deserialize)]
struct Release {
    version: String,
    settings: Settings,
}

impl Release {
    fn of(workspace: &Workspace, request: &Request) -> Result<Self> {
        let mut settings = workspace.settings();
        // A flag may stand in for these, so only their outcome counts.
        for key in ["version", "release"] {
            settings.remove(&format!("{MATRIX_FILE}: product.{key}"));
        }
        Ok(Self { version: Plan::new(workspace, request)?.version.native(), settings })
    }
}

fn path_of(name: &str) -> String {
    format!("plans/{name}")
}

impl SavedPlan {
    pub fn new(
        context: &GlobalContext<'_>,
        workspace: &Workspace,
        request: &BuildRequest,
        builder: &Builder<'_>,
        states: &[TaskState],
    ) -> Result<Self> {
        let tasks = builder.tasks.iter().zip(states).map(|(task, state)| (task.id.clone(), state.inputs.clone()));
        Ok(Self {
            rockpkg: VERSION.into(),
            request: BuildRequest { recipes: context.recipes_of(request), request: request.request.clone() },
            not_source: builder.not_source.iter().filter_map(|path| context.in_workspace(path)).collect(),
            tasks: tasks.collect(),
            pins: Pins::of(builder.tasks.iter().map(|task| &task.root)),
            release: Release::of(workspace, &request.request)?,
        })
    }

    /// Returns its name. With none given, that follows from the plan itself.
    pub fn save(&self, cache: &Cache, name: Option<&str>) -> Result<String> {
        let json = serde_json::to_vec(self)?;
        let name = name.map_or_else(|| Digest::of(&json).short(), String::from);
        let path = cache.path(path_of(&name));
        if path.symlink_metadata().is_ok() && !cache.owns("plans", &path) {
            return Err(Error::input(format!("{} is already there, and is not a plan", path.display()))
                .help("save the plan under another name"));
        }
        atomic::write(&path, &json)?;
        cache.bucket.iter().try_for_each(|bucket| bucket.upload(&path_of(&name), &json[..], json.len() as u64))?;
        Ok(name)
    }

    pub fn load(context: &GlobalContext<'_>, cache: &Cache, name: &str) -> Result<Self> {
        let path = path_of(name);
        let json = match &cache.bucket {
            Some(bucket) => bucket.get(&path)?.map(|(body, ..)| read_limited(body, &limits::INDEX)).transpose()?,
            None => atomic::if_present(fs_err::read(cache.path(&path)))?,
        };
        let place =
            cache.bucket.as_ref().map_or_else(|| cache.root().display().to_string(), |bucket| bucket.url.clone());
        let json = json.ok_or_else(|| {
            Error::input(format!("there is no plan `{name}` in {place}"))
                .help(format!("save it with `rockpkg plan --save {name}`, and give every step the same `--cache`"))
        })?;
        let plan = serde_json::from_slice::<Self>(&json).ok().filter(|plan| plan.rockpkg == VERSION);
        let mut plan = plan.ok_or_else(|| {
            Error::input(format!("the plan `{name}` is damaged, or was not saved by rockpkg {VERSION}"))
                .help("save it again, and use one version of rockpkg for every step")
        })?;
        plan.request.recipes = plan.request.recipes.map(|folder| context.folder.join(folder));
        Ok(plan)
    }

    /// With the roots as they were pinned for the plan, whatever the lock file says.
    pub fn workspace(&self, context: &GlobalContext<'_>) -> Result<Workspace> {
        let mut workspace = context.workspace(&self.request)?;
        workspace.matrix.set_pins(&self.pins);
        Ok(workspace)
    }

    /// Refuses a workspace that would pack the plan's results into other bytes than it would have then.
    pub fn check_release(&self, workspace: &Workspace) -> Result<()> {
        let (planned, now) = (&self.release, Release::of(workspace, &self.request.request)?);
        let keys: BTreeSet<&String> = planned.settings.keys().chain(now.settings.keys()).collect();
        let changed: Vec<_> =
            keys.into_iter().filter(|key| planned.settings.get(*key) != now.settings.get(*key)).collect();
        let change = if now.version != planned.version {
            format!("the plan is for {}, and the version is now {}", planned.version, now.version)
        } else if !changed.is_empty() {
            format!("{} changed", wording::some_of(changed.iter().map(|key| format!("`{key}`")), 4))
        } else {
            return Ok(());
        };
        Err(Error::input(format!("the workspace is not as it was planned: {change}"))
            .help("use the commit that was planned, or save the plan again; what is built stays cached"))
    }

    /// One that works with the toolchains of the plan, whatever this machine has.
    pub fn builder<'b>(&'b self, context: &'b GlobalContext<'_>, plan: &'b Plan<'_>, cache: &'b Cache) -> Builder<'b> {
        let mut builder = context.builder(plan, cache);
        builder.not_source.extend(self.not_source.iter().map(|path| context.folder.join(path)));
        Builder { planned: Some(&self.tasks), ..builder }
    }
}
