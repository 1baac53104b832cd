//! A package with all that it was made from, and the reason for each of its paths.

use std::collections::HashMap;

use crate::model::{Distro, wording};
use crate::pack::artifact::Artifact;
use crate::pack::package::Package;
use crate::pack::registry::package_format;
use crate::plan::{Plan, PlannedPackage};
use crate::split::{Placement, Split, Splits, alternatives};

#[derive(Clone, Copy)]
pub struct Explained<'a> {
    pub plan: &'a Plan<'a>,
    pub split: &'a Split<'a>,
    pub distro: &'a Distro,
    /// For a debug package, the one that it describes.
    pub planned: &'a PlannedPackage,
    pub package: &'a Package,
}

impl<'a> Explained<'a> {
    /// The artifacts that are debs or rpms.
    pub fn all(plan: &'a Plan<'a>, splits: &'a Splits<'a>, artifacts: &'a [Artifact]) -> Vec<Self> {
        let mut all = Vec::new();
        for column in &plan.columns {
            let (distro, split) = (&column.distro, &splits[column.distro.root.as_str()]);
            let dev = package_format(distro.manager.format()).dev_suffix();
            let by_name: HashMap<String, &PlannedPackage> =
                column.packages.iter().map(|planned| (plan.package_name(&planned.name, dev), planned)).collect();
            for Artifact { package, .. } in artifacts.iter().filter(|artifact| artifact.subrepo == distro.id) {
                let name = package.debug.as_ref().map_or(&package.name, |debug| &debug.of);
                all.extend(by_name.get(name).map(|&planned| Self { plan, split, distro, planned, package }));
            }
        }
        all
    }

    /// The absolute paths of the links that its scripts make, each with the file that it may lead to.
    pub fn alternatives(&self) -> impl Iterator<Item = (String, String)> {
        let (name, prefix) = (&self.planned.name, &self.plan.prefix);
        let payload = self.split.payloads.get(name).filter(|_| self.package.debug.is_none());
        let paths = payload.into_iter().flat_map(|payload| &payload.alternatives);
        paths.filter_map(move |path| {
            let copy = alternatives::own_path(name.part.target()?, path);
            Some((format!("{prefix}/{path}"), format!("{prefix}/{copy}")))
        })
    }

    /// The absolute paths of the files that its format adds for people to read.
    pub fn documents(&self) -> Vec<String> {
        package_format(self.package.format).documents(self.package)
    }

    /// What became of the debug information of the file at this absolute path.
    pub fn debug_note(&self, path: &str) -> Option<&'static str> {
        let entry = self.package.files.get(path.strip_prefix(&self.package.prefix)?.strip_prefix('/')?)?;
        self.split.debug_note(&self.planned.name, entry).filter(|_| self.package.debug.is_none())
    }

    /// `path` is absolute, and is one of the package's files, links or empty folders.
    pub fn placement(&self, path: &str) -> Placement {
        let name = &self.planned.name;
        match path.strip_prefix(&self.plan.prefix).and_then(|rest| rest.strip_prefix('/')) {
            _ if self.documents().iter().any(|document| document == path) => {
                Placement::new("document", "Debian's policy wants it in every deb, so rockpkg writes it")
            }
            _ if self.package.debug.is_some() => self.debug_placement(path),
            Some(in_prefix) => self.split.placement(name, in_prefix),
            None => self
                .split
                .system_placement(name, path)
                .unwrap_or_else(|| Placement::new("folder", "it lies above the package's files")),
        }
    }

    fn debug_placement(&self, path: &str) -> Placement {
        let described = self
            .package
            .debug
            .iter()
            .find_map(|debug| debug.executables.iter().find(|(build_id, _)| debug.debug_file(build_id) == path));
        match described {
            Some((_, executable)) => Placement::new(
                "debug-file",
                format!("it is the debug information of {}", wording::some_of(&executable.paths, 2)),
            ),
            None => Placement::new("debug-source", "the package's debug information names it"),
        }
    }
}
