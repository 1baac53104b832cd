//! The steps of one way to install.
//!
//! A step is pasted into bash or zsh, where a failure stops nothing. So it is one list joined by `&&`, with no comment,
//! and it fails if the step before it did. A list in parentheses also stops a script that has `set -e`.

use minijinja::{Value, context};
use serde::Serialize;

use crate::model::{Result, template};

/// In the order in which they are typed. A step may be empty. `--json` prints these field names.
#[derive(Serialize)]
pub struct Commands {
    pub add: String,
    /// Has the next step check an image's signature.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub check: String,
    pub install: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub run: String,
    pub remove: String,
    /// Takes the repository off the machine again.
    pub forget: String,
}

impl Commands {
    /// Renders a template that has a part for each step.
    pub(super) fn render(name: &str, values: &Value) -> Result<Self> {
        let render =
            |step: &str| template::render(name, &context!(step, ..values.clone())).map(|text| text.trim().to_owned());
        Ok(Self {
            add: render("add")?,
            check: render("check")?,
            install: render("install")?,
            run: render("run")?,
            remove: render("remove")?,
            forget: render("forget")?,
        })
    }
}
