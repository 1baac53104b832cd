//! What every job starts from: the workspace, the repository, the cache and the keys.

use std::path::{Path, PathBuf};

use crate::build::{Ccache, KeyCalculator, LocalFolders, Roots, SavedPlan};
use crate::model::{Error, Progress, Result};
use crate::plan::{BuildRequest, Plan};
use crate::repo::keys::KeyOptions;
use crate::repo::{PublishOptions, Query};
use crate::sign::Access;
use crate::site::files::Site;
use crate::store;
use crate::store::cache::{Cache, CacheBucket};
use crate::store::{Client as BucketClient, Retry, WritableStorage};
use crate::workspace::{
    MATRIX_FILE, Matrix, Workspace, is_workspace, make_private_folder, matrix_in, path_from, private_folder, real_path,
};

pub struct GlobalContext<'a> {
    /// The workspace. For a job that needs none it may be any folder.
    pub folder: PathBuf,
    pub out: Option<String>,
    pub cache: Option<PathBuf>,
    /// The bucket that the cache is shared through.
    pub cache_bucket: Option<String>,
    pub key: Option<PathBuf>,
    pub access: Access,
    pub base_url: Option<String>,
    pub jobs: usize,
    pub offline: bool,
    /// `None` if the user has turned it off.
    pub ccache: Option<Ccache>,
    pub retry: Retry,
    /// Whether a root that the lock file does not pin is an error.
    pub locked: bool,
    pub allow_dev_key: bool,
    pub progress: &'a dyn Progress,
}

impl GlobalContext<'_> {
    fn require_workspace(&self) -> Result<()> {
        match is_workspace(&self.folder) {
            true => Ok(()),
            false => Err(Error::input(format!("there is no {MATRIX_FILE} in {}", self.folder.display()))
                .help("name a workspace with `-C DIR`, or make one with `rockpkg init DIR`")),
        }
    }

    pub fn workspace(&self, build: &BuildRequest) -> Result<Workspace> {
        self.require_workspace()?;
        Workspace::load(&self.folder, build.recipes.as_deref())
    }

    pub fn required_matrix(&self) -> Result<Matrix> {
        self.require_workspace()?;
        Matrix::load(&self.folder)
    }

    /// The folder that `--recipes` names: relative to the workspace if it lies inside, and absolute otherwise.
    pub fn recipes_of(&self, build: &BuildRequest) -> Option<PathBuf> {
        let typed = build.recipes.as_deref()?;
        let folder = if typed.is_dir() { typed.into() } else { self.folder.join(typed) };
        self.in_workspace(&folder).or_else(|| Some(real_path(&folder)))
    }

    /// The matrix, for jobs that also work without a workspace.
    pub fn matrix(&self) -> Result<Option<Matrix>> {
        matrix_in(&self.folder)
    }

    /// The matrix, for jobs that only look names up in it. A mistake in it is only a warning.
    pub fn matrix_if_valid(&self) -> Option<Matrix> {
        let warn = |error: &Error| {
            self.progress.warn(&format!("the families and GPUs of {MATRIX_FILE} are not used: {error}"))
        };
        self.matrix().inspect_err(warn).ok()?
    }

    /// The matrix, if the query has words that it may explain.
    pub fn matrix_for(&self, query: &Query) -> Option<Matrix> {
        query.needs_matrix().then(|| self.matrix_if_valid()).flatten()
    }

    pub fn keys(&self) -> KeyOptions<'_> {
        KeyOptions {
            workspace: &self.folder,
            out: self.out(),
            retry: self.retry,
            named: self.key.as_deref(),
            access: &self.access,
            allow_development: self.allow_dev_key,
            progress: self.progress,
        }
    }

    pub fn publish_options(&self) -> PublishOptions<'_> {
        PublishOptions {
            keys: self.keys(),
            site: &Site,
            base_url: self.base_url.as_deref(),
            open_cache: Box::new(|| self.open_cache()),
            progress: self.progress,
        }
    }

    pub fn out(&self) -> String {
        self.out.clone().unwrap_or_else(|| self.folder.join("repo-out").display().to_string())
    }

    pub fn storage(&self) -> Result<Box<dyn WritableStorage>> {
        store::open_writable(&self.out(), self.retry)
    }

    pub fn cache_folder(&self) -> PathBuf {
        self.cache.clone().unwrap_or_else(|| private_folder(&self.folder).join("cache"))
    }

    pub fn open_cache(&self) -> Result<Cache> {
        self.with_bucket(self.open_local_cache()?)
    }

    pub fn open_local_cache(&self) -> Result<Cache> {
        if self.cache.is_none() {
            make_private_folder(&self.folder)?;
        }
        Cache::open(&self.cache_folder())
    }

    pub fn with_bucket(&self, mut cache: Cache) -> Result<Cache> {
        let client = self.cache_bucket.as_deref().map(|url| BucketClient::new(url, self.retry)).transpose()?;
        cache.bucket = client.map(|client| CacheBucket::new(client, self.retry.progress));
        Ok(cache)
    }

    /// The path from the workspace, if it lies in that.
    pub fn in_workspace(&self, path: &Path) -> Option<PathBuf> {
        path_from(&self.folder, path)
    }

    pub fn roots<'b>(&'b self, cache: &'b Cache) -> Roots<'b> {
        Roots { cache, offline: self.offline, retry: self.retry, progress: self.progress }
    }

    pub fn key_calculator<'b>(
        &'b self,
        plan: &'b Plan<'_>,
        cache: &'b Cache,
        saved: Option<&'b SavedPlan>,
    ) -> KeyCalculator<'b> {
        let secrets = self.key.iter().chain(&self.access.passphrase_file).cloned();
        let outputs = [self.out().into(), self.folder.join("repo-out"), self.cache_folder(), cache.root().into()];
        let excluded = secrets.chain(outputs).chain(saved.iter().flat_map(|saved| saved.excluded.clone())).collect();
        KeyCalculator {
            tasks: &plan.tasks,
            prefix: &plan.prefix,
            local_folders: LocalFolders::new(&plan.recipe_files, excluded),
            roots: self.roots(cache),
            planned: saved.map(|saved| &saved.tasks),
            precompressor: None,
            tests: &plan.tests,
            planned_tests: saved.map(|saved| &saved.tests),
        }
    }
}
