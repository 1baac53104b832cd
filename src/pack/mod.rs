//! Package formats. Each is a folder that implements `PackageFormat`, and has a line in `registry`.

mod artifact;
mod compressors;
pub mod deb;
mod debug;
mod explain;
mod fingerprint;
mod format;
mod native;
pub mod oci;
mod package;
mod prose;
mod registry;
mod relations;
pub mod rpm;
pub mod tarball;
pub mod wheel;

pub use artifact::Artifact;
pub use compressors::Compressors;
pub use explain::{Explained, ExplainedFile, ExplainedRelation, MovedPaths, Search, listing};
pub use package::Package;
pub use registry::{artifacts, package_format, write_file};
pub use relations::add_transitional;
