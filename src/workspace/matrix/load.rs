//! Loads and checks `arch-matrix.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::images::{ImageChecker, WantedImage};
use super::output::{Output, output};
use super::schema;
use super::schema::{MATRIX_FILE, MatrixFile};
use crate::model::{
    Distro, Error, Format, GccSeries, Glibc, Manager, NamePattern, PackageName, Platform, ProductVersion, Result, Span,
    Target, VersionOrder, path, wording,
};
use crate::workspace::names::{deb_name, python_name, rpm_name};
use crate::workspace::roots::{Pins, Root, load_roots};
use crate::workspace::slurm::Slurm;
use crate::workspace::toml::{Document, Text};
use crate::workspace::variables::{Variables, segments};

pub struct Matrix {
    pub document: Document,
    pub name: String,
    pub package_names: NamePattern,
    pub version: ProductVersion,
    pub release: u32,
    prefix: Text,
    pub maintainer: String,
    pub vendor: Option<String>,
    pub notice: Option<String>,
    pub wheel: String,
    /// The folder of modulefiles in the prefix; `None` if none are made.
    pub modulefiles: Option<String>,
    pub recipes: PathBuf,
    pub recipes_span: Option<Span>,
    pub vars: BTreeMap<String, String>,
    pub output: Output,
    /// Each with its span in the file.
    pub targets: BTreeMap<Target, Span>,
    excluded: BTreeSet<(Target, String)>,
    pub distros: Vec<Distro>,
    /// For each distro, the package that holds each library, or `None` if the distro lacks it.
    pub libraries: BTreeMap<String, BTreeMap<String, Option<String>>>,
    /// With the bases that images name.
    pub roots: BTreeMap<String, Root>,
    pub images: BTreeMap<String, WantedImage>,
    pub gpus: BTreeMap<String, Gpu>,
    pub slurm: Slurm,
}

#[derive(Clone, Debug, Serialize, serde::Deserialize, PartialEq)]
pub struct Gpu {
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "family")]
    pub family: String,
    #[serde(rename = "target")]
    pub target: Target,
    #[serde(rename = "distros")]
    pub distros: BTreeSet<String>,
}

impl Matrix {
    pub fn load(folder: &Path) -> Result<Self> {
        let (document, file) = Document::read::<MatrixFile>(&folder.join(MATRIX_FILE))?;
        let (doc, product) = (&document, &file.product);
        let roots = load_roots(doc, &file.roots, folder, |root| oldest_glibc(&file, root))?;
        let distros = distros(doc, &file, &roots)?;
        let targets = file.matrix.targets.iter().map(|text| Ok((doc.value(text)?, doc.span(text))));
        let mut matrix = Self {
            name: doc.check(&product.name, |name| PackageName::checked_word(name, "product name"))?,
            package_names: product
                .package_names
                .as_ref()
                .map_or(Ok(NamePattern::default()), |text| doc.check(text, |text| NamePattern::new(segments(text))))?,
            version: doc.value(&product.version)?,
            release: product.release.as_ref().map_or(Ok(1), |text| doc.check(text, Self::parse_release))?,
            prefix: product.prefix.clone(),
            maintainer: doc.check(&product.maintainer, maintainer)?,
            vendor: product.vendor.as_ref().map(Text::to_string).filter(|vendor| !vendor.is_empty()),
            notice: product.notice.as_ref().map(Text::to_string),
            wheel: doc.check(product.wheel.as_ref().unwrap_or(&product.name), python_name)?,
            modulefiles: product
                .modulefiles
                .as_ref()
                .map_or_else(|| modulefiles("true"), |text| doc.check(text, modulefiles))?,
            recipes: folder.join(product.recipes.as_ref().map_or("recipes", Text::as_str)),
            recipes_span: product.recipes.as_ref().map(|text| doc.span(text)),
            vars: doc
                .keyed(&file.vars, Variables::checked_name, |_, value| doc.check(value, Variables::checked_value))?,
            output: output(doc, &file, &distros)?,
            targets: targets.collect::<Result<_>>()?,
            excluded: BTreeSet::new(),
            libraries: doc.keyed(&file.distros, Distro::checked_id, |(id, _), table| {
                let is_rpm = distros.iter().any(|distro| distro.id == id && distro.manager.format() == Format::Rpm);
                let mut all = libraries(doc, &file.libraries, deb_name)?;
                all.extend(libraries(doc, &table.libraries, if is_rpm { rpm_name } else { deb_name })?);
                Ok(all)
            })?,
            distros,
            roots,
            images: BTreeMap::new(),
            gpus: BTreeMap::new(),
            slurm: Slurm::default().with(&file.slurm, doc, &|text| Ok(text.to_string()))?,
            document: document.clone(),
        };
        if matrix.targets.is_empty() {
            return Err(Error::input("the matrix has no targets")
                .at(&doc.start())
                .help("list one under [matrix]: targets = [\"gfx942\"]"));
        }
        for exclusion in &file.matrix.exclude {
            let ids = matrix.distro_ids(&exclusion.distro)?;
            for target in &exclusion.target {
                let target = doc.check(target, |text| matrix.target(text))?;
                matrix.excluded.extend(ids.iter().map(|id| (target, id.clone())));
            }
        }
        let checker = ImageChecker { doc, folder, distros: &matrix.distros, output: &matrix.output };
        matrix.images = checker.images(&file.images, &mut matrix.roots)?;
        matrix.gpus = doc.keyed(&file.gpus, |id| PackageName::checked_word(id, "GPU id"), |_, gpu| matrix.gpu(gpu))?;
        Ok(matrix)
    }

    /// Sets each layer's pin from `pins`, or clears it.
    pub fn set_pins(&mut self, pins: &Pins) {
        // A renamed root's pins are under a name that the matrix no longer has.
        let former: Vec<&String> = pins.0.keys().filter(|name| !self.roots.contains_key(*name)).collect();
        for (name, root) in &mut self.roots {
            let requests: Vec<_> = root.layers().iter().map(|layer| layer.request()).collect();
            for (index, layer) in root.layers_mut().iter_mut().enumerate() {
                let duplicates = requests[..index].iter().filter(|earlier| **earlier == requests[index]).count();
                let pin_in = |root: &String| pins.get(root, requests[index].as_ref()?, duplicates);
                layer.pin = pin_in(name).or_else(|| former.iter().copied().find_map(pin_in)).cloned();
            }
        }
    }

    pub fn parse_release(text: &str) -> Result<u32> {
        let number = text.trim().parse().ok().filter(|number| (1..1_000_000_000).contains(number));
        number.ok_or_else(|| {
            Error::input(format!("`{text}` is not a release")).help("a release is a whole number from 1")
        })
    }

    /// A target that the matrix has.
    pub fn target(&self, text: &str) -> Result<Target> {
        match text.parse::<Target>() {
            Ok(target) if self.targets.contains_key(&target) => Ok(target),
            parsed => {
                Err(Error::input(format!("`{}` is not a target of this matrix", text.trim())).help(match parsed {
                    Ok(_) => format!(
                        "add it to `targets` in {MATRIX_FILE}, which has {}",
                        wording::list(self.targets.keys(), ", ")
                    ),
                    Err(_) => wording::suggest(text.trim(), self.targets.keys().map(|target| target.name())),
                }))
            }
        }
    }

    pub fn is_modulefile(&self, path: &str) -> bool {
        self.modulefiles.as_ref().is_some_and(|folder| path.starts_with(&format!("{folder}/{}-", self.name)))
    }

    /// Each distro's id and family.
    pub fn families(&self) -> impl Iterator<Item = (String, String)> {
        self.distros.iter().map(|distro| (distro.id.clone(), distro.family.clone()))
    }

    pub fn targets_of(&self, distro: &Distro) -> BTreeSet<Target> {
        self.targets.keys().copied().filter(|&target| !self.excluded.contains(&(target, distro.id.clone()))).collect()
    }

    pub fn prefix(&self, variables: &Variables) -> Result<String> {
        let prefix = variables.render(&self.document, &self.prefix)?;
        let prefix = prefix.trim_end_matches('/');
        match prefix.strip_prefix('/').is_some_and(path::stays_inside) {
            true => Ok(prefix.into()),
            false => Err(self
                .document
                .error(&self.prefix, format!("`{}` cannot be the prefix", self.prefix))
                .help("give an absolute folder with no `..`, such as \"/opt/rocm/core-{{ series }}\"")),
        }
    }

    /// The distros that some ids or families name. A well-known family may have no release in this
    /// matrix, so that removing a distro needs no other edit.
    fn distro_ids(&self, names: &[Text]) -> Result<BTreeSet<String>> {
        let mut ids = BTreeSet::new();
        for name in names {
            match self.document.check(name, |name| Distro::select(&self.distros, name)) {
                Err(_) if Manager::of_family(&name.as_str().to_lowercase()).is_some() => {}
                found => ids.extend(found?.into_iter().map(|distro| distro.id.clone())),
            }
        }
        Ok(ids)
    }

    fn gpu(&self, gpu: &schema::Gpu) -> Result<Gpu> {
        let everywhere = || Ok(self.distros.iter().map(|distro| distro.id.clone()).collect());
        Ok(Gpu {
            name: gpu.name.to_string(),
            family: gpu.family.as_str().to_lowercase(),
            target: self.document.value(&gpu.target)?,
            distros: gpu.distros.as_deref().map_or_else(everywhere, |names| self.distro_ids(names))?,
        })
    }
}

/// The oldest glibc among the distros that build in a root.
fn oldest_glibc(file: &MatrixFile, root: &str) -> Option<Glibc> {
    let is_root = |name: &Text| name.as_str().replace('_', "-").eq_ignore_ascii_case(root);
    let distros = file.distros.values().filter(|distro| distro.root.as_ref().is_some_and(is_root));
    distros.filter_map(|distro| distro.glibc.as_str().parse().ok()).min()
}

fn modulefiles(text: &str) -> Result<Option<String>> {
    match text.trim_end_matches('/') {
        "false" => Ok(None),
        "true" => Ok(Some("share/modulefiles".into())),
        folder if path::stays_inside(folder) => Ok(Some(folder.into())),
        _ => Err(Error::input(format!("`{text}` is not a folder in the prefix"))
            .help("write it like \"share/modulefiles\", or write false")),
    }
}

fn maintainer(text: &str) -> Result<String> {
    match text.is_empty() {
        true => {
            Err(Error::input("the maintainer is empty").help("write it like \"Release Team <release@example.org>\""))
        }
        false => Ok(text.into()),
    }
}

fn libraries(
    doc: &Document,
    table: &BTreeMap<Text, Text>,
    checked_name: fn(&str) -> Result<String>,
) -> Result<BTreeMap<String, Option<String>>> {
    let package = |text: &Text| (text.as_str() != "false").then(|| doc.check(text, checked_name)).transpose();
    table.iter().map(|(soname, text)| Ok((soname.to_string(), package(text)?))).collect()
}

fn distros(doc: &Document, file: &MatrixFile, roots: &BTreeMap<String, Root>) -> Result<Vec<Distro>> {
    let by_id = doc.keyed(&file.distros, Distro::checked_id, |(id, _), distro| {
        let family = doc.check(&distro.family, |family| PackageName::checked_word(family, "family"))?;
        let manager = match &distro.manager {
            Some(text) => {
                doc.choice(text, "a package manager", &Manager::ALL.map(|manager| (manager.name(), manager)))?
            }
            None => Manager::of_family(&family).ok_or_else(|| {
                let hint = wording::suggest(&family, Distro::FAMILIES);
                doc.error(&distro.family, format!("`{family}` is not a family that rockpkg knows"))
                    .help(format!("{hint}\nfor another family, add `manager = \"apt\"`, \"dnf\" or \"zypper\""))
            })?,
        };
        let known_roots: Vec<(&str, &Root)> = roots.iter().map(|(name, root)| (name.as_str(), root)).collect();
        let root =
            distro.root.as_ref().map(|text| doc.choice(text, "a root of this matrix", &known_roots)).transpose()?;
        let root = root.map_or("host", |root| &root.name).into();
        let versions = [&distro.glibcxx, &distro.cxxabi, &distro.gcc, &distro.gomp, &distro.omp];
        let stated = GccSeries::ALL
            .into_iter()
            .zip(versions)
            .filter_map(|(series, text)| Some(doc.check(text.as_ref()?, |text| Ok((series, series.checked(text)?)))));
        let glibc = doc.value(&distro.glibc)?;
        let platform = Platform::new(id, &family, glibc, stated.collect::<Result<_>>()?);
        Ok(Distro { id: id.into(), family, manager, glibc, root, platform })
    })?;
    let mut distros: Vec<Distro> = by_id.into_values().collect();
    distros.sort_by(|a, b| VersionOrder::Dpkg.compare(&a.id, &b.id));
    match distros.is_empty() {
        true => {
            Err(Error::input("the matrix has no distros").at(&doc.start()).help("add a table such as [distros.rhel9]"))
        }
        false => Ok(distros),
    }
}
