//! Modulefiles, and a tarball's script to source. Both find the prefix from their own place.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::alternatives;
use crate::model::{Entry, FileList, Part, Result, Target, path, template};
use crate::plan::{Column, Plan, PlannedPackage};

/// The variables that these packages' recipes set. Each value is split where it names the prefix.
fn variables<'a>(
    plan: &'a Plan<'_>,
    packages: impl IntoIterator<Item = &'a PlannedPackage>,
) -> BTreeMap<&'a String, Vec<&'a str>> {
    let has_module = |planned: &&PlannedPackage| matches!(planned.name.part, Part::Whole | Part::Target(_));
    let recipes = packages
        .into_iter()
        .filter(has_module)
        .map(|planned| plan.recipe(&planned.name.recipe, planned.name.part.target()));
    recipes
        .flat_map(|recipe| &recipe.module_variables)
        .map(|(name, value)| (name, value.split(&plan.prefix).collect()))
        .collect()
}

/// The folders of Python modules among these files, with the one that is to be searched first at the end.
fn python_folders(files: &[Entry]) -> Vec<&str> {
    let is_site = |entry: &&Entry| match entry.path.splitn(4, '/').collect::<Vec<_>>()[..] {
        ["lib" | "lib64", python, "site-packages" | "dist-packages"] if python.starts_with("python3") => {
            // An interpreter in the prefix finds its own modules, which are not for another.
            let library = path::join(path::folder(&entry.path), "os.py");
            files.iter().all(|other| other.path != library)
        }
        _ => false,
    };
    let sites: BTreeSet<&str> = files.iter().filter(is_site).map(|entry| entry.path.as_str()).collect();
    sites.into_iter().chain(["lib/python"]).collect()
}

/// Only packages that users install by name have one. It also sets the variables of their dependencies.
pub fn modulefile(plan: &Plan<'_>, column: &Column, planned: &PlannedPackage) -> Result<Option<Entry>> {
    module(plan, column, planned, "")
}

/// The same module for Lmod alone, which cannot read Tcl from every path that a tarball may be unpacked in.
pub fn lua_modulefile(plan: &Plan<'_>, column: &Column, planned: &PlannedPackage) -> Result<Option<Entry>> {
    module(plan, column, planned, ".lua")
}

fn module(plan: &Plan<'_>, column: &Column, planned: &PlannedPackage, ending: &str) -> Result<Option<Entry>> {
    let (Some(folder), Part::Whole | Part::Target(_)) = (&plan.matrix.modulefiles, planned.name.part) else {
        return Ok(None);
    };
    let (name, gfx) =
        (format!("{}-{}", plan.matrix.name, planned.name.recipe), planned.name.part.target().map(Target::name));
    let path = format!(
        "{folder}/{name}/{}{}{ending}",
        plan.version.product.series(),
        gfx.map(|gfx| format!("-{gfx}")).unwrap_or_default()
    );
    let needed = column.closure(planned).into_iter().filter(|other| other.name != planned.name);
    let values = context!(
        name, gfx, depth => path.split('/').count(), summary => &planned.about.summary,
        variables => Serde(variables(plan, needed.chain([planned]))),
    );
    let text = template::render(&format!("environment/modulefile{ending}"), &values)?;
    Ok(Some(Entry::generated(path, 0o644, text)))
}

pub fn script(plan: &Plan<'_>, column: &Column, targets: &BTreeSet<Target>, files: &[Entry]) -> Result<Option<Entry>> {
    let of_target = |target: Target| {
        let packages =
            column.packages.iter().filter(move |planned| planned.name.part.target().is_none_or(|own| own == target));
        (target, variables(plan, packages))
    };
    // Where no target has a package of its own, the script names none, so that their tarballs are equal.
    let has_choice =
        column.packages.iter().any(|planned| planned.name.part.target().is_some_and(|own| targets.contains(&own)));
    let choices: Vec<_> = targets.iter().copied().filter(|_| has_choice).map(of_target).collect();
    let shared = variables(plan, column.packages.iter().filter(|planned| planned.name.part.target().is_none()));
    let values = context!(targets => Serde(choices), shared => Serde(shared), python => Serde(python_folders(files)));
    let script = || Ok(Entry::generated("env.sh", 0o644, template::render("environment/env.sh", &values)?));
    (plan.matrix.modulefiles.is_some() && !targets.is_empty()).then(script).transpose()
}

/// What loading a package's module does to the environment, for a test or an image. It must agree with the modulefile.
#[derive(Serialize)]
pub struct ModuleEnvironment {
    /// Each variable, with a folder below the prefix that goes to its front. A later one goes before an earlier one.
    prepended: Vec<(&'static str, String)>,
    /// Each value is split where it names the prefix.
    set: BTreeMap<String, Vec<String>>,
}

impl ModuleEnvironment {
    /// `loaded` are of one target, and `files` is all that is installed.
    pub fn of(plan: &Plan<'_>, column: &Column, loaded: &[&PlannedPackage], files: &FileList) -> Self {
        let is_folder =
            |path: &String| files.resolve(path).is_some_and(|end| files.get(&end).is_some_and(Entry::is_folder));
        let mut prepended =
            vec![("PATH", "/bin".into()), ("CMAKE_PREFIX_PATH", String::new()), ("CPATH", "/include".into())];
        prepended.extend(is_folder(&"share/pkgconfig".into()).then(|| ("PKG_CONFIG_PATH", "/share/pkgconfig".into())));
        for lib in ["lib64", "lib"].map(String::from).into_iter().filter(is_folder) {
            prepended.extend([("PKG_CONFIG_PATH", format!("/{lib}/pkgconfig")), ("LIBRARY_PATH", format!("/{lib}"))]);
        }
        let python = python_folders(files).into_iter().map(|folder| ("PYTHONPATH", folder));
        let fixed =
            [("LD_LIBRARY_PATH", "lib64"), ("LD_LIBRARY_PATH", "lib"), ("MANPATH", "man"), ("MANPATH", "share/man")];
        let mut if_there: Vec<_> = python.chain(fixed).map(|(name, folder)| (name, folder.to_owned())).collect();
        if let Some(target) = loaded.iter().find_map(|planned| planned.name.part.target()) {
            let own = [("LD_LIBRARY_PATH", "lib64"), ("LD_LIBRARY_PATH", "lib"), ("PATH", "bin")];
            if_there.extend(own.map(|(name, folder)| (name, alternatives::own_path(target, folder))));
        }
        let there = if_there.into_iter().filter(|(_, folder)| is_folder(folder));
        prepended.extend(there.map(|(name, folder)| (name, format!("/{folder}"))));
        let needed = loaded.iter().flat_map(|planned| column.closure(planned));
        let owned =
            |(name, pieces): (&String, Vec<&str>)| (name.clone(), pieces.into_iter().map(String::from).collect());
        Self { prepended, set: variables(plan, needed.chain(loaded.iter().copied())).into_iter().map(owned).collect() }
    }

    /// For the files of several targets, of which none is chosen. The first gives the variables that recipes set.
    pub fn shared_by<'m>(all: impl Iterator<Item = &'m Self> + Clone) -> Self {
        let (own, mut seen) = (format!("/{}/", alternatives::FOLDER), BTreeSet::new());
        let prepended = all.clone().flat_map(|one| &one.prepended);
        let prepended = prepended.filter(|entry| !entry.1.starts_with(&own) && seen.insert(*entry)).cloned().collect();
        Self { prepended, set: all.take(1).flat_map(|first| first.set.clone()).collect() }
    }

    /// Each variable, with a folder that goes to its front. A later one goes before an earlier one.
    pub fn folders(&self, prefix: &str) -> impl Iterator<Item = (&'static str, String)> {
        self.prepended.iter().map(move |(name, folder)| (*name, format!("{prefix}{folder}")))
    }

    /// The variables that recipes set.
    pub fn variables(&self, prefix: &str) -> BTreeMap<String, String> {
        self.set.iter().map(|(name, pieces)| (name.clone(), pieces.join(prefix))).collect()
    }

    /// `prefix` is where the files are.
    pub fn apply(&self, prefix: &str, environment: &mut BTreeMap<String, String>) {
        for (name, folder) in self.folders(prefix) {
            let rest = environment.get(name).filter(|rest| !rest.is_empty()).map(|rest| format!(":{rest}"));
            // An empty entry stands for the system's pages.
            let rest = rest.or_else(|| (name == "MANPATH").then(|| ":".into())).unwrap_or_default();
            environment.insert(name.into(), format!("{folder}{rest}"));
        }
        environment.extend(self.variables(prefix));
    }
}
