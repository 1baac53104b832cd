//! Tarballs of the whole prefix, with no wrapping folder: one for each target, and one for all.

use std::path::Path;

use rayon::prelude::*;

use super::artifact::{Artifact, BuildOutput};
use super::format::{PackageFile, PackageFormat};
use super::package::Package;
use crate::archive::{ChunkCache, Compression, Framing, tar, write_stream};
use crate::inspect::Contents;
use crate::model::{About, Digest, Format, Result, Target, Version};
use crate::sign::Signer;
use crate::workspace::{Matrix, Output};

pub const SUBREPO: &str = "tarball";

pub struct TarballFormat;

impl PackageFormat for TarballFormat {
    fn artifacts(&self, output: &BuildOutput<'_>) -> Result<Vec<Artifact>> {
        let (plan, Some((column, relocated))) = (output.plan, output.portable) else { return Ok(Vec::new()) };
        let targets = output.complete_targets(column);
        let has_multiarch = targets == column.all_targets && targets.len() > 1;
        let wanted: Vec<Option<Target>> =
            targets.iter().copied().map(Some).chain(has_multiarch.then_some(None)).collect();
        let tarball = |target: Option<Target>| {
            let included = target.map_or_else(|| targets.clone(), |target| [target].into());
            let files = relocated.list(&output.split_of(column).prefix_for(plan, column, &included)?)?;
            let about =
                About { summary: format!("The whole prefix ({})", Target::name_or_all(target)), ..About::default() };
            let name = format!("{}-{}", plan.matrix.name, Target::name_or_all(target));
            let package = Package::plain(Format::Tarball, name, plan.version, about, files);
            Ok(Artifact {
                subrepo: SUBREPO.into(),
                manager: None,
                package: Package { file_time: plan.file_time(), prefix: plan.prefix.clone(), ..package },
                recipe: None,
                target,
                is_meta: false,
                is_for_every_target: target.is_none(),
            })
        };
        let mut tarballs = wanted.into_par_iter().map(tarball).collect::<Result<Vec<_>>>()?;
        tarballs.retain(|artifact| !artifact.package.files.is_empty());
        Ok(tarballs)
    }

    fn path(&self, artifact: &Artifact, matrix: &Matrix) -> String {
        let (version, ending) = (self.version(artifact.package.version), matrix.output.tarballs.codec.extension());
        format!("{}-{version}-{}.tar.{ending}", matrix.name, Target::name_or_all(artifact.target))
    }

    fn version(&self, version: Version) -> String {
        version.portable()
    }

    fn compression(&self, output: &Output) -> Compression {
        output.tarballs
    }

    fn write(
        &self,
        out: &mut PackageFile,
        package: &Package,
        chunks: &ChunkCache<'_>,
        _: Option<&Signer>,
    ) -> Result<()> {
        let members = tar::members("", &package.files, package.file_time);
        write_stream(out, members, tar::TRAILER, Framing::OneFrame, chunks).map(drop)
    }

    /// A tarball does not hold its own name.
    fn bytes_key(&self, package: &Package) -> Digest {
        package.files.digest()
    }

    fn contents(&self, file: &Path) -> Result<Contents> {
        Contents::of_tarball(file)
    }
}
