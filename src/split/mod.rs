//! Staged trees become each package's file list and derived dependencies, and are audited.

pub mod alternatives;
mod audit;
mod debug;
mod dev;
mod environment;
mod explain;
mod installed;
mod libraries;
mod loader;
mod outside;
mod payloads;
mod portable;
mod python;
mod rules;
mod runtime;
mod selection;
mod system;
mod tree;

pub use audit::{ImageContents, audit, audit_images};
pub use debug::DebugPayload;
pub use environment::ModuleEnvironment;
pub use explain::Placement;
pub use outside::check_scripts;
pub use payloads::{Payload, Split, Splits, split_by_root};
pub use portable::{Relocated, shell_of};
pub use runtime::{gcc_release, runtime_package};
pub use selection::{Doubt, Unselected};
