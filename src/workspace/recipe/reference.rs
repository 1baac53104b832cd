//! One recipe naming another, or a part of it.

use crate::model::{Result, Span};
use crate::workspace::toml::{Document, Text};

/// Another recipe, as `depends` or `needs` names it.
#[derive(Clone, Debug)]
pub struct Reference {
    pub recipe: String,
    pub wanted: RecipePart,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecipePart {
    All,
    Host,
    Dev,
}

impl Reference {
    pub(in crate::workspace) fn parse(document: &Document, text: &Text) -> Result<Self> {
        let lower = text.as_str().to_lowercase();
        let (recipe, part) =
            lower.split_once(':').map_or((lower.as_str(), None), |(recipe, part)| (recipe, Some(part.trim())));
        let wanted = match part {
            None => RecipePart::All,
            Some("host") => RecipePart::Host,
            Some("dev" | "devel") => RecipePart::Dev,
            Some(other) => {
                let help = format!("write `{recipe}`, `{recipe}:host` or `{recipe}:dev`");
                return Err(document.error(text, format!("`{other}` is not a part of a recipe")).help(help));
            }
        };
        Ok(Self { recipe: recipe.trim().into(), wanted, span: document.span(text) })
    }
}
