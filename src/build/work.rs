//! A work folder, and the script and environment that a build gets in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use minijinja::context;
use minijinja::value::Serde;

use super::Worker;
use super::sandbox::Sandbox;
use crate::model::{Digest, FileList, Result, template, wording};
use crate::plan::Task;
use crate::store::{Cache, Lock, atomic};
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
    _lock: Option<Lock>,
}

fn first_free(cache: &Cache, stem: &str) -> Result<(String, Lock)> {
    let mut number = 0;
    loop {
        number += 1;
        if let Some(lock) = Lock::if_free(&cache.path(format!("locks/work-{stem}.{number}")))? {
            return Ok((format!("{stem}.{number}"), lock));
        }
    }
}

impl Work {
    /// An empty folder that no other build is using. On one machine that is the first free one for this recipe and root.
    pub fn claim(cache: &Cache, task: &Task, worker: Option<Worker<'_>>) -> Result<Self> {
        let stem = format!("{}.{}", task.recipe, task.root.name);
        let (name, lock) = match worker {
            Some(_) => (format!("{stem}.{:016x}", rand::random::<u64>()), None),
            None => first_free(cache, &stem).map(|(name, lock)| (name, Some(lock)))?,
        };
        let scratch = worker.and_then(|worker| worker.scratch);
        let mut path = std::path::absolute(scratch.map_or_else(|| cache.path("work"), Path::to_owned).join(&name))?;
        atomic::remove_tree(&path)?;
        // Few build scripts survive a space in their folder's path.
        if !path.to_str().is_some_and(|text| text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))) {
            path = tempfile::Builder::new().prefix(&format!("rockpkg-{name}-")).tempdir()?.keep();
        }
        fs_err::create_dir_all(&path)?;
        Ok(Self { path, source: None, needs: FileList::default(), _lock: lock })
    }

    pub fn remove(self) -> Result<()> {
        atomic::remove_tree(&self.path)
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
