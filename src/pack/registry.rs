//! Finds the code of a format, and runs it.

use std::io::{BufWriter, Write};
use std::path::Path;

use super::artifact::{Artifact, BuildOutput};
use super::debug::debug_artifacts;
use super::format::PackageFormat;
use super::package::Package;
use crate::archive::ChunkCache;
use crate::build::{Outcome, Roots};
use crate::model::{Format, Result};
use crate::plan::{Column, Plan};
use crate::sign::Signer;
use crate::split::{Relocated, Splits};
use crate::workspace::Matrix;

pub fn package_format(format: Format) -> &'static dyn PackageFormat {
    match format {
        Format::Deb => &super::deb::DebFormat,
        Format::Rpm => &super::rpm::RpmFormat,
        Format::Tarball => &super::tarball::TarballFormat,
        Format::Wheel => &super::wheel::WheelFormat,
        Format::Image => &super::oci::ImageFormat,
    }
}

/// The artifacts of every format that the matrix asks for: each distro's in the plan's order, then the portable ones.
pub fn artifacts(
    plan: &Plan<'_>,
    splits: &Splits<'_>,
    outcomes: &[Outcome],
    roots: Roots<'_>,
) -> Result<Vec<Artifact>> {
    let Roots { cache, progress, .. } = roots;
    // A tarball holds every recipe's files, and each wheel requires the top one, whose extras name every recipe.
    let column = plan.portable.as_ref().filter(|_| !plan.is_partial());
    let relocate =
        |column: &Column| Relocated::new(plan, &splits[column.distro.root.as_str()], column, cache, progress);
    let relocated = column.map(relocate).transpose()?;
    let portable = column.zip(relocated.as_ref());
    let (output, mut all) = (&BuildOutput { plan, splits, outcomes, cache, roots, portable }, Vec::new());
    for &wanted in &plan.matrix.output.formats {
        all.extend(package_format(wanted).artifacts(output)?);
        all.extend(debug_artifacts(output, wanted, package_format(wanted).dev_suffix())?);
    }
    all.extend(package_format(Format::Image).artifacts(output)?);
    let column = |artifact: &Artifact| plan.columns.iter().position(|column| column.distro.id == artifact.subrepo);
    all.sort_by_cached_key(|artifact| column(artifact).unwrap_or(usize::MAX));
    Ok(all)
}

pub fn write_file(file: &Path, package: &Package, chunks: &ChunkCache<'_>, signer: Option<&Signer>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 18, fs_err::File::create(file)?);
    package_format(package.format).write(&mut out, package, chunks, signer)?;
    Ok(out.flush()?)
}

impl Artifact {
    /// The artifact's path in its subrepo.
    pub fn path(&self, matrix: &Matrix) -> String {
        package_format(self.package.format).path(self, matrix)
    }
}
