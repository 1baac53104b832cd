//! Downloads that retry and resume, with the system's certificates and proxy settings.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{CONTENT_RANGE, RANGE};

use crate::model::limits::Limit;
use crate::model::{Digest, Error, Result};
use crate::sys::atomic;

pub const UNSAFE_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

const ATTEMPTS: u32 = 4;

enum Failure {
    Transient(Error),
    Permanent(Error),
}

fn permanent(error: impl Into<Error>) -> Failure {
    Failure::Permanent(error.into())
}

fn client() -> Result<&'static Client> {
    static CLIENT: OnceLock<Result<Client>> = OnceLock::new();
    let build = || {
        // The blocking client applies its timeout to each read, so a long download is not cut short.
        let builder = Client::builder().connect_timeout(Duration::from_secs(30)).timeout(Duration::from_secs(120));
        Ok(builder.user_agent(concat!("rockpkg/", env!("CARGO_PKG_VERSION"))).build()?)
    };
    CLIENT.get_or_init(build).as_ref().map_err(Clone::clone)
}

/// A URL as it may appear in messages: without its user and password.
pub fn shown(url: &str) -> String {
    match reqwest::Url::parse(url) {
        Ok(mut parsed) if parsed.has_authority() && parsed.authority().contains('@') => {
            let _ = (parsed.set_username(""), parsed.set_password(None));
            parsed.into()
        }
        _ => url.into(),
    }
}

fn retrying<T>(url: &str, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
    let mut tried = 0;
    loop {
        tried += 1;
        match attempt() {
            Ok(value) => return Ok(value),
            Err(Failure::Transient(_)) if tried < ATTEMPTS => {
                std::thread::sleep(Duration::from_millis(100 << (2 * tried - 2)))
            }
            Err(Failure::Transient(error) | Failure::Permanent(error)) => {
                return Err(error.within(format!("cannot fetch {}", shown(url))));
            }
        }
    }
}

fn request(url: &str, from: u64) -> Result<Response, Failure> {
    let mut request = client().map_err(permanent)?.get(url);
    if from > 0 {
        request = request.header(RANGE, format!("bytes={from}-"));
    }
    let response = request.send().map_err(|error| match error.is_builder() || error.is_redirect() {
        true => permanent(error.without_url()),
        false => Failure::Transient(error.without_url().into()),
    })?;
    match response.status() {
        status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            Err(Failure::Transient(refusal(status)))
        }
        _ => Ok(response),
    }
}

fn refusal(status: StatusCode) -> Error {
    Error::job(format!("the server answered {status}"))
}

/// Downloads into `partial`, resuming what is there, and returns the result of `is_expected`. A resumed file that fails
/// the check is downloaded once more from the start. A response over `most` bytes is refused.
pub fn fetch(url: &str, partial: &Path, most: u64, mut is_expected: impl FnMut() -> Result<bool>) -> Result<bool> {
    fs_err::create_dir_all(atomic::parent(partial))?;
    let mut file = fs_err::OpenOptions::new().append(true).create(true).open(partial)?;
    loop {
        let mut resumed = false;
        retrying(url, || continue_download(url, &mut file, most, &mut resumed))?;
        let fits = is_expected()?;
        if fits || !resumed {
            return Ok(fits);
        }
        file.set_len(0)?;
    }
}

/// Like `fetch`, and returns the digest of what came.
pub fn download(
    url: &str,
    partial: &Path,
    most: u64,
    is_expected: impl Fn(&Path, Digest) -> Result<bool>,
) -> Result<Digest> {
    let mut digest = Digest::of("");
    let check = || {
        (digest, _) = Digest::of_reader(&mut fs_err::File::open(partial)?)?;
        is_expected(partial, digest)
    };
    fetch(url, partial, most, check)?;
    Ok(digest)
}

fn continue_download(url: &str, file: &mut fs_err::File, most: u64, resumed: &mut bool) -> Result<(), Failure> {
    let mut length = file.metadata().map_err(permanent)?.len();
    let mut response = request(url, length)?;
    let range = response.headers().get(CONTENT_RANGE).and_then(|value| value.to_str().ok());
    match response.status() {
        StatusCode::RANGE_NOT_SATISFIABLE if length > 0 => {
            *resumed = true;
            return Ok(());
        }
        StatusCode::PARTIAL_CONTENT if range.is_some_and(|range| range.starts_with(&format!("bytes {length}-"))) => {
            *resumed = length > 0;
        }
        StatusCode::OK => {
            file.set_len(0).map_err(permanent)?;
            (length, *resumed) = (0, false);
        }
        status => return Err(permanent(refusal(status))),
    }
    let mut buffer = vec![0; 1 << 16];
    loop {
        let count = match response.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other.map_err(|error| Failure::Transient(error.into()))?,
        };
        length += count as u64;
        if length > most {
            file.set_len(0).map_err(permanent)?;
            return Err(permanent(Error::job(format!(
                "the server sent more than the {most} bytes that were expected"
            ))));
        }
        file.write_all(&buffer[..count]).map_err(permanent)?;
    }
}

fn start(url: &str) -> Result<Option<Response>, Failure> {
    let response = request(url, 0)?;
    match response.status() {
        StatusCode::OK => Ok(Some(response)),
        // A bucket that may not be listed answers 403 for a key that it lacks.
        StatusCode::NOT_FOUND | StatusCode::GONE | StatusCode::FORBIDDEN => Ok(None),
        status => Err(permanent(refusal(status))),
    }
}

/// Starts a GET. Returns the address that redirects led to and the body, or `None` if there is no such file.
pub fn get(url: &str) -> Result<Option<(reqwest::Url, Response)>> {
    Ok(retrying(url, || start(url))?.map(|response| (response.url().clone(), response)))
}

/// Reads a whole file, and retries if the response is cut off.
pub fn read(url: &str, limit: &Limit) -> Result<Option<Vec<u8>>> {
    retrying(url, || {
        let Some(response) = start(url)? else { return Ok(None) };
        let mut bytes = Vec::new();
        response.take(limit.max + 1).read_to_end(&mut bytes).map_err(|error| Failure::Transient(error.into()))?;
        limit.check(bytes.len() as u64).map_err(permanent)?;
        Ok(Some(bytes))
    })
}
