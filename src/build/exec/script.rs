//! The script and the environment that a build runs with.

use std::collections::BTreeMap;
use std::path::Path;

use minijinja::context;
use minijinja::value::Serde;
use serde_json::json;

use crate::build::debug::DebugFlags;
use crate::build::root::Sandbox;
use crate::build::source::PYTHON_PACKAGES;
use crate::build::source_date::SOURCE_DATE_EPOCH;
use crate::build::systems::{PYTHON_INSTALLER, RUN_TEMPLATE, add_flag_options, arguments, script_template};
use crate::model::{Result, template, wording};
use crate::plan::Task;
use crate::sys::atomic;
use crate::workspace::{PythonPackage, System};

/// The part of a build that one script does.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    All,
    Install,
    Run,
}

impl Phase {
    /// The script's name in the work folder. `build.sh` is always there, for `rockpkg shell`.
    pub fn file(self) -> &'static str {
        match self {
            Self::All => "build.sh",
            Self::Install => "install.sh",
            Self::Run => "run.sh",
        }
    }
}

pub struct BuildScript<'a> {
    pub task: &'a Task,
    pub sandbox: Sandbox<'a>,
    /// The work folder, as the build sees it.
    pub work: &'a str,
    pub prefix: &'a str,
    pub jobs: usize,
    pub compiler: Option<&'a Path>,
}

impl BuildScript<'_> {
    pub fn render(&self, source: &Path, phase: Phase) -> Result<String> {
        let build = &self.task.build;
        let mut options = build.options.clone();
        self.debug_flags().iter().for_each(|flags| flags.add_to_cmake_options(&mut options));
        let values = context!(
            work => self.work,
            source => source.to_string_lossy(),
            options => Serde(&options),
            arguments => Serde(arguments(build, &format!("{}/needs", self.work))),
            is_patched => !build.source.patches.is_empty(),
            python => Serde(self.python_settings()),
            installer => String::from_utf8_lossy(template::source(PYTHON_INSTALLER)),
            run => build.run.as_deref().filter(|_| phase != Phase::Install).unwrap_or_default(),
        );
        template::render(if phase == Phase::Run { RUN_TEMPLATE } else { script_template(build.system) }, &values)
    }

    /// What `templates/build/python/install.py` reads.
    fn python_settings(&self) -> serde_json::Value {
        let python = &self.task.build.python;
        let unpacked = |package: &PythonPackage| {
            let folder = |sha256| format!("{}/{PYTHON_PACKAGES}/{sha256}", self.work);
            json!({ "name": package.name, "folders": Vec::from_iter(package.sha256.iter().flatten().map(folder)) })
        };
        json!({
            "recipe": self.task.recipe,
            "interpreter": python.interpreter,
            "options": self.task.build.options,
            "dependencies": Vec::from_iter(python.dependencies.iter().map(unpacked)),
            "build-dependencies": Vec::from_iter(python.build_dependencies.iter().map(unpacked)),
            "provided": python.provided,
            "is-strict": python.is_strict,
        })
    }

    /// The compiler flag that keeps the work folder's path out of what is compiled.
    pub fn prefix_map(&self) -> String {
        format!("-ffile-prefix-map={}=.", self.work)
    }

    pub fn debug_flags(&self) -> Option<DebugFlags> {
        DebugFlags::of(self.task, self.prefix, self.work)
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
            ("SOURCE_DATE_EPOCH", SOURCE_DATE_EPOCH.to_string()),
            // Code generators often write a set in Python's hash order.
            ("PYTHONHASHSEED", "0".into()),
            ("DESTDIR", format!("{work}/stage")),
            ("PREFIX", self.prefix.into()),
            ("JOBS", self.jobs.to_string()),
            ("GFX", self.task.target.map(String::from).unwrap_or_default()),
            ("GPU_COMPILER", self.compiler.map(|path| path.display().to_string()).unwrap_or_default()),
            ("COMPILER_LAUNCHER", String::new()),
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
            // The work folder may lie inside a checkout, which git must not find.
            environment.insert("GIT_CEILING_DIRECTORIES".into(), atomic::parent(Path::new(work)).display().to_string());
        }
        environment.extend(
            build.options.clone().into_iter().filter(|_| build.system == System::Script).chain(build.env.clone()),
        );
        add_flag_options(build, &needs, &mut environment);
        if let Some(flags) = self.debug_flags() {
            // On the host they are set in any case.
            if !self.sandbox.is_host() {
                flags.keep_optimising(&mut environment);
            }
            flags.add_to_environment(&mut environment);
        }
        // On the host the work folder's path varies, and must not get into what is built.
        for flags in ["CFLAGS", "CXXFLAGS", "HIPFLAGS", "ASMFLAGS"].into_iter().filter(|_| self.sandbox.is_host()) {
            let value = environment.entry(flags.into()).or_default();
            *value = format!("{} {value}", self.prefix_map()).trim_end().into();
        }
        environment
    }
}
