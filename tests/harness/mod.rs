//! What the integration tests and the slow tests share.
//!
//! ```ignore
//! require!("root", "apt-get");
//! let workspace = Workspace::new();
//! workspace.prebuilt("tool", &[("share/tool/data.txt", "hello")]);
//! workspace.run(["build"]).ok();
//! let client = Client::new(Manager::Apt).with(&workspace.out(), "stable");
//! client.install(&["amdrocm-tool"]).ok();
//! ```

pub mod compile;
pub mod faults;
mod files;
mod packages;
mod require;
mod run;
mod servers;
mod shared;
pub mod tools;
pub mod tree;
mod workspace;

pub use files::{checkout, copy_program, lasting, scratch, write, write_script};
pub use packages::client::{Client, Manager};
pub(crate) use packages::client::{with_each_format, with_each_manager};
pub use packages::containers::Containers;
pub use packages::foreign::Foreign;
pub use packages::repo::Repo;
pub use packages::web;
pub use require::available;
pub(crate) use require::require;
pub use run::{Execute, Run, binary, rockpkg, sh, wait_until};
pub use servers::http::{Reply, Request, Server};
pub use servers::ports::reserve_ports;
pub use servers::proxy::{Fault, Proxy};
pub use servers::registry::Registry;
pub use servers::s3;
pub use servers::serving::Serving;
pub use shared::{key, other_key, shared};
pub use tools::find_program;
pub use workspace::{DISTROS, PREFIX, TARGETS, Workspace, matrix_of};
