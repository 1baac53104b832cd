//! The matrix's `[roots]`, checked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::document::{Document, Text};
use super::matrix_file::{self as file, MatrixFile};
use crate::model::{Digest, Error, PackageName, Place, Result};

#[derive(Clone, Debug)]
pub struct Root {
    pub name: String,
    pub kind: RootKind,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum RootKind {
    Host,
    Debian { suite: String, packages: BTreeSet<String>, repositories: Vec<AptSource> },
    Path(PathBuf),
    Tarball(PathBuf),
    Download { url: String, sha256: Digest },
}

#[derive(Clone, Debug)]
pub struct AptSource {
    /// What follows `deb` and its options in a sources list.
    pub line: String,
    pub key: PathBuf,
}

pub(super) fn roots(doc: &Document, file: &MatrixFile, folder: &Path) -> Result<BTreeMap<String, Root>> {
    let name_of = |name: &str| match PackageName::checked_word(name, "root name")? {
        name if name == "host" => {
            Err(Error::input("`host` is the root of this machine").help("give this root another name"))
        }
        name => Ok(name),
    };
    let mut roots = doc.keyed(&file.roots, name_of, |(name, key), root| {
        Ok(Root { name: name.into(), kind: root_kind(doc, key, root, folder)?, place: doc.place(key) })
    })?;
    roots.insert("host".into(), Root { name: "host".into(), kind: RootKind::Host, place: doc.start() });
    Ok(roots)
}

fn root_kind(doc: &Document, key: &Text, root: &file::Root, folder: &Path) -> Result<RootKind> {
    let word = |text: &Text| match text.as_str().is_empty()
        || text.as_str().contains([' ', ','])
        || text.as_str().starts_with('-')
    {
        true => Err(doc
            .error(text, format!("`{text}` must be a single word"))
            .help("write several as a list: [\"a\", \"b\"]")),
        false => Ok(text.to_string()),
    };
    if root.debian.is_none() && !(root.packages.is_empty() && root.repositories.is_empty()) {
        return Err(doc
            .error(key, "only a `debian` root takes `packages` and `repositories`")
            .help("a `path` or `tarball` root is used as it is"));
    }
    match (&root.debian, &root.path, &root.tarball, &root.sha256) {
        (Some(suite), None, None, None) => {
            let source = |repository: &file::Repository| {
                let mut words = [&repository.url, &repository.suite]
                    .into_iter()
                    .chain(&repository.components)
                    .map(word)
                    .collect::<Result<Vec<_>>>()?;
                words.extend((words.len() == 2 && !words[1].ends_with('/')).then(|| "main".into()));
                Ok(AptSource { line: words.join(" "), key: folder.join(repository.key.as_str()) })
            };
            Ok(RootKind::Debian {
                suite: word(suite)?.to_lowercase(),
                packages: root.packages.iter().map(word).collect::<Result<_>>()?,
                repositories: root.repositories.iter().map(source).collect::<Result<_>>()?,
            })
        }
        (None, Some(path), None, None) => Ok(RootKind::Path(folder.join(path.as_str()))),
        (None, None, Some(url), Some(sha256)) if url.as_str().contains("://") => {
            Ok(RootKind::Download { url: url.to_string(), sha256: doc.value(sha256)? })
        }
        (None, None, Some(path), None) if !path.as_str().contains("://") => {
            Ok(RootKind::Tarball(folder.join(path.as_str())))
        }
        _ => Err(doc
            .error(key, format!("the root `{key}` needs one of `debian`, `path` and `tarball`"))
            .help("give exactly one; `sha256` goes with a `tarball` that is a URL, and only there")),
    }
}
