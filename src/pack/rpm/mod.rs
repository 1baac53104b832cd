//! The packages of RHEL, its rebuilds, and SLES.

mod encode;
mod header;
mod relations;
mod rows;
mod signature;
mod write;

use std::io::BufReader;
use std::path::Path;

pub use header::BUILD_HOST;
pub use signature::{restore_signature, saved_signature, write_signed};

use super::artifact::{Artifact, BuildOutput};
use super::format::{PackageFile, PackageFormat};
use super::native::native_artifacts;
use super::package::Package;
use crate::archive::ChunkCache;
use crate::inspect::{Contents, Identity, unsigned_rpm_digest};
use crate::model::{CpuArch, DevSuffix, Digest, Format, Result, Version, VersionOrder};
use crate::sign::Signer;
use crate::sys::atomic;
use crate::workspace::Matrix;

pub struct RpmFormat;

impl PackageFormat for RpmFormat {
    fn artifacts(&self, output: &BuildOutput<'_>) -> Result<Vec<Artifact>> {
        native_artifacts(output, Format::Rpm, self.dev_suffix(), relations::add)
    }

    fn path(&self, artifact: &Artifact, _: &Matrix) -> String {
        pool_path(&artifact.package.identity(self.architecture()))
    }

    fn dev_suffix(&self) -> DevSuffix {
        DevSuffix::Devel
    }

    fn version(&self, version: Version) -> String {
        version.native()
    }

    fn version_order(&self) -> VersionOrder {
        VersionOrder::Rpm
    }

    fn purl_type(&self, product: &str) -> String {
        format!("rpm/{product}")
    }

    fn write(
        &self,
        out: &mut PackageFile,
        package: &Package,
        chunks: &ChunkCache<'_>,
        signer: Option<&Signer>,
    ) -> Result<()> {
        let scratch = atomic::parent(out.get_ref().path()).to_owned();
        write::write_rpm(out, package, chunks, signer, &scratch)
    }

    fn contents(&self, file: &Path) -> Result<Contents> {
        Contents::of_rpm(file)
    }

    fn unsigned_digest(&self, file: &Path) -> Result<Digest> {
        unsigned_rpm_digest(BufReader::with_capacity(1 << 16, fs_err::File::open(file)?))
    }
}

/// Where an rpm lies in its subrepo. A noarch rpm lies in the native architecture's folder, and is copied to the others.
pub fn pool_path(identity: &Identity) -> String {
    let Identity { name, arch, .. } = identity;
    let folder = if identity.fits_every_arch() { CpuArch::NATIVE.machine } else { arch };
    format!("{folder}/Packages/{name}-{}.{arch}.rpm", identity.version_without_epoch())
}

/// A pool path without its architecture's folder, as that architecture's index gives it.
pub fn href(path: &str) -> &str {
    path.split_once('/').map_or(path, |(_, rest)| rest)
}
