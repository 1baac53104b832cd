//! What a mirror run or a push did.

use jiff::Timestamp;
use serde::Serialize;

use super::transfer::Transferred;
use crate::repo::Garbage;
use crate::repo::edit::ChannelChange;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Copied {
    pub from: String,
    pub to: String,
    pub dry_run: bool,
    /// True if the copy has the source's own signatures.
    pub exact: bool,
    /// When upstream made the newest of the indexes that were read.
    #[serde(skip)]
    pub index_date: Option<Timestamp>,
    #[serde(flatten)]
    pub moved: Transferred,
    #[serde(flatten)]
    pub garbage: Garbage,
    /// What was published under our own signature.
    pub changes: Vec<ChannelChange>,
}

impl Copied {
    pub fn new(from: String, to: String, dry_run: bool) -> Self {
        Self {
            from,
            to,
            dry_run,
            exact: true,
            index_date: None,
            moved: Transferred::default(),
            garbage: Garbage::default(),
            changes: Vec::new(),
        }
    }
}
