//! A log's last line, which says how its step ended and for which cache key.

use serde::Serialize;

use crate::model::{Digest, Error, wording};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LogStatus {
    Done,
    /// It still runs or was interrupted, or an earlier release of rockpkg wrote the log.
    Unfinished,
    Failed,
}

pub struct Ending {
    pub status: LogStatus,
    pub key: Option<Digest>,
}

impl Ending {
    pub(super) fn line(key: Digest, failure: Option<&Error>) -> String {
        match failure {
            None => format!("done (key {key})"),
            Some(error) => format!("error: {} (key {key})", wording::one_line(&error.message)),
        }
    }

    /// Reads the end of a log.
    pub fn of(tail: &[u8]) -> Self {
        let text = String::from_utf8_lossy(tail);
        let parse = |line: &str| {
            let (words, key) = line.strip_prefix("rockpkg: ")?.strip_suffix(')')?.rsplit_once(" (key ")?;
            let status = if words == "done" { LogStatus::Done } else { LogStatus::Failed };
            Some(Self { status, key: Some(key.parse().ok()?) })
        };
        text.lines().next_back().and_then(parse).unwrap_or(Self { status: LogStatus::Unfinished, key: None })
    }
}
