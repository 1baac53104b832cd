//! What `build` puts into images.

mod bases;
mod environment;
mod layers;
mod mistakes;
mod provenance;
mod selecting;
mod support;
