//! Web addresses, and the secrets that they may hold.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;

pub const UNSAFE_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A query or a form, with every reserved character encoded.
pub fn query(fields: &[(&str, &str)]) -> String {
    const RESERVED: &AsciiSet = &UNSAFE_IN_PATHS.add(b'/');
    let field = |(name, value): &(&str, &str)| format!("{name}={}", utf8_percent_encode(value, RESERVED));
    Vec::from_iter(fields.iter().map(field)).join("&")
}

/// A URL as it may appear in messages and stored files: without its user, password and query.
/// Mirrors store it as their upstream's name, so the rest keeps the spelling that it has always had.
pub fn shown(url: &str) -> String {
    let without_query = |url: &str| url.split(['?', '#']).next().unwrap_or_default().to_owned();
    match (Url::parse(url), url.split_once("://")) {
        (Ok(mut parsed), _) if parsed.authority().contains('@') => {
            let _ = (parsed.set_username(""), parsed.set_password(None));
            without_query(parsed.as_str())
        }
        // A `/`, `?` or `#` in a password makes an address invalid, so the password may reach to the last `@`.
        (Err(_), Some((scheme, rest))) => match rest.rsplit_once('@') {
            Some((before, _)) if before.contains('?') => format!("{scheme}://..."),
            Some((_, after)) => without_query(&format!("{scheme}://{after}")),
            None => without_query(url),
        },
        (_, Some(_)) => without_query(url),
        (_, None) => url.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::shown;

    #[test]
    fn no_secret_is_shown_and_the_rest_is_kept() {
        for (url, expected) in [
            ("https://Host:443/a/@b/", "https://Host:443/a/@b/"),
            ("https://me:secret@host/a?token=secret#secret", "https://host/a"),
            ("https://secret@host/a", "https://host/a"),
            ("https://host?token=a@secret", "https://host"),
            ("https://me:sec/ret#@host/a?secret", "https://host/a"),
            ("https://host:port/a?token=a@secret", "https://..."),
            ("git@host:a/b.git", "git@host:a/b.git"),
            ("/srv/what?", "/srv/what?"),
        ] {
            assert_eq!(shown(url), expected);
        }
    }
}
