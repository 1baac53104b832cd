//! One document of `modules.yaml`.
//!
//! Its text is stored and served as upstream wrote it. dnf hides other packages by the names of its artifacts, even
//! of those that no repository has, so a narrowed one would mean something else.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::yaml::Yaml;
use crate::model::{Error, Result};

/// Each module that a build needs at run time, and the streams that will do. None means any, and `-` excludes one.
type Requires = BTreeSet<(String, BTreeSet<String>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ModuleKind {
    /// One version of a stream, with its packages.
    Build,
    Defaults,
    Obsoletes,
    Translations,
    /// dnf passes over these.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ModuleDocument {
    pub(super) name: String,
    pub(super) kind: ModuleKind,
    /// In the defaults, the default stream if there is one.
    pub(super) stream: String,
    /// For any but a build, when it was modified.
    pub(super) version: u64,
    pub(super) context: String,
    pub(super) arch: String,
    pub(super) requires: Requires,
    /// Each as `name-epoch:version-release.arch`.
    pub(super) artifacts: BTreeSet<String>,
    /// The names that earlier builds had as artifacts, and that the stream no longer hides.
    pub(super) demodularized: BTreeSet<String>,
    /// From its `---` to its last line's end.
    pub text: String,
}

impl TryFrom<String> for ModuleDocument {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if !(text.starts_with("---") && text.ends_with('\n')) {
            return Err(Error::job("a module's text is not a whole document"));
        }
        let document = Yaml::parse(&text)?;
        let data = document.get("data");
        let kind = match document.get("document").text() {
            "modulemd" | "modulemd-stream" => ModuleKind::Build,
            "modulemd-defaults" => ModuleKind::Defaults,
            "modulemd-obsoletes" => ModuleKind::Obsoletes,
            "modulemd-translations" => ModuleKind::Translations,
            _ => ModuleKind::Unknown,
        };
        let [name, version] = if kind == ModuleKind::Build { ["name", "version"] } else { ["module", "modified"] };
        let field = |key: &str| data.get(key).text().to_owned();
        let requires = data.get("dependencies").items().iter().flat_map(|choice| choice.get("requires").pairs());
        Ok(Self {
            name: field(name),
            kind,
            stream: field("stream"),
            // Obsoletes write a date with punctuation.
            version: field(version).replace(|c: char| !c.is_ascii_digit(), "").parse().unwrap_or(0),
            context: field("context"),
            arch: field("arch"),
            requires: requires.map(|(module, streams)| (module.into(), streams.texts().collect())).collect(),
            artifacts: data.get("artifacts").get("rpms").texts().collect(),
            demodularized: data.get("demodularized").get("rpms").texts().collect(),
            text,
        })
    }
}

impl From<ModuleDocument> for String {
    fn from(document: ModuleDocument) -> Self {
        document.text
    }
}

impl ModuleDocument {
    pub(super) fn name_and_stream(&self) -> (&str, &str) {
        (&self.name, &self.stream)
    }

    /// Is equal for builds of which the later takes the earlier's place.
    pub(super) fn series(&self) -> ((&str, &str), &str, &Requires) {
        (self.name_and_stream(), &self.arch, &self.requires)
    }

    pub(super) fn id(&self) -> String {
        let Self { name, stream, version, context, arch, .. } = self;
        let (what, parts) = match self.kind {
            ModuleKind::Build | ModuleKind::Unknown => {
                ("module", format!("{name}:{stream}:{version}:{context}:{arch}"))
            }
            ModuleKind::Defaults => ("defaults of", name.clone()),
            ModuleKind::Obsoletes => ("obsoletes of", format!("{name}:{stream}:{version}:{context}")),
            ModuleKind::Translations => ("translations of", format!("{name}:{stream}")),
        };
        format!("{what} {}", parts.trim_end_matches(':'))
    }
}
