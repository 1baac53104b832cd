//! Checks a layer's table, with a function for each kind of layer.

use std::path::Path;

use super::image::Image;
use super::layer::{AptPackages, AptSource, Layer, LayerKind};
use super::schema;
use crate::model::{Digest, Error, Glibc, Result, path, wording};
use crate::workspace::toml::{Document, Text};

/// One kind of layer. A new kind is a key in `schema::Layer`, a variant of `LayerKind` and a row of `KINDS`.
struct LayerSpec {
    key: &'static str,
    value: fn(&schema::Layer) -> Option<&Text>,
    parse: fn(&LayerChecker<'_>, &schema::Layer, &Text) -> Result<LayerKind>,
}

const KINDS: &[LayerSpec] = &[
    LayerSpec { key: "conda", value: |keys| keys.conda.first(), parse: conda },
    LayerSpec { key: "debs", value: |keys| keys.debs.first(), parse: debs },
    LayerSpec { key: "debian", value: |keys| keys.debian.as_ref(), parse: debian },
    LayerSpec { key: "image", value: |keys| keys.image.as_ref(), parse: oci_image },
    LayerSpec { key: "tarball", value: |keys| keys.tarball.as_ref(), parse: tarball },
    LayerSpec { key: "path", value: |keys| keys.path.as_ref(), parse: local },
];

fn conda(checker: &LayerChecker<'_>, keys: &schema::Layer, _: &Text) -> Result<LayerKind> {
    let specs = keys.conda.iter().map(|text| checker.doc.check(text, conda_spec)).collect::<Result<_>>()?;
    Ok(LayerKind::Conda { specs, glibc: checker.glibc })
}

fn debs(checker: &LayerChecker<'_>, keys: &schema::Layer, first: &Text) -> Result<LayerKind> {
    if keys.suite.is_none() && keys.repositories.is_empty() {
        let error = checker.doc.error(first, "nothing says where these debs come from");
        return Err(error.help("add a Debian suite, such as suite = \"trixie\", or `repositories`"));
    }
    checker.apt(keys.suite.as_ref(), &keys.debs, &keys.repositories).map(LayerKind::Debs)
}

fn debian(checker: &LayerChecker<'_>, keys: &schema::Layer, suite: &Text) -> Result<LayerKind> {
    checker.apt(Some(suite), &keys.packages, &keys.repositories).map(LayerKind::Debian)
}

fn oci_image(checker: &LayerChecker<'_>, _: &schema::Layer, name: &Text) -> Result<LayerKind> {
    checker.doc.check(name, |name| Image::parse(name, checker.folder)).map(LayerKind::Image)
}

fn tarball(checker: &LayerChecker<'_>, keys: &schema::Layer, location: &Text) -> Result<LayerKind> {
    if !location.as_str().contains("://") && keys.sha256.is_none() {
        return Ok(LayerKind::Tarball(checker.folder.join(location.as_str())));
    }
    let missing = || checker.doc.error(location, "a `tarball` that is a URL needs `sha256`");
    let sha256 = keys.sha256.as_ref().ok_or_else(missing).and_then(|text| checker.doc.value(text));
    Ok(LayerKind::Download {
        url: location.to_string(),
        sha256: sha256.map_err(|error| error.help(Digest::HOW_TO_FIND)),
    })
}

fn local(checker: &LayerChecker<'_>, _: &schema::Layer, folder: &Text) -> Result<LayerKind> {
    Ok(LayerKind::Path(checker.folder.join(folder.as_str())))
}

/// What the layers of one root are checked against.
pub(super) struct LayerChecker<'a> {
    pub doc: &'a Document,
    pub root_name: &'a Text,
    /// The workspace, which paths are relative to.
    pub folder: &'a Path,
    pub glibc: Option<Glibc>,
}

impl LayerChecker<'_> {
    pub fn layer(&self, keys: &schema::Layer) -> Result<Layer> {
        let given: Vec<_> = KINDS.iter().filter_map(|kind| Some((kind, (kind.value)(keys)?))).collect();
        let [(kind, value)] = given[..] else {
            let text = given.last().map(|(_, text)| *text).or(keys.into.as_ref()).unwrap_or(self.root_name);
            let all = wording::quoted_list(KINDS.iter().map(|kind| kind.key));
            let error = self.doc.error(text, format!("a layer needs exactly one of {all}"));
            return Err(error.help(format!("start each layer with a line [[roots.{}.layers]]", self.root_name)));
        };
        self.refuse_stray_keys(keys, kind.key)?;
        Ok(Layer {
            kind: (kind.parse)(self, keys, value)?,
            into: keys.into.as_ref().map_or(Ok(String::new()), |text| self.doc.check(text, path_in_root))?,
            pin: None,
            span: self.doc.span(value),
        })
    }

    pub fn refuse_stray_keys(&self, layer: &schema::Layer, kind: &str) -> Result<()> {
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

    fn apt(&self, suite: Option<&Text>, packages: &[Text], repositories: &[schema::Repository]) -> Result<AptPackages> {
        let word = |text: &Text| self.doc.check(text, single_word);
        let source = |repository: &schema::Repository| {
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

/// micromamba would also take a channel, an address or a file.
fn conda_spec(text: &str) -> Result<String> {
    let spec = text.strip_prefix("conda-forge::").unwrap_or(text);
    match spec.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') && !spec.contains([':', '/', '[']) {
        true => Ok(spec.into()),
        false => Err(Error::input(format!("`{text}` is not a package of conda-forge"))
            .help("write it like \"cmake\", \"clang=22\" or \"ninja>=1.12\"; no other channel is used")),
    }
}

/// Strips the leading `/`, so the top of the root is the empty string.
pub(super) fn path_in_root(text: &str) -> Result<String> {
    match text.trim_matches('/') {
        inside if inside.contains("{{") => {
            Err(Error::input("a root's paths take no variables").help("write the value out"))
        }
        inside if inside.is_empty() || path::stays_inside(inside) => Ok(inside.into()),
        _ => Err(Error::input(format!("`{text}` is not a path in the root"))
            .help("write it like \"/opt/tools\", with no `..`")),
    }
}
