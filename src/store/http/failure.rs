//! Why a request failed, whether waiting can help, and what the user can do.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};

use crate::model::Error;

pub enum Failure {
    /// With the time that the server asked us to wait, or zero.
    Transient(Error, Duration),
    Permanent(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Permanent(error.into())
    }
}

pub const CHECK_ADDRESS: &str = "check the address, and HTTPS_PROXY if you need a proxy";
const CHECK_PROXY: &str = "check the user and the password in HTTPS_PROXY or HTTP_PROXY";
const CLIENT_CERT: &str = "the server may want a client certificate, or another one; `mirror` and `verify` take \
                           `--client-cert` and `--client-key`";

/// The words of errors that no wait mends, each with its help. The libraries' types do not tell them apart.
const LASTING: [(&str, &str); 7] = [
    (
        "UnknownIssuer",
        "name its authority's certificate in SSL_CERT_FILE, or give it to `mirror` or `verify` with `--ca-cert`",
    ),
    (
        "CaUsedAsEndEntity",
        "if you trust this self-signed certificate, give it to `mirror` or `verify` with `--ca-cert`",
    ),
    ("invalid peer certificate", "check the host's name and this machine's clock, then tell the server's owner"),
    ("received fatal alert", CLIENT_CERT),
    ("corrupt message", "this port speaks no TLS; check it, or write `http://`"),
    ("peer is incompatible", "the server must offer TLS 1.2 or 1.3"),
    ("proxy authentication", CHECK_PROXY),
];

impl Failure {
    /// Of a connection or a body. A name that `is_known` resolved before, so it is not mistyped.
    pub fn of_transport(error: &(dyn std::error::Error + 'static), is_known: bool) -> Self {
        // Only the innermost cause is shown, since the outer ones quote the address with its secrets.
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
        let error = Error::job(cause.split(" for url (").next().unwrap_or_default());
        let is_unknown_name = cause.contains("failed to lookup address") && !cause.contains("Temporary failure");
        match LASTING.iter().find(|(words, _)| cause.contains(words) && !cause.contains("InternalError")) {
            Some((_, help)) => error.help(*help).into(),
            None if is_unknown_name && !is_known => error.help(CHECK_ADDRESS).into(),
            None => Self::Transient(error, Duration::ZERO),
        }
    }

    /// The same, for a request that may not even have been valid.
    pub fn of_sending(error: reqwest::Error, is_known: bool) -> Self {
        if error.is_builder() { error.without_url().into() } else { Self::of_transport(&error, is_known) }
    }

    /// Of an answer that holds no file.
    pub fn of_answer(response: &Response) -> Self {
        let (status, is_tls) = (response.status(), response.url().scheme() == "https");
        let error = refusal(status);
        match status.as_u16() {
            501 | 505 => error,
            408 | 429 | 500..=599 => {
                return Self::Transient(error, retry_after(response.headers()).unwrap_or_default());
            }
            // nginx answers so, after a handshake that went well.
            400 | 495 | 496 if is_tls => error.help(CLIENT_CERT),
            400 => error.help("check the address; the port may want `https://`"),
            407 => error.help(CHECK_PROXY),
            _ => error,
        }
        .into()
    }
}

pub fn refusal(status: StatusCode) -> Error {
    Error::job(format!("the server answered {status}"))
}

/// A bucket that may not be listed answers 403 for a key that it lacks.
pub fn is_missing(status: StatusCode) -> bool {
    matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE | StatusCode::FORBIDDEN)
}

/// Seconds, or a date by the server's own clock.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let until_date = || date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok();
    text(RETRY_AFTER)?.parse().ok().map(Duration::from_secs).or_else(until_date)
}
