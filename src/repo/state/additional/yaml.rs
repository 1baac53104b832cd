//! One YAML document as libmodulemd sees it: every scalar is text, so that the stream `5.30` is not `5.3`.

use saphyr_parser::{Event, Parser};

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
        let is_forbidden = |c: char| c.is_control() && !"\t\n\r\u{85}".contains(c) || "\u{fffe}\u{ffff}".contains(c);
        if text.contains(is_forbidden) {
            return Err(Error::job("it has a control character, which YAML forbids"));
        }
        // The outermost list holds the documents.
        let (mut open, mut values) = (vec![Vec::new()], 0);
        for event in Parser::new_from_str(text) {
            let (event, _) =
                event.map_err(|error| Error::job(format!("its line {}: {}", error.marker().line(), error.info())))?;
            let value = match event {
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    limits::YAML_DEPTH.check(open.len() as u64)?;
                    open.push(Vec::new());
                    continue;
                }
                Event::SequenceEnd => Self::List(open.pop().unwrap_or_default()),
                Event::MappingEnd => Self::Map(open.pop().unwrap_or_default()),
                Event::Scalar(text, ..) => Self::Text(text.into_owned()),
                // libmodulemd does not follow an alias either.
                Event::Alias(_) => Self::List(Vec::new()),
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
