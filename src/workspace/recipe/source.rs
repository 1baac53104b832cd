//! A recipe's `[source]`, checked and with its variables filled in.

use std::path::PathBuf;

use super::file;
use super::interpolator::Interpolator;
use crate::model::{Digest, Error, Result, Span, path};
use crate::workspace::toml::document::Text;

#[derive(Clone, Debug)]
pub struct Source {
    pub kind: SourceKind,
    /// Where the source is named, and where its checksum or commit is.
    pub span: Span,
    pub pin_span: Span,
    pub unpack: Option<(String, Span)>,
    pub subdir: Option<(String, Span)>,
    pub patches: Vec<(PathBuf, Span)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SourceKind {
    Path(PathBuf),
    Url { url: String, sha256: Digest },
    Git { url: String, rev: String, submodules: bool, folders: Vec<String> },
    Debian { package: String, suite: Option<String>, sha256: Digest },
    Pypi { package: String, sha256: Digest },
    Artifacts { folder: PathBuf, names: Vec<String>, components: Vec<String> },
}

impl Source {
    pub fn is_path(&self) -> bool {
        matches!(self.kind, SourceKind::Path(_))
    }

    pub(super) fn resolve(file: &file::Source, fill: &Interpolator<'_>) -> Result<Self> {
        let doc = fill.document();
        let kinds = [
            ("path", &file.path),
            ("url", &file.url),
            ("git", &file.git),
            ("debian", &file.debian),
            ("pypi", &file.pypi),
            ("artifacts", &file.artifacts),
        ];
        let given: Vec<(&str, &Text)> =
            kinds.into_iter().filter_map(|(key, text)| Some((key, text.as_ref()?))).collect();
        let [(key, named)] = given[..] else {
            return Err(Error::input(
                "[source] needs exactly one of `path`, `url`, `git`, `debian`, `pypi` and `artifacts`",
            )
            .at(&given.last().map_or_else(|| doc.start(), |(_, text)| doc.span(text)))
            .help("for code beside the recipe, write path = \"folder\""));
        };
        for (option, text, goes_with) in [
            ("sha256", file.sha256.as_ref(), &["url", "debian", "pypi"][..]),
            ("rev", file.rev.as_ref(), &["git"]),
            ("include", file.include.first(), &["git"]),
            ("suite", file.suite.as_ref(), &["debian"]),
            ("names", file.names.first(), &["artifacts"]),
            ("components", file.components.first(), &["artifacts"]),
        ] {
            if let Some(text) = text.filter(|_| !goes_with.contains(&key)) {
                return Err(doc.error(text, format!("`{option}` does not go with a `{key}` source")).help("remove it"));
            }
        }
        let inner = |text: &Text| {
            let inner = fill.text(text)?.trim_start_matches("./").trim_end_matches('/').to_owned();
            match path::stays_inside(&inner) {
                true => Ok((inner, doc.span(text))),
                false => Err(doc
                    .error(text, format!("`{text}` is not a path inside the source"))
                    .help("write it without `..` and a leading `/`")),
            }
        };
        let subdir = file.subdir.as_ref().filter(|text| text.as_str() != ".").map(inner).transpose()?;
        let sha256 = || match &file.sha256 {
            Some(text) => fill.checked(text, str::parse),
            None => Err(doc
                .error(named, format!("a `{key}` source needs `sha256`"))
                .help("add the checksum that its maker publishes, or that `sha256sum` prints for the file")),
        };
        let word = |text| {
            fill.checked(text, |word| match word.is_empty() || word.starts_with('-') {
                true => Err(Error::input(format!("`{word}` cannot be fetched")).help("give its name or address")),
                false => Ok(word.to_owned()),
            })
        };
        let all = |texts: &[Text], default: &[&str]| match texts {
            [] => Ok(default.iter().map(ToString::to_string).collect()),
            texts => texts.iter().map(|text| fill.text(text)).collect::<Result<Vec<_>>>(),
        };
        let kind = match key {
            "path" => SourceKind::Path(fill.path(named)?),
            "url" => SourceKind::Url { url: fill.checked(named, web_address)?, sha256: sha256()? },
            "debian" => SourceKind::Debian {
                package: word(named)?,
                suite: file.suite.as_ref().map(word).transpose()?,
                sha256: sha256()?,
            },
            "pypi" => SourceKind::Pypi { package: word(named)?, sha256: sha256()? },
            "git" => {
                let rev =
                    file.rev.as_ref().ok_or_else(|| doc.error(named, "a `git` source needs `rev`").help(REV_HELP))?;
                let others = file.include.iter().filter(|_| subdir.is_some()).map(inner).collect::<Result<Vec<_>>>()?;
                let url = word(named)?;
                SourceKind::Git {
                    url: if url.contains(':') { url } else { fill.path(named)?.display().to_string() },
                    rev: fill.checked(rev, commit_id)?,
                    submodules: file.submodules.unwrap_or(true),
                    folders: subdir.iter().chain(&others).map(|(folder, _)| folder.clone()).collect(),
                }
            }
            _ => SourceKind::Artifacts {
                folder: fill.path(named)?,
                names: all(&file.names, &[&fill.recipe().name])?,
                components: all(&file.components, &["lib", "run", "dev", "doc"])?,
            },
        };
        Ok(Self {
            kind,
            span: doc.span(named),
            pin_span: doc.span(file.sha256.as_ref().or(file.rev.as_ref()).unwrap_or(named)),
            unpack: file.unpack.as_ref().map(inner).transpose()?,
            subdir,
            patches: file.patches.iter().map(|text| Ok((fill.path(text)?, doc.span(text)))).collect::<Result<_>>()?,
        })
    }
}

const REV_HELP: &str = "give a commit's full id, since a branch or tag can move; `git ls-remote URL TAG` shows it";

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
