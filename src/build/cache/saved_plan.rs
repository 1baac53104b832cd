//! A plan in the cache or in a file, so that every machine and every later step works on the same one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::key::KeyCalculator;
use super::task_state::TaskState;
use crate::build::root::toolchain::Toolchain;
use crate::model::{Digest, Error, Progress, Result, limits, wording};
use crate::plan::{BuildRequest, Plan, Request};
use crate::store::cache::{Cache, cache_layout};
use crate::sys::{atomic, read_limited};
use crate::workspace::{MATRIX_FILE, Pins, Settings, Workspace, real_path};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// It holds no secret. The cache stores these field names.
#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    rockpkg: String,
    #[serde(rename = "order")]
    pub request: BuildRequest,
    /// Paths in the workspace that are not part of any source.
    #[serde(rename = "not_source")]
    pub excluded: Vec<PathBuf>,
    pub tasks: BTreeMap<String, Inputs>,
    /// Each test's toolchain. The rest of its key shows only once its packages are built.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tests: BTreeMap<String, Toolchain>,
    #[serde(rename = "pins", default, skip_serializing_if = "Pins::is_empty")]
    pins: Pins,
    release: PlannedRelease,
}

/// What decides the published bytes, apart from the tasks' results and the request.
/// The cache stores these field names.
#[derive(Serialize, Deserialize)]
struct PlannedRelease {
    version: String,
    settings: Settings,
}

impl PlannedRelease {
    fn of(workspace: &Workspace, request: &Request) -> Result<Self> {
        let mut settings = workspace.settings();
        // A flag can override these two, so the resulting version is compared instead.
        for key in ["version", "release"] {
            settings.remove(&format!("{MATRIX_FILE}: product.{key}"));
        }
        Ok(Self { version: Plan::new(workspace, request)?.version.native(), settings })
    }
}

fn path_of(name: &str) -> String {
    format!("plans/{name}")
}

fn local_path(cache: &Cache, name: &str) -> PathBuf {
    if SavedPlan::is_file(name) { name.into() } else { cache.path(path_of(name)) }
}

fn in_bucket(cache: &Cache, name: &str) -> Result<Option<Vec<u8>>> {
    let Some(bucket) = cache.bucket.as_ref().filter(|_| !SavedPlan::is_file(name)) else { return Ok(None) };
    bucket.get(&path_of(name))?.map(|body| read_limited(body, &limits::INDEX)).transpose()
}

fn missing(cache: &Cache, name: &str) -> Error {
    if SavedPlan::is_file(name) {
        return Error::input(format!("there is no plan at {name}"))
            .help(format!("save it with `rockpkg plan --save {name}`, and copy that file to every step"));
    }
    let place = match &cache.bucket {
        Some(bucket) if bucket.has_denied_every_read() => format!("{} that these credentials may read", bucket.url()),
        Some(bucket) => bucket.url().into(),
        None => cache.root().display().to_string(),
    };
    Error::input(format!("there is no plan `{name}` in {place}"))
        .help(format!("save it with `rockpkg plan --save {name}`, and give every step the same `--cache`"))
}

impl SavedPlan {
    /// `request` and `excluded` have their paths relative to the workspace where possible.
    pub fn new(
        workspace: &Workspace,
        request: BuildRequest,
        excluded: Vec<PathBuf>,
        keys: &KeyCalculator<'_>,
        states: &[TaskState],
    ) -> Result<Self> {
        let (tasks, plan) = (keys.tasks, Plan::new(workspace, &request.request)?);
        let built_in = tasks.iter().map(|task| &task.root).chain(keys.tests.iter().map(|test| &test.root));
        let pins = Pins::of(built_in.chain(plan.bases()));
        Ok(Self {
            rockpkg: VERSION.into(),
            release: PlannedRelease::of(workspace, &request.request)?,
            request,
            excluded,
            tasks: tasks.iter().zip(states).map(|(task, state)| (task.id.clone(), state.inputs.clone())).collect(),
            tests: keys.test_toolchains()?,
            pins,
        })
    }

    /// Whether a plan's name is the path of a file, which travels by other means than the cache.
    pub fn is_file(name: &str) -> bool {
        name.contains('/')
    }

    /// Such a file may lie in a recipe's source folder, and is no part of that source.
    pub fn file(name: &str) -> Option<PathBuf> {
        Self::is_file(name).then(|| real_path(Path::new(name)))
    }

    /// Writes it on this machine. Returns the plan's name, which defaults to a digest of its content.
    pub fn save(&self, cache: &Cache, name: Option<&str>) -> Result<String> {
        let json = serde_json::to_vec(self)?;
        let name = name.map_or_else(|| Digest::of(&json).short(), String::from);
        let path = local_path(cache, &name);
        let may_replace = |found: std::fs::Metadata| match Self::is_file(&name) {
            true => found.is_file() && (found.len() == 0 || cache_layout::is_own_entry("plans", &path)),
            false => cache.owns("plans", &path),
        };
        if !path.symlink_metadata().map_or(true, may_replace) {
            return Err(Error::input(format!("{} is already there, and is not a plan", path.display()))
                .help("save the plan under another name"));
        }
        atomic::write(&path, &json).map(|()| name)
    }

    /// Uploads a saved plan, unless it is a file. If the bucket denies that, it says how else to hand the plan on.
    pub fn share(cache: &Cache, name: &str, progress: &dyn Progress) -> Result<()> {
        let Some(bucket) = cache.bucket.as_ref().filter(|_| !Self::is_file(name)) else { return Ok(()) };
        let (path, json) = (local_path(cache, name), fs_err::read(local_path(cache, name))?);
        let denied = match bucket.upload(&path_of(name), &json[..], json.len() as u64) {
            Err(error) if error.is_denied => error,
            result => return result,
        };
        match in_bucket(cache, name)? {
            Some(theirs) if theirs == json => {}
            Some(_) => {
                return Err(denied.within(format!("workers would take an older plan `{name}`")).help(
                    "use a new name, or save the plan as a file with `--save ./plan.json` and give that to every step",
                ));
            }
            None => progress.warn(&format!(
                "these credentials may not write to {}, so only this machine has the plan\n\
                 copy {} to the others, and give its path to `--plan`",
                bucket.url(),
                path.display()
            )),
        }
        Ok(())
    }

    /// Its relative paths are resolved against the folder `workspace`.
    pub fn load(cache: &Cache, name: &str, workspace: &Path) -> Result<Self> {
        let json = match in_bucket(cache, name)? {
            Some(json) => json,
            None => {
                let file = atomic::if_present(fs_err::File::open(local_path(cache, name)))?;
                read_limited(file.ok_or_else(|| missing(cache, name))?, &limits::INDEX)?
            }
        };
        let plan = serde_json::from_slice::<Self>(&json).ok().filter(|plan| plan.rockpkg == VERSION);
        let mut plan = plan.ok_or_else(|| {
            Error::input(format!("the plan `{name}` is damaged, or was not saved by rockpkg {VERSION}"))
                .help("save it again, and use one version of rockpkg for every step")
        })?;
        plan.request.recipes = plan.request.recipes.map(|folder| workspace.join(folder));
        plan.excluded = plan.excluded.iter().map(|path| workspace.join(path)).chain(Self::file(name)).collect();
        Ok(plan)
    }

    /// Pins the roots as they were for the plan, whatever the lock file says now.
    pub fn with_pins(&self, mut workspace: Workspace) -> Workspace {
        workspace.matrix.set_pins(&self.pins);
        workspace
    }

    /// Refuses a workspace whose version or settings have changed, since its packages would differ from the plan's.
    pub fn check_release(&self, workspace: &Workspace) -> Result<()> {
        let (planned, now) = (&self.release, PlannedRelease::of(workspace, &self.request.request)?);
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
}
