//! Limits on what we parse from others. `docs/limits.md` states them for users.

use super::{Error, Result, wording};

pub struct Limit {
    what: &'static str,
    pub most: u64,
    in_bytes: bool,
}

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

const fn bytes(what: &'static str, most: u64) -> Limit {
    Limit { what, most, in_bytes: true }
}

const fn items(what: &'static str, most: u64) -> Limit {
    Limit { what, most, in_bytes: false }
}

pub const TOML_FILE: Limit = bytes("a TOML file", 4 * MIB);
pub const KEY_FILE: Limit = bytes("a key file", 4 * MIB);
pub const ELF_TABLES: Limit = bytes("the dynamic tables of an ELF file", 256 * MIB);
pub const ELF_NAMES: Limit = items("libraries or symbol versions in an ELF file", 16_384);
pub const BUNDLE_ENTRIES: Limit = items("entries in an offload bundle", 4096);
pub const DEB_CONTROL: Limit = bytes("a deb's control file", 4 * MIB);
pub const DEB_CONTROL_ARCHIVE: Limit = bytes("a deb's control archive, unpacked", GIB);
pub const RPM_HEADER: Limit = bytes("an rpm header", 256 * MIB);
pub const RPM_TAGS: Limit = items("tags in an rpm header", 4096);
pub const ARCHIVE_ENTRIES: Limit = items("entries in an archive", 4_000_000);
pub const ARCHIVE_NAME: Limit = bytes("a name or extended header in an archive", MIB);
pub const ARCHIVE_UNPACKED: Limit = bytes("an archive, unpacked", 256 * GIB);
pub const ENTRY_POINT: Limit = bytes("a signed entry point", 16 * MIB);
pub const INDEX: Limit = bytes("an index, unpacked", 2 * GIB);
pub const INDEX_ENTRY: Limit = bytes("one entry of an index", 16 * MIB);

impl Limit {
    pub fn check(&self, found: u64) -> Result<()> {
        if found <= self.most {
            return Ok(());
        }
        let message = match self.in_bytes {
            true => format!("over the limit of {} for {}", wording::size(self.most), self.what),
            false => format!("over the limit of {} {}", self.most, self.what),
        };
        Err(Error::input(message)
            .help("real files stay far below this; check that it is the file you meant, and whole"))
    }
}
