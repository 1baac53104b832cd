//! A recipe: read once, then resolved for each target, so that later steps meet no templates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use serde::Serialize;

use super::document::{Document, Text};
use super::recipe_file::{self as file, RecipeFile};
use super::{Matrix, Source, Variables, WheelNames};
use crate::model::{About, Constraint, Dependency, Error, Format, PackageName, Place, Result, Target, path};
use crate::store::atomic;

pub struct Recipe {
    pub name: String,
    pub path: PathBuf,
    document: Document,
    file: RecipeFile,
}

/// A recipe for one target, or for none.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub build: Option<Build>,
    pub external: Vec<External>,
    pub config: Patterns,
    pub exclude: Patterns,
    pub modes: Vec<(Patterns, u32)>,
    /// `None` means the default: headers, CMake and pkg-config files, static libraries.
    pub dev_files: Option<Patterns>,
    pub host_files: Patterns,
    pub target_files: Patterns,
    pub allow: BTreeSet<Check>,
    pub wheel: WheelNames,
    pub module_variables: BTreeMap<String, String>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub struct Build {
    pub source: Source,
    pub system: System,
    pub options: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
    pub run: Option<String>,
    pub compiler: Option<(String, Place)>,
    pub tools: Vec<(String, Place)>,
    pub reuses_folder: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum System {
    Cmake,
    Script,
    Python,
    Prebuilt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    GpuCode,
    Glibc,
    Libraries,
    BuildPaths,
    Links,
    Modes,
}

impl Check {
    const ALL: [Self; 6] = [Self::GpuCode, Self::Glibc, Self::Libraries, Self::BuildPaths, Self::Links, Self::Modes];

    pub fn name(self) -> &'static str {
        ["gpu-code", "glibc", "libraries", "build-paths", "links", "modes"][self as usize]
    }
}

/// Another recipe, as `depends` or `needs` names it.
#[derive(Clone, Debug)]
pub struct Reference {
    pub recipe: String,
    pub wanted: Wanted,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    All,
    Host,
    Dev,
}

#[derive(Clone, Debug)]
pub struct External {
    deb: Option<String>,
    rpm: Option<String>,
    version: Option<Constraint>,
    pub provides: Vec<String>,
    pub per_target: bool,
}

impl External {
    pub fn dependency(&self, format: Format) -> Option<Dependency> {
        let name = if format == Format::Rpm { &self.rpm } else { &self.deb };
        Some(Dependency { name: name.clone()?, version: self.version.clone() })
    }
}

/// Globs over paths in the prefix. A pattern that names a folder takes all that is in it.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Vec<(GlobMatcher, Place)>);

impl Patterns {
    fn fits(glob: &GlobMatcher, path: &str) -> bool {
        glob.glob().glob() == path
            || glob.is_match(path)
            || path::folders_above(path).any(|folder| glob.is_match(folder))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|(glob, _)| Self::fits(glob, path))
    }

    /// Without taking in a folder's content.
    pub fn matches_itself(&self, path: &str) -> bool {
        self.0.iter().any(|(glob, _)| glob.glob().glob() == path || glob.is_match(path))
    }

    /// The patterns that fit none of these paths.
    pub fn unmatched<'a>(&self, paths: impl Iterator<Item = &'a str> + Clone) -> Vec<(&str, &Place)> {
        let unused = self.0.iter().filter(|(glob, _)| !paths.clone().any(|path| Self::fits(glob, path)));
        unused.map(|(glob, place)| (glob.glob().glob(), place)).collect()
    }
}

impl Recipe {
    pub(super) fn load(path: &Path) -> Result<Self> {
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
            || !(package.config.is_empty() && package.exclude.is_empty() && package.modes.is_empty());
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

    pub fn place(&self) -> Place {
        self.document.place(&self.file.summary)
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
        self.file.package.depends.iter().map(|text| self.reference(text)).collect()
    }

    pub fn needs(&self) -> Result<Vec<Reference>> {
        self.file.build.iter().flat_map(|build| &build.needs).map(|text| self.reference(text)).collect()
    }

    fn reference(&self, text: &Text) -> Result<Reference> {
        let lower = text.as_str().to_lowercase();
        let (recipe, part) =
            lower.split_once(':').map_or((lower.as_str(), None), |(recipe, part)| (recipe, Some(part.trim())));
        let wanted = match part {
            None => Wanted::All,
            Some("host") => Wanted::Host,
            Some("dev" | "devel") => Wanted::Dev,
            Some(other) => {
                let help = format!("write `{recipe}`, `{recipe}:host` or `{recipe}:dev`");
                return Err(self.document.error(text, format!("`{other}` is not a part of a recipe")).help(help));
            }
        };
        Ok(Reference { recipe: recipe.trim().into(), wanted, place: self.document.place(text) })
    }

    pub fn resolve(&self, variables: &Variables, target: Option<Target>, matrix: &Matrix) -> Result<Resolved> {
        let for_target = target.iter().fold(variables.clone(), |variables, target| variables.with("gfx", target));
        let fill = Filler { recipe: self, variables: &for_target };
        let package = &self.file.package;
        let files = |part: &Option<file::Files>| {
            part.as_ref().and_then(|part| part.files.as_deref()).map(|all| fill.patterns(all)).transpose()
        };
        let mode =
            |(pattern, mode)| Ok((fill.patterns(std::slice::from_ref(pattern))?, fill.checked(mode, file_mode)?));
        let check =
            |text| self.document.choice(text, "a check of the audit", &Check::ALL.map(|check| (check.name(), check)));
        // So that a mistake in the words shows even if none of its packages is selected.
        self.about(variables, target, matrix)?;
        Ok(Resolved {
            build: self
                .file
                .build
                .as_ref()
                .zip(self.file.source.as_ref())
                .map(|(build, source)| fill.build(build, source))
                .transpose()?,
            external: package.external.iter().map(|external| fill.external(external)).collect::<Result<_>>()?,
            config: fill.patterns(&package.config)?,
            exclude: fill.patterns(&package.exclude)?,
            modes: package.modes.iter().map(mode).collect::<Result<_>>()?,
            dev_files: files(&package.dev)?,
            host_files: files(&package.host)?.unwrap_or_default(),
            target_files: files(&package.target)?.unwrap_or_default(),
            allow: self.file.audit.allow.iter().map(check).collect::<Result<_>>()?,
            wheel: fill.wheel_names(&self.file.wheel, &matrix.name)?,
            module_variables: fill.module_variables(&self.file.module)?,
            place: self.place(),
        })
    }

    /// The words on one target's package, or on those that all targets share.
    pub fn about(&self, variables: &Variables, target: Option<Target>, matrix: &Matrix) -> Result<About> {
        let variables = variables.clone().with("gfx", target.map_or("AMD GPUs", Target::name));
        let fill = |text: &Option<Text>| text.as_ref().map(|text| variables.render(&self.document, text)).transpose();
        let summary = variables.render(&self.document, &self.file.summary)?.trim().to_owned();
        if summary.is_empty() {
            let message = format!("the recipe `{}` has an empty `summary`", self.name);
            return Err(self.document.error(&self.file.summary, message).help("say in one line what it is"));
        }
        Ok(About {
            summary,
            description: fill(&self.file.description)?.unwrap_or_default(),
            license: fill(&self.file.license)?.unwrap_or_else(|| "NOASSERTION".into()),
            homepage: fill(&self.file.homepage)?.filter(|address| !address.is_empty()),
            maintainer: matrix.maintainer.clone(),
            vendor: matrix.vendor.clone(),
        })
    }
}

fn names_a_target(external: &file::External) -> bool {
    [&external.name, &external.deb, &external.rpm, &external.version]
        .into_iter()
        .flatten()
        .any(|text| Variables::uses(text, "gfx"))
}

/// Fills in a recipe's variables.
pub(super) struct Filler<'a> {
    recipe: &'a Recipe,
    variables: &'a Variables,
}

impl Filler<'_> {
    pub fn document(&self) -> &Document {
        &self.recipe.document
    }

    pub fn recipe_name(&self) -> &str {
        &self.recipe.name
    }

    pub fn text(&self, text: &Text) -> Result<String> {
        self.variables.render(self.document(), text)
    }

    pub fn checked<T>(&self, text: &Text, check: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let filled = self.text(text)?;
        self.document().check(text, |_| check(&filled))
    }

    pub fn path(&self, text: &Text) -> Result<PathBuf> {
        self.checked(text, |path| match path.is_empty() {
            true => Err(Error::input("this path is empty").help("for the recipe's own folder, write \".\"")),
            false => Ok(atomic::parent(&self.recipe.path).join(path)),
        })
    }

    fn placed(&self, text: &Text) -> Result<(String, Place)> {
        Ok((self.text(text)?, self.document().place(text)))
    }

    fn patterns(&self, texts: &[Text]) -> Result<Patterns> {
        let glob = |pattern: &str| {
            let relative = pattern.trim_start_matches("./").trim_end_matches('/');
            if !path::stays_inside(relative) {
                return Err(Error::input(format!("`{pattern}` is not a path in the prefix"))
                    .help("write it relative to the prefix, like \"lib/*.so\""));
            }
            let glob = GlobBuilder::new(relative).literal_separator(true).build();
            glob.map_err(|error| {
                Error::input(error.to_string())
                    .help("`*` stands for part of a name, `**` for any folders, and `[[]` for a bracket")
            })
        };
        texts
            .iter()
            .map(|text| Ok((self.checked(text, glob)?.compile_matcher(), self.document().place(text))))
            .collect::<Result<_>>()
            .map(Patterns)
    }

    fn build(&self, build: &file::Build, source: &file::Source) -> Result<Build> {
        let doc = self.document();
        let systems = [
            ("cmake", System::Cmake),
            ("script", System::Script),
            ("python", System::Python),
            ("prebuilt", System::Prebuilt),
        ];
        let system = doc.choice(&build.system, "a build system", &systems)?;
        if system == System::Script && build.run.is_none() {
            return Err(doc
                .error(&build.system, "a `script` build needs `run`")
                .help("add run = \"make install\", or whatever fills $DESTDIR$PREFIX"));
        }
        let steps = build
            .run
            .iter()
            .chain(build.options.keys())
            .chain(build.env.keys())
            .chain(&build.needs)
            .chain(&build.compiler)
            .next();
        if let Some(step) = steps.filter(|_| system == System::Prebuilt) {
            return Err(doc
                .error(step, "a `prebuilt` recipe runs nothing, so this has no effect")
                .help("remove it, or use system = \"script\""));
        }
        let table = |table: &BTreeMap<Text, Text>| {
            let row = |(key, value): (&Text, &Text)| match key.as_str().is_empty() || key.as_str().contains('=') {
                true => Err(doc.error(key, format!("`{key}` cannot name a setting")).help("write NAME = \"value\"")),
                false => Ok((key.to_string(), self.text(value)?)),
            };
            table.iter().map(row).collect::<Result<_>>()
        };
        Ok(Build {
            source: Source::resolve(source, self)?,
            system,
            options: table(&build.options)?,
            env: table(&build.env)?,
            run: build.run.as_ref().map(|text| self.text(text)).transpose()?,
            compiler: build.compiler.as_ref().map(|text| self.placed(text)).transpose()?,
            tools: build.tools.iter().map(|text| self.placed(text)).collect::<Result<_>>()?,
            reuses_folder: system == System::Cmake && build.per_target && build.reuse_folder.unwrap_or(true),
            place: doc.place(&build.system),
        })
    }

    fn external(&self, external: &file::External) -> Result<External> {
        let name = |own: &Option<Text>, check: fn(&str) -> Result<String>| {
            own.as_ref().or(external.name.as_ref()).map(|text| self.checked(text, check)).transpose()
        };
        let resolved = External {
            deb: name(&external.deb, deb_name)?,
            rpm: name(&external.rpm, rpm_name)?,
            version: external.version.as_ref().map(|text| self.checked(text, str::parse)).transpose()?,
            provides: external.provides.iter().map(|text| self.text(text)).collect::<Result<_>>()?,
            per_target: names_a_target(external),
        };
        if resolved.deb.is_none() && resolved.rpm.is_none() {
            let text = external.version.iter().chain(&external.provides).next().unwrap_or(&self.recipe.file.summary);
            return Err(self
                .document()
                .error(text, "an external package has no name")
                .help("give `name`, or `deb` and `rpm`"));
        }
        Ok(resolved)
    }
}

const EXTERNAL_HELP: &str =
    "give one plain name; a table takes more: { deb = \"libfoo1\", rpm = \"foo-libs\", version = \">= 1.2\" }";

pub(super) fn deb_name(name: &str) -> Result<String> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "+-.".contains(c);
    match name.len() >= 2 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(allowed) {
        true => Ok(name.into()),
        false => Err(Error::input(format!("`{name}` is not the name of a deb")).help(EXTERNAL_HELP)),
    }
}

/// rpm also takes paths and capabilities such as `pkgconfig(zlib)`.
fn rpm_name(name: &str) -> Result<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "+-._/():".contains(c);
    match name.starts_with(|c: char| c.is_ascii_alphanumeric() || "/_".contains(c)) && name.chars().all(allowed) {
        true => Ok(name.into()),
        false => Err(Error::input(format!("`{name}` is not the name of an rpm")).help(EXTERNAL_HELP)),
    }
}

fn file_mode(text: &str) -> Result<u32> {
    let mode = u32::from_str_radix(text.trim_start_matches("0o"), 8).ok().filter(|mode| *mode <= 0o7777);
    mode.ok_or_else(|| Error::input(format!("`{text}` is not a file mode")).help("write it in octal, like \"640\""))
}
