//! A line of the access log, in the combined format of Apache and nginx.

use std::net::IpAddr;

use axum::http::header::{REFERER, USER_AGENT};
use axum::http::{HeaderValue, Request};
use jiff::Timestamp;

use crate::store::http;

/// The most characters of a field. Log tools refuse a line of over 4 KiB.
const WIDEST: usize = 1000;

/// What is known of the line before the response.
pub struct Entry {
    start: String,
    end: String,
}

impl Entry {
    /// Queries and credentials are left out.
    pub fn of<B>(client: IpAddr, request: &Request<B>) -> Self {
        let header = |name| request.headers().get(name).map_or(&b"-"[..], HeaderValue::as_bytes);
        let [method, path, referer, agent] = [
            request.method().as_str().as_bytes(),
            request.uri().path().as_bytes(),
            without_secrets(&String::from_utf8_lossy(header(REFERER))).as_bytes(),
            header(USER_AGENT),
        ]
        .map(escaped);
        let (client, time) = (client.to_canonical(), Timestamp::now().strftime("%d/%b/%Y:%H:%M:%S +0000"));
        Self {
            start: format!("{client} - - [{time}] \"{method:.32} {path} {:?}\"", request.version()),
            end: format!("\"{referer}\" \"{agent}\""),
        }
    }

    pub fn line(&self, status: u16, bytes: u64) -> String {
        format!("{} {status} {bytes} {}", self.start, self.end)
    }
}

/// A request's own target has no scheme, so `shown` would keep its query.
fn without_secrets(url: &str) -> String {
    http::shown(url.split(['?', '#']).next().unwrap_or_default())
}

/// As nginx does it, so that no text ends its field or line, or steers a terminal.
fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match byte {
            _ if text.len() >= WIDEST => return text + "...",
            b'"' | b'\\' | ..b' ' | 0x7f.. => text += &format!("\\x{byte:02X}"),
            _ => text.push(byte.into()),
        }
    }
    text
}
