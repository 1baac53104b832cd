//! What an image needs to know of its base.

use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::build::downloads::Downloads;
use crate::build::root::libraries;
use crate::model::{Digest, FileList, Hashing, Result};
use crate::store::cache::Cache;
use crate::sys::chroot;

pub struct Base {
    /// An image's name without its registry, or a root's name.
    pub name: String,
    /// The digest of its manifest, or of its files and variables.
    pub digest: Digest,
    pub layers: BaseLayers,
    /// In the form of an OCI image's configuration.
    pub config: Value,
    /// Where it is unpacked. The files there have neither their owners nor their exact modes.
    pub folder: PathBuf,
    /// Its folders that are not root's with the mode 755, by their paths without a leading `/`.
    pub unusual_folders: BTreeMap<String, Access>,
}

pub enum BaseLayers {
    Stored(Vec<StoredLayer>),
    Tree {
        files: FileList,
        /// The files that must keep their dates.
        times: BTreeMap<String, u32>,
    },
}

pub struct StoredLayer {
    /// In OCI's spelling.
    pub media_type: &'static str,
    pub digest: Digest,
    pub size: u64,
    /// The digest of the layer before compression.
    pub diff_id: Digest,
    /// A download of the cache that is not checked yet.
    pub(super) file: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub mode: u32,
    /// The ids of the user and the group.
    pub owner: (u64, u64),
}

impl Access {
    pub const USUAL: Self = Self { mode: 0o755, owner: (0, 0) };
}

impl Base {
    /// The version of each deb that is installed in it.
    pub fn debs(&self) -> BTreeMap<String, String> {
        libraries::packages(&self.folder)
    }

    /// The `ID` in its os-release file.
    pub fn family(&self) -> String {
        libraries::family(&self.folder)
    }

    /// The digest of its manifest, unless it is a root.
    pub fn manifest(&self) -> Option<Digest> {
        matches!(self.layers, BaseLayers::Stored(_)).then_some(self.digest)
    }

    /// Whether a path leads to a file, through any links.
    pub fn has_file(&self, path: &str) -> bool {
        has_file(&self.folder, path)
    }
}

pub fn has_file(top: &Path, path: &str) -> bool {
    chroot::resolve(top, Path::new(path)).is_ok_and(|found| found.is_file())
}

impl StoredLayer {
    pub fn copy_to(&self, file: &Path, cache: &Cache) -> Result<()> {
        let mut out = Hashing::new(fs_err::File::create(file)?);
        io::copy(&mut BufReader::with_capacity(1 << 18, fs_err::File::open(&self.file)?), &mut out)?;
        if out.digest() == self.digest { Ok(()) } else { Err(Downloads::discard(cache, self.digest)) }
    }
}
