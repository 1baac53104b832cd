//! The file of upstreams as written. Its keys are the flags of `mirror`, so the caller gives their schema.

mod secrets;

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use toml::Spanned;

use super::toml::{Document, Text};
use crate::model::{Error, Result, Span};

/// The values of each key: the items of a list, or its one value. A switch is `true` or `false`.
pub type Table = BTreeMap<String, Vec<(String, Span)>>;

pub struct UpstreamsFile {
    pub defaults: Table,
    /// Each name with its span, in the order of the file.
    pub mirrors: Vec<(String, Span, Table)>,
}

type WrittenTable = BTreeMap<String, Spanned<Written>>;

#[derive(Deserialize)]
struct WrittenFile {
    #[serde(default)]
    defaults: WrittenTable,
    mirrors: BTreeMap<Text, WrittenTable>,
}

enum Written {
    One(String),
    List(Vec<Text>),
}

impl UpstreamsFile {
    /// `keys` has the schema of each key.
    pub fn schema(keys: Value) -> Value {
        let table = |description: &str| json!({ "description": description, "type": "object", "properties": keys, "additionalProperties": false });
        json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "upstreams",
            "description": "The repositories that `rockpkg mirror --config` copies.",
            "type": "object",
            "properties": {
                "defaults": table("The [defaults] table holds what an upstream's own table leaves out."),
                "mirrors": {
                    "description": "A table for each upstream, such as [mirrors.debian].",
                    "type": "object",
                    "additionalProperties": table("Put an upstream's keys under [mirrors.NAME]."),
                },
            },
            "required": ["mirrors"],
            "additionalProperties": false,
        })
    }

    /// Errors show only the values of keys for which `is_shown` holds, and no password or query of an address.
    pub fn read(path: &Path, keys: Value, is_shown: impl Fn(&str) -> bool) -> Result<Self> {
        let (document, file): (_, WrittenFile) =
            Document::read_masked(path, &Self::schema(keys), |text| secrets::masked(text, &is_shown))?;
        let values = |written: Spanned<Written>| match (written.span(), written.into_inner()) {
            (range, Written::One(text)) => vec![(text, Span { range, ..document.start() })],
            (_, Written::List(items)) => items.iter().map(|item| (item.to_string(), document.span(item))).collect(),
        };
        let table = |written: WrittenTable| written.into_iter().map(|(key, written)| (key, values(written))).collect();
        let mirrors = file.mirrors.into_iter();
        let mut mirrors: Vec<_> =
            mirrors.map(|(name, keys)| (name.to_string(), document.span(&name), table(keys))).collect();
        mirrors.sort_by_key(|(_, span, _)| span.range.start);
        match mirrors.is_empty() {
            true => Err(Error::input("the file lists no upstream").help("add [mirrors.NAME]").at(&document.start())),
            false => Ok(Self { defaults: table(file.defaults), mirrors }),
        }
    }
}

/// An untagged enum would lose the items' spans.
impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(WrittenVisitor)
    }
}

struct WrittenVisitor;

impl<'de> Visitor<'de> for WrittenVisitor {
    type Value = Written;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string, a list, true or false")
    }

    fn visit_bool<E: serde::de::Error>(self, switch: bool) -> Result<Written, E> {
        Ok(Written::One(switch.to_string()))
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Written, E> {
        Ok(Written::One(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Written, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Written::List)
    }
}
