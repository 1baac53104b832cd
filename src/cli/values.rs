//! Reads the values of flags.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

pub use crate::model::quantity::{duration, size};

use crate::build::SavedPlan;
use crate::model::{Error, PackageName, Result};
use crate::plan::Release;
use crate::workspace::{Matrix, Variables};

/// Lets clap show our error with its help.
pub fn checked<T: 'static>(
    parse: fn(&str) -> Result<T>,
) -> impl Fn(&str) -> Result<T, String> + Clone + Send + Sync + 'static {
    move |text| {
        parse(text).map_err(|error| format!("{error}\n  help: {}", error.help.as_deref().unwrap_or("see --help")))
    }
}

pub fn key(text: &str) -> Result<PathBuf> {
    // An error would quote the value, so a secret key's text is replaced before any error can be made.
    Ok(if text.contains("-----BEGIN") { "(a key's text, where its file's name belongs)" } else { text }.into())
}

pub fn plan_name(text: &str) -> Result<String> {
    if SavedPlan::is_file(text) { Ok(text.into()) } else { PackageName::checked_word(text, "plan's name") }
}

pub fn release(text: &str) -> Result<Release> {
    if text.trim().eq_ignore_ascii_case("next") {
        Ok(Release::Next)
    } else {
        Matrix::parse_release(text).map(Release::Number)
    }
}

pub fn date(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let day = || Offset::UTC.to_timestamp(text.parse::<Date>().ok().filter(|_| text.len() <= 10)?.into()).ok();
    text.parse().ok().or_else(day).filter(|time: &Timestamp| u32::try_from(time.as_second()).is_ok()).ok_or_else(|| {
        Error::input(format!("`{text}` is not a date")).help("write it like 2026-12-25 or 2026-12-25T10:30:00Z")
    })
}

pub fn source_date(text: &str) -> Result<u32> {
    text.trim().parse().map_err(|_| {
        Error::input(format!("SOURCE_DATE_EPOCH is `{text}`, which is not a time"))
            .help("give seconds since 1970, as `date +%s` does")
    })
}

pub fn variable(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').filter(|_| !text.contains(char::is_control)).ok_or_else(|| {
        Error::input(format!("`{}` sets no variable", text.escape_debug())).help("write KEY=VALUE, on one line")
    })?;
    Ok((Variables::checked_name(name)?, value.trim().into()))
}
