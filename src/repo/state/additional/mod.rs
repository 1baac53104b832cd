//! What an rpm subrepo lists beside its packages: modules, advisories and groups. createrepo_c calls it additional metadata.

mod document;
mod element;
mod entries;
mod module_document;
mod modules;
mod selection;
mod yaml;

pub use document::Document;
pub use element::XmlElement;
pub use entries::{AdditionalEntry, AdditionalMetadata};
pub use module_document::ModuleDocument;
pub use modules::ModularPackages;
