//! The compiler and linker flags that give host code debug information, and leave GPU code alone.
//!
//! A plain `-g` also reaches the device side of a HIP or OpenMP compile. clang has `-Xarch_host` to prevent that, GCC
//! refuses it, and which of them reads `CXXFLAGS` is up to the project. So each flag follows a marker that means
//! nothing to either, and `CCC_OVERRIDE_OPTIONS`, which only clang reads, turns that marker into `-Xarch_host`.

use std::collections::BTreeMap;

use super::sources::{SourceFolder, flag_safe};
use crate::model::Digest;
use crate::plan::Task;
use crate::workspace::System;

const HOST_ONLY: &str = "-fdebug-prefix-map=host-only=host-only";
const LINKER_FLAGS: &str = "-Wl,--build-id=sha1";
/// Raise it when the same build starts to give other debug files or sources.
const SPLIT_FORMAT: u32 = 1;

pub struct DebugFlags {
    compiler: String,
    assembler: String,
    is_script: bool,
}

impl DebugFlags {
    /// `work` is the work folder as the build sees it. `None` if the task makes no debug files.
    pub fn of(task: &Task, prefix: &str, work: &str) -> Option<Self> {
        // Of two maps that fit, newer compilers take the later and older clangs the longer, so the longer is last.
        let maps = [
            format!("-fdebug-prefix-map={work}/={}/", SourceFolder::of(task, prefix).named()),
            format!("-fdebug-prefix-map={work}/needs/={}/", flag_safe(prefix)),
        ];
        let compiler = ["-g", &maps[0], &maps[1]].map(|flag| format!("{HOST_ONLY} {flag}")).join(" ");
        let is_script = task.build.system == System::Script;
        task.build.splits_debug().then(|| Self { compiler, assembler: maps.join(" "), is_script })
    }

    /// The digest of a task's recipe, together with what its debug files depend on.
    pub fn extend_digest(recipe: Digest, task: &Task, prefix: &str) -> Digest {
        let with_flags = |flags: Self| Digest::of_value(&(recipe, SPLIT_FORMAT, flags.compiler, LINKER_FLAGS));
        Self::of(task, prefix, "").map_or(recipe, with_flags)
    }

    /// Flags that were unset would now hide a makefile's `CFLAGS ?= -O2`. Other build systems optimise by themselves.
    pub fn keep_optimising(&self, environment: &mut BTreeMap<String, String>) {
        for name in ["CFLAGS", "CXXFLAGS"].into_iter().filter(|_| self.is_script) {
            environment.entry(name.into()).or_insert(format!("{HOST_ONLY} -O2"));
        }
    }

    /// Ours come first, so that a recipe's own `-g3` or `-g0` wins.
    pub fn add_to_environment(&self, environment: &mut BTreeMap<String, String>) {
        let edit = format!("# s/^{HOST_ONLY}$/-Xarch_host/");
        for (name, flags) in [
            ("CFLAGS", self.compiler.as_str()),
            ("CXXFLAGS", &self.compiler),
            ("HIPFLAGS", &self.compiler),
            // No `-g`, since kernels are assembled with these too.
            ("ASMFLAGS", &self.assembler),
            ("LDFLAGS", LINKER_FLAGS),
            ("CCC_OVERRIDE_OPTIONS", &edit),
        ] {
            let value = environment.entry(name.into()).or_default();
            // A leading `#` keeps clang quiet about its edits, and is an error anywhere else.
            *value = format!("{flags} {}", value.trim_start_matches('#')).trim_end().into();
        }
        environment.insert("DEBUG_PACKAGES".into(), "1".into());
    }

    /// CMake ignores the environment's flags where a recipe sets the variable that they would fill.
    pub fn add_to_cmake_options(&self, options: &mut BTreeMap<String, String>) {
        for (name, value) in options {
            let flags = match name.split(':').next().unwrap_or_default() {
                "CMAKE_C_FLAGS" | "CMAKE_CXX_FLAGS" | "CMAKE_HIP_FLAGS" => self.compiler.as_str(),
                "CMAKE_EXE_LINKER_FLAGS" | "CMAKE_SHARED_LINKER_FLAGS" | "CMAKE_MODULE_LINKER_FLAGS" => LINKER_FLAGS,
                _ => continue,
            };
            *value = format!("{flags} {value}");
        }
    }

    /// The texts to take out of installed CMake and pkg-config files, since they name the work folder.
    pub fn texts(&self) -> [&str; 2] {
        [&self.compiler, &self.assembler]
    }
}
