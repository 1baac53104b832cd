//! Everything that a client acts on in a package of any format, in a form that can be compared.
//!
//! File times and compression are left out. Whatever is not known to be harmless is kept.

mod compression;
mod cpio;
mod deb;
mod extract;
mod member;
mod rpm;
mod tar;
mod wheel;

use std::io::BufReader;
use std::path::Path;

pub use extract::extract;
pub use member::{Contents, Member, Role};
pub use rpm::unsigned_rpm_digest;

use self::compression::compressed;
use crate::model::Result;

impl Contents {
    pub fn of_deb(file: &Path) -> Result<Self> {
        Self::read(file, deb::add)
    }

    pub fn of_rpm(file: &Path) -> Result<Self> {
        Self::read(file, rpm::add)
    }

    pub fn of_tarball(file: &Path) -> Result<Self> {
        Self::read(file, |input, found| tar::add(compressed(input, None)?, "", found))
    }

    pub fn of_wheel(file: &Path) -> Result<Self> {
        Self::read(file, wheel::add)
    }

    fn read(file: &Path, add: impl FnOnce(BufReader<fs_err::File>, &mut Self) -> Result<()>) -> Result<Self> {
        let mut found = Self::default();
        add(BufReader::with_capacity(1 << 16, fs_err::File::open(file)?), &mut found).map(|()| found)
    }
}
