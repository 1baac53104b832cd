//! The same packages from anywhere, `verify --rebuild`, and the documents that say how a release was made.

mod consent;
mod forgeries;
mod odd_words;
mod provenance;
mod rebuilding;
mod state;
mod surroundings;
