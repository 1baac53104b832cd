//! Normalizes parsed TOML against the schema of the target type. It accepts unambiguous variants, such as one value for
//! a list, and refuses the rest with a span, so that serde sees only valid input.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use crate::model::{Error, Result, SourceText, Span, wording};

type Node<'a> = Spanned<DeValue<'a>>;

pub struct Normalizer<'a> {
    /// What errors quote. It may hide secrets that `text` has.
    pub file: &'a Arc<SourceText>,
    pub text: &'a str,
    /// The schema of the whole file.
    pub whole: &'a Value,
}

impl<'a> Normalizer<'a> {
    fn error_at(&self, range: Range<usize>, message: String) -> Error {
        Error::input(message).at(&Span { file: self.file.clone(), range })
    }

    fn value(&self, node: Node<'a>, schema: &Value, field: &str) -> Result<Node<'a>> {
        let span = node.span();
        let takes = |kind: &str| {
            schema["type"] == kind || schema["type"].as_array().is_some_and(|all| all.iter().any(|k| k == kind))
        };
        let value = match node.into_inner() {
            // A comma is ambiguous: it may separate items or be part of one. With braces it belongs to a glob or a
            // variable.
            DeValue::String(text) if takes("array") && text.contains(',') && !text.contains('{') => {
                let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
                let list = wording::list(items.map(|item| format!("{item:?}")), ", ");
                return Err(self
                    .error_at(span, format!("`{field}` is a list, and this is one string with a comma in it"))
                    .help(format!("write [{list}], or put it in brackets as it is if it is one item")));
            }
            value if takes("array") => {
                let items: Vec<Node<'a>> = match value {
                    DeValue::Array(items) => items.into_iter().collect(),
                    single => vec![Spanned::new(span.clone(), single)],
                };
                DeValue::Array(
                    items
                        .into_iter()
                        .map(|item| self.value(item, &schema["items"], field))
                        .collect::<Result<DeArray<'a>>>()?,
                )
            }
            DeValue::Table(table) if takes("object") => {
                DeValue::Table(self.table(table, span.clone(), schema, field)?)
            }
            // Where a table may be a string, the string is its `recipe` if it has one, or its `name`.
            name @ DeValue::String(_) if takes("object") && takes("string") => {
                let key = if schema["properties"]["recipe"].is_null() { "name" } else { "recipe" };
                let table =
                    DeTable::from_iter([(Spanned::new(span.clone(), key.into()), Spanned::new(span.clone(), name))]);
                DeValue::Table(self.table(table, span.clone(), schema, field)?)
            }
            DeValue::String(text) if takes("string") => DeValue::String(self.text(&text, &span, field)?.into()),
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) if takes("number") => {
                DeValue::String(self.text[span.clone()].into())
            }
            DeValue::Boolean(flag) if takes("boolean") => DeValue::Boolean(flag),
            DeValue::String(text) if takes("boolean") && ["true", "false"].contains(&&*text.trim().to_lowercase()) => {
                DeValue::Boolean(text.trim().eq_ignore_ascii_case("true"))
            }
            DeValue::Table(_) if takes("string") && schema["description"].is_null() => {
                let error = self.error_at(span, format!("`{field}` must be a string, not a table"));
                return Err(error.help("put a name with a dot in quotes: \"libnuma.so.1\" = \"libnuma1\""));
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

    pub fn table(&self, table: DeTable<'a>, span: Range<usize>, schema: &Value, field: &str) -> Result<DeTable<'a>> {
        let within = in_table(field);
        let mut normalized = DeTable::new();
        for (key, node) in table {
            let (name, inner) = match schema["properties"].as_object() {
                None => (self.text(key.get_ref(), &key.span(), field)?, &schema["additionalProperties"]),
                Some(known) => {
                    let name = key.get_ref().trim().to_lowercase().replace('_', "-");
                    let unknown = || {
                        self.error_at(key.span(), format!("unknown key `{}` {within}", key.get_ref().escape_debug()))
                            .help(self.advice(&name, field, known))
                    };
                    let inner = known.get(&name).ok_or_else(unknown)?;
                    (name, inner)
                }
            };
            let node = self.value(node, inner, &below(field, &name))?;
            if normalized.insert(Spanned::new(key.span(), name.clone().into()), node).is_some() {
                return Err(self
                    .error_at(key.span(), format!("`{name}` is given twice {within}"))
                    .help("keep one of the two"));
            }
        }
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        match required.find(|key| !normalized.keys().any(|given| given.get_ref() == key)) {
            Some(key) => Err(self
                .error_at(span, format!("`{key}` is missing {within}"))
                .help(format!("add it. {}", schema["properties"][key]["description"].as_str().unwrap_or_default()))),
            None => Ok(normalized),
        }
    }

    fn text(&self, text: &str, span: &Range<usize>, field: &str) -> Result<String> {
        let text = text.trim();
        let has_lines =
            matches!(field, "description" | "build.run" | "test.run") || field.starts_with("package.scripts.");
        match text.chars().find(|&c| is_control(c) && !(has_lines && "\n\t".contains(c))) {
            None => Ok(text.into()),
            Some(found) => Err(self
                .error_at(
                    span.clone(),
                    format!("`{field}` in {} holds the control character `{}`", self.file.name, found.escape_debug()),
                )
                .help("remove it; for a backslash itself, use single quotes: 'a\\b'")),
        }
    }

    /// Help for an unknown key, which is often a valid key under the wrong heading.
    fn advice(&self, key: &str, field: &str, known: &Map<String, Value>) -> String {
        let mut tables = Vec::new();
        find_tables(self.whole, "", key, &mut tables);
        match &tables[..] {
            [table] if !known.keys().any(|name| strsim::levenshtein(name, key) == 1) => {
                format!("`{key}` belongs {}\nthe keys here are {}", in_table(table), wording::list(known.keys(), ", "))
            }
            [] if key.starts_with(|c: char| c.is_ascii_digit()) => {
                let (outer, name) = field.split_once('.').unwrap_or(("table", field));
                format!("put a name with a dot in quotes: [{outer}.\"{name}.{key}\"]")
            }
            _ => wording::suggest(key, known.keys()),
        }
    }
}

/// The tables that take a key.
fn find_tables(schema: &Value, field: &str, key: &str, tables: &mut Vec<String>) {
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        tables.extend((name == key).then(|| field.to_owned()));
        find_tables(inner, &below(field, name), key, tables);
    }
    if schema["additionalProperties"].is_object() {
        find_tables(&schema["additionalProperties"], &below(field, "NAME"), key, tables);
    }
}

fn below(field: &str, key: &str) -> String {
    if field.is_empty() { key.into() } else { format!("{field}.{key}") }
}

fn in_table(field: &str) -> String {
    if field.is_empty() { "at the top of the file".into() } else { format!("in [{field}]") }
}

/// Characters that would break a control file or an XML index.
fn is_control(c: char) -> bool {
    c.is_control() || "\u{fffe}\u{ffff}".contains(c)
}
