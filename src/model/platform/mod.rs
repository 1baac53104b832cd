//! What packages are built for: CPU architecture, GPU targets, distros and their libraries.

mod cpu_arch;
mod distro;
mod gcc;
mod glibc;
mod gpu_target;
mod release;

pub use cpu_arch::CpuArch;
pub use distro::{Distro, Manager};
pub use gcc::GccSeries;
pub use glibc::Glibc;
pub use gpu_target::{GpuCode, Target};
pub use release::{Availability, Platform};
