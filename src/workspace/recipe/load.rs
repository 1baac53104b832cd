//! A recipe: read once, then resolved for each target, so that later steps meet no templates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::audit::Check;
use super::build::Build;
use super::external::{External, names_a_target};
use super::install::{Script, SystemFile};
use super::interpolator::Interpolator;
use super::patterns::Patterns;
use super::portable::WheelNames;
use super::reference::Reference;
use super::relations::DeclaredRelations;
use super::schema;
use super::schema::RecipeFile;
use super::test::Test;
use crate::model::{About, Entry, Error, PackageName, Result, Span, Target};
use crate::workspace::matrix::Matrix;
use crate::workspace::slurm::Slurm;
use crate::workspace::toml::{Document, Text};
use crate::workspace::variables::Variables;

pub struct Recipe {
    pub name: String,
    pub path: PathBuf,
    pub document: Document,
    file: RecipeFile,
}

/// A recipe for one target, or for none.
#[derive(Clone, Debug)]
pub struct ResolvedRecipe {
    pub build: Option<Build>,
    pub external: Vec<External>,
    pub relations: DeclaredRelations,
    pub config: Patterns,
    pub exclude: Patterns,
    pub modes: Vec<(Patterns, u32)>,
    pub system_files: Vec<SystemFile>,
    pub scripts: Vec<Script>,
    /// Whether it has `[package.dev]`.
    pub asks_for_dev: bool,
    /// `None` means the default: headers, CMake and pkg-config files, static libraries.
    pub dev_files: Option<Patterns>,
    pub host_files: Patterns,
    pub target_files: Patterns,
    pub tests: Vec<Test>,
    pub allow: BTreeSet<Check>,
    pub wheel: WheelNames,
    pub module_variables: BTreeMap<String, String>,
    pub slurm: Slurm,
    pub span: Span,
}

impl ResolvedRecipe {
    /// The mode that an entry is packed with.
    pub fn mode_of(&self, entry: &Entry) -> u32 {
        match self.modes.iter().find(|(pattern, _)| pattern.matches_itself(&entry.path)) {
            _ if entry.link_target().is_some() => 0o777,
            Some((_, mode)) => *mode,
            None => entry.normalized_mode(),
        }
    }

    /// Whether one of its `external` packages provides a library.
    pub fn has_external(&self, soname: &str) -> bool {
        self.external.iter().flat_map(|external| &external.provides).any(|provided| provided == soname)
    }
}

impl Recipe {
    pub fn load(path: &Path) -> Result<Self> {
        let (document, file) = Document::read::<RecipeFile>(path)?;
        let misnamed = |error: Error| error.within(path.display());
        let name = PackageName::checked_word(&path.file_stem().unwrap_or_default().to_string_lossy(), "recipe name")
            .map_err(misnamed)?;
        if let Some(target) = Target::named_in(&name) {
            let error = Error::input(format!("a recipe's name cannot hold the target `{target}`"));
            return Err(misnamed(error.help("rename the file; `per-target = true` makes a package for each target")));
        }
        let recipe = Self { name, path: std::path::absolute(path)?, document, file };
        recipe.check_shape()?;
        Ok(recipe)
    }

    fn check_shape(&self) -> Result<()> {
        let (file, package) = (&self.file, &self.file.package);
        let has_file_rules = [&package.dev, &package.host, &package.target].iter().any(|part| part.is_some())
            || !(package.config.is_empty() && package.exclude.is_empty() && package.modes.is_empty())
            || !package.system.is_empty();
        let (message, help) = if file.build.is_none() && (file.source.is_some() || has_file_rules) {
            ("has files but no [build]", "add [build] with a `system`; \"prebuilt\" takes the source as it is")
        } else if file.build.is_some() && file.source.is_none() {
            ("has [build] but no [source]", "add [source], for example with path = \"folder\"")
        } else if file.build.is_some() && file.license.is_none() {
            ("has no `license`", "add one at the top of the file, such as license = \"MIT\"")
        } else if !self.builds_per_target() && package.target.is_some() {
            ("has [package.target] but is not built per target", "set `per-target = true` under [build]")
        } else {
            return Ok(());
        };
        Err(self.document.error(&file.summary, format!("the recipe `{}` {message}", self.name)).help(help))
    }

    pub fn is_meta(&self) -> bool {
        self.file.build.is_none()
    }

    pub fn builds_per_target(&self) -> bool {
        self.file.build.as_ref().is_some_and(|build| build.per_target)
    }

    pub fn has_dev_part(&self) -> bool {
        self.builds_per_target() || self.file.package.dev.is_some()
    }

    pub fn has_per_target_externals(&self) -> bool {
        self.file.package.external.iter().any(names_a_target)
    }

    pub fn has_per_target_scripts(&self) -> bool {
        self.file.package.scripts.names_a_target()
    }

    /// The recipe's own `version`, and the variables with it among them.
    fn with_version(&self, variables: &Variables) -> Result<(Option<String>, Variables)> {
        let Some(text) = &self.file.version else { return Ok((None, variables.clone())) };
        let version = variables.render(&self.document, text)?;
        self.document.check(text, |_| check_version(&version))?;
        Ok((Some(version.clone()), variables.clone().with("recipe_version", version)))
    }

    pub fn span(&self) -> Span {
        self.document.span(&self.file.summary)
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.document.start().file.text.contains(word)
    }

    /// A real target may be skipped even if this matrix lacks it, so that matrices can share recipes.
    pub fn skipped_targets(&self, matrix: &Matrix) -> Result<BTreeSet<Target>> {
        let skipped = self.file.build.iter().flat_map(|build| &build.skip_targets);
        let target = |text: &str| match self.builds_per_target() {
            true => text.parse().or_else(|_| matrix.target(text)),
            false => Err(Error::input("only a per-target recipe can skip targets")
                .help("set `per-target = true`, or remove `skip-targets`")),
        };
        skipped.map(|text| self.document.check(text, target)).collect()
    }

    pub fn depends(&self) -> Result<Vec<Reference>> {
        self.file.package.depends.iter().map(|text| Reference::parse(&self.document, text)).collect()
    }

    /// What any of its tests needs beyond `depends`.
    pub fn test_depends(&self) -> Result<Vec<Reference>> {
        let texts = self.file.test.iter().flat_map(|test| &test.depends);
        texts.map(|text| Reference::parse(&self.document, text)).collect()
    }

    pub fn needs(&self) -> Result<Vec<Reference>> {
        self.file
            .build
            .iter()
            .flat_map(|build| &build.needs)
            .map(|text| Reference::parse(&self.document, text))
            .collect()
    }

    pub fn resolve(&self, variables: &Variables, target: Option<Target>, matrix: &Matrix) -> Result<ResolvedRecipe> {
        let for_target =
            target.iter().fold(self.with_version(variables)?.1, |variables, target| variables.with("gfx", target));
        let fill = Interpolator::new(&self.name, &self.path, &self.document, &for_target);
        let package = &self.file.package;
        let files = |part: &Option<schema::Files>| {
            part.as_ref().and_then(|part| part.files.as_deref()).map(|all| fill.patterns(all)).transpose()
        };
        let mode =
            |(pattern, mode)| Ok((fill.patterns(std::slice::from_ref(pattern))?, fill.checked(mode, file_mode)?));
        let check = |text| self.document.choice(text, "a check of the audit", &Check::choices());
        // Checks the summary and description even if none of the recipe's packages is selected.
        self.about(variables, target, matrix)?;
        // Release 0.2.0 had no [build.python], and `external` was the way to supply a Python project's dependencies.
        let leaves_modules_to_the_distro =
            !package.external.is_empty() && self.file.build.as_ref().is_some_and(|build| build.python.is_none());
        Ok(ResolvedRecipe {
            build: self
                .file
                .build
                .as_ref()
                .zip(self.file.source.as_ref())
                .map(|(build, source)| fill.build(build, source, matrix.output.debug))
                .transpose()?
                .map(|mut build| {
                    build.python.is_strict = !leaves_modules_to_the_distro;
                    build
                }),
            external: package
                .external
                .iter()
                .map(|external| fill.external(external, &self.file.summary))
                .collect::<Result<_>>()?,
            relations: fill.relations(package, &self.file.summary)?,
            config: fill.patterns(&package.config)?,
            exclude: fill.patterns(&package.exclude)?,
            modes: package.modes.iter().map(mode).collect::<Result<_>>()?,
            system_files: fill.system_files(&package.system, variables.prefix())?,
            scripts: fill.scripts(&package.scripts)?,
            asks_for_dev: package.dev.is_some(),
            dev_files: files(&package.dev)?,
            host_files: files(&package.host)?.unwrap_or_default(),
            target_files: files(&package.target)?.unwrap_or_default(),
            tests: fill.tests(&self.file.test)?,
            allow: self.file.audit.allow.iter().map(check).collect::<Result<_>>()?,
            wheel: fill.wheel_names(&self.file.wheel, &matrix.name)?,
            module_variables: fill.module_variables(&self.file.module)?,
            slurm: matrix.slurm.with(&self.file.slurm, &self.document, &|text| fill.text(text))?,
            span: self.span(),
        })
    }

    /// The summary, description and licence of one target's package, or of the shared packages.
    pub fn about(&self, variables: &Variables, target: Option<Target>, matrix: &Matrix) -> Result<About> {
        let (recipe_version, variables) = self.with_version(variables)?;
        let variables = variables.with("gfx", target.map_or("AMD GPUs", Target::name));
        let fill = |text: &Option<Text>| text.as_ref().map(|text| variables.render(&self.document, text)).transpose();
        let summary = variables.render(&self.document, &self.file.summary)?.trim().to_owned();
        if summary.is_empty() {
            let message = format!("the recipe `{}` has an empty `summary`", self.name);
            return Err(self.document.error(&self.file.summary, message).help("say in one line what it is"));
        }
        Ok(About {
            summary,
            description: fill(&self.file.description)?.unwrap_or_default(),
            recipe_version,
            license: fill(&self.file.license)?.unwrap_or_else(|| "NOASSERTION".into()),
            homepage: fill(&self.file.homepage)?.filter(|address| !address.is_empty()),
            maintainer: matrix.maintainer.clone(),
            vendor: matrix.vendor.clone(),
        })
    }
}

fn check_version(text: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".+~-_:^!".contains(c);
    match text.len() <= 64 && text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_allowed) {
        true => Ok(()),
        false => Err(Error::input(format!("`{text}` is not a version"))
            .help("write it as upstream does, in one word of up to 64 characters, like \"1.10.0\"")),
    }
}

fn file_mode(text: &str) -> Result<u32> {
    let mode = u32::from_str_radix(text.trim_start_matches("0o"), 8).ok().filter(|mode| *mode <= 0o7777);
    mode.ok_or_else(|| Error::input(format!("`{text}` is not a file mode")).help("write it in octal, like \"640\""))
}
