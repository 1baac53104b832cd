//! A recipe's `[build]`, checked and with its variables filled in.

use std::collections::BTreeMap;

use serde::Serialize;

use super::interpolator::Interpolator;
use super::schema;
use super::source::Source;
use crate::model::{Digest, Error, Result, Span};
use crate::workspace::toml::Text;

#[derive(Clone, Debug)]
pub struct Build {
    pub source: Source,
    pub system: System,
    pub options: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
    pub run: Option<String>,
    pub compiler: Option<(String, Span)>,
    pub tools: Vec<(String, Span)>,
    pub reuses_folder: bool,
    pub uses_ccache: bool,
    /// Whether the matrix asks for debug packages, and the recipe does not opt out.
    pub debug: bool,
    pub python: Python,
    pub span: Span,
}

impl Build {
    /// Prebuilt files are shipped as they are.
    pub fn splits_debug(&self) -> bool {
        self.debug && self.system != System::Prebuilt
    }

    /// Whether what the build system installs is cached by itself. `run` is then a later step with no build folder.
    /// The other systems build in the source, where `run` may use anything.
    pub fn has_cached_install(&self) -> bool {
        let uses_build_folder = |run: &String| {
            let continues_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let mut rests = ["$build", "${build", "../build", "/rockpkg-build/build"]
                .into_iter()
                .flat_map(|word| run.split(word).skip(1));
            rests.any(|rest| !rest.starts_with(continues_name))
        };
        matches!(self.system, System::Cmake | System::Meson) && !self.run.as_ref().is_some_and(uses_build_folder)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum System {
    #[serde(rename = "autotools")]
    Autotools,
    #[serde(rename = "cmake")]
    Cmake,
    #[serde(rename = "meson")]
    Meson,
    #[serde(rename = "script")]
    Script,
    #[serde(rename = "python")]
    Python,
    #[serde(rename = "prebuilt")]
    Prebuilt,
}

#[derive(Clone, Debug)]
pub struct Python {
    /// `python3` or `python3.N`.
    pub interpreter: String,
    pub dependencies: Vec<PythonPackage>,
    pub build_dependencies: Vec<PythonPackage>,
    pub provided: Vec<String>,
    /// Whether a dependency that nothing supplies is an error, and not a warning.
    pub is_strict: bool,
}

#[derive(Clone, Debug)]
pub struct PythonPackage {
    /// As pip spells a requirement: a name, then any extras and versions.
    pub name: String,
    /// A missing or malformed checksum is reported once the right one is known.
    pub sha256: Result<Vec<Digest>>,
    pub span: Span,
}

impl Python {
    pub fn packages(&self) -> impl Iterator<Item = &PythonPackage> {
        self.dependencies.iter().chain(&self.build_dependencies)
    }
}

fn interpreter(text: &str) -> Result<String> {
    match text == "python3" || text.strip_prefix("python3.").is_some_and(|minor| minor.parse::<u8>().is_ok()) {
        true => Ok(text.into()),
        false => Err(Error::input(format!("`{text}` is not a Python that a package can depend on"))
            .help("write \"python3\", or one version, such as \"python3.11\"")),
    }
}

fn requirement(text: &str) -> Result<String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.[],<>=!~*+ ".contains(c));
    match is_plain && text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        true => Ok(text.into()),
        false => Err(Error::input(format!("`{text}` is not a package of the index"))
            .help("write it like \"pyyaml\" or \"pyyaml==6.0.2\", with no address or marker")),
    }
}

impl Interpolator<'_> {
    pub fn build(&self, build: &schema::Build, source: &schema::Source, debug: bool) -> Result<Build> {
        let doc = self.document();
        let systems = [
            ("cmake", System::Cmake),
            ("meson", System::Meson),
            ("autotools", System::Autotools),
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
        if build.python.is_some() && system != System::Python {
            return Err(doc
                .error(&build.system, "[build.python] goes only with a `python` build")
                .help("remove that table, or use system = \"python\""));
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
            compiler: build.compiler.as_ref().map(|text| self.spanned(text)).transpose()?,
            tools: build.tools.iter().map(|text| self.spanned(text)).collect::<Result<_>>()?,
            uses_ccache: build.ccache.unwrap_or(true),
            reuses_folder: system == System::Cmake && build.per_target && build.reuse_folder.unwrap_or(true),
            debug: debug && build.debug.unwrap_or(true),
            python: self.python(build.python.as_ref().unwrap_or(&schema::Python::default()))?,
            span: doc.span(&build.system),
        })
    }

    fn python(&self, table: &schema::Python) -> Result<Python> {
        let doc = self.document();
        let package = |schema::PythonPackage { name, sha256 }: &schema::PythonPackage| {
            let sha256 = match &sha256[..] {
                [] => Err(doc.error(name, format!("`{name}` needs `sha256`"))),
                all => all.iter().map(|text| self.checked(text, str::parse)).collect(),
            };
            Ok(PythonPackage { name: self.checked(name, requirement)?, sha256, span: doc.span(name) })
        };
        let named = table.interpreter.as_ref().map(|text| self.checked(text, interpreter)).transpose()?;
        Ok(Python {
            interpreter: named.unwrap_or_else(|| "python3".into()),
            dependencies: table.dependencies.iter().map(package).collect::<Result<_>>()?,
            build_dependencies: table.build_dependencies.iter().map(package).collect::<Result<_>>()?,
            is_strict: true,
            provided: table.provided.iter().map(|text| self.checked(text, requirement)).collect::<Result<_>>()?,
        })
    }

    fn spanned(&self, text: &Text) -> Result<(String, Span)> {
        Ok((self.text(text)?, self.document().span(text)))
    }
}
