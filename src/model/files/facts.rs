//! What `inspect` finds in a binary file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::platform::GpuCode;

/// What inspection found in a binary file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    #[serde(rename = "elf")]
    pub elf: Option<Elf>,
    #[serde(rename = "gpu")]
    pub gpu: BTreeSet<GpuCode>,
    /// Why a file that starts as an ELF file or a container of GPU code could not be read to the end.
    #[serde(rename = "damage")]
    pub damage: Option<String>,
}

/// What the dynamic loader reads in a program or library for the CPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Elf {
    /// False for a file of another CPU architecture, whose needs are not resolved.
    #[serde(rename = "native")]
    pub native: bool,
    #[serde(rename = "soname")]
    pub soname: Option<String>,
    #[serde(rename = "needed")]
    pub needed: Vec<String>,
    #[serde(rename = "symbol_needs")]
    pub symbol_needs: Vec<SymbolNeed>,
    #[serde(rename = "defined_versions")]
    pub defined_versions: Vec<String>,
    #[serde(rename = "runpath")]
    pub runpath: Vec<String>,
    #[serde(rename = "rpath")]
    pub rpath: Vec<String>,
    /// True for an executable, false for a library.
    #[serde(rename = "is_program", default)]
    pub is_program: bool,
    /// The dynamic loader that a program names.
    #[serde(rename = "interpreter", default, skip_serializing_if = "Option::is_none")]
    pub interpreter: Option<String>,
    #[serde(rename = "needs_executable_stack", default)]
    pub needs_executable_stack: bool,
}

impl Elf {
    /// What this file needs of a library that it loads by this name, and that library lacks. The loader accepts a
    /// library that has no versions at all.
    pub fn versions_lacking_in<'a>(&'a self, soname: &str, library: &Elf) -> impl Iterator<Item = &'a SymbolNeed> {
        let defined = &library.defined_versions;
        let needs = self.symbol_needs.iter().filter(move |need| need.library == soname && !defined.is_empty());
        needs.filter(|need| !defined.contains(&need.version))
    }
}

/// A symbol version needed from a library, with one symbol that uses it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymbolNeed {
    #[serde(rename = "library")]
    pub library: String,
    #[serde(rename = "version")]
    pub version: String,
    #[serde(rename = "symbol")]
    pub symbol: Option<String>,
}

impl std::fmt::Display for SymbolNeed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.symbol {
            Some(symbol) => write!(f, "{symbol}@{}", self.version),
            None => f.write_str(&self.version),
        }
    }
}
