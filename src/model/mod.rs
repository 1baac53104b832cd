//! Checked values with no I/O.

mod channel;
mod checksum;
mod dependency;
mod digest;
mod distro;
mod error;
mod event;
mod files;
pub mod limits;
mod package;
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
pub use distro::{Distro, Format, Glibc, Manager};
pub use error::{Context, Error, Fault, Place, Result, SourceText};
pub use event::{Event, Progress};
pub use files::{Content, Elf, Entry, Facts, FileList, Kind, Origin, SymbolNeed, path};
pub use package::{About, Package, PackageName, Part, Scripts, WheelFacts};
pub use target::{GpuCode, Target};
pub use version::{ProductVersion, Stage, Version};
