//! Compiles through this machine's ccache, in any root. `docs/building.md` says what is in its key.

mod launcher;
mod programs;
mod shared;

pub use launcher::{Launcher, LauncherInputs};
pub use programs::Ccache;
