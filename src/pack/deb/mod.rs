//! Debian's packages.

mod documents;
mod relations;
mod write;

use std::path::Path;

use super::artifact::{Artifact, BuildOutput};
use super::format::{PackageFile, PackageFormat};
use super::native::native_artifacts;
use super::package::Package;
use crate::archive::ChunkCache;
use crate::inspect::{Contents, Identity};
use crate::model::{CpuArch, Format, Result, Version};
use crate::sign::Signer;
use crate::workspace::Matrix;

pub struct DebFormat;

impl PackageFormat for DebFormat {
    fn artifacts(&self, output: &BuildOutput<'_>) -> Result<Vec<Artifact>> {
        native_artifacts(output, Format::Deb, self.dev_suffix(), relations::add)
    }

    fn path(&self, artifact: &Artifact, _: &Matrix) -> String {
        pool_path(&artifact.package.identity(self.architecture()))
    }

    fn version(&self, version: Version) -> String {
        version.native()
    }

    fn architecture(&self) -> &'static str {
        CpuArch::NATIVE.deb
    }

    fn purl_type(&self, product: &str) -> String {
        format!("deb/{product}")
    }

    fn write(
        &self,
        out: &mut PackageFile,
        package: &Package,
        chunks: &ChunkCache<'_>,
        _: Option<&Signer>,
    ) -> Result<()> {
        write::write_deb(out, package, chunks)
    }

    fn contents(&self, file: &Path) -> Result<Contents> {
        Contents::of_deb(file)
    }

    fn documents(&self, package: &Package) -> Vec<String> {
        documents::paths(package)
    }
}

/// Where a deb lies in its subrepo.
pub fn pool_path(identity: &Identity) -> String {
    let Identity { name, arch, .. } = identity;
    let initial = &name[..if name.starts_with("lib") && name.len() > 3 { 4 } else { 1 }];
    format!("pool/main/{initial}/{name}/{name}_{}_{arch}.deb", identity.version_without_epoch())
}
