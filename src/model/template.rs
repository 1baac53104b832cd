//! The text that we write out, from `templates/`, which is compiled into the binary.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use super::error::{Context, Result};
use super::wording;

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_loader(|name| Ok(FILES.get_file(name).and_then(|file| file.contents_utf8()).map(String::from)));
    environment.add_filter("sh", wording::shell_word);
    environment.add_filter("one_line", wording::one_line);
    environment.add_filter("tcl", wording::tcl_text);
    environment
});

pub fn render(name: &str, values: &impl Serialize) -> Result<String> {
    TEMPLATES
        .get_template(name)
        .and_then(|template| template.render(Serde(values)))
        .context(|| format!("template {name}"))
}

pub fn source(name: &str) -> &'static [u8] {
    FILES.get_file(name).map_or(&[], |file| file.contents())
}
