//! An advisory or a group. It is stored as a tree and not as markup, so that upstream's text stays text.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Repositories store these field names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct XmlElement {
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<XmlElement>,
}

impl XmlElement {
    pub fn attribute(&self, name: &str) -> &str {
        self.attributes.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn children(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn id(&self) -> &str {
        self.children("id").next().map_or("", |id| id.text.trim())
    }

    /// Adds the packages and groups that another of the same id lists.
    pub(super) fn merge(&mut self, other: &Self) {
        let lists = ["pkglist", "packagelist", "grouplist", "optionlist"];
        if self.name == "langpacks" {
            return self.add_children(other);
        }
        for list in other.children.iter().filter(|child| lists.contains(&child.name.as_str())) {
            match self.children.iter_mut().find(|own| own.name == list.name) {
                Some(own) => own.add_children(list),
                None => self.children.push(list.clone()),
            }
        }
    }

    fn add_children(&mut self, other: &Self) {
        let own: BTreeSet<&Self> = self.children.iter().collect();
        let new: Vec<Self> = other.children.iter().filter(|child| !own.contains(child)).cloned().collect();
        self.children.extend(new);
    }
}
