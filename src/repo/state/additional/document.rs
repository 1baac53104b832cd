//! One module, advisory or group, whole as upstream gave it.

use serde::{Deserialize, Serialize};

use super::element::XmlElement;
use super::module_document::ModuleDocument;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Document {
    #[serde(rename = "modules")]
    Module(ModuleDocument),
    #[serde(rename = "updateinfo")]
    Advisory(XmlElement),
    /// A group, an environment, a category or the table of language packs.
    #[serde(rename = "comps")]
    Comps(XmlElement),
}

impl Document {
    pub(super) fn module(&self) -> Option<&ModuleDocument> {
        if let Self::Module(module) = self { Some(module) } else { None }
    }

    /// Clients take those with the same id for one. Reports show it.
    pub(super) fn id(&self) -> String {
        match self {
            Self::Module(module) => module.id(),
            Self::Advisory(advisory) => format!("advisory {}", advisory.id()),
            Self::Comps(element) => format!("{} {}", element.name, element.id()).trim_end().into(),
        }
    }

    /// Is greater for the later of two with the same id.
    pub(super) fn revision(&self) -> (u64, &str) {
        match self {
            Self::Module(module) => (module.version, ""),
            Self::Advisory(advisory) => {
                let dates = advisory.children("issued").chain(advisory.children("updated"));
                (0, dates.map(|date| date.attribute("date")).max().unwrap_or_default())
            }
            Self::Comps(_) => (0, ""),
        }
    }
}
