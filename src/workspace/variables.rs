//! The `{{ variables }}` that strings in a workspace may use.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};

use super::document::{Document, Text};
use super::tidy::is_control;
use crate::model::{Error, Result, wording};

const BUILT_IN: [&str; 4] = ["gfx", "version", "series", "prefix"];

static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    // Only `{{ }}` is special: shell code is full of `${#x}` and `{%s}`. No checked string holds a control character.
    let syntax =
        SyntaxConfig::builder().block_delimiters("\u{1}%", "%\u{1}").comment_delimiters("\u{1}#", "#\u{1}").build();
    engine.set_syntax(syntax.expect("the delimiters are distinct"));
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine
});

#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// A name of the user's own, with `_` for `-`, which would mean minus.
    pub fn checked_name(typed: &str) -> Result<String> {
        let name = typed.trim().replace('-', "_");
        if BUILT_IN.contains(&name.as_str()) {
            return Err(Error::input(format!("`{name}` is a variable that rockpkg sets")).help("pick another name"));
        }
        match name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            true => Ok(name),
            false => Err(Error::input(format!("`{typed}` cannot name a variable"))
                .help("use a letter, then letters, digits and `_`")),
        }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.insert(name.into(), value.to_string());
        self
    }

    pub(super) fn uses(text: &Text, name: &str) -> bool {
        text.as_str().contains("{{")
            && ENGINE
                .template_from_str(text.as_str())
                .is_ok_and(|template| template.undeclared_variables(false).contains(name))
    }

    pub(super) fn render(&self, document: &Document, text: &Text) -> Result<String> {
        if !text.as_str().contains("{{") {
            return Ok(text.to_string());
        }
        let broken = |error: minijinja::Error| {
            let why = error.detail().map_or_else(|| error.kind().to_string(), String::from);
            document
                .error(text, format!("cannot fill in this text: {why}"))
                .help("write a variable like {{ gfx }}, and two braces like {{ '{{' }}")
        };
        let template = ENGINE.template_from_named_str("text", text.as_str()).map_err(broken)?;
        let is_function = |name: &str| ENGINE.globals().any(|(global, _)| global == name);
        let unknown = template
            .undeclared_variables(false)
            .into_iter()
            .filter(|name| !self.0.contains_key(name) && !is_function(name));
        match unknown.min() {
            None => without_new_controls(document, text, template.render(Serde(&self.0)).map_err(broken)?),
            Some(name) if name == "gfx" => Err(document
                .error(text, "`gfx` has no value here, since this is the same for every target")
                .help("only a recipe with `per-target = true` under [build], or a metapackage, can use it")),
            Some(name) => Err(document.error(text, format!("unknown variable `{name}`")).help(format!(
                "{}\nnew variables go under [vars] in arch-matrix.toml",
                wording::suggest(&name, self.0.keys())
            ))),
        }
    }
}

/// The file's own text was checked when it was read, but `--var` or an expression can bring in more.
fn without_new_controls(document: &Document, text: &Text, filled: String) -> Result<String> {
    match filled.chars().find(|&c| is_control(c) && !text.as_str().contains(c)) {
        None => Ok(filled),
        Some(found) => Err(document
            .error(text, format!("once filled in, this text holds the control character `{}`", found.escape_debug()))
            .help("remove it from the variable's value")),
    }
}
