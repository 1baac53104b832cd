//! Sizes and lengths of time, as people type them.

use std::time::Duration;

use super::error::{Error, Result};

const DAY: u64 = 86_400;

/// Parses a number and a unit. `units` gives each unit's factor.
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
