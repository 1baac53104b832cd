//! A command's result, on standard output: text for people, or one JSON object.

#![expect(clippy::disallowed_methods, reason = "results and errors are printed here")]

use std::io::{ErrorKind, Read, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::errors;
use crate::model::{Error, Result, wording};

pub struct Output {
    json: Option<Box<dyn FnOnce() -> serde_json::Result<Value>>>,
    text: String,
    failure: Option<Error>,
}

impl Output {
    pub fn new<R: Serialize + 'static>(report: R, text: impl FnOnce(&R) -> String) -> Result<Self> {
        Ok(Self { text: text(&report), json: Some(Box::new(|| serde_json::to_value(report))), failure: None })
    }

    /// Text that is printed as it is, or under the key `text` with `--json`.
    pub fn verbatim(bytes: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes).into_owned();
        Self::new(json!({ "text": text }), |_| text.clone())
    }

    pub fn nothing() -> Self {
        Self { json: None, text: String::new(), failure: None }
    }

    pub fn failed(error: Error) -> Self {
        Self { json: Some(Box::new(|| Ok(json!({})))), text: String::new(), failure: Some(error) }
    }

    /// For a job that has a report although it failed.
    pub fn with_failure(self, failure: Option<Error>) -> Self {
        Self { failure, ..self }
    }

    /// Its JSON and its text, for a report of several jobs.
    pub fn into_parts(self) -> Result<(Value, String)> {
        Ok((self.json.map_or(Ok(json!({})), |json| json())?, self.text))
    }

    /// Returns the failure, once it is printed.
    pub fn print(self, as_json: bool) -> Option<Error> {
        let mut text = self.text;
        if let Some(json) = self.json.filter(|_| as_json) {
            let mut json = match json() {
                Ok(json) => json,
                Err(error) => return Self::failed(error.into()).print(true),
            };
            if let Some(error) = &self.failure {
                json["error"] = errors::json(error);
            }
            text = format!("{json:#}\n");
        }
        let unwritten = print(&text).err();
        let failure = self.failure.or(unwritten);
        if let Some(error) = &failure {
            let _ = std::io::stderr().write_all(errors::text(error).as_bytes());
        }
        failure
    }
}

/// A closed pipe, as with `head`, is not an error.
pub fn print(text: &str) -> Result<()> {
    print_all(text.as_bytes())
}

/// Like `print`, for what may be too large for memory, or no text.
pub fn print_all(mut input: impl Read) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match std::io::copy(&mut input, &mut out).and_then(|_| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::from(error).within("cannot print the result"))
        }
        _ => Ok(()),
    }
}

/// Columns as wide as their widest cell.
pub fn table<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    let rows: Vec<[String; COLUMNS]> = [heading.map(str::to_uppercase)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let line = |row: &[String; COLUMNS]| {
        let cells: String = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn minute(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

/// clap quotes a wrong argument whole, however long it is.
pub fn exit_for_usage(error: &clap::Error) -> ! {
    let whole = error.render().to_string();
    let short = wording::excerpt(&whole);
    let is_help =
        !error.use_stderr() || error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if is_help || short == whole {
        error.exit();
    }
    let _ = std::io::stderr().write_all(short.as_bytes());
    std::process::exit(error.exit_code())
}
