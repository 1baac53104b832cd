//! The script template of each build system. Its bytes are part of the cache key.

use crate::workspace::System;

pub fn script_template(system: System) -> &'static str {
    match system {
        System::Cmake => "build/cmake.sh",
        System::Python => "build/python.sh",
        System::Script | System::Prebuilt => "build/script.sh",
    }
}
