//! Turns tasks into staged trees.
//!
//! | folder | its job |
//! |---|---|
//! | `source/` | fetches and patches a task's source |
//! | `root/` | makes the file system that a task runs in, and enters it |
//! | `debug/` | gives a build its debug flags, and splits off the debug information |
//! | `cache/` | calculates keys, and stores and shares results |
//! | `exec/` | runs tasks here, on Slurm or in CI |
//!
//! Each imports only those before it, and the files beside this one. `doctor.rs` and `pins.rs` ask them all.

mod apt;
mod cache;
mod debug;
mod doctor;
mod downloads;
mod exec;
mod hard_links;
mod log;
mod pins;
mod precompress;
mod root;
mod scan;
mod source;
mod source_date;
mod systems;
mod write_tree;

pub use cache::record::StagedTree;
pub use cache::{
    CacheEntry, Inputs, Inventory, KeyCalculator, SavedPlan, Status, TaskState, backlog, check_prunable,
    count_only_shared, discard_builds, download_builds, report_rebuilt, system_libraries, upload_builds,
};
pub use debug::{DebugOutcome, SourceFolder};
pub use doctor::{DoctorCheck, check_base, check_tasks, free_space, without_repeats};
pub use exec::{
    Attempt, Ccache, CiService, Executor, OpenedFolder, Outcome, Shell, SlurmRunner, TaskReport, TaskStatus,
    WorkFolder, Worker, open_task,
};
pub use log::{Ending, Log, LogStatus, tail_of};
pub use pins::check_pins;
pub use precompress::Precompressor;
pub use root::libraries::SystemLibraries;
pub use root::{Access, Base, BaseLayers, StoredLayer, ready_base};
pub use root::{
    PinChange, Roots, Sandbox, Unpinned, describe_roots, layer_materials, pin_all_roots, pin_changes, pin_root,
    refuse_if_locked, roots_to_update, stale_roots, unpinned_roots,
};
pub use source::{LocalFolders, SourceOrigin, beside_recipe, source_provider};
pub use source_date::SOURCE_DATE_EPOCH;

// What running a test shares with running a build.
pub use exec::{JobRequest, relocated_into};
pub use root::toolchain::{Toolchain, check_programs};
pub use root::{Overlay, WORK_FOLDER};
pub use scan::scan_file;
pub use write_tree::write_files;
