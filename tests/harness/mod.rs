//! What every test binary shares. Take it in with `#[path = "../harness/mod.rs"] mod harness;`.
//!
//! ```ignore
//! require!("root", "apt-get");
//! let workspace = Workspace::new();
//! workspace.prebuilt("tool", &[("share/tool/data.txt", "hello")]);
//! workspace.run(["build"]).ok();
//! let client = Client::new(Manager::Apt).with(&workspace.out(), "stable");
//! client.install(&["amdrocm-tool"]).ok();
//! ```

// Each test binary uses a part.
#![allow(dead_code, unused_imports, unused_macros)]

mod client;
pub mod compile;
mod depot;
pub mod faults;
mod foreign;
mod require;
mod run;
pub mod s3;
mod server;
mod shared;
pub mod tools;
pub mod tree;
pub mod web;
mod workspace;

pub use client::{Client, Manager};
pub(crate) use client::{with_each_format, with_each_manager};
pub use depot::Depot;
pub use foreign::Foreign;
pub(crate) use require::require;
pub use require::{available, find_program};
pub use run::{Execute, Run, binary, rockpkg, sh};
pub use server::{Reply, Request, Server};
pub use shared::{key, other_key, shared};
pub use workspace::{DISTROS, PREFIX, TARGETS, Workspace, matrix_of, scratch, write};
