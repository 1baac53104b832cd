//! Everything that a client acts on in a package of any format, in a form that can be compared.
//!
//! File times and compression are left out. Whatever is not known to be harmless is kept.

mod compression;
mod cpio;
mod deb;
mod extract;
mod image;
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
use crate::model::{Result, limits};
use crate::sys::read_limited;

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

    pub fn of_image_manifest(file: &Path) -> Result<Self> {
        Self::read(file, |input, found| image::add("manifest", &read_limited(input, &limits::IMAGE_MANIFEST)?, found))
    }

    pub fn of_image_configuration(file: &Path) -> Result<Self> {
        Self::read(file, |input, found| {
            image::add("configuration", &read_limited(input, &limits::IMAGE_MANIFEST)?, found)
        })
    }

    pub fn of_layer(file: &Path) -> Result<Self> {
        Self::read(file, |input, found| tar::add(input, "/", found))
    }

    fn read(file: &Path, add: impl FnOnce(BufReader<fs_err::File>, &mut Self) -> Result<()>) -> Result<Self> {
        let mut found = Self::default();
        add(BufReader::with_capacity(1 << 16, fs_err::File::open(file)?), &mut found).map(|()| found)
    }
}
