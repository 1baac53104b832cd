//! What rockpkg needs to know of a package format.

use std::io::BufWriter;
use std::path::Path;

use super::artifact::{Artifact, BuildOutput};
use super::package::Package;
use crate::archive::{ChunkCache, Compression};
use crate::inspect::Contents;
use crate::model::{CpuArch, DevSuffix, Digest, Result, Version, VersionOrder};
use crate::sign::Signer;
use crate::workspace::{Matrix, Output};

pub type PackageFile = BufWriter<fs_err::File>;

pub trait PackageFormat: Sync {
    /// Names each package, and gives it its files, dependencies and scripts.
    fn artifacts(&self, output: &BuildOutput<'_>) -> Result<Vec<Artifact>>;

    /// Where an artifact lies in its subrepo.
    fn path(&self, artifact: &Artifact, matrix: &Matrix) -> String;

    fn dev_suffix(&self) -> DevSuffix {
        DevSuffix::Dev
    }

    /// Spells a version as the format's own tools show it.
    fn version(&self, version: Version) -> String;

    /// A repository records every format under a deb or rpm version, and sorts those.
    fn version_order(&self) -> VersionOrder {
        VersionOrder::Dpkg
    }

    /// The CPU architecture that a repository records its packages under.
    fn architecture(&self) -> &'static str {
        CpuArch::NATIVE.machine
    }

    /// The type and namespace of its package URLs.
    fn purl_type(&self, product: &str) -> String {
        format!("generic/{product}")
    }

    fn compression(&self, output: &Output) -> Compression {
        output.packages
    }

    /// `chunks` has the package's large files. A format that holds a signature is left unsigned without a signer.
    fn write(
        &self,
        out: &mut PackageFile,
        package: &Package,
        chunks: &ChunkCache<'_>,
        signer: Option<&Signer>,
    ) -> Result<()>;

    /// Equal for two packages of one build that `write` gives the same bytes.
    fn bytes_key(&self, package: &Package) -> Digest {
        package.fingerprint()
    }

    /// All that a client acts on in a package file, for `verify --rebuild` to compare.
    fn contents(&self, file: &Path) -> Result<Contents>;

    /// The digest of a package file without its signature.
    fn unsigned_digest(&self, file: &Path) -> Result<Digest> {
        Ok(Digest::of_reader(fs_err::File::open(file)?)?.0)
    }

    /// The absolute paths of files that rockpkg adds for people to read. No client acts on them.
    fn documents(&self, _package: &Package) -> Vec<String> {
        Vec::new()
    }
}
