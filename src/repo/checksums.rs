//! `SHA256SUMS` and its signature, for files that no package manager checks.

use super::index::{Entrance, EntryPoints};
use super::{Shelf, ShelfKind, pip};
use crate::model::Result;

pub const SUMS: &str = "SHA256SUMS";
pub const SIGNATURE: &str = "SHA256SUMS.asc";

pub fn sums(shelf: &Shelf) -> String {
    shelf.indexed().map(|record| format!("{}  {}\n", record.sha256, record.path)).collect()
}

/// A shelf of wheels has pip's pages too.
pub fn entry_files(shelf: &Shelf, signature: Vec<u8>) -> Vec<(String, Vec<u8>)> {
    let pages = if shelf.kind == ShelfKind::Pip { pip::pages(shelf) } else { Vec::new() };
    [pages, vec![(SIGNATURE.into(), signature), (SUMS.into(), sums(shelf).into_bytes())]].concat()
}

pub fn entry_points(entrance: &Entrance<'_>) -> Result<EntryPoints> {
    let shelf = entrance.repository.shelf(entrance.area, entrance.stored)?;
    Ok(vec![(String::new(), entry_files(&shelf, entrance.signer.detached(sums(&shelf).as_bytes())?))])
}
