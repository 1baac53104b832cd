//! Downloads into a file, which a later attempt or a later run resumes.

use std::io::Write;
use std::path::Path;

use reqwest::blocking::Response;
use reqwest::header::{CONTENT_RANGE, HeaderValue};
use reqwest::{StatusCode, Url};

use super::address::shown;
use super::failure::{Failure, is_missing, refusal};
use super::retry::Attempts;
use super::session::{Session, validator};
use crate::model::{Error, Result};
use crate::sys::atomic;

struct Download<'a> {
    session: &'a Session,
    url: &'a Url,
    file: fs_err::File,
    most: u64,
    length: u64,
    /// Whether the file holds more than one answer's bytes.
    is_resumed: bool,
    validator: Option<HeaderValue>,
}

/// Downloads into `partial`, resuming what is there. A resumed file that `is_valid` rejects is downloaded once more
/// from the start; the caller checks the result. A file of over `most` bytes is refused, and a missing one is damage.
pub fn download(
    session: &Session,
    url: &Url,
    partial: &Path,
    most: u64,
    is_valid: &dyn Fn() -> Result<bool>,
) -> Result<()> {
    fs_err::create_dir_all(atomic::parent(partial))?;
    let file = fs_err::OpenOptions::new().append(true).create(true).open(partial)?;
    let length = file.metadata()?.len();
    let mut download = Download { session, url, file, most, length, is_resumed: false, validator: None };
    download.finish()?;
    if download.is_resumed && !is_valid()? {
        download.empty()?;
        download.finish()?;
    }
    Ok(())
}

/// Where the bytes of a partial answer belong.
pub(super) fn range_start(response: &Response) -> Option<u64> {
    let range = response.headers().get(CONTENT_RANGE).filter(|_| response.status() == StatusCode::PARTIAL_CONTENT)?;
    range.to_str().ok()?.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
}

impl Download<'_> {
    fn empty(&mut self) -> Result<()> {
        (self.length, self.is_resumed) = (0, false);
        Ok(self.file.set_len(0)?)
    }

    fn finish(&mut self) -> Result<()> {
        let (mut attempts, mut furthest) = (Attempts::default(), self.length);
        while let Err(failure) = self.attempt() {
            // A link that is cut often still brings a large file in the end.
            if self.length > furthest {
                (attempts, furthest) = (Attempts::default(), self.length);
            }
            self.session.backoff.wait(&mut attempts, &shown(self.url.as_str()), failure)?;
        }
        Ok(())
    }

    fn attempt(&mut self) -> Result<(), Failure> {
        let mut response = self.session.get(self.url, self.length, self.validator.as_ref())?;
        self.is_resumed = self.length > 0;
        match response.status() {
            StatusCode::OK => self.empty()?,
            _ if range_start(&response) == Some(self.length) => {}
            StatusCode::RANGE_NOT_SATISFIABLE if self.is_resumed => return Ok(()),
            // Another range than the one asked for.
            StatusCode::PARTIAL_CONTENT if self.is_resumed => {
                self.empty()?;
                return self.attempt();
            }
            status if is_missing(status) => return Err(refusal(status).into_damage().into()),
            _ => return Err(Failure::of_answer(&response)),
        }
        self.validator = validator(&response);
        let mut buffer = vec![0; 1 << 16];
        loop {
            let count = self.session.receive(&mut response, &mut buffer)?;
            if count == 0 {
                return Ok(());
            }
            self.length += count as u64;
            if self.length > self.most {
                self.empty()?;
                let most = self.most;
                return Err(Error::job(format!("the server sent more than the {most} bytes that were expected")).into());
            }
            self.file.write_all(&buffer[..count])?;
        }
    }
}
