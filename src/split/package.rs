//! Joins what was planned and what was built into a package for one distro.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Payload, Split, alternatives, environment, libraries};
use crate::model::{Dependency, FileList, Format, Package, PackageName, Part, Result, Scripts};
use crate::plan::{Column, Plan, Planned};

impl Split<'_> {
    /// Every package of ours that a package needs.
    pub fn exact_depends_of<'s>(&'s self, planned: &'s Planned) -> impl Iterator<Item = &'s PackageName> {
        planned
            .depends
            .iter()
            .chain(self.payloads.get(&planned.name).into_iter().flat_map(|payload| &payload.exact_depends))
    }

    /// A metapackage holds only its modulefile.
    pub(super) fn files_of(&self, plan: &Plan<'_>, column: &Column, planned: &Planned) -> Result<Arc<FileList>> {
        match planned.is_meta {
            true => Ok(FileList::new(environment::modulefile(plan, column, planned)?)?.into()),
            false => Ok(self.payloads.get(&planned.name).map(|payload| payload.files.clone()).unwrap_or_default()),
        }
    }

    pub fn package(&self, plan: &Plan<'_>, column: &Column, planned: &Planned) -> Result<Package> {
        let distro = &column.distro;
        let (format, name, empty) = (distro.manager.format(), &planned.name, Payload::default());
        let payload = self.payloads.get(name).filter(|_| !planned.is_meta).unwrap_or(&empty);
        let mut depends = libraries::dependencies(&payload.outside, distro, |soname| self.deb_of(plan, distro, soname));
        depends.extend(planned.external.iter().filter_map(|external| external.dependency(format)));
        let scripts = match name.part.target().filter(|_| !planned.is_meta) {
            Some(target) => {
                let stem = format!("{}{}-{}", plan.matrix.name, plan.version.product.series(), name.recipe);
                alternatives::scripts(&stem, target, &payload.alternatives)?
            }
            None => Scripts::default(),
        };
        if format == Format::Rpm && scripts.after_install.is_some() {
            depends.insert(Dependency::on("/usr/sbin/update-alternatives"));
        }
        let shared_parts = [Part::Whole, Part::Host, Part::Dev].map(|part| PackageName::new(&name.recipe, part));
        let siblings =
            shared_parts.iter().filter(|other| *other != name && self.payloads.contains_key(other) && !planned.is_meta);
        Ok(Package {
            format,
            name: plan.spell(name, format),
            version: plan.version,
            about: planned.about.clone(),
            prefix: plan.prefix.clone(),
            files: self.files_of(plan, column, planned)?,
            config: payload.config.clone(),
            exact_depends: self.exact_depends_of(planned).map(|pin| plan.spell(pin, format)).collect(),
            depends,
            takes_over: siblings.filter(|_| format == Format::Deb).map(|other| plan.spell(other, format)).collect(),
            provides: if format == Format::Rpm {
                libraries::rpm_provides(&payload.files, name.part.target())
            } else {
                BTreeSet::new()
            },
            scripts,
            wheel: None,
            file_time: plan.file_time(),
        })
    }
}
