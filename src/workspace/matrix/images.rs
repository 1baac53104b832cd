//! The matrix's `[images]`, checked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::output::{CODECS, Output};
use super::schema;
use crate::archive::Compression;
use crate::model::{Distro, Error, PackageName, Result, Span, is_image_path, wording};
use crate::workspace::recipe::{Check, Reference};
use crate::workspace::roots::{Image, Root};
use crate::workspace::toml::{Document, Text};

/// The folder of images in a channel, beside those of the distros.
pub const IMAGE_SUBREPO: &str = "oci";

pub struct WantedImage {
    pub name: String,
    /// The root that its base is, or `None` for "scratch".
    pub base: Option<String>,
    /// With no registry and no path of this machine.
    pub base_name: String,
    /// `None` stands for the build that goes into tarballs.
    pub distro: Option<Distro>,
    /// `None` stands for every recipe, with its development files.
    pub recipes: Option<Vec<Reference>>,
    pub compression: Compression,
    pub source: Option<String>,
    pub allow: BTreeSet<Check>,
    pub span: Span,
}

pub(super) struct ImageChecker<'a> {
    pub doc: &'a Document,
    pub folder: &'a Path,
    pub distros: &'a [Distro],
    pub output: &'a Output,
}

impl ImageChecker<'_> {
    /// A base that is an image joins `roots`, so that it is pinned, unpacked and pruned as they are.
    pub fn images(
        &self,
        tables: &BTreeMap<Text, schema::Image>,
        roots: &mut BTreeMap<String, Root>,
    ) -> Result<BTreeMap<String, WantedImage>> {
        let checked = self.doc.keyed(tables, checked_name, |(name, key), table| self.image(name, key, table, roots))?;
        let with_base = |(name, (image, base)): (String, (WantedImage, Option<Root>))| {
            if let Some(other) = base.and_then(|root| roots.insert(root.name.clone(), root)) {
                return Err(Error::input(format!("`{}` names the base of the image `{name}`", other.name))
                    .at(&other.span)
                    .help("give this root another name"));
            }
            Ok((name, image))
        };
        checked.into_iter().map(with_base).collect()
    }

    fn image(
        &self,
        name: &str,
        key: &Text,
        table: &schema::Image,
        roots: &BTreeMap<String, Root>,
    ) -> Result<(WantedImage, Option<Root>)> {
        let doc = self.doc;
        if self.distros.iter().any(|distro| distro.id == IMAGE_SUBREPO) {
            return Err(doc
                .error(key, format!("images lie in a channel's folder `{IMAGE_SUBREPO}`, and a distro has that id"))
                .help(format!("give [distros.{IMAGE_SUBREPO}] another id")));
        }
        let (base, base_name, own_root) = doc.check(&table.base, |text| {
            let word = text.trim().to_lowercase();
            match roots.get(&word) {
                Some(root) if root.is_this_machine() => Err(Error::input("this machine cannot be an image's base")
                    .help("name an image, or a root that is made from packages, an archive or a folder")),
                Some(_) => Ok((Some(word.clone()), word, None)),
                None if word == "scratch" => Ok((None, word, None)),
                // A registry would take a misspelled root's name for an image of Docker Hub.
                None if !word.contains([':', '/', '@']) => Err(unknown_base(text, roots)),
                None => {
                    let image = Image::parse(text.trim(), self.folder)?;
                    let (shown, root) = (image.name(), Root::of_base(name, image, doc.span(&table.base)));
                    Ok((Some(root.name.clone()), shown, Some(root)))
                }
            }
        })?;
        if table.recipes.as_ref().is_some_and(Vec::is_empty) {
            return Err(doc
                .error(key, format!("the image `{name}` has no recipes"))
                .help("name one in `recipes`, or leave that key out for all"));
        }
        let references = |texts: &Vec<Text>| texts.iter().map(|text| Reference::parse(doc, text)).collect();
        let codec = table.compression.as_ref().map(|text| doc.choice(text, "a compression", &CODECS)).transpose()?;
        let checks = [Check::Glibc, Check::Libraries].map(|check| (check.name(), check));
        let check = |text| doc.choice(text, "a check of the audit of images", &checks);
        let image = WantedImage {
            name: name.into(),
            base,
            base_name,
            distro: table.distro.as_ref().map(|text| doc.check(text, |text| self.distro(text))).transpose()?,
            recipes: table.recipes.as_ref().map(references).transpose()?,
            compression: Compression {
                codec: codec.unwrap_or(self.output.packages.codec.for_images()),
                ..self.output.packages
            },
            source: table.source.as_ref().map(Text::to_string).filter(|source| !source.is_empty()),
            allow: table.audit.allow.iter().map(check).collect::<Result<_>>()?,
            span: doc.span(key),
        };
        Ok((image, own_root))
    }

    fn distro(&self, text: &str) -> Result<Distro> {
        match &Distro::select(self.distros, text)?[..] {
            [only] => Ok((*only).clone()),
            several => Err(Error::input(format!("`{text}` stands for several distros")).help(format!(
                "name the one that the base is: {}",
                wording::some_of(several.iter().map(|distro| &distro.id), 8)
            ))),
        }
    }
}

fn unknown_base(text: &str, roots: &BTreeMap<String, Root>) -> Error {
    let known = roots.keys().map(String::as_str).filter(|name| *name != "host").chain(["scratch"]);
    Error::input(format!("`{text}` is neither a root of this matrix nor an image with its tag")).help(format!(
        "{}\nan image is written HOST/NAME:TAG, oci:DIR or oci-archive:FILE",
        wording::suggest(text.trim(), known)
    ))
}

/// It is a folder of the repository, and a part of a name in a registry.
fn checked_name(text: &str) -> Result<String> {
    let name = PackageName::checked_word(text, "name of an image")?;
    if ["blobs", "manifests", "tags"].contains(&name.as_str()) {
        return Err(Error::input(format!("`{name}` cannot be the name of an image"))
            .help("registries use that word in their addresses; pick another"));
    }
    match is_image_path(&name) {
        true => Ok(name),
        false => Err(Error::input(format!("a registry does not take the name `{name}`"))
            .help("a `.` must stand between letters or digits, and a `-` may not be last")),
    }
}
