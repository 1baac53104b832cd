//! A root of the matrix, checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::image::Image;
use super::layer::{Layer, LayerKind};
use super::layer_kinds::{LayerChecker, path_in_root};
use super::lock_file::Pins;
use super::schema;
use crate::model::{Error, Glibc, PackageName, Result, Span};
use crate::workspace::toml::{Document, Text};

#[derive(Clone, Debug)]
pub struct Root {
    pub name: String,
    pub kind: RootKind,
    /// The image that gave it as its `base`, if it has no table under `[roots]`.
    pub base_of: Option<String>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum RootKind {
    Host,
    /// An existing folder, used without a copy.
    Path(PathBuf),
    /// Made in the cache. A root that is one image, tarball or suite has one layer.
    Layers {
        layers: Vec<Layer>,
        /// Each link's target, by the link's path without a leading `/`.
        links: BTreeMap<String, String>,
        env: BTreeMap<String, String>,
    },
}

impl std::fmt::Display for Root {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.base_of {
            Some(image) => write!(f, "the base of the image `{image}`"),
            None => write!(f, "the root `{}`", self.name),
        }
    }
}

impl Root {
    /// It has the name of the image's table.
    pub(in crate::workspace) fn of_base(image: &str, base: Image, span: Span) -> Self {
        let layer = Layer { kind: LayerKind::Image(base), into: String::new(), pin: None, span: span.clone() };
        let kind = RootKind::Layers { layers: vec![layer], links: BTreeMap::new(), env: BTreeMap::new() };
        Self { name: format!("images.{image}"), kind, base_of: Some(image.into()), span }
    }

    pub fn is_this_machine(&self) -> bool {
        match &self.kind {
            RootKind::Host => true,
            RootKind::Path(folder) => folder.canonicalize().is_ok_and(|top| top == Path::new("/")),
            RootKind::Layers { .. } => false,
        }
    }

    pub fn layers(&self) -> &[Layer] {
        if let RootKind::Layers { layers, .. } = &self.kind { layers } else { &[] }
    }

    pub fn layers_mut(&mut self) -> &mut [Layer] {
        if let RootKind::Layers { layers, .. } = &mut self.kind { layers } else { &mut [] }
    }

    pub fn debian_suite(&self) -> Option<&String> {
        self.layers().iter().find_map(|layer| match &layer.kind {
            LayerKind::Debian(wanted) => wanted.suite.as_ref(),
            _ => None,
        })
    }
}

impl Pins {
    pub fn of<'a>(roots: impl IntoIterator<Item = &'a Root>) -> Self {
        let pins = |root: &Root| Vec::from_iter(root.layers().iter().filter_map(|layer| layer.pin.clone()));
        Self(
            roots
                .into_iter()
                .map(|root| (root.name.clone(), pins(root)))
                .filter(|(_, pins)| !pins.is_empty())
                .collect(),
        )
    }
}

/// `oldest_glibc` gives the oldest glibc among the distros that build in the named root.
pub fn load_roots(
    doc: &Document,
    tables: &BTreeMap<Text, schema::RootTable>,
    folder: &Path,
    oldest_glibc: impl Fn(&str) -> Option<Glibc>,
) -> Result<BTreeMap<String, Root>> {
    let name_of = |name: &str| match PackageName::checked_word(name, "root name")? {
        name if name == "host" => {
            Err(Error::input("`host` is the root of this machine").help("give this root another name"))
        }
        name => Ok(name),
    };
    let mut roots = doc.keyed(tables, name_of, |(name, key), root| {
        let checker = LayerChecker { doc, root_name: key, folder, glibc: oldest_glibc(name) };
        Ok(Root { name: name.into(), kind: root_kind(&checker, root)?, base_of: None, span: doc.span(key) })
    })?;
    roots.insert("host".into(), Root { name: "host".into(), kind: RootKind::Host, base_of: None, span: doc.start() });
    Ok(roots)
}

fn root_kind(checker: &LayerChecker<'_>, root: &schema::RootTable) -> Result<RootKind> {
    let (doc, key) = (checker.doc, checker.root_name);
    let kinds = [&root.debian, &root.path, &root.tarball, &root.image].into_iter().flatten().count();
    if kinds + usize::from(!root.layers.is_empty()) != 1 {
        return Err(doc
            .error(key, format!("the root `{key}` needs one of `debian`, `path`, `tarball`, `image` and `layers`"))
            .help("give exactly one; to join several, make each a [[roots.NAME.layers]]"));
    }
    let whole = schema::Layer {
        debian: root.debian.clone(),
        path: root.path.clone(),
        tarball: root.tarball.clone(),
        image: root.image.clone(),
        sha256: root.sha256.clone(),
        packages: root.packages.clone(),
        repositories: root.repositories.clone(),
        ..schema::Layer::default()
    };
    let layers = match kinds {
        0 => {
            checker.refuse_stray_keys(&whole, "layers")?;
            root.layers.iter().map(|layer| checker.layer(layer)).collect::<Result<_>>()?
        }
        _ => vec![checker.layer(&whole)?],
    };
    if let Some(path) = root.path.as_ref().filter(|_| root.links.is_empty() && root.env.is_empty()) {
        return Ok(RootKind::Path(checker.folder.join(path.as_str())));
    }
    let link_path = |text: &str| match path_in_root(text)? {
        top if top.is_empty() => Err(Error::input("the top of a root cannot be a link").help("name a path in it")),
        path => Ok(path),
    };
    let link_target = |_: (&str, &Text), to: &Text| match to.as_str() {
        "" => Err(doc.error(to, "this link leads nowhere").help("write it like \"/bin/sh\" = \"bash\"")),
        to => Ok(to.into()),
    };
    let variable = |name: &str| match name.is_empty() || name.contains('=') {
        true => Err(Error::input(format!("`{name}` cannot name a variable")).help("write NAME = \"value\"")),
        false => Ok(name.into()),
    };
    let value = |(name, _): (&str, &Text), value: &Text| match name {
        "PATH" => doc.check(value, search_path),
        _ => Ok(value.to_string()),
    };
    Ok(RootKind::Layers {
        layers,
        links: doc.keyed(&root.links, link_path, link_target)?,
        env: doc.keyed(&root.env, variable, value)?,
    })
}

fn search_path(text: &str) -> Result<String> {
    match text.split(':').find(|folder| !folder.is_empty() && !folder.starts_with('/')) {
        _ if text.contains('$') => Err(Error::input("`$` is not expanded in a root's `PATH`")
            .help("list only the folders to add; the image's `PATH` and the usual folders follow them")),
        Some(folder) => Err(Error::input(format!("`{folder}` in `PATH` does not start with `/`"))
            .help("write each folder from the top of the root, like \"/opt/tools/bin\"")),
        None => Ok(text.into()),
    }
}
