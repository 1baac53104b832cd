//! Reads a TOML file as people save and type it, keeping the place of every value.
//!
//! The schema of the wanted type guides a pass over the parsed file, which mends what has one clear
//! meaning and refuses the rest. So serde meets only tidy input, and every error has a place.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use crate::model::{Context, Error, Place, Result, SourceText, limits, wording};
use crate::store::read_limited;

/// A string with its place. Numbers keep their spelling: `2.30` is not `2.3`.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(transparent)]
pub struct Text(Spanned<String>);

impl Text {
    pub fn as_str(&self) -> &str {
        self.0.get_ref()
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}

impl JsonSchema for Text {
    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

#[derive(Clone)]
pub struct Document(Arc<SourceText>);

type Node<'a> = Spanned<DeValue<'a>>;

impl Document {
    pub fn read<T: DeserializeOwned + JsonSchema>(path: &Path) -> Result<(Self, T)> {
        let nearby = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
        let name = nearby.unwrap_or(path).display().to_string();
        let file = fs_err::File::open(path).map_err(|error| Error::from(error).blame_input())?;
        let text = read_limited(file, &limits::TOML_FILE).and_then(|bytes| decode(&bytes)).context(|| &name)?;
        let document = Self(Arc::new(SourceText { name, text }));
        let value = document.parse()?;
        Ok((document, value))
    }

    fn parse<T: DeserializeOwned + JsonSchema>(&self) -> Result<T> {
        let located = |error: toml::de::Error| self.error_at(error.span().unwrap_or(0..0), error.message());
        let table = DeTable::parse(&self.0.text).map_err(|error| {
            let line =
                self.0.text.get(error.span().map_or(0, |span| span.start)..).and_then(|rest| rest.lines().next());
            located(error).within("this is not valid TOML").help(match line {
                Some(line) if line.contains(['“', '”', '‘', '’']) => "use straight quotes: \"like this\"",
                _ => {
                    "each line is `key = value` or `[table]`, once each, and text and versions go in quotes: \"7.14.0\""
                }
            })
        })?;
        let tidy = self.tidy_table(table.into_inner(), 0..0, &schema_of::<T>(), "")?;
        T::deserialize(toml::de::Deserializer::from(Spanned::new(0..0, tidy))).map_err(located)
    }

    fn tidy<'a>(&'a self, node: Node<'a>, schema: &Value, field: &str) -> Result<Node<'a>> {
        let span = node.span();
        let takes = |kind: &str| {
            schema["type"] == kind || schema["type"].as_array().is_some_and(|all| all.iter().any(|k| k == kind))
        };
        let value = match node.into_inner() {
            value if takes("array") => {
                let items: Vec<Node<'a>> = match value {
                    DeValue::Array(items) => items.into_iter().collect(),
                    single => vec![Spanned::new(span.clone(), single)],
                };
                DeValue::Array(
                    items
                        .into_iter()
                        .map(|item| self.tidy(item, &schema["items"], field))
                        .collect::<Result<DeArray<'a>>>()?,
                )
            }
            DeValue::Table(table) if takes("object") => {
                DeValue::Table(self.tidy_table(table, span.clone(), schema, field)?)
            }
            // Where a table may be a string, the string is its `name`.
            name @ DeValue::String(_) if takes("object") && takes("string") => {
                let table =
                    DeTable::from_iter([(Spanned::new(span.clone(), "name".into()), Spanned::new(span.clone(), name))]);
                DeValue::Table(self.tidy_table(table, span.clone(), schema, field)?)
            }
            DeValue::String(text) if takes("string") => DeValue::String(self.tidy_text(&text, &span, field)?.into()),
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) if takes("number") => {
                DeValue::String(self.0.text[span.clone()].into())
            }
            DeValue::Boolean(flag) if takes("boolean") => DeValue::Boolean(flag),
            DeValue::String(text) if takes("boolean") && ["true", "false"].contains(&&*text.trim().to_lowercase()) => {
                DeValue::Boolean(text.trim().eq_ignore_ascii_case("true"))
            }
            other => {
                let wanted = [("object", "a table"), ("string", "a string")].into_iter().find(|(kind, _)| takes(kind));
                let wanted = wanted.map_or("true or false", |(_, words)| words);
                let error = self.error_at(span, format!("`{field}` must be {wanted}, not this {}", other.type_str()));
                return Err(error.help(
                    schema["description"].as_str().map_or_else(|| format!("write {wanted} here"), String::from),
                ));
            }
        };
        Ok(Spanned::new(span, value))
    }

    fn tidy_table<'a>(
        &'a self,
        table: DeTable<'a>,
        span: Range<usize>,
        schema: &Value,
        field: &str,
    ) -> Result<DeTable<'a>> {
        let within = if field.is_empty() { "at the top of the file".into() } else { format!("in [{field}]") };
        let below = |key: &str| if field.is_empty() { key.into() } else { format!("{field}.{key}") };
        let mut tidy = DeTable::new();
        for (key, node) in table {
            let (name, inner) = match schema["properties"].as_object() {
                None => (self.tidy_text(key.get_ref(), &key.span(), field)?, &schema["additionalProperties"]),
                Some(known) => {
                    let name = key.get_ref().trim().to_lowercase().replace('_', "-");
                    let unknown = || {
                        self.error_at(key.span(), format!("unknown key `{}` {within}", key.get_ref().escape_debug()))
                            .help(wording::suggest(&name, known.keys()))
                    };
                    let inner = known.get(&name).ok_or_else(unknown)?;
                    (name, inner)
                }
            };
            let node = self.tidy(node, inner, &below(&name))?;
            if tidy.insert(Spanned::new(key.span(), name.clone().into()), node).is_some() {
                return Err(self
                    .error_at(key.span(), format!("`{name}` is given twice {within}"))
                    .help("keep one of the two"));
            }
        }
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        match required.find(|key| !tidy.keys().any(|given| given.get_ref() == key)) {
            Some(key) => Err(self
                .error_at(span, format!("`{key}` is missing {within}"))
                .help(format!("add it. {}", schema["properties"][key]["description"].as_str().unwrap_or_default()))),
            None => Ok(tidy),
        }
    }

    fn tidy_text(&self, text: &str, span: &Range<usize>, field: &str) -> Result<String> {
        let text = text.trim();
        let has_lines = matches!(field, "description" | "build.run");
        let is_forbidden =
            |c: &char| (c.is_control() || "\u{fffe}\u{ffff}".contains(*c)) && !(has_lines && "\n\t".contains(*c));
        match text.chars().find(is_forbidden) {
            None => Ok(text.into()),
            Some(found) => Err(self
                .error_at(
                    span.clone(),
                    format!("`{field}` in {} holds the control character `{}`", self.0.name, found.escape_debug()),
                )
                .help("remove it; for a backslash itself, use single quotes: 'a\\b'")),
        }
    }

    fn error_at(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::input(message).at(&Place { file: self.0.clone(), span })
    }

    pub fn start(&self) -> Place {
        Place { file: self.0.clone(), span: 0..0 }
    }

    pub fn place(&self, text: &Text) -> Place {
        Place { file: self.0.clone(), span: text.0.span() }
    }

    pub fn error(&self, text: &Text, message: impl Into<String>) -> Error {
        self.error_at(text.0.span(), message)
    }

    /// Runs a check on a value, and points its error at the value.
    pub fn check<T>(&self, text: &Text, check: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        check(text.as_str()).map_err(|error| error.at(&self.place(text)))
    }

    pub fn value<T: FromStr<Err = Error>>(&self, text: &Text) -> Result<T> {
        self.check(text, str::parse)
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

/// UTF-8 or UTF-16, with or without a byte order mark, and with any line endings.
fn decode(bytes: &[u8]) -> Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).map_err(|_| 0)
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => str::from_utf8(bytes).map(String::from).map_err(|error| error.valid_up_to()),
    };
    let text = text.map_err(|at| {
        let line = bytes[..at].split(|&byte| byte == b'\n').count();
        Error::input(format!("line {line} is not UTF-8")).help("save the file with the UTF-8 encoding")
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
