//! A recipe's `[source]`, checked and with its variables filled in.

use std::path::PathBuf;

use super::interpolator::Interpolator;
use super::schema;
use crate::model::{Digest, Error, Result, Span, path, wording};
use crate::workspace::toml::Text;

#[derive(Clone, Debug)]
pub struct Source {
    pub kind: SourceKind,
    /// The value of the key that selects the kind.
    pub span: Span,
    /// The checksum or commit, or else the same as `span`.
    pub pin_span: Span,
    pub unpack: Option<(String, Span)>,
    pub subdir: Option<(String, Span)>,
    pub patches: Vec<(PathBuf, Span)>,
}

/// A checksum or commit that is missing or malformed is kept as its error, to be shown with the right one.
#[derive(Clone, Debug)]
pub enum SourceKind {
    Path(PathBuf),
    Url { url: String, sha256: Result<Digest> },
    Git { url: String, rev: Result<String>, reference: String, submodules: bool, folders: Vec<String> },
    Debian { package: String, suite: Option<String>, sha256: Result<Digest> },
    Pypi { package: String, sha256: Result<Digest> },
    Artifacts { folder: PathBuf, names: Vec<String>, components: Vec<String> },
}

/// One kind of source. A new kind is a key in `schema::Source`, a variant of `SourceKind` and a row of `KINDS`.
struct KindSpec {
    key: &'static str,
    value: fn(&schema::Source) -> &Option<Text>,
    /// The kind-specific keys that it accepts.
    options: &'static [&'static str],
    parse: fn(&SourceTable<'_>) -> Result<SourceKind>,
}

const KINDS: &[KindSpec] = &[
    KindSpec { key: "path", value: |keys| &keys.path, options: &[], parse: local },
    KindSpec { key: "url", value: |keys| &keys.url, options: &["sha256"], parse: url },
    KindSpec { key: "git", value: |keys| &keys.git, options: &["rev", "include"], parse: git },
    KindSpec { key: "debian", value: |keys| &keys.debian, options: &["sha256", "suite"], parse: debian },
    KindSpec { key: "pypi", value: |keys| &keys.pypi, options: &["sha256"], parse: pypi },
    KindSpec { key: "artifacts", value: |keys| &keys.artifacts, options: &["names", "components"], parse: artifacts },
];

fn local(table: &SourceTable<'_>) -> Result<SourceKind> {
    Ok(SourceKind::Path(table.fill.path(table.value)?))
}

fn url(table: &SourceTable<'_>) -> Result<SourceKind> {
    Ok(SourceKind::Url { url: table.fill.checked(table.value, web_address)?, sha256: table.sha256() })
}

fn git(table: &SourceTable<'_>) -> Result<SourceKind> {
    let SourceTable { keys, fill, value, subdir, .. } = table;
    let no_rev = || fill.document().error(value, "a `git` source needs `rev`").help(REV_HELP);
    let included = keys.include.iter().filter(|_| subdir.is_some());
    let included = included.map(|text| path_in_source(text, fill)).collect::<Result<Vec<_>>>()?;
    let url = table.argument(value)?;
    Ok(SourceKind::Git {
        url: if url.contains(':') { url } else { fill.path(value)?.display().to_string() },
        rev: keys.rev.as_ref().ok_or_else(no_rev).and_then(|rev| fill.checked(rev, commit_id)),
        reference: keys.rev.as_ref().map_or(Ok("HEAD".into()), |rev| table.argument(rev))?,
        submodules: keys.submodules.unwrap_or(true),
        folders: subdir.iter().chain(&included).map(|(folder, _)| folder.clone()).collect(),
    })
}

fn debian(table: &SourceTable<'_>) -> Result<SourceKind> {
    Ok(SourceKind::Debian {
        package: table.argument(table.value)?,
        suite: table.keys.suite.as_ref().map(|text| table.argument(text)).transpose()?,
        sha256: table.sha256(),
    })
}

fn pypi(table: &SourceTable<'_>) -> Result<SourceKind> {
    Ok(SourceKind::Pypi { package: table.argument(table.value)?, sha256: table.sha256() })
}

fn artifacts(table: &SourceTable<'_>) -> Result<SourceKind> {
    let list_or = |texts: &[Text], default: &[&str]| match texts {
        [] => Ok(default.iter().map(ToString::to_string).collect()),
        texts => texts.iter().map(|text| table.fill.text(text)).collect::<Result<Vec<_>>>(),
    };
    Ok(SourceKind::Artifacts {
        folder: table.fill.path(table.value)?,
        names: list_or(&table.keys.names, &[table.fill.recipe_name])?,
        components: list_or(&table.keys.components, &["lib", "run", "dev", "doc"])?,
    })
}

impl Source {
    pub(super) fn resolve(keys: &schema::Source, fill: &Interpolator<'_>) -> Result<Self> {
        let doc = fill.document();
        let given: Vec<_> = KINDS.iter().filter_map(|kind| Some((kind, (kind.value)(keys).as_ref()?))).collect();
        let [(kind, value)] = given[..] else {
            let all = wording::quoted_list(KINDS.iter().map(|kind| kind.key));
            return Err(Error::input(format!("[source] needs exactly one of {all}"))
                .at(&given.last().map_or_else(|| doc.start(), |(_, text)| doc.span(text)))
                .help("for code beside the recipe, write path = \"folder\""));
        };
        for (option, text) in [
            ("sha256", keys.sha256.as_ref()),
            ("rev", keys.rev.as_ref()),
            ("include", keys.include.first()),
            ("suite", keys.suite.as_ref()),
            ("names", keys.names.first()),
            ("components", keys.components.first()),
        ] {
            if let Some(text) = text.filter(|_| !kind.options.contains(&option)) {
                let message = format!("`{option}` does not go with a `{}` source", kind.key);
                return Err(doc.error(text, message).help("remove it"));
            }
        }
        let subdir = keys.subdir.as_ref().filter(|text| text.as_str() != ".");
        let subdir = subdir.map(|text| path_in_source(text, fill)).transpose()?;
        let table = SourceTable { keys, fill, key: kind.key, value, subdir };
        Ok(Self {
            kind: (kind.parse)(&table)?,
            span: doc.span(value),
            pin_span: doc.span(keys.sha256.as_ref().or(keys.rev.as_ref()).unwrap_or(value)),
            unpack: keys.unpack.as_ref().map(|text| path_in_source(text, fill)).transpose()?,
            subdir: table.subdir,
            patches: keys.patches.iter().map(|text| Ok((fill.path(text)?, doc.span(text)))).collect::<Result<_>>()?,
        })
    }
}

/// A `[source]` whose kind is known.
struct SourceTable<'a> {
    keys: &'a schema::Source,
    fill: &'a Interpolator<'a>,
    /// The key that selects the kind, and its value.
    key: &'a str,
    value: &'a Text,
    subdir: Option<(String, Span)>,
}

impl SourceTable<'_> {
    fn sha256(&self) -> Result<Digest> {
        let missing = || self.fill.document().error(self.value, format!("a `{}` source needs `sha256`", self.key));
        let checked =
            self.keys.sha256.as_ref().ok_or_else(missing).and_then(|text| self.fill.checked(text, str::parse));
        checked.map_err(|error| error.help(Digest::HOW_TO_FIND))
    }

    /// A value that is passed to git, apt or pip, and so must not look like a flag.
    fn argument(&self, text: &Text) -> Result<String> {
        self.fill.checked(text, |word| match word.is_empty() || word.starts_with('-') {
            true => Err(Error::input(format!("`{word}` cannot be fetched")).help("give its name or address")),
            false => Ok(word.to_owned()),
        })
    }
}

fn path_in_source(text: &Text, fill: &Interpolator<'_>) -> Result<(String, Span)> {
    let inside = fill.text(text)?.trim_start_matches("./").trim_end_matches('/').to_owned();
    match path::stays_inside(&inside) {
        true => Ok((inside, fill.document().span(text))),
        false => Err(fill
            .document()
            .error(text, format!("`{text}` is not a path inside the source"))
            .help("write it without `..` and a leading `/`")),
    }
}

const REV_HELP: &str = "give a commit's full id, since a branch or tag can move; `rockpkg build` looks it up";

fn commit_id(text: &str) -> Result<String> {
    match [40, 64].contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit()) {
        true => Ok(text.to_lowercase()),
        false => Err(Error::input(format!("`{text}` is not a full commit id")).help(REV_HELP)),
    }
}

fn web_address(text: &str) -> Result<String> {
    match reqwest::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme())) {
        true => Ok(text.into()),
        false => Err(Error::input(format!("`{text}` is not an http or https address"))
            .help("for a local folder or archive, use `path`")),
    }
}
