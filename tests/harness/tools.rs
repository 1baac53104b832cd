//! The machine's programs, and those that `scripts/test` put in Cargo's target folder.

use std::path::{Path, PathBuf};

pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into(), "/sbin".into()]);
    folders.map(|folder| folder.join(name)).find(|path| path.is_file())
}

pub fn unpacked(path: &str) -> String {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools").join(path).display().to_string()
}

/// The machine's own, if it has one.
pub fn program(name: &str, otherwise: &str) -> String {
    find_program(name).map_or_else(|| unpacked(otherwise), |path| path.display().to_string())
}

pub fn from_pypi(name: &str) -> String {
    unpacked(&format!("python/bin/{name}"))
}

pub fn nginx() -> String {
    program("nginx", "nginx/usr/sbin/nginx")
}

pub fn promtool() -> String {
    program("promtool", "promtool/usr/bin/promtool")
}

/// Never the machine's own, which would bring its settings.
pub fn apptainer() -> String {
    unpacked("apptainer/bin/apptainer")
}
