//! Limits on what we parse from others. `docs/limits.md` states them for users.

use super::error::{Error, Result};
use super::wording;

pub struct Limit {
    what: &'static str,
    pub max: u64,
    in_bytes: bool,
}

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

const fn bytes(what: &'static str, max: u64) -> Limit {
    Limit { what, max, in_bytes: true }
}

const fn items(what: &'static str, max: u64) -> Limit {
    Limit { what, max, in_bytes: false }
}

pub const TOML_FILE: Limit = bytes("a TOML file", 4 * MIB);
pub const FILLED_TEXT: Limit = bytes("a recipe with its variables filled in", 4 * MIB);
pub const PATTERN: Limit = bytes("a pattern of files", 4096);
/// A script is one argument of `sh`, and Linux takes none of over 128 KiB.
pub const SCRIPT: Limit = bytes("a script of a package", 100 * 1024);
pub const KEY_FILE: Limit = bytes("a key file", 4 * MIB);
pub const SIGNATURES: Limit = items("signatures on one file", 32);
pub const ELF_TABLES: Limit = bytes("the dynamic tables of an ELF file", 256 * MIB);
pub const ELF_NAMES: Limit = items("libraries or symbol versions in an ELF file", 16_384);
pub const BUNDLE_ENTRIES: Limit = items("entries in an offload bundle", 4096);
pub const OFFLOAD_STRINGS: Limit = items("images and strings in an offload binary", 4096);
pub const KPACK_TABLE: Limit = bytes("the table of a kpack archive", 256 * MIB);
pub const GPU_CODES: Limit = items("kinds of GPU code in a file", 4096);
pub const DEB_CONTROL: Limit = bytes("a deb's control file", 4 * MIB);
pub const DEB_CONTROL_ARCHIVE: Limit = bytes("a deb's control archive, unpacked", GIB);
pub const DEB_RELATIONS: Limit = items("dependencies of a deb", 100_000);
/// apt refuses an index that has an entry of much over 1 MiB, and aborts at a word of 64 KiB.
pub const APT_ENTRY: Limit = bytes("a deb's entry in apt's index", 1020 * 1024);
pub const APT_WORD: Limit = bytes("a deb's section, source or single dependency", 63 * 1024);
pub const FILE_NAME: Limit = items("characters in a package's file name", 255);
pub const RPM_HEADER: Limit = bytes("an rpm header", 256 * MIB);
pub const RPM_TAGS: Limit = items("tags in an rpm header", 4096);
pub const RPM_STRINGS: Limit = items("strings in an rpm header", 16_000_000);
pub const PACKAGE_PATHS: Limit = bytes("the paths in a deb or rpm", 512 * MIB);
pub const ZSTD_WINDOW: Limit = bytes("the window of a zstd stream", 128 * MIB);
pub const XZ_MEMORY: Limit = bytes("the memory that an xz stream needs", 512 * MIB);
pub const ARCHIVE_ENTRIES: Limit = items("entries in an archive", 4_000_000);
pub const ARCHIVE_NAME: Limit = bytes("a name or extended header in an archive", MIB);
pub const ARCHIVE_UNPACKED: Limit = bytes("an archive, unpacked", 256 * GIB);
pub const IMAGE_MANIFEST: Limit = bytes("an image's manifest, index or configuration", 4 * MIB);
pub const LOADER_FILE: Limit = bytes("an image's dynamic loader or its cache", 16 * MIB);
pub const RELEASE_FILE: Limit = bytes("a signed release file", 16 * MIB);
pub const PROVENANCE: Limit = bytes("an SBOM or a statement of provenance", 64 * MIB);
pub const INDEX: Limit = bytes("an index, unpacked", 2 * GIB);
pub const INDEX_ENTRY: Limit = bytes("one entry of an index", 16 * MIB);
pub const INDEX_ITEMS: Limit = items("files and dependencies in a repository's indexes", 16_000_000);
pub const INDEX_PATH: Limit = bytes("a folder's path in an index", 4096);
pub const RICH_DEPTH: Limit = items("levels of brackets in an rpm's dependency", 64);
pub const XML_DEPTH: Limit = items("levels of nesting in an XML index", 16);
pub const XML_PARTS: Limit = items("elements and attributes in one entry of an XML index", 1_000_000);
pub const YAML_DEPTH: Limit = items("levels of nesting in a module's YAML", 64);
pub const YAML_VALUES: Limit = items("keys and values in a module's YAML", 1_000_000);
pub const ADDITIONAL_METADATA: Limit = bytes("an upstream's modules and groups, or a part's advisories", 256 * MIB);

impl Limit {
    pub fn check(&self, found: u64) -> Result<()> {
        if found <= self.max { Ok(()) } else { Err(self.exceeded()) }
    }

    pub fn exceeded(&self) -> Error {
        let message = match self.in_bytes {
            true => format!("over the limit of {} for {}", wording::size(self.max), self.what),
            false => format!("over the limit of {} {}", self.max, self.what),
        };
        Error::input(message).help("real files stay far below this; check that it is the file you meant, and whole")
    }
}
