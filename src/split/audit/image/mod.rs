//! The audit of container images: what their files need to start must be in the image or its base.

mod file_system;
mod input;
mod interpreters;
mod ld_cache;
mod libraries;
mod process;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use self::file_system::{Base, File, FileSystem};
use self::input::{ImageInput, Problem};
use super::report::Report;
use crate::model::{Context, Digest, Distro, Error, FileList, Format, PackageName, Progress, Result, path};
use crate::plan::Plan;
use crate::split::payloads::{Split, Splits};
use crate::split::runtime::runtime_package;
use crate::split::tree::tree_of;
use crate::store::cache::Cache;
use crate::workspace::{Check, WantedImage};

/// One target's image.
pub struct ImageContents<'a> {
    pub wanted: &'a WantedImage,
    pub distro: &'a Distro,
    /// The base, unpacked. `None` for `scratch`.
    pub base: Option<&'a Path>,
    /// What is laid over the base, relative to `/`.
    pub files: FileList,
    pub packages: &'a BTreeSet<PackageName>,
    pub environment: &'a BTreeMap<String, String>,
}

pub fn audit_images<'a>(
    plan: &Plan<'_>,
    splits: &Splits<'_>,
    images: impl Iterator<Item = Result<ImageContents<'a>>>,
    cache: &Cache,
    progress: &dyn Progress,
) -> Result<()> {
    let (mut bases, mut reported) = (HashMap::new(), BTreeSet::new());
    let mut findings = BTreeMap::<(&str, Check), (&WantedImage, Vec<_>)>::new();
    for image in images {
        let image = image?;
        let (wanted, split) = (image.wanted, &splits[image.distro.root.as_str()]);
        let base = bases.entry(image.base).or_insert_with(|| Base::new(image.base.map(Path::to_owned)));
        let deb_of = |soname: &str| {
            let deb = runtime_package(soname).map(String::from).or_else(|| split.deb_of(plan, image.distro, soname));
            deb.filter(|_| image.distro.manager.format() == Format::Deb)
        };
        let files = &FileSystem { own: &image.files, base, cache };
        let input = ImageInput { files, environment: image.environment, deb_of: &deb_of };
        let problems = || -> Result<_> { Ok([libraries::check(&input)?, interpreters::check(&input)?]) };
        let problems = problems().context(|| format!("the image `{}`", wanted.name))?;
        let exceptions = exceptions(split, image.packages);
        for Problem { check, lacking, file, mut finding } in problems.into_iter().flatten() {
            let of_recipe = identity(&image.files, &file).and_then(|file| exceptions.get(&file).copied());
            finding.is_error &= !wanted.allow.contains(&check) && !of_recipe.is_some_and(|own| own.contains(&check));
            // Many files lack the same, in every target's image.
            if reported.insert((&wanted.name, lacking, finding.is_error)) {
                findings.entry((&wanted.name, check)).or_insert((wanted, Vec::new())).1.push(finding);
            }
        }
    }
    let mut report = Report::new(progress);
    for ((name, check), (wanted, findings)) in findings {
        let key = if name.contains('.') { format!("\"{name}\"") } else { name.into() };
        let table = format!("arch-matrix.toml:  [images.{key}.audit]");
        report.add(&format!("image {name}"), check, findings, &table, |error: Error| error.at(&wanted.span));
    }
    report.finish()
}

/// A file's digest and name, which it keeps wherever the base's links put it.
type Identity<'a> = (Digest, &'a str);

fn identity<'a>(files: &FileList, file: &'a File) -> Option<Identity<'a>> {
    Some((files.get(&file.path[1..])?.content()?.digest, path::name(&file.path)))
}

/// The `allow` of each file whose recipe has one.
fn exceptions<'a>(
    split: &'a Split<'_>,
    packages: &BTreeSet<PackageName>,
) -> HashMap<Identity<'a>, &'a BTreeSet<Check>> {
    let mut exceptions = HashMap::new();
    for (name, payload) in packages.iter().filter_map(|name| split.payloads.get_key_value(name)) {
        let allow = &tree_of(&split.trees, name).recipe.allow;
        let entries = payload.files.iter().chain(payload.system.files.iter()).filter(|_| !allow.is_empty());
        exceptions
            .extend(entries.filter_map(|entry| Some(((entry.content()?.digest, path::name(&entry.path)), allow))));
    }
    exceptions
}
