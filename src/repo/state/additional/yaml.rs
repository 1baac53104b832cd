//! One YAML document as libmodulemd sees it: every scalar is text, so that the stream `5.30` is not `5.3`.
//!
//! The parser is a port of libyaml, which libmodulemd uses, and which takes indentation that YAML forbids.

use std::borrow::Cow;

use libyaml_safer::{EventData, Parser};

use crate::model::{Error, Result, limits};

pub enum Yaml {
    Text(String),
    List(Vec<Yaml>),
    /// Keys and values in turn.
    Map(Vec<Yaml>),
}

static ABSENT: Yaml = Yaml::List(Vec::new());

impl Yaml {
    pub fn parse(text: &str) -> Result<Self> {
        // The parser panics at a comma that touches a tag, as in `[!a, b]`. A blank between them means the same.
        let apart = |word: &str| word.find('!').map(|tag| word[..tag].to_owned() + &word[tag..].replace(',', " ,"));
        let words = text.split_inclusive([' ', '\n']).map(|word| apart(word).map_or(Cow::Borrowed(word), Cow::Owned));
        let (text, mut parser) = (String::from_iter(words), Parser::new());
        parser.set_input(text.as_bytes());
        // The outermost list holds the documents.
        let (mut open, mut values) = (vec![Vec::new()], 0);
        for event in parser {
            let value = match event.map_err(|error| Error::from_cause(&error))?.data {
                EventData::SequenceStart { .. } | EventData::MappingStart { .. } => {
                    limits::YAML_DEPTH.check(open.len() as u64)?;
                    open.push(Vec::new());
                    continue;
                }
                EventData::SequenceEnd => Self::List(open.pop().unwrap_or_default()),
                EventData::MappingEnd => Self::Map(open.pop().unwrap_or_default()),
                EventData::Scalar { value, .. } => Self::Text(value),
                // libmodulemd does not follow an alias either.
                EventData::Alias { .. } => Self::List(Vec::new()),
                _ => continue,
            };
            values += 1;
            limits::YAML_VALUES.check(values)?;
            open.last_mut().expect("the parser ends only what it began").push(value);
        }
        let [document] =
            <[Self; 1]>::try_from(open.swap_remove(0)).map_err(|_| Error::job("it is not one document"))?;
        Ok(document)
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    /// Anything but a list counts as a list of one.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.items().iter().map(Self::text).filter(|text| !text.is_empty()).map(String::from)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &Self)> {
        let flat: &[Self] = if let Self::Map(flat) = self { flat } else { &[] };
        flat.as_chunks().0.iter().map(|[key, value]| (key.text(), value))
    }

    pub fn get(&self, wanted: &str) -> &Self {
        self.pairs().find(|(key, _)| *key == wanted).map_or(&ABSENT, |(_, value)| value)
    }
}
