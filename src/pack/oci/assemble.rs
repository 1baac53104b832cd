//! Gives each image of one `[images.NAME]` its packages, layers and environment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::json;

use super::image::Image;
use super::layer::Layer;
use super::notes;
use super::placing::layer_on;
use crate::build::{Base, BaseLayers, ready_base};
use crate::model::{About, Context, Entry, Error, FileList, Format, PackageName, Result, Target, template, wording};
use crate::pack::artifact::{Artifact, BuildOutput};
use crate::pack::package::Package;
use crate::plan::{Plan, PlannedImage, PlannedPackage};
use crate::split::{ModuleEnvironment, Split, alternatives};
use crate::workspace::IMAGE_SUBREPO;

/// What container runtimes use where an image sets none.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const CHOOSER: &str = "/usr/local/bin/with-gfx";

/// What one target's image holds.
struct Selected<'a> {
    target: Target,
    packages: Vec<&'a PlannedPackage>,
    shared_by_some: Option<Arc<Layer>>,
    own: Option<Arc<Layer>>,
    module: ModuleEnvironment,
}

struct Assembler<'a> {
    plan: &'a Plan<'a>,
    planned: &'a PlannedImage<'a>,
    split: &'a Split<'a>,
    base: Option<Arc<Base>>,
    base_layer: Option<Arc<Layer>>,
    common: Vec<&'a PlannedPackage>,
    shared: Option<Arc<Layer>>,
}

/// A target gets no image if one of its packages was not built.
pub fn artifacts(output: &BuildOutput<'_>, planned: &PlannedImage<'_>) -> Result<Vec<Artifact>> {
    let assemble = || -> Result<_> {
        let (plan, split) = (output.plan, output.split_of(&planned.column));
        let Some(common) = split.installed(&planned.column, &planned.common) else { return Ok(Vec::new()) };
        let base = planned.base.map(|root| ready_base(output.roots, root)).transpose()?.map(Arc::new);
        let base_layer = base.as_deref().map(tree_layer).transpose()?.flatten();
        let mut assembler = Assembler { plan, planned, split, base, base_layer, common, shared: None };
        assembler.shared = assembler.layer("the files that all targets share", &assembler.common)?;

        let selected = planned.targets().filter_map(|target| assembler.select(target).transpose());
        let selected = selected.collect::<Result<Vec<_>>>()?;
        if assembler.shared.is_none() && selected.iter().any(|one| one.own.is_none() && one.shared_by_some.is_none()) {
            let error = Error::input("its recipes install no file").at(&planned.wanted.span);
            return Err(error.help("name a recipe that builds something in `recipes`"));
        }
        let held = Vec::from_iter(selected.iter().flat_map(|one| &one.packages).copied());
        notes::warn(planned, assembler.base.as_deref(), &held, output.roots.progress);
        let mut all = Vec::from_iter(selected.iter().map(|one| assembler.of_target(one)));
        if selected.len() == planned.named.len() {
            all.push(assembler.of_every_target(&selected)?);
        }
        Ok(all)
    };
    assemble().context(|| format!("the image `{}`", planned.wanted.name))
}

fn tree_layer(base: &Base) -> Result<Option<Arc<Layer>>> {
    let BaseLayers::Tree { files, times } = &base.layers else { return Ok(None) };
    let layer = layer_on(None, format!("the root {}", base.name), FileList::new(files.iter().cloned())?)?;
    Ok(Some(layer.with_times(times.clone()).into()))
}

impl<'a> Assembler<'a> {
    fn select(&self, target: Target) -> Result<Option<Selected<'a>>> {
        let (plan, column, named) = (self.plan, &self.planned.column, &self.planned.named[&target]);
        let Some(packages) = self.split.installed(column, named) else { return Ok(None) };
        let others = packages.iter().filter(|one| self.common.iter().all(|common| common.name != one.name));
        let (own, some): (Vec<&PlannedPackage>, Vec<_>) = others.partition(|one| one.name.part.target().is_some());
        let modules = Vec::from_iter(named.iter().filter_map(|name| column.package(name)));
        let files = self.split.installed_files(plan, column, &packages)?;
        Ok(Some(Selected {
            target,
            shared_by_some: self.layer("files that some targets share", &some)?,
            own: self.layer(&format!("the files for {target}"), &own)?,
            module: ModuleEnvironment::of(plan, column, &modules, &files),
            packages,
        }))
    }

    /// `None` if the packages hold nothing.
    fn layer(&self, purpose: &str, packages: &[&PlannedPackage]) -> Result<Option<Arc<Layer>>> {
        let in_prefix = self.split.installed_files(self.plan, &self.planned.column, packages)?;
        let below_top = |entry: &Entry| entry.moved_to(format!("{}/{}", &self.plan.prefix[1..], entry.path));
        let files = FileList::new(in_prefix.iter().map(below_top).chain(self.split.system_files(packages).cloned()))?;
        (!files.is_empty()).then(|| layer_on(self.base.as_deref(), purpose.into(), files).map(Arc::new)).transpose()
    }

    fn environment(&self, module: &ModuleEnvironment) -> BTreeMap<String, String> {
        let settings = self.base.iter().filter_map(|base| base.config["config"]["Env"].as_array()).flatten();
        let pairs = settings.filter_map(|setting| setting.as_str()?.split_once('='));
        let pairs = [("PATH", USUAL_PATH)].into_iter().chain(pairs);
        let mut environment = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        module.apply(&self.plan.prefix, &mut environment);
        environment
    }

    fn of_target(&self, one: &Selected<'a>) -> Artifact {
        let layers = [&self.shared, &one.shared_by_some, &one.own].into_iter().flatten().cloned().collect();
        self.artifact(Some(one.target), std::slice::from_ref(one), layers, self.environment(&one.module), None)
    }

    /// The links lead to the first target's files, as in a tarball, so its layer is the uppermost.
    fn of_every_target(&self, all: &[Selected<'a>]) -> Result<Artifact> {
        let of_some = all.iter().flat_map(|one| &one.shared_by_some);
        let (layers, mut seen) = (of_some.chain(all.iter().rev().flat_map(|one| &one.own)), BTreeSet::new());
        let mut layers = Vec::from_iter(self.shared.iter().chain(layers).filter(|one| seen.insert(one.key)).cloned());
        let module = ModuleEnvironment::shared_by(all.iter().map(|one| &one.module));
        let has_shell = self.base.as_ref().is_some_and(|base| base.has_file("/bin/sh"));
        let has_chooser = has_shell && all.iter().any(|one| one.own.is_some());
        if has_chooser {
            let script = FileList::new([Entry::generated(&CHOOSER[1..], 0o755, self.chooser(all, &module)?)])?;
            layers.push(layer_on(self.base.as_deref(), "the choice of a target".into(), script)?.into());
        }
        Ok(self.artifact(None, all, layers, self.environment(&module), has_chooser.then(|| CHOOSER.into())))
    }

    /// It sets only what differs from the image's own environment, so that a user's `-e` is kept where it can be.
    fn chooser(&self, all: &[Selected<'a>], shared: &ModuleEnvironment) -> Result<String> {
        let (prefix, default) = (&self.plan.prefix, shared.variables(&self.plan.prefix));
        let choice = |Selected { target, module, .. }: &Selected<'a>| {
            let (mut set, own) = (module.variables(prefix), format!("{prefix}/{}/", alternatives::folder(*target)));
            let unset = Vec::from_iter(default.keys().filter(|name| !set.contains_key(*name)));
            set.retain(|name, value| default.get(name) != Some(value));
            let prepended = Vec::from_iter(module.folders(prefix).filter(|(_, folder)| folder.starts_with(&own)));
            let driver_version = target.driver_version();
            json!({ "gfx": target, "driver_version": driver_version, "prepended": prepended, "set": set, "unset": unset })
        };
        template::render("environment/with-gfx.sh", &json!({ "targets": Vec::from_iter(all.iter().map(choice)) }))
    }

    fn artifact(
        &self,
        target: Option<Target>,
        held: &[Selected<'a>],
        layers: Vec<Arc<Layer>>,
        env: BTreeMap<String, String>,
        entrypoint: Option<String>,
    ) -> Artifact {
        let (plan, wanted) = (self.plan, self.planned.wanted);
        let packages: BTreeMap<&PackageName, &About> =
            held.iter().flat_map(|one| &one.packages).map(|planned| (&planned.name, &planned.about)).collect();
        let named = self.planned.named[&held[0].target].iter().filter_map(|name| packages.get(name));
        let homepage = named.chain(packages.values()).find_map(|about| about.homepage.clone());
        let about = About {
            summary: format!("{} {} ({})", plan.matrix.name, wanted.name, Target::name_or_all(target)),
            license: all_licenses(packages.values().map(|about| about.license.as_str()).collect()),
            maintainer: plan.matrix.maintainer.clone(),
            vendor: plan.matrix.vendor.clone(),
            ..About::default()
        };
        let image = Image {
            name: wanted.name.clone(),
            targets: held.iter().map(|one| one.target).collect(),
            distro: self.planned.column.distro.clone(),
            base: self.base.clone(),
            base_layer: self.base_layer.clone(),
            layers,
            packages: packages.into_keys().cloned().collect(),
            env,
            entrypoint,
            source: wanted.source.clone().or(homepage),
            compression: wanted.compression,
        };
        let name = format!("{}-{}-{}", plan.matrix.name, wanted.name, Target::name_or_all(target));
        let plain = Package::plain(Format::Image, name, plan.version, about, FileList::default());
        Artifact {
            subrepo: IMAGE_SUBREPO.into(),
            manager: None,
            package: Package {
                prefix: plan.prefix.clone(),
                file_time: plan.file_time(),
                image: Some(image.into()),
                ..plain
            },
            recipe: None,
            target,
            is_meta: false,
            is_for_every_target: target.is_none(),
        }
    }
}

/// As one SPDX expression.
fn all_licenses(mut licenses: BTreeSet<&str>) -> String {
    licenses.retain(|license| !matches!(*license, "" | "NOASSERTION"));
    let needs_brackets = |license: &str| licenses.len() > 1 && license.to_uppercase().contains(" OR ");
    let term = |&license: &&str| if needs_brackets(license) { format!("({license})") } else { license.into() };
    wording::list(licenses.iter().map(term), " AND ")
}
