//! The packages as wheels. All unpack into one copy of the prefix in `site-packages`, so that
//! `$ORIGIN` leads where it does in any other install.

use std::collections::{BTreeMap, BTreeSet, HashMap, btree_map};

use super::commands::is_command;
use super::links::{Links, WheelFiles};
use crate::model::{About, CpuArch, Entry, Error, FileList, Format, Glibc, PackageName, Part, Result, template};
use crate::pack::artifact::BuildOutput;
use crate::pack::package::{Package, WheelFacts};
use crate::plan::{Column, Plan, PlannedPackage};
use crate::split::{Relocated, Split, gcc_release};
use crate::workspace::{ResolvedRecipe, WheelNames};

pub struct PlannedWheel<'a> {
    /// `None` for the top wheel, which has the extras.
    pub planned: Option<&'a PackageName>,
    pub package: Package,
    pub is_meta: bool,
}

struct WheelBuilder<'a> {
    split: &'a Split<'a>,
    plan: &'a Plan<'a>,
    column: &'a Column,
    /// The Python package that holds the prefix.
    module: String,
}

/// `column` is the selection, and `whole` the same distro with every target.
pub fn wheels<'a>(
    output: &BuildOutput<'a>,
    column: &'a Column,
    whole: &'a Column,
    relocated: &Relocated<'_>,
) -> Result<Vec<PlannedWheel<'a>>> {
    let (split, plan) = (output.split_of(column), output.plan);
    let builder = WheelBuilder { split, plan, column, module: format!("{}_sdk", plan.matrix.wheel.replace('-', "_")) };
    let packages = column.packages.iter().filter(|planned| split.payloads.contains_key(&planned.name));
    let owners: HashMap<&str, &PackageName> = packages
        .flat_map(|planned| builder.own_entries(planned).map(|entry| (entry.path.as_str(), &planned.name)))
        .collect();
    let mut prefixes = BTreeMap::new();
    let mut wheels = vec![PlannedWheel { planned: None, package: builder.top(whole)?, is_meta: true }];
    for planned in &column.packages {
        let (Some(name), target) = (builder.name(planned), planned.name.part.target()) else { continue };
        let package = if planned.is_meta {
            builder.meta(name, planned, whole)
        } else if split.payloads.contains_key(&planned.name) {
            if let btree_map::Entry::Vacant(slot) = prefixes.entry(target) {
                let prefix = relocated.list(&split.prefix_for(plan, column, &target.into_iter().collect())?)?;
                slot.insert(Links::new(prefix, &owners, relocated, output.cache, column.distro.glibc));
            }
            builder.with_files(name, planned, &prefixes[&target])?
        } else {
            continue;
        };
        if wheels.iter().any(|other| other.package.name == package.name) {
            let error = Error::input(format!("two wheels are named `{}`", package.name));
            return Err(error
                .at(&builder.recipe(&planned.name).span)
                .help("give this one another `name` under [wheel]"));
        }
        wheels.push(PlannedWheel { planned: Some(&planned.name), package, is_meta: planned.is_meta });
    }
    Ok(wheels)
}

impl WheelBuilder<'_> {
    fn recipe(&self, name: &PackageName) -> &ResolvedRecipe {
        self.plan.any_recipe(&name.recipe)
    }

    /// A metapackage has a wheel only for an extra to name.
    fn name(&self, planned: &PlannedPackage) -> Option<String> {
        let WheelNames { name, extra, target_name, target_extra } = &self.recipe(&planned.name).wheel;
        match planned.name.part {
            Part::Target(target) => {
                (!planned.is_meta || target_extra.is_some()).then(|| format!("{target_name}-{target}"))
            }
            Part::Whole | Part::Host if !planned.is_meta => Some(name.clone()),
            Part::Dev => Some(format!("{name}-dev")),
            Part::Newest if self.recipe(&planned.name).build.is_none() => extra.as_ref().map(|_| name.clone()),
            _ => None,
        }
    }

    fn package(&self, name: String, about: About, files: FileList, facts: WheelFacts) -> Package {
        let facts = WheelFacts { module: self.module.clone(), ..facts };
        Package { wheel: Some(facts), ..Package::plain(Format::Wheel, name, self.plan.version, about, files) }
    }

    /// The top wheel is the same whichever targets are selected.
    fn top(&self, whole: &Column) -> Result<Package> {
        let (matrix, mut extras) = (self.plan.matrix, BTreeMap::<String, BTreeSet<String>>::new());
        for planned in &whole.packages {
            let (names, Some(wheel)) = (&self.recipe(&planned.name).wheel, self.name(planned)) else { continue };
            let own: Vec<String> = match planned.name.part {
                Part::Target(target) => names
                    .target_extra
                    .iter()
                    .flat_map(|extra| [format!("{extra}-{target}"), format!("{extra}-all")])
                    .collect(),
                Part::Dev => Vec::new(),
                _ => names.extra.iter().cloned().collect(),
            };
            own.into_iter().for_each(|extra| extras.entry(extra).or_default().extend([wheel.clone()]));
        }
        let about = About {
            summary: format!("Installs {} through its extras", matrix.name),
            description: matrix.notice.clone().unwrap_or_default(),
            license: "MIT".into(),
            maintainer: matrix.maintainer.clone(),
            ..About::default()
        };
        let files = FileList::new([Entry::generated(
            format!("{}/__init__.py", self.module),
            0o644,
            template::source("wheel/sdk.py"),
        )])?;
        Ok(self.package(matrix.wheel.clone(), about, files, WheelFacts { extras, ..WheelFacts::default() }))
    }

    /// A target's meta wheel pulls in all that its package does. The shared one leaves the choice of targets to other extras.
    fn meta(&self, name: String, planned: &PlannedPackage, whole: &Column) -> Package {
        let target = planned.name.part.target();
        let same = whole.package(&planned.name).unwrap_or(planned);
        let needed = whole
            .closure(same)
            .into_iter()
            .filter(|other| !other.is_meta && other.name.part.target().is_none_or(|own| Some(own) == target));
        let summary = planned.about.summary.trim_end_matches(Part::Newest.summary_note()).into();
        let package =
            self.package(name, About { summary, ..planned.about.clone() }, FileList::default(), WheelFacts::default());
        Package { exact_depends: needed.filter_map(|other| self.name(other)).collect(), ..package }
    }

    fn own_entries(&self, planned: &PlannedPackage) -> impl Iterator<Item = &Entry> {
        self.split.payloads[&planned.name].files.iter().filter(|entry| !self.plan.matrix.is_modulefile(&entry.path))
    }

    fn with_files(&self, name: String, planned: &PlannedPackage, links: &Links<'_>) -> Result<Package> {
        let WheelFiles { entries: files, originals, table, glibc, needs } =
            links.replace(&planned.name, self.own_entries(planned))?;
        // A program that each target has a copy of gets its script from the wheel that they share.
        let targets = self
            .split
            .payloads
            .iter()
            .filter(|(other, _)| planned.name.part == Part::Host && other.recipe == planned.name.recipe);
        let programs = files
            .iter()
            .filter(|entry| entry.mode & 0o100 != 0)
            .map(|entry| entry.path.as_str())
            .chain(targets.flat_map(|(_, payload)| &payload.alternatives).map(String::as_str));
        let names = programs.filter_map(|program| program.strip_prefix("bin/"));
        let scripts = names.filter(|name| is_command(name)).map(String::from).collect();
        let facts =
            WheelFacts { scripts, platform: self.platform(&originals, glibc, planned), ..WheelFacts::default() };

        let direct = self
            .split
            .exact_depends_of(planned)
            .chain(needs)
            .filter_map(|needed_name| self.column.package(needed_name));
        let needed = direct
            .flat_map(|other| if other.is_meta { self.column.closure(other) } else { vec![other] })
            .filter(|other| !other.is_meta);
        let exact_depends = needed
            .filter_map(|other| self.name(other))
            .chain([self.plan.matrix.wheel.clone()])
            .filter(|needed_name| *needed_name != name)
            .collect();
        let moved = files.into_iter().map(|entry| entry.moved_to(format!("{}/prefix/{}", self.module, entry.path)));
        // pip removes a folder only with a file that lies directly in it. This marker lets the last wheel remove the module.
        let marker = Entry::generated(format!("{}/{name}.installed", self.module), 0o644, serde_json::to_vec(&table)?);
        let files = FileList::new(moved.chain([marker]))?;
        Ok(Package { exact_depends, ..self.package(name, planned.about.clone(), files, facts) })
    }

    /// A manylinux tag promises that a wheel needs nothing but the C and C++ runtimes and other wheels.
    fn platform(&self, files: &[&Entry], of_stubs: Option<Glibc>, planned: &PlannedPackage) -> Option<String> {
        let (elf_files, machine): (Vec<_>, _) =
            (files.iter().filter_map(|file| file.elf()).collect(), CpuArch::NATIVE.machine);
        let sonames: BTreeSet<&String> = elf_files.iter().flat_map(|elf| &elf.needed).collect();
        let recipe = self.recipe(&planned.name);
        if sonames.iter().any(|soname| self.split.is_external(&planned.name, soname) || recipe.has_external(soname)) {
            return Some(format!("linux_{machine}"));
        }
        let needs =
            elf_files.iter().flat_map(|elf| &elf.symbol_needs).filter_map(|need| manylinux_glibc(&need.version));
        let glibc = needs.chain(of_stubs).max().map_or("2.5".into(), |glibc| glibc.to_string());
        (!elf_files.is_empty()).then(|| format!("manylinux_{}_{machine}", glibc.replace('.', "_")))
    }
}

/// The oldest manylinux whose C and C++ runtimes have a symbol version.
fn manylinux_glibc(version: &str) -> Option<Glibc> {
    let of_gcc = |release| match release {
        ..=6 => "2.24",
        7..=8 => "2.27",
        9..=10 => "2.31",
        11 => "2.34",
        12 => "2.35",
        13..=14 => "2.39",
        _ => "2.42",
    };
    let is_later_cxx = version.starts_with("GLIBCXX_3.4.") || version.starts_with("CXXABI_1.3.");
    let of_cxx = || gcc_release(version).map(of_gcc).or(is_later_cxx.then_some("2.24"))?.parse().ok();
    Glibc::of_symbol_version(version).or_else(of_cxx).max("2.5".parse().ok())
}
