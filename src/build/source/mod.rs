//! Identifies, fetches and patches a task's source. `kinds/` has a file for each kind of source.

mod fetch;
mod kinds;
mod local_folder;
mod package_index;
mod provider;
mod python_packages;

pub use fetch::{fetch_programs, fetch_source};
pub use kinds::{is_packed_in_place, source_provider};
pub use local_folder::{LocalFolders, local_folder_id};
pub use provider::{Fetcher, HostProgram, SourceOrigin, beside_recipe};
pub use python_packages::{PYTHON_PACKAGES, UnmetRequirements, fetch_python_packages, find_python_pin};
