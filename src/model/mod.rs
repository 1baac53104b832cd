//! Checked values with no I/O.

mod channel;
mod checksum;
mod digest;
mod error;
mod files;
pub mod limits;
mod package;
pub mod path;
mod platform;
mod progress;
pub mod quantity;
mod reference;
pub mod system_path;
pub mod template;
pub mod wording;

pub use channel::Channel;
pub use checksum::Checksum;
pub use digest::{Digest, Hashing};
pub use error::{Context, Error, Fault, Result, SourceText, Span, Step, Subject, unless_damaged};
pub use files::{Content, ContentLocation, Elf, Entry, Facts, FileList, HardLinks, Kind, SymbolNeed};
pub use package::{
    About, Constraint, Dependency, DevSuffix, Format, NamePattern, PackageName, Part, ProductVersion, RecipeScripts,
    Relation, Relations, ReleaseStage, ScriptEvent, Scripts, Takeover, Version, VersionOrder, purl,
};
pub use package::{BUILD_ID_FOLDER, DEBUG_SOURCE_FOLDER, DebugContents, Executable};
pub use platform::{Availability, CpuArch, Distro, GccSeries, Glibc, GpuCode, Manager, Platform, Target};
pub use progress::{Event, Progress, Silent};
pub use reference::{LOCAL_IMAGE_PREFIX, image_prefix, is_image_path};
