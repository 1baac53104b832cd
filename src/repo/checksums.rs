//! `SHA256SUMS` and its signature, for files that no package manager checks.

use super::Shelf;
use super::index::{Entrance, EntryPoints};
use crate::model::Result;

pub const SUMS: &str = "SHA256SUMS";
pub const SIGNATURE: &str = "SHA256SUMS.asc";

pub fn sums(shelf: &Shelf) -> String {
    shelf.indexed().map(|record| format!("{}  {}\n", record.sha256, record.path)).collect()
}

pub fn entry_points(entrance: &Entrance<'_>) -> Result<EntryPoints> {
    let sums = sums(&entrance.repository.shelf(entrance.area, entrance.stored)?);
    let signature = entrance.signer.detached(sums.as_bytes())?;
    Ok(vec![(String::new(), vec![(SIGNATURE.into(), signature), (SUMS.into(), sums.into_bytes())])])
}
