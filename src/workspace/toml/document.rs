//! Reads a TOML file, and keeps the span of every value.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toml::Spanned;
use toml::de::DeTable;

use super::normalize::Normalizer;
use super::text::Text;
use crate::model::{Context, Error, Result, SourceText, Span, limits, wording};
use crate::sys::read_limited;

pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

#[derive(Clone)]
pub struct Document(Arc<SourceText>);

impl Document {
    pub fn read<T: DeserializeOwned + JsonSchema>(path: &Path) -> Result<(Self, T)> {
        let document = Self::open(path)?;
        let value = document.parse(&document.0.text, &schema_of::<T>())?;
        Ok((document, value))
    }

    /// For a file that may hold secrets. Errors quote what `mask` returns, in which each byte must keep its place.
    pub fn read_masked<T: DeserializeOwned>(
        path: &Path,
        schema: &Value,
        mask: impl FnOnce(&str) -> String,
    ) -> Result<(Self, T)> {
        let Self(file) = Self::open(path)?;
        let document = Self(Arc::new(SourceText { name: file.name.clone(), text: mask(&file.text) }));
        document.parse(&file.text, schema).map(|value| (document, value))
    }

    /// For a file that rockpkg wrote, which needs no normalizing.
    pub fn read_generated<T: DeserializeOwned>(path: &Path) -> Result<T> {
        let document = Self::open(path)?;
        toml::from_str(&document.0.text).map_err(|error| document.located(error))
    }

    fn located(&self, error: toml::de::Error) -> Error {
        self.error_at(error.span().unwrap_or(0..0), error.message())
    }

    fn open(path: &Path) -> Result<Self> {
        let nearby = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
        let name = nearby.unwrap_or(path).display().to_string();
        let file = fs_err::File::open(path).map_err(|error| Error::from(error).blame_input())?;
        let text = read_limited(file, &limits::TOML_FILE).and_then(|bytes| decode(&bytes)).context(|| &name)?;
        Ok(Self(Arc::new(SourceText { name, text })))
    }

    fn parse<T: DeserializeOwned>(&self, text: &str, schema: &Value) -> Result<T> {
        let located = |error| self.located(error);
        let table = DeTable::parse(text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |range| range.start));
            let line = before.and_then(|before| text.lines().nth(before.matches('\n').count()));
            located(error.clone()).within("this is not valid TOML").help(match line {
                Some(line) if line.contains(['“', '”', '‘', '’']) => "use straight quotes: \"like this\"",
                Some(line) if line.contains(['\u{a0}', '\u{200b}', '\u{202f}', '\u{feff}']) => {
                    "this line holds a no-break or zero-width space, as pasted text often does; type it again"
                }
                _ if error.message().contains("escape") => "for a backslash itself, use single quotes: 'a\\b'",
                _ => {
                    "each line is `key = value` or `[table]`, once each, and text and versions go in quotes: \"7.14.0\""
                }
            })
        })?;
        let normalized =
            Normalizer { file: &self.0, text, whole: schema }.table(table.into_inner(), 0..0, schema, "")?;
        T::deserialize(toml::de::Deserializer::from(Spanned::new(0..0, normalized))).map_err(located)
    }

    pub fn text(&self) -> &SourceText {
        &self.0
    }

    fn error_at(&self, range: Range<usize>, message: impl Into<String>) -> Error {
        Error::input(message).at(&Span { file: self.0.clone(), range })
    }

    pub fn start(&self) -> Span {
        Span { file: self.0.clone(), range: 0..0 }
    }

    pub fn span(&self, text: &Text) -> Span {
        Span { file: self.0.clone(), range: text.range() }
    }

    pub fn error(&self, text: &Text, message: impl Into<String>) -> Error {
        self.error_at(text.range(), message)
    }

    /// Runs a check on a value, and points its error at the value.
    pub fn check<T>(&self, text: &Text, check: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        check(text.as_str()).map_err(|error| error.at(&self.span(text)))
    }

    pub fn value<T: FromStr<Err = Error>>(&self, text: &Text) -> Result<T> {
        self.check(text, str::parse)
    }

    /// Checks a table whose keys the user chooses. Two keys that normalize to one name are refused.
    pub fn keyed<F, T>(
        &self,
        table: &BTreeMap<Text, F>,
        name_of: impl Fn(&str) -> Result<String>,
        check: impl Fn((&str, &Text), &F) -> Result<T>,
    ) -> Result<BTreeMap<String, T>> {
        let mut checked = BTreeMap::new();
        for (key, value) in table {
            let name = self.check(key, &name_of)?;
            if checked.insert(name.clone(), check((&name, key), value)?).is_some() {
                return Err(self.error(key, format!("`{name}` is given twice")).help("keep one of the two"));
            }
        }
        Ok(checked)
    }

    /// The option that a word names, in any letter case.
    pub fn choice<T: Copy>(&self, text: &Text, what: &str, options: &[(&str, T)]) -> Result<T> {
        let word = text.as_str().to_lowercase().replace('_', "-");
        options.iter().find(|(name, _)| *name == word).map(|(_, option)| *option).ok_or_else(|| {
            self.error(text, format!("`{text}` is not {what}"))
                .help(wording::suggest(&word, options.iter().map(|(name, _)| name)))
        })
    }
}

/// UTF-8, or UTF-16 with a byte order mark, with any line endings.
fn decode(bytes: &[u8]) -> Result<String> {
    let encoding = Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding);
    // A tool that appends a one-byte line break leaves half a UTF-16 unit at the end.
    let whole_units = if encoding == UTF_8 { bytes } else { &bytes[..bytes.len() / 2 * 2] };
    let text = encoding.decode_without_bom_handling_and_without_replacement(whole_units).ok_or_else(|| {
        let line = bytes[..Encoding::utf8_valid_up_to(bytes)].split(|&byte| byte == b'\n').count();
        Error::input(format!("line {line} is not UTF-8")).help("save the file with the UTF-8 encoding")
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
