//! Python wheels, which pip installs without root.

mod commands;
mod links;
mod packages;
mod stub;
mod write;

use std::path::Path;

pub use write::metadata;

use self::packages::PlannedWheel;
use super::artifact::{Artifact, BuildOutput};
use super::format::{PackageFile, PackageFormat};
use super::package::Package;
use crate::archive::{ChunkCache, Codec, Compression};
use crate::inspect::Contents;
use crate::model::{Result, Version};
use crate::sign::Signer;
use crate::workspace::{Matrix, Output};

const SUBREPO: &str = "whl";

pub struct WheelFormat;

impl PackageFormat for WheelFormat {
    fn artifacts(&self, output: &BuildOutput<'_>) -> Result<Vec<Artifact>> {
        let plan = output.plan;
        let Some(((column, relocated), whole)) = output.portable.zip(plan.whole_portable.as_ref()) else {
            return Ok(Vec::new());
        };
        let artifact = |wheel: PlannedWheel<'_>| Artifact {
            subrepo: SUBREPO.into(),
            manager: None,
            package: Package { file_time: plan.file_time(), ..wheel.package },
            recipe: wheel.planned.map(|name| name.recipe.clone()),
            target: wheel.planned.and_then(|name| name.part.target()),
            is_meta: wheel.is_meta,
            is_for_every_target: wheel.planned.is_none(),
        };
        Ok(packages::wheels(output, column, whole, relocated)?.into_iter().map(artifact).collect())
    }

    fn path(&self, artifact: &Artifact, _: &Matrix) -> String {
        format!("{}/{}", artifact.package.name, write::file_name(&artifact.package))
    }

    fn version(&self, version: Version) -> String {
        version.portable()
    }

    fn purl_type(&self, _: &str) -> String {
        "pypi".into()
    }

    fn compression(&self, output: &Output) -> Compression {
        Compression { codec: Codec::Gzip, ..output.packages }
    }

    fn write(
        &self,
        out: &mut PackageFile,
        package: &Package,
        chunks: &ChunkCache<'_>,
        _: Option<&Signer>,
    ) -> Result<()> {
        write::write_wheel(out, package, chunks)
    }

    fn contents(&self, file: &Path) -> Result<Contents> {
        Contents::of_wheel(file)
    }
}
