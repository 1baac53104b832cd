//! Runs tasks: on this machine, as Slurm jobs, or as the jobs of a CI service.

mod attempt;
mod ccache;
mod ci;
mod install;
mod open;
mod outcome;
mod relocate;
mod report;
mod run;
mod schedule;
mod script;
mod slurm;
mod static_libraries;
mod work_folder;
mod worker;

pub use attempt::{Attempt, Shell};
pub use ccache::Ccache;
pub use ci::CiService;
pub use open::{OpenedFolder, open_task};
pub use outcome::Outcome;
pub use relocate::into_folder as relocated_into;
pub use report::{TaskReport, TaskStatus};
pub use schedule::Executor;
pub use slurm::{JobRequest, SlurmRunner};
pub use work_folder::WorkFolder;
pub use worker::Worker;
