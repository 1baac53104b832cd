//! TODO

mod materials;
pub mod sbom;
pub mod slsa;
