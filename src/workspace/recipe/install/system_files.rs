//! A recipe's `[package.system]`, checked.

use std::collections::BTreeMap;

use crate::model::{Error, Result, Span, Target, limits, path, system_path};
use crate::workspace::recipe::interpolator::Interpolator;
use crate::workspace::toml::Text;
use crate::workspace::variables::Variables;

#[derive(Clone, Debug)]
pub struct SystemFile {
    /// Absolute, and outside the prefix.
    pub path: String,
    /// The path was written with a `/` at its end.
    pub is_folder: bool,
    /// The path uses `{{ gfx }}`.
    pub per_target: bool,
    /// Relative to the prefix.
    pub source: String,
    pub span: Span,
}

impl Interpolator<'_> {
    pub fn system_files(&self, table: &BTreeMap<Text, Text>, prefix: &str) -> Result<Vec<SystemFile>> {
        let outside = |typed: &str| {
            limits::PATTERN.check(typed.len() as u64)?;
            let path = typed.strip_suffix('/').filter(|path| !path.is_empty()).unwrap_or(typed);
            system_path::check(path, prefix).map(|()| (path.to_owned(), path != typed))
        };
        let inside = |typed: &str| {
            let relative = path::below(typed, prefix).unwrap_or(typed);
            let relative = relative.trim_start_matches("./").trim_end_matches('/');
            path::stays_inside(relative).then(|| relative.to_owned()).ok_or_else(|| {
                Error::input(format!("`{typed}` is not a path in the prefix"))
                    .help("write it relative to the prefix, like \"share/x.icd\"")
            })
        };
        let file = |(key, value): (&Text, &Text)| {
            let ((path, is_folder), source) = (self.checked(key, outside)?, self.checked(value, inside)?);
            let per_target = Variables::uses(key, "gfx");
            if Variables::uses(value, "gfx") && !per_target && !is_folder && Target::named_in(&path).is_none() {
                return Err(self
                    .document()
                    .error(key, format!("each target would put a file of its own at {path}"))
                    .help("put {{ gfx }} into this path too, so that the targets install together"));
            }
            Ok(SystemFile { path, is_folder, per_target, source, span: self.document().span(key) })
        };
        table.iter().map(file).collect()
    }
}
