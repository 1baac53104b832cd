//! Cache keys, the results stored under them, and sharing and pruning those.

mod forced;
mod inputs;
mod inventory;
mod key;
mod linked_libraries;
mod lookup;
pub mod record;
mod saved_plan;
mod shared;
mod task_state;
pub mod temp_work_folder;

pub use forced::{discard_builds, report_rebuilt};
pub use inputs::Inputs;
pub use inventory::{CacheEntry, Inventory, check_prunable};
pub use key::KeyCalculator;
pub use linked_libraries::system_libraries;
pub use lookup::save_last_inputs;
pub use saved_plan::SavedPlan;
pub use shared::{count_only_shared, download_builds, download_record, upload_builds};
pub use task_state::{Backlog, Status, TaskState, backlog};
