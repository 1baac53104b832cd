//! The script templates of each build system. Their bytes are part of the cache key.

mod options;

pub use options::{add_flag_options, arguments};

use crate::model::{Digest, template};
use crate::workspace::System;

/// `run` as a step of its own.
pub const RUN_TEMPLATE: &str = "build/run.sh";
pub const PYTHON_INSTALLER: &str = "build/python/install.py";

pub fn script_template(system: System) -> &'static str {
    match system {
        System::Autotools => "build/autotools.sh",
        System::Cmake => "build/cmake.sh",
        System::Meson => "build/meson.sh",
        System::Python => "build/python.sh",
        System::Script | System::Prebuilt => "build/script.sh",
    }
}

pub fn template_digest(system: System) -> Digest {
    let included = if system == System::Python { template::source(PYTHON_INSTALLER) } else { &[] };
    Digest::of([template::source(script_template(system)), included].concat())
}
