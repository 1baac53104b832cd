//! Checked values with no I/O.

mod channel;
mod checksum;
mod dependency;
mod digest;
mod distro;
mod error;
mod event;
mod files;
mod gcc;
mod glibc;
pub mod limits;
mod package;
mod platform;
pub mod quantity;
mod target;
pub mod template;
mod version;
mod version_order;
pub mod wording;

pub use channel::Channel;
pub use checksum::Checksum;
pub use dependency::{Constraint, Dependency, Relation};
pub use digest::{Digest, Hashing};
pub use distro::{Distro, Format, Manager};
pub use error::{Context, Error, Fault, Place, Result, SourceText, unless_damaged};
pub use event::{Event, Progress};
pub use files::{Content, Elf, Entry, Facts, FileList, Kind, Origin, SymbolNeed, path};
pub use gcc::{GccSeries, SymbolVersion};
pub use glibc::Glibc;
pub use package::{About, Package, PackageName, Part, Scripts, WheelFacts};
pub use platform::{Availability, Platform};
pub use target::{GpuCode, Target};
pub use version::{ProductVersion, Stage, Version};
