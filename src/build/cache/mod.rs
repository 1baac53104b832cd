//! TODO

mod inventory;
mod key;
pub mod record;
mod share;
mod task_state;

pub use inventory::{Inventory, Item};
pub use key::Inputs;
pub use task_state::{Backlog, Status, TaskState, backlog};
