//! The `Date` and `Valid-Until` of a release file.

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp, civil};

const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// HTTP's three forms, in UTC alone.
pub fn as_apt_reads(text: &str) -> Option<Timestamp> {
    let position = |names: &[&str], word: &str| {
        names.iter().position(|name| word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(name)))
    };
    let words: Vec<&str> = text.split_ascii_whitespace().collect();
    let (weekday, rest) = words.split_first()?;
    position(&WEEKDAYS, weekday)?;
    let (day, month, year, time, zone) = match (weekday.len(), weekday.ends_with(','), rest) {
        // Sun Nov  6 08:49:37 1994
        (3, _, &[month, day, time, year]) => (day, month, year.parse().ok()?, time, "UTC"),
        // Sun, 06 Nov 1994 08:49:37 GMT
        (4, true, &[day, month, year, time, zone]) => (day, month, year.parse().ok()?, time, zone),
        // Sunday, 06-Nov-94 08:49:37 GMT
        (5.., true, &[date, time, zone]) => {
            let [day, month, year] = date.split('-').collect::<Vec<_>>().try_into().ok()?;
            (day, month, year.parse::<i16>().ok()?.checked_add(1900)?, time, zone)
        }
        _ => return None,
    };
    let number = |text: &str, most: i64| text.parse().ok().filter(|number| (0..=most).contains(number));
    let [hour, minute, second] = time.splitn(3, ':').collect::<Vec<_>>().try_into().ok()?;
    // What follows the seconds is ignored, an unknown month is January, and 31 February is in March.
    let second = second.split(|c: char| !c.is_ascii_digit()).next()?;
    let first = civil::Date::new(year, position(&MONTHS, month).unwrap_or(0) as i8 + 1, 1).ok()?;
    let days = number(day, 31).filter(|day| *day > 0)? - 1;
    let seconds = ((days * 24 + number(hour, 23)?) * 60 + number(minute, 59)?) * 60 + number(second, 61)?;
    let date = Offset::UTC.to_timestamp(first.into()).ok()?.checked_add(SignedDuration::from_secs(seconds)).ok()?;
    (["GMT", "UTC", "Z"].contains(&zone) || zone.parse() == Ok(0)).then_some(date)
}

/// apt only warns of a date in another zone, and such a date still tells which of two files is older.
pub fn in_any_zone(text: &str) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text.replace("UTC", "+0000")).ok()
}
