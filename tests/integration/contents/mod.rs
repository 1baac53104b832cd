//! What a recipe can put into its packages beyond plain files, and what they are called.

mod dev;
mod hard_links;
mod names;
mod scripts;
mod system_files;

use crate::harness::{Manager, TARGETS, Workspace};

/// Two targets, and only the packages of this manager's distro.
fn workspace_for(manager: Manager) -> Workspace {
    let workspace = Workspace::with_matrix(&TARGETS, &[manager.distro()]);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]");
    workspace
}

fn dev_package(manager: Manager, recipe: &str) -> String {
    format!("amdrocm-{recipe}-{}7.14", if manager == Manager::Apt { "dev" } else { "devel" })
}
