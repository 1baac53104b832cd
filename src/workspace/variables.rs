//! The `{{ variables }}` that strings in a workspace may use.
//!
//! There are no expressions. Every value is text, so `false` would count as true; and an expression in someone else's
//! recipe could use unbounded time and memory during planning.

use std::collections::BTreeMap;

use super::toml::{Document, Text};
use crate::model::{Error, Result, limits, wording};

const BUILT_IN: [&str; 4] = ["gfx", "version", "series", "prefix"];
const SYNTAX_HELP: &str = "write a variable like {{ gfx }}, and two braces like {{ '{{' }}";

#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// Checks a user-defined name, and replaces `-` with `_`.
    pub fn checked_name(typed: &str) -> Result<String> {
        let name = typed.trim().replace('-', "_");
        if BUILT_IN.contains(&name.as_str()) {
            return Err(Error::input(format!("`{name}` is a variable that rockpkg sets")).help("pick another name"));
        }
        match is_name(&name) {
            true => Ok(name),
            false => Err(Error::input(format!("`{typed}` cannot name a variable"))
                .help("use a letter, then letters, digits and `_`")),
        }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.insert(name.into(), value.to_string());
        self
    }

    /// Checks a user-defined value. Values are not expanded, so a variable in one is refused.
    pub(super) fn checked_value(value: &str) -> Result<String> {
        match segments(value).any(|(_, inside)| inside.is_some()) {
            true => Err(Error::input("a variable's value cannot use variables").help("write the value out")),
            false => Ok(value.into()),
        }
    }

    pub(super) fn prefix(&self) -> &str {
        self.0.get("prefix").map_or("", String::as_str)
    }

    pub(super) fn uses(text: &Text, name: &str) -> bool {
        segments(text.as_str()).any(|(_, inside)| inside == Some(name))
    }

    pub(super) fn render(&self, document: &Document, text: &Text) -> Result<String> {
        document.check(text, |text| {
            let mut filled = String::new();
            for (plain, inside) in segments(text) {
                if plain.contains("{{") {
                    return Err(Error::input("a `{{` in this text is never closed").help(SYNTAX_HELP));
                }
                filled.extend([plain, inside.map_or(Ok(""), |inside| self.value(inside))?]);
                limits::FILLED_TEXT.check(filled.len() as u64)?;
            }
            Ok(filled)
        })
    }

    fn value(&self, inside: &str) -> Result<&str> {
        let name = inside.replace('-', "_");
        match self.0.get(&name) {
            Some(value) => Ok(value),
            None if ["'{{'", "\"{{\""].contains(&inside) => Ok("{{"),
            None if name == "gfx" => {
                Err(Error::input("`gfx` has no value here, since this is the same for every target")
                    .help("only a recipe with `per-target = true` under [build], or a metapackage, can use it"))
            }
            None if name == "recipe_version" => Err(Error::input("`recipe_version` has no value here")
                .help("it stands for the `version` at the top of a recipe, such as version = \"1.10.0\"")),
            None if is_name(&name) => Err(Error::input(format!("unknown variable `{inside}`")).help(format!(
                "{}\nnew variables go under [vars] in arch-matrix.toml",
                wording::suggest(&name, self.0.keys())
            ))),
            None => Err(Error::input("only a variable's name can stand between `{{` and `}}`").help(SYNTAX_HELP)),
        }
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Each run of plain text, with the content of the `{{ }}` after it.
pub(super) fn segments(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut left = Some(text);
    std::iter::from_fn(move || {
        let text = left.take()?;
        let braces = text.split_once("{{").and_then(|(plain, rest)| Some((plain, rest.split_once("}}")?)));
        let Some((plain, (inside, rest))) = braces else { return Some((text, None)) };
        left = Some(rest);
        Some((plain, Some(inside.trim())))
    })
}
