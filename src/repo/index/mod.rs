//! Index formats. Each is a file that implements `IndexFormat`, and has a line in `registry`.

pub mod apt;
mod checksums;
mod format;
mod image_signatures;
mod oci;
mod pip;
mod registry;
pub mod rpm_md;
mod rpm_md_additional;
pub mod rpm_md_entry;
mod served;

pub use format::{Index, SubrepoRef};
pub use image_signatures::ImageSignatures;
pub use pip::page_of_all_wheels;
pub use registry::{index_format, indexes_of, read_record};
pub use served::{ReleaseFiles, ServedSubrepo};
