//! The key of a recipe, or the files, behind each of a package's relations.

use std::collections::BTreeSet;

use super::package::Explained;
use super::reason::{Because, RelationReason, said};
use super::takeovers::MovedPaths;
use crate::model::{Dependency, Entry, Format, Glibc, PackageName, Part};
use crate::pack::registry::package_format;
use crate::split::{gcc_release, runtime_package};

/// Splits an rpm's `libc.so.6(GLIBC_2.34)(64bit)` into the soname and the symbol version, which may be empty.
fn library_of(capability: &str) -> Option<(&str, &str)> {
    capability.strip_suffix(")(64bit)")?.split_once('(')
}

impl Explained<'_> {
    pub fn relations(&self, moved: &MovedPaths) -> Vec<RelationReason> {
        let (package, mut all) = (self.package, Vec::new());
        let dev = package_format(package.format).dev_suffix();
        let ours: BTreeSet<&PackageName> =
            self.split.exact_depends_of(self.planned).filter(|_| package.debug.is_none()).collect();
        for other in ours {
            let dependency = Dependency::on(self.plan.package_name(other, dev));
            all.push(RelationReason::new("depends", &dependency, self.why_ours(other)));
        }
        all.extend(package.depends.iter().map(|other| RelationReason::new("depends", other, self.why_external(other))));
        all.extend(self.beyond_depends(moved));
        for (capability, (soname, version)) in
            package.provides.iter().filter_map(|name| Some((name, library_of(name)?)))
        {
            let is_it = |entry: &&Entry| entry.elf().is_some_and(|elf| elf.soname.as_deref() == Some(soname));
            let files = package.files.iter().filter(is_it).map(|entry| self.of_file(&entry.path, "has that soname"));
            all.extend(
                version
                    .is_empty()
                    .then(|| RelationReason::new("provides", &Dependency::on(capability), files.collect())),
            );
        }
        all
    }

    fn of_file(&self, path: &str, reason: impl Into<String>) -> Because {
        Because { file: Some(format!("{}/{path}", self.plan.prefix)), reason: reason.into() }
    }

    fn why_ours(&self, other: &PackageName) -> Vec<Because> {
        let own = &self.planned.name;
        let declared = self.planned.depends.contains(other).then(|| match own.part {
            _ if other.recipe != own.recipe => said(format!("`depends` under [package] names `{}`", other.recipe)),
            Part::Target(_) => said("a target's package needs the files that all targets share"),
            Part::EveryTarget => said("it pulls in every target's package"),
            Part::Newest => said("it pulls in the newest series"),
            Part::Dev | Part::Whole | Part::Host => said("a dev package needs the files that it is for"),
        });
        let causes = self.split.payloads.get(own).into_iter().flat_map(|payload| &payload.causes);
        let causes = causes.filter(|cause| cause.needed == *other).map(|cause| self.of_file(&cause.file, &cause.how));
        declared.into_iter().chain(causes).collect()
    }

    fn why_external(&self, other: &Dependency) -> Vec<Because> {
        let (format, mut reasons) = (self.package.format, Vec::new());
        for external in
            self.planned.external.iter().filter(|external| external.dependency(format).as_ref() == Some(other))
        {
            reasons.push(said("`external` under [package] names it"));
            reasons.extend(external.provides.iter().flat_map(|soname| self.loading(soname, |_| false)));
        }
        let python = self.split.payloads.get(&self.planned.name).and_then(|payload| payload.python.as_ref());
        if python.is_some_and(|python| python.on_interpreter(format).contains(other)) {
            reasons.push(said("its modules run on this Python"));
        }
        match library_of(&other.name) {
            Some((soname, "")) => reasons.extend(self.loading(soname, |_| false)),
            Some((soname, version)) => {
                let files = self.loading(soname, |needed| needed == version);
                reasons.extend(files.into_iter().filter(|file| file.reason.starts_with("needs")));
            }
            None if other.name.ends_with("/update-alternatives") => {
                reasons.push(said("its scripts set the links to one target's files"));
            }
            None if format == Format::Deb => reasons.extend(self.why_deb(other)),
            None => {}
        }
        reasons
    }

    /// The files that ask for the dependency's version come first.
    fn why_deb(&self, other: &Dependency) -> Vec<Because> {
        let Some(payload) = self.split.payloads.get(&self.planned.name) else { return Vec::new() };
        let is_in_it = |soname: &&String| {
            let deb = self.split.deb_of(self.plan, self.distro, soname);
            deb.as_deref().or(runtime_package(soname)) == Some(other.name.as_str())
        };
        let sets_version = |symbol_version: &str| {
            let glibc = Glibc::of_symbol_version(symbol_version).map(|glibc| glibc.to_string());
            let release = glibc.or(gcc_release(symbol_version).map(|release| release.to_string()));
            other.version.as_ref().is_some_and(|wanted| Some(&wanted.1) == release.as_ref())
        };
        let mut files: Vec<Because> =
            payload.external.keys().filter(is_in_it).flat_map(|soname| self.loading(soname, sets_version)).collect();
        files.sort_by_key(|file| !file.reason.starts_with("needs"));
        files
    }

    /// Each file that loads a library, with the symbol version that it needs if one `is_of_note`.
    fn loading(&self, soname: &str, is_of_note: impl Fn(&str) -> bool) -> Vec<Because> {
        let because = |entry: &Entry| {
            let mut needs = entry.elf().into_iter().flat_map(|elf| &elf.symbol_needs);
            match needs.find(|need| need.library == soname && is_of_note(&need.version)) {
                Some(need) => self.of_file(&entry.path, format!("needs {} of {soname}", need.version)),
                None => self.of_file(&entry.path, format!("loads {soname}")),
            }
        };
        self.split.files_loading(&self.planned.name, soname).into_iter().map(because).collect()
    }
}
