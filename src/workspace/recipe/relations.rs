//! `replaces`, `conflicts`, `provides` and `recommends`, as far as one recipe can tell what they name.

use std::collections::BTreeSet;

use super::external::External;
use super::interpolator::Interpolator;
use super::reference::Reference;
use super::schema;
use crate::model::{Error, Format, Result, Span};
use crate::workspace::toml::Text;
use crate::workspace::variables::Variables;

/// One item of these lists. A plain word can be read both ways, and the plan picks one.
#[derive(Clone, Debug)]
pub struct Related {
    /// `None` for a table of names, and for a word that no recipe could have.
    pub recipe: Option<Reference>,
    pub external: Result<External>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct DeclaredRelations {
    pub replaces: Vec<Related>,
    pub conflicts: Vec<Related>,
    pub provides: Vec<Related>,
    pub recommends: Vec<Related>,
    /// The libraries among `provides`, which are public wherever they lie.
    pub sonames: BTreeSet<String>,
}

fn is_soname(word: &str) -> bool {
    let is_version = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    !word.contains(['/', '(', ' '])
        && (word.ends_with(".so") || word.split_once(".so.").is_some_and(|(_, rest)| is_version(rest)))
}

impl Interpolator<'_> {
    /// An error about an empty table points at `summary`.
    pub fn relations(&self, package: &schema::Package, summary: &Text) -> Result<DeclaredRelations> {
        let list = |items: &[schema::Related]| -> Result<Vec<Related>> {
            items.iter().map(|item| self.related(item, summary)).collect()
        };
        let mut relations = DeclaredRelations {
            replaces: list(&package.replaces)?,
            conflicts: list(&package.conflicts)?,
            recommends: list(&package.recommends)?,
            ..DeclaredRelations::default()
        };
        for item in &package.provides {
            match item.recipe.as_ref().map(|word| self.text(word)).transpose()?.filter(|word| is_soname(word)) {
                Some(soname) => drop(relations.sonames.insert(soname)),
                None => relations.provides.push(self.related(item, summary)?),
            }
        }
        relations.check().map(|()| relations)
    }

    fn related(&self, item: &schema::Related, summary: &Text) -> Result<Related> {
        let schema::Related { recipe, name, deb, rpm, version } = item;
        let names = [name, deb, rpm, version];
        let first = recipe.iter().chain(names.into_iter().flatten()).next().unwrap_or(summary);
        if recipe.is_some() && names.iter().any(|text| text.is_some()) {
            return Err(self
                .document()
                .error(first, "a recipe takes no other name, and no version")
                .help("for a package of another repository, write `name` in place of `recipe`"));
        }
        let as_external = schema::External {
            name: name.clone().or(recipe.clone()),
            deb: deb.clone(),
            rpm: rpm.clone(),
            version: version.clone(),
            provides: Vec::new(),
        };
        let may_be_recipe = |word: &&Text| !word.as_str().contains(['(', '{']) && !Variables::uses(word, "gfx");
        let recipe = recipe.as_ref().filter(may_be_recipe).map(|word| Reference::parse(self.document(), word));
        let (recipe, external) = (recipe.transpose()?, self.external(&as_external, summary));
        let external = if recipe.is_some() { external } else { Ok(external?) };
        Ok(Related { recipe, external, span: self.document().span(first) })
    }
}

impl DeclaredRelations {
    fn check(&self) -> Result<()> {
        let named = |item: &Related, format| item.external.as_ref().ok()?.dependency(format);
        for item in &self.provides {
            let mut provided = [Format::Deb, Format::Rpm].into_iter().filter_map(|format| named(item, format));
            if provided.any(|provided| provided.version.is_some() && !provided.is_exact()) {
                return Err(Error::input("a package provides one version of a name, not a range")
                    .at(&item.span)
                    .help("write it like version = \"= 1.2\", or leave `version` out"));
            }
        }
        for item in self.replaces.iter().filter(|item| item.recipe.is_none()) {
            if let Some(replaced) = named(item, Format::Rpm).filter(|rpm| rpm.name.contains(['/', '(', ':'])) {
                return Err(Error::input(format!("`{}` is no package, so it cannot be replaced", replaced.name))
                    .at(&item.span)
                    .help("name the rpm that provides it, or move it to `conflicts`"));
            }
        }
        Ok(())
    }
}
