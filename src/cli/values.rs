//! Reads the values of flags.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use crate::model::{Error, Result};
use crate::plan::Release;
use crate::workspace::{Matrix, Variables};

const DAY: u64 = 86_400;

/// Lets clap show our error with its help.
pub fn checked<T: 'static>(
    parse: fn(&str) -> Result<T>,
) -> impl Fn(&str) -> Result<T, String> + Clone + Send + Sync + 'static {
    move |text| {
        parse(text).map_err(|error| format!("{error}\n  help: {}", error.help.as_deref().unwrap_or("see --help")))
    }
}

pub fn key(text: &str) -> Result<PathBuf> {
    // The refusal of a value quotes it, so a key's own text is stopped before it can be refused.
    Ok(if text.contains("-----BEGIN") { "(a key's text, where its file's name belongs)" } else { text }.into())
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

/// It goes into clients' files and commands, which must hold no password.
pub fn base_url(text: &str) -> Result<String> {
    let is_plain =
        |url: &reqwest::Url| url.query().is_none() && url.fragment().is_none() && !url.authority().contains('@');
    let url = reqwest::Url::parse(text.trim())
        .ok()
        .filter(|url| ["http", "https", "file"].contains(&url.scheme()) && is_plain(url));
    url.map(|url| url.as_str().trim_end_matches('/').into()).ok_or_else(|| {
        Error::input("this cannot be a repository's address")
            .help("write it like https://example.org/rocm, with no user, `?` or `#`")
    })
}

/// A number and one of `units`, each with what it counts for.
fn quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().parse().ok().filter(|number: &f64| *number >= 0.0)?;
    let factor = units.iter().find(|(name, _)| *name == unit).map(|(_, factor)| *factor);
    factor.or((number == 0.0 && unit.is_empty()).then_some(0)).map(|factor| (number * factor as f64) as u64)
}

pub fn size(text: &str) -> Result<u64> {
    let number = text.trim().trim_end_matches(['b', 'B']).trim_end_matches('i');
    quantity(number, &[("", 1), ("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30), ("t", 1 << 40)])
        .ok_or_else(|| Error::input(format!("`{text}` is not a size")).help("write it like 500M or 20G"))
}

pub fn duration(text: &str) -> Result<Duration> {
    let units = [("s", 1), ("m", 60), ("h", 3600), ("d", DAY), ("w", 7 * DAY), ("y", 365 * DAY)];
    quantity(text, &units).filter(|seconds| *seconds <= 100 * 365 * DAY).map(Duration::from_secs).ok_or_else(|| {
        Error::input(format!("`{text}` is not a length of time")).help("write it like 90s, 15m, 12h, 30d, 2w or 3y")
    })
}
