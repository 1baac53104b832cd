//! The matrix's `[roots]`, checked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::file;
use super::image::Image;
use super::lock_file::{Pin, Pins};
use crate::model::{Digest, Error, Glibc, PackageName, Result, Span, path, wording};
use crate::workspace::matrix::MatrixFile;
use crate::workspace::toml::document::{Document, Text};

#[derive(Clone, Debug)]
pub struct Root {
    pub name: String,
    pub kind: RootKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum RootKind {
    Host,
    /// Used where it lies.
    Path(PathBuf),
    /// Made in the cache. A root that is one image, tarball or suite has one layer.
    Layers {
        layers: Vec<Layer>,
        /// By their paths from the top, with no `/` in front.
        links: BTreeMap<String, String>,
        env: BTreeMap<String, String>,
    },
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub kind: LayerKind,
    /// From the top of the root, with no `/` in front.
    pub into: String,
    /// What its request was resolved to, once that is known.
    pub pin: Option<Pin>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum LayerKind {
    Debian(AptPackages),
    Debs(AptPackages),
    /// `glibc` is the oldest among the distros that build in the root.
    Conda {
        specs: BTreeSet<String>,
        glibc: Option<Glibc>,
    },
    Image(Image),
    Path(PathBuf),
    Tarball(PathBuf),
    Download {
        url: String,
        sha256: Digest,
    },
}

#[derive(Clone, Debug)]
pub struct AptPackages {
    /// Of Debian's own archive.
    pub suite: Option<String>,
    pub packages: BTreeSet<String>,
    pub repositories: Vec<AptSource>,
}

#[derive(Clone, Debug)]
pub struct AptSource {
    /// What follows `deb` and its options in a sources list.
    pub line: String,
    pub key: PathBuf,
}

impl Root {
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

impl Layer {
    /// What a lock file pins it under. `None` for a layer whose content the workspace itself settles.
    pub fn request(&self) -> Option<String> {
        let of_apt = |key: &str, wanted: &AptPackages| {
            // Without its host, since a mirror serves the same packages.
            let repository = |source: &AptSource| {
                let rest = source.line.split_once("://").map_or(&*source.line, |(_, rest)| rest);
                format!("repository-{}", Digest::of(&rest[rest.find(['/', ' ']).unwrap_or(0)..]).short())
            };
            let origins = wanted.suite.iter().cloned().chain(wanted.repositories.iter().map(repository));
            format!("{key} {}: {}", wording::list(origins, " "), wording::list(&wanted.packages, " "))
        };
        match &self.kind {
            LayerKind::Debian(wanted) => Some(of_apt("debian", wanted)),
            LayerKind::Debs(wanted) => Some(of_apt("debs", wanted)),
            LayerKind::Conda { specs, glibc } => {
                let glibc = glibc.map(|glibc| format!(" for glibc {glibc}")).unwrap_or_default();
                Some(format!("conda{glibc}: {}", wording::list(specs, " ")))
            }
            LayerKind::Image(image) => Some(format!("image: {}", image.name())),
            LayerKind::Path(_) | LayerKind::Tarball(_) | LayerKind::Download { .. } => None,
        }
    }
}

pub fn roots(doc: &Document, matrix: &MatrixFile, folder: &Path) -> Result<BTreeMap<String, Root>> {
    let name_of = |name: &str| match PackageName::checked_word(name, "root name")? {
        name if name == "host" => {
            Err(Error::input("`host` is the root of this machine").help("give this root another name"))
        }
        name => Ok(name),
    };
    let mut roots = doc.keyed(&matrix.roots, name_of, |(name, key), root| {
        let is_this = |root: &Text| root.as_str().replace('_', "-").eq_ignore_ascii_case(name);
        let distros = matrix.distros.values().filter(|distro| distro.root.as_ref().is_some_and(is_this));
        let glibc = distros.filter_map(|distro| distro.glibc.as_str().parse().ok()).min();
        Ok(Root { name: name.into(), kind: Checker { doc, key, folder, glibc }.root(root)?, span: doc.span(key) })
    })?;
    roots.insert("host".into(), Root { name: "host".into(), kind: RootKind::Host, span: doc.start() });
    Ok(roots)
}

struct Checker<'a> {
    doc: &'a Document,
    /// The root's name.
    key: &'a Text,
    folder: &'a Path,
    glibc: Option<Glibc>,
}

impl Checker<'_> {
    fn root(&self, root: &file::RootTable) -> Result<RootKind> {
        let (doc, key) = (self.doc, self.key);
        let kinds = [&root.debian, &root.path, &root.tarball, &root.image].into_iter().flatten().count();
        if kinds + usize::from(!root.layers.is_empty()) != 1 {
            return Err(doc
                .error(key, format!("the root `{key}` needs one of `debian`, `path`, `tarball`, `image` and `layers`"))
                .help("give exactly one; to join several, make each a [[roots.NAME.layers]]"));
        }
        let whole = file::Layer {
            debian: root.debian.clone(),
            path: root.path.clone(),
            tarball: root.tarball.clone(),
            image: root.image.clone(),
            sha256: root.sha256.clone(),
            packages: root.packages.clone(),
            repositories: root.repositories.clone(),
            ..file::Layer::default()
        };
        let layers = match kinds {
            0 => {
                self.refuse_stray_keys(&whole, "layers")?;
                root.layers.iter().map(|layer| self.layer(layer)).collect::<Result<_>>()?
            }
            _ => vec![self.layer(&whole)?],
        };
        if let Some(path) = root.path.as_ref().filter(|_| root.links.is_empty() && root.env.is_empty()) {
            return Ok(RootKind::Path(self.folder.join(path.as_str())));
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

    fn refuse_stray_keys(&self, layer: &file::Layer, kind: &str) -> Result<()> {
        let is_url = layer.tarball.as_ref().is_some_and(|text| text.as_str().contains("://"));
        let repository = layer.repositories.first().map(|repository| &repository.url);
        for (key, text, fits, owner) in [
            ("sha256", layer.sha256.as_ref(), is_url, "a `tarball` that is a URL"),
            ("suite", layer.suite.as_ref(), kind == "debs", "`debs`"),
            ("packages", layer.packages.first(), kind == "debian", "`debian`"),
            ("repositories", repository, kind == "debian" || kind == "debs", "`debian` and `debs`"),
        ] {
            if let Some(text) = text.filter(|_| !fits) {
                return Err(self.doc.error(text, format!("`{key}` goes only with {owner}")).help("remove it"));
            }
        }
        Ok(())
    }

    fn layer(&self, layer: &file::Layer) -> Result<Layer> {
        let doc = self.doc;
        let kinds = [
            ("conda", layer.conda.first()),
            ("debs", layer.debs.first()),
            ("debian", layer.debian.as_ref()),
            ("image", layer.image.as_ref()),
            ("tarball", layer.tarball.as_ref()),
            ("path", layer.path.as_ref()),
        ];
        let given: Vec<(&str, &Text)> = kinds.into_iter().filter_map(|(key, text)| Some((key, text?))).collect();
        let [(key, named)] = given[..] else {
            let text = given.last().map(|(_, text)| *text).or(layer.into.as_ref()).unwrap_or(self.key);
            return Err(doc
                .error(text, "a layer needs exactly one of `conda`, `debs`, `debian`, `image`, `tarball` and `path`")
                .help(format!("start each layer with a line [[roots.{}.layers]]", self.key)));
        };
        self.refuse_stray_keys(layer, key)?;
        let kind = match (key, &layer.sha256) {
            ("conda", _) => {
                let specs = layer.conda.iter().map(|text| doc.check(text, conda_spec)).collect::<Result<_>>()?;
                LayerKind::Conda { specs, glibc: self.glibc }
            }
            ("debs", _) if layer.suite.is_none() && layer.repositories.is_empty() => {
                return Err(doc
                    .error(named, "nothing says where these debs come from")
                    .help("add a Debian suite, such as suite = \"trixie\", or `repositories`"));
            }
            ("debs", _) => LayerKind::Debs(self.apt(layer.suite.as_ref(), &layer.debs, &layer.repositories)?),
            ("debian", _) => LayerKind::Debian(self.apt(Some(named), &layer.packages, &layer.repositories)?),
            ("image", _) => LayerKind::Image(doc.check(named, |text| Image::parse(text, self.folder))?),
            ("path", _) => LayerKind::Path(self.folder.join(named.as_str())),
            (_, Some(sha256)) => LayerKind::Download { url: named.to_string(), sha256: doc.value(sha256)? },
            (_, None) if named.as_str().contains("://") => {
                return Err(doc
                    .error(named, "a `tarball` that is a URL needs `sha256`")
                    .help("add the checksum that its maker publishes, or that `sha256sum` prints for the file"));
            }
            (_, None) => LayerKind::Tarball(self.folder.join(named.as_str())),
        };
        let into = layer.into.as_ref().map_or(Ok(String::new()), |text| doc.check(text, path_in_root))?;
        Ok(Layer { kind, into, pin: None, span: doc.span(named) })
    }

    fn apt(&self, suite: Option<&Text>, packages: &[Text], repositories: &[file::Repository]) -> Result<AptPackages> {
        let word = |text: &Text| self.doc.check(text, single_word);
        let source = |repository: &file::Repository| {
            let words = [&repository.url, &repository.suite].into_iter().chain(&repository.components);
            let mut words = words.map(word).collect::<Result<Vec<_>>>()?;
            words.extend((words.len() == 2 && !words[1].ends_with('/')).then(|| "main".into()));
            Ok(AptSource { line: words.join(" "), key: self.folder.join(repository.key.as_str()) })
        };
        Ok(AptPackages {
            suite: suite.map(word).transpose()?.map(|suite| suite.to_lowercase()),
            packages: packages.iter().map(word).collect::<Result<_>>()?,
            repositories: repositories.iter().map(source).collect::<Result<_>>()?,
        })
    }
}

fn single_word(text: &str) -> Result<String> {
    match text.is_empty() || text.contains([' ', ',']) || text.starts_with('-') {
        true => {
            Err(Error::input(format!("`{text}` must be a single word")).help("write several as a list: [\"a\", \"b\"]"))
        }
        false => Ok(text.into()),
    }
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

/// micromamba would also take a channel, an address or a file.
fn conda_spec(text: &str) -> Result<String> {
    let spec = text.strip_prefix("conda-forge::").unwrap_or(text);
    match spec.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') && !spec.contains([':', '/', '[']) {
        true => Ok(spec.into()),
        false => Err(Error::input(format!("`{text}` is not a package of conda-forge"))
            .help("write it like \"cmake\", \"clang=22\" or \"ninja>=1.12\"; no other channel is used")),
    }
}

/// Without the `/` in front; the top is empty.
fn path_in_root(text: &str) -> Result<String> {
    match text.trim_matches('/') {
        inside if inside.contains("{{") => {
            Err(Error::input("a root's paths take no variables").help("write the value out"))
        }
        inside if inside.is_empty() || path::stays_inside(inside) => Ok(inside.into()),
        _ => Err(Error::input(format!("`{text}` is not a path in the root"))
            .help("write it like \"/opt/tools\", with no `..`")),
    }
}
