//! A recipe's `[build]`, checked and with its variables filled in.

use std::collections::BTreeMap;

use serde::Serialize;

use super::interpolator::Interpolator;
use super::schema;
use super::source::Source;
use crate::model::{Result, Span};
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
    /// Whether the matrix asks for debug packages, and the recipe does not opt out.
    pub debug: bool,
    pub span: Span,
}

impl Build {
    /// Prebuilt files are shipped as they are.
    pub fn splits_debug(&self) -> bool {
        self.debug && self.system != System::Prebuilt
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum System {
    #[serde(rename = "cmake")]
    Cmake,
    #[serde(rename = "script")]
    Script,
    #[serde(rename = "python")]
    Python,
    #[serde(rename = "prebuilt")]
    Prebuilt,
}

impl Interpolator<'_> {
    pub fn build(&self, build: &schema::Build, source: &schema::Source, debug: bool) -> Result<Build> {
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
            compiler: build.compiler.as_ref().map(|text| self.spanned(text)).transpose()?,
            tools: build.tools.iter().map(|text| self.spanned(text)).collect::<Result<_>>()?,
            reuses_folder: system == System::Cmake && build.per_target && build.reuse_folder.unwrap_or(true),
            debug: debug && build.debug.unwrap_or(true),
            span: doc.span(&build.system),
        })
    }

    fn spanned(&self, text: &Text) -> Result<(String, Span)> {
        Ok((self.text(text)?, self.document().span(text)))
    }
}
