//! A work folder, and the script and environment that a build gets in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use minijinja::context;
use minijinja::value::Serde;

use crate::build::outside::Outside;
use crate::build::sandbox::Sandbox;
use crate::build::{Worker, outside};
use crate::model::{Digest, Error, FileList, Progress, Result, template, wording};
use crate::plan::Task;
use crate::store::cache::Cache;
use crate::sys::{Lock, atomic};
use crate::workspace::System;

/// Builds see one fixed time, since what they make serves every later version too.
const SOURCE_DATE: u64 = 1_577_836_800;

pub fn source_time() -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(SOURCE_DATE)
}

fn template_of(system: System) -> &'static str {
    match system {
        System::Cmake => "build/cmake.sh",
        System::Python => "build/python.sh",
        System::Script | System::Prebuilt => "build/script.sh",
    }
}

/// Stands for our own part of a build's script, in its key.
pub fn recipe_for(system: System) -> Digest {
    Digest::of(template::source(template_of(system)))
}

/// Holds `src`, `build`, `needs`, `stage`, `home` and `tmp`. One that is dropped unfinished stays, to be looked into.
pub struct Work {
    pub path: PathBuf,
    /// What the last build here had as its source, where in `src` it ran, and what is in `needs`.
    pub source: Option<(Digest, PathBuf)>,
    pub needs: FileList,
    outside: Option<Outside>,
    _lock: Option<Lock>,
}

/// A name in `work` that no running build has, with what an earlier build left there removed.
fn first_free(cache: &Cache, stem: &str) -> Result<(String, Lock)> {
    let mut number = 0;
    loop {
        number += 1;
        let name = format!("{stem}.{number}");
        let path = cache.path("work").join(&name);
        if let Some(lock) = Lock::if_free(&cache.path(format!("locks/work-{name}")))?
            && (path.symlink_metadata().is_err() || outside::behind(&path).is_some() || cache.owns("work", &path))
        {
            atomic::remove_tree(&path)?;
            return Ok((name, lock));
        }
    }
}

/// The temporary folder to build in, or `None` if `wanted` serves as well.
fn other_base(wanted: &Path, is_users_choice: bool) -> Result<Option<PathBuf>> {
    let is_plain = outside::is_plain(wanted);
    if is_plain && (is_users_choice || outside::found_above(wanted).is_none()) {
        return Ok(None);
    }
    let bases = outside::bases();
    match bases.iter().find(|base| outside::found_above(base).is_none()) {
        None if is_plain => Ok(None),
        clear => clear.or(bases.first()).cloned().map(Some).ok_or_else(|| {
            Error::job(format!(
                "{} has characters that break builds, and no temporary folder will do",
                wanted.display()
            ))
            .help("set TMPDIR to a folder that you may write and run programs in, with a path of letters and digits")
        }),
    }
}

impl Work {
    /// An empty folder that no other build is using. On one machine that is the first free one for this recipe and root.
    /// `on_host` says that a script will run in it with no sandbox.
    pub fn claim(
        cache: &Cache,
        task: &Task,
        worker: Option<Worker<'_>>,
        on_host: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let stem = format!("{}.{}", task.recipe, task.root.name);
        let (name, lock) = match worker {
            Some(_) => (format!("{stem}.{:016x}", rand::random::<u64>()), None),
            None => first_free(cache, &stem).map(|(name, lock)| (name, Some(lock)))?,
        };
        let scratch = worker.and_then(|worker| worker.scratch);
        let parent = scratch.map_or_else(|| cache.path("work"), Path::to_owned);
        fs_err::create_dir_all(&parent)?;
        let parent = fs_err::canonicalize(parent)?;
        let base = if on_host { other_base(&parent, scratch.is_some())? } else { None };
        if let Some(found) = outside::found_above(base.as_ref().unwrap_or(&parent)).filter(|_| on_host) {
            let flag = if scratch.is_some() { "`--scratch`" } else { "TMPDIR" };
            progress.warn(&format!(
                "the build of {} may read {}; set {flag} to a folder that has no project above it",
                task.id,
                found.display()
            ));
        }
        let link = scratch.map_or_else(|| cache.path("work"), |_| parent.clone()).join(&name);
        let outside = base.map(|base| Outside::make(&base, &link)).transpose()?;
        let path = match &outside {
            Some(outside) => outside.work.clone(),
            None => fs_err::create_dir(parent.join(&name)).map(|()| parent.join(&name))?,
        };
        Ok(Self { path, source: None, needs: FileList::default(), outside, _lock: lock })
    }

    /// Whether the next target can go on where the last one stopped, without following a link that it left.
    pub fn is_reusable_for(&self, source_id: Digest) -> bool {
        let is_inside = |source: &Path| source.canonicalize().is_ok_and(|real| real.starts_with(self.path.join("src")));
        self.source.as_ref().is_some_and(|(id, source)| *id == source_id && is_inside(source))
            && !self.path.join("build").is_symlink()
    }

    pub fn remove(self) -> Result<()> {
        self.outside.map_or_else(|| atomic::remove_tree(&self.path), Outside::remove)
    }
}

pub struct Setting<'a> {
    pub task: &'a Task,
    pub sandbox: Sandbox<'a>,
    /// The work folder, as the build sees it.
    pub work: &'a str,
    pub prefix: &'a str,
    pub jobs: usize,
    pub compiler: Option<&'a Path>,
}

impl Setting<'_> {
    pub fn script(&self, source: &Path) -> Result<String> {
        let build = &self.task.build;
        let values = context!(work => self.work, source => source.to_string_lossy(), options => Serde(&build.options), run => build.run.as_deref().unwrap_or_default());
        template::render(template_of(build.system), &values)
    }

    /// The compiler flag that keeps the work folder's path out of what is compiled.
    pub fn prefix_map(&self) -> String {
        format!("-ffile-prefix-map={}=.", self.work)
    }

    pub fn environment(&self) -> BTreeMap<String, String> {
        let (build, work) = (&self.task.build, self.work);
        let needs = format!("{work}/needs");
        let mut environment = self.sandbox.environment();
        let fixed = [
            ("HOME", format!("{work}/home")),
            ("TMPDIR", format!("{work}/tmp")),
            ("LC_ALL", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
            ("SOURCE_DATE_EPOCH", SOURCE_DATE.to_string()),
            // Code generators often write out a set in the order that Python keeps it.
            ("PYTHONHASHSEED", "0".into()),
            ("DESTDIR", format!("{work}/stage")),
            ("PREFIX", self.prefix.into()),
            ("JOBS", self.jobs.to_string()),
            ("GFX", self.task.target.map(String::from).unwrap_or_default()),
            ("GPU_COMPILER", self.compiler.map(|path| path.display().to_string()).unwrap_or_default()),
            ("NEEDS", needs.clone()),
        ];
        let libraries = format!("{needs}/lib:{needs}/lib64");
        let for_needs = [
            ("CMAKE_PREFIX_PATH", needs.clone()),
            ("PKG_CONFIG_PATH", format!("{needs}/lib/pkgconfig:{needs}/lib64/pkgconfig:{needs}/share/pkgconfig")),
            ("CPATH", format!("{needs}/include")),
            ("PYTHONPATH", format!("{needs}/lib/python")),
            // This one also keeps CMake from writing the folder into a RUNPATH.
            ("LIBRARY_PATH", libraries.clone()),
            ("LD_LIBRARY_PATH", libraries),
        ];
        environment.extend(fixed.map(|(name, value)| (name.into(), value)));
        let for_needs = for_needs.into_iter().filter(|_| !self.task.needs.is_empty());
        for (name, folders) in for_needs.chain([("PATH", format!("{needs}/bin"))]) {
            let folders = wording::list([folders].into_iter().chain(environment.remove(name)), ":");
            environment.insert(name.into(), folders);
        }
        if self.sandbox.is_host() {
            // For a work folder that had to stay inside a checkout.
            environment.insert("GIT_CEILING_DIRECTORIES".into(), atomic::parent(Path::new(work)).display().to_string());
        }
        environment.extend(
            build.options.clone().into_iter().filter(|_| build.system == System::Script).chain(build.env.clone()),
        );
        // On the host the work folder's path varies, and must not get into what is built.
        for flags in ["CFLAGS", "CXXFLAGS", "HIPFLAGS", "ASMFLAGS"].into_iter().filter(|_| self.sandbox.is_host()) {
            let value = environment.entry(flags.into()).or_default();
            *value = format!("{} {value}", self.prefix_map()).trim_end().into();
        }
        environment
    }
}
