//! Reads an XML index one entry at a time.

use quick_xml::events::{BytesStart, Event};

use super::release::IndexReader;
use crate::model::{Error, Result, limits};

#[derive(Default)]
pub struct Element {
    pub(super) name: String,
    pub(super) attributes: Vec<(String, String)>,
    pub text: String,
    pub(super) children: Vec<Element>,
}

impl Element {
    fn new(tag: &BytesStart<'_>) -> Result<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(quick_xml::Error::from)?;
            let value = attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?;
            attributes.push((attribute.key.local_name().into_inner().into(), value.into_owned()));
            limits::XML_PARTS.check(attributes.len() as u64)?;
        }
        Ok(Self { name: tag.local_name().into_inner().into(), attributes, ..Self::default() })
    }

    pub fn attribute(&self, name: &str) -> &str {
        self.attributes.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn children(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn child(&self, name: &'static str) -> Option<&Self> {
        self.children(name).next()
    }

    pub fn text_of(&self, name: &'static str) -> &str {
        self.child(name).map_or("", |child| child.text.trim())
    }

    /// `[epoch:]version[-release]`, from an element of rpm-md that has them as attributes.
    pub fn version(&self) -> String {
        let epoch =
            Some(self.attribute("epoch")).filter(|epoch| !["", "0"].contains(epoch)).map(|epoch| format!("{epoch}:"));
        let release =
            Some(self.attribute("rel")).filter(|release| !release.is_empty()).map(|release| format!("-{release}"));
        [epoch.unwrap_or_default(), self.attribute("ver").into(), release.unwrap_or_default()].concat()
    }
}

/// Calls `visit` with each element of this name, and with its parent's start tag. Nothing else is kept in memory.
pub fn for_each_element(
    text: IndexReader<'_>,
    name: &str,
    mut visit: impl FnMut(&Element, &Element) -> Result<()>,
) -> Result<()> {
    let (mut reader, mut buffer, mut open) = (quick_xml::Reader::from_reader(text), Vec::new(), Vec::<Element>::new());
    reader.config_mut().expand_empty_elements = true;
    // `wanted_at` is the depth of the wanted element, while one is open.
    let (mut wanted_at, mut parts) = (None, 0);
    loop {
        buffer.clear();
        let mut add_text = |text: &str| {
            if let Some(element) = open.last_mut().filter(|_| wanted_at.is_some()) {
                element.text += text;
            }
        };
        match reader.read_event_into(&mut buffer)? {
            Event::Text(text) => add_text(&text),
            Event::CData(text) => add_text(&text),
            Event::GeneralRef(entity) => {
                add_text(&quick_xml::escape::unescape(&format!("&{};", &*entity)).map_err(quick_xml::Error::from)?)
            }
            Event::Start(tag) => {
                let element = Element::new(&tag)?;
                wanted_at = wanted_at.or((element.name == name).then_some(open.len()));
                parts += 1 + element.attributes.len() as u64;
                open.push(element);
                limits::XML_PARTS.check(parts)?;
                limits::XML_DEPTH.check(open.len() as u64)?;
            }
            Event::End(_) => {
                let (element, depth) = (open.pop(), open.len());
                match (element, open.last_mut(), wanted_at) {
                    (Some(element), Some(parent), Some(at)) if at < depth => {
                        parent.children.push(element);
                        continue;
                    }
                    (Some(element), Some(parent), Some(_)) => visit(&element, parent)?,
                    _ => {}
                }
                (wanted_at, parts) = (None, 0);
                reader.get_mut().get_mut().restart();
            }
            Event::Eof if open.is_empty() => return Ok(()),
            Event::Eof => return Err(Error::job("it is cut short")),
            _ => {}
        }
    }
}
