//! How a product spells its packages' names.

use super::name::{DevSuffix, PackageName, Part};
use crate::model::error::{Error, Result};
use crate::model::wording;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Field {
    Recipe,
    Part,
    Series,
    Gfx,
}

const FIELDS: [(&str, Field); 4] =
    [("recipe", Field::Recipe), ("part", Field::Part), ("series", Field::Series), ("gfx", Field::Gfx)];

/// What follows the product's name: each field, with the text before it. A field with no value takes that text along,
/// so the name without a series is `<product>-<recipe>` in every pattern.
#[derive(Clone, Debug)]
pub struct NamePattern(Vec<(String, Field)>);

impl Default for NamePattern {
    fn default() -> Self {
        Self(FIELDS.map(|(_, field)| (if field == Field::Series { "" } else { "-" }.into(), field)).into())
    }
}

impl NamePattern {
    /// `segments` has each run of plain text, with the variable after it.
    pub fn new<'a>(mut segments: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> Result<Self> {
        let refusal = |message: String| {
            Error::input(message).help("write it like \"{{ product }}-{{ recipe }}-{{ part }}-{{ series }}-{{ gfx }}\"")
        };
        if !matches!(segments.next(), Some(("", Some(name))) if name.eq_ignore_ascii_case("product")) {
            return Err(refusal("package names must start with `{{ product }}`".into()));
        }
        let mut fields = Vec::<(String, Field)>::new();
        for (text, variable) in segments.filter(|segment| *segment != ("", None)) {
            let Some(name) = variable.map(str::to_lowercase) else {
                return Err(refusal(format!("package names must end with a variable, and not with `{text}`")));
            };
            let Some(&(_, field)) = FIELDS.iter().find(|(known, _)| *known == name) else {
                let hint = wording::suggest(&name, FIELDS.map(|(known, _)| known));
                return Err(Error::input(format!("`{name}` cannot stand here in package names")).help(hint));
            };
            let text = text.to_lowercase();
            let is_label = |label: &str| label.len() <= 16 && label.chars().all(|c| c.is_ascii_lowercase());
            let follows_gfx =
                fields.iter().map(|(_, last)| *last).rfind(|last| *last != Field::Part) == Some(Field::Gfx);
            if fields.iter().any(|(_, earlier)| *earlier == field) {
                return Err(refusal(format!("`{name}` is in package names twice")));
            } else if field != Field::Series && text != "-" {
                return Err(refusal(format!("only `-` can stand before `{name}` in package names")));
            } else if field == Field::Series && !text.strip_prefix('-').map_or(text.is_empty(), is_label) {
                return Err(refusal("only `-` and up to 16 letters after it can stand before `series`".into()));
            } else if text.is_empty() && follows_gfx {
                return Err(refusal("a `-` must part `gfx` from `series`, or the target could not be read".into()));
            }
            fields.push((text, field));
        }
        for (name, field) in FIELDS {
            match field {
                _ if fields.iter().any(|(_, given)| *given == field) => {}
                Field::Part | Field::Gfx => fields.push(("-".into(), field)),
                _ => return Err(refusal(format!("package names must hold `{name}`, or two would be the same"))),
            }
        }
        Ok(Self(fields))
    }

    pub fn spell(&self, name: &PackageName, product: &str, series: &str, dev: DevSuffix) -> String {
        let value = |field: Field| match (field, name.part) {
            (Field::Recipe, _) => Some(name.recipe.as_str()),
            (Field::Series, part) => (part != Part::Newest).then_some(series),
            (Field::Part, Part::Host) => Some("host"),
            (Field::Part, Part::Dev) => Some(if dev == DevSuffix::Devel { "devel" } else { "dev" }),
            (Field::Gfx, Part::Target(target)) => Some(target.name()),
            (Field::Part | Field::Gfx, _) => None,
        };
        let words = self.0.iter().filter_map(|(text, field)| Some([text.as_str(), value(*field)?]));
        [product].into_iter().chain(words.flatten()).collect()
    }

    /// Whether the series follows the product's name with nothing between them.
    pub fn starts_with_series(&self) -> bool {
        let always_there = self.0.iter().find(|(_, field)| [Field::Recipe, Field::Series].contains(field));
        always_there.is_some_and(|(text, _)| text.is_empty())
    }

    /// Whether some pattern could give this name to a package of the product and series.
    pub fn could_spell(name: &str, product: &str, series: &str) -> bool {
        name.strip_prefix(product).is_some_and(|rest| rest.starts_with('-') || rest.starts_with(series))
    }
}
