//! Writes to a bucket, each on a condition. A write whose answer was lost is told from another job's by its id.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::atomic::Ordering;
use std::thread::ScopedJoinHandle;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::connection::{Delivery, Request, encoded};
use crate::model::{Context, Error, Result, path};
use crate::store::{headers, http};
use crate::sys::env;

pub const PART_SIZE: u64 = 16 << 20;
const PARTS_AT_ONCE: usize = 2;
/// S3 copies no larger object in one request.
const LARGEST_COPY: u64 = 5 << 30;
const WRITE_ID: &str = "x-amz-meta-rockpkg-write";
const COPY_SOURCE: &str = "x-amz-copy-source";
/// Variables, and the headers that they set. A bucket's policy may demand these.
const ENCRYPTION: [(&str, &str); 3] = [
    ("AWS_SERVER_SIDE_ENCRYPTION", "x-amz-server-side-encryption"),
    ("AWS_SSE_KMS_KEY_ID", "x-amz-server-side-encryption-aws-kms-key-id"),
    ("AWS_SSE_BUCKET_KEY_ENABLED", "x-amz-server-side-encryption-bucket-key-enabled"),
];
/// How often a write is sent while the server refuses a condition that holds.
const ROUNDS: u32 = 8;

/// What must be at a path for a write to happen. A lock stores these names.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    Any,
    Absent,
    Etag(String),
}

impl Condition {
    pub fn of(etag: Option<String>) -> Self {
        etag.map_or(Self::Absent, Self::Etag)
    }

    fn header(&self, is_bare: bool) -> Option<(&'static str, String)> {
        match self {
            Self::Any => None,
            Self::Absent => Some(("if-none-match", "*".into())),
            Self::Etag(etag) => Some(("if-match", if is_bare { etag.clone() } else { format!("\"{etag}\"") })),
        }
    }
}

pub fn random_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

fn object_headers(path: &str, content_type: &str, id: &str) -> Vec<(&'static str, String)> {
    let cache_control = headers::cache_control(path);
    let own = [("cache-control", cache_control), ("content-type", content_type), (WRITE_ID, id)];
    let encryption = ENCRYPTION.into_iter().filter_map(|(variable, header)| Some((header, env::var(variable)?)));
    own.into_iter().map(|(header, value)| (header, value.into())).chain(encryption).collect()
}

pub fn no_conditions(url: &str, what: &str) -> Error {
    Error::job(format!("the server of {url} {what}")).help(
        "two jobs could lose each other's packages there; use a server that honours If-None-Match and If-Match on PUT",
    )
}

/// The writes that take a condition return `None` if it does not hold.
impl Client {
    /// Returns the new ETag.
    fn change(
        &self,
        request: &Request<'_>,
        id: &str,
        condition: &Condition,
        delivery: Delivery<'_>,
    ) -> Result<Option<String>> {
        // Some servers take a condition on a plain PUT alone. The lease then guards the other requests.
        let is_plain = request.method == Method::PUT && request.headers.iter().all(|(name, _)| *name != COPY_SOURCE);
        let (mut sent, mut is_bare) = (condition, self.wants_bare_etags.load(Ordering::Relaxed));
        let mut round = 0;
        loop {
            let mut request = request.clone();
            request.headers.extend(sent.header(is_bare));
            let answer = self.connection.send(&request, delivery)?;
            let (status, is_conditional) = (answer.status.as_u16(), *sent != Condition::Any);
            match status {
                200..=299 => {
                    if is_plain && matches!(sent, Condition::Etag(_)) {
                        self.wants_bare_etags.store(is_bare, Ordering::Relaxed);
                    }
                    return Ok(Some(answer.etag()));
                }
                400 | 501 if is_conditional && !is_plain => {
                    sent = &Condition::Any;
                    continue;
                }
                501 if is_conditional => return Err(no_conditions(&self.url, "has no conditional writes")),
                // An upload that has ended is not found.
                304 | 404 | 409 | 412 => {}
                _ => return Err(self.connection.refusal(&request, &answer)),
            }

            let found = self.find(Method::HEAD, request.path, Delivery { lease: None, ..delivery })?;
            if let Some(ours) = found.as_ref().filter(|found| found.header(WRITE_ID) == id) {
                return Ok(Some(ours.etag()));
            }
            if ![Condition::Any, Condition::of(found.map(|found| found.etag()))].contains(condition) {
                return Ok(None);
            }
            round += 1;
            match status {
                412 if round == ROUNDS && is_conditional => {
                    return Err(no_conditions(&self.url, "refuses a conditional write whose condition holds"));
                }
                _ if round == ROUNDS || status == 404 => return Err(self.connection.refusal(&request, &answer)),
                // Another write was under way, and has not changed the object.
                409 => std::thread::sleep(Duration::from_millis(25 << round)),
                412 if is_plain || round == 1 => is_bare = !is_bare,
                _ if !is_plain => sent = &Condition::Any,
                _ => {}
            }
        }
    }

    /// Returns the new ETag.
    pub(super) fn put(
        &self,
        path: &str,
        bytes: impl Into<Bytes>,
        condition: &Condition,
        delivery: Delivery<'_>,
    ) -> Result<Option<String>> {
        let (body, id) = (bytes.into(), random_id());
        let headers = object_headers(path, headers::content_type_of(path, &body), &id);
        self.change(&Request { headers, body, ..Request::new(Method::PUT, path) }, &id, condition, delivery)
    }

    pub(super) fn delete_if(&self, path: &str, condition: &Condition, delivery: Delivery<'_>) -> Result<()> {
        self.change(&Request::new(Method::DELETE, path), &random_id(), condition, delivery).map(drop)
    }

    /// Replaces whatever is there.
    pub fn upload(&self, path: &str, input: impl Read, size: u64) -> Result<()> {
        self.upload_if(path, input, size, &Condition::Any, Delivery::default()).map(drop)
    }

    pub(super) fn upload_if(
        &self,
        path: &str,
        mut input: impl Read,
        size: u64,
        condition: &Condition,
        delivery: Delivery<'_>,
    ) -> Result<Option<String>> {
        // An upload has at most 10,000 parts.
        let part_size = PART_SIZE.max(size.div_ceil(10_000));
        let mut next_part = || -> Result<Vec<u8>> {
            let mut part = Vec::with_capacity(part_size.min(size) as usize);
            input.by_ref().take(part_size).read_to_end(&mut part).context(|| path)?;
            Ok(part)
        };
        if size <= part_size {
            return self.put(path, next_part()?, condition, delivery);
        }

        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Begun {
            upload_id: String,
        }
        let id = random_id();
        let headers = object_headers(path, headers::content_type(path), &id);
        let begin = Request { query: "uploads=".into(), headers, ..Request::new(Method::POST, path) };
        let Begun { upload_id } = self.connection.expect(&begin, delivery)?.parse()?;
        let request =
            |method| Request { query: http::query(&[("uploadId", &upload_id)]), ..Request::new(method, path) };
        let parts = (0..size.div_ceil(part_size)).map(|_| next_part());
        let ended = self.send_parts(&request(Method::PUT), parts, delivery).and_then(|parts| {
            let body = format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>").into();
            self.change(&Request { body, ..request(Method::POST) }, &id, condition, delivery)
        });
        if !matches!(ended, Ok(Some(_))) {
            // If this fails too, the parts are left to the bucket's lifecycle rule.
            let once = Delivery { is_one_attempt: true, ..Delivery::default() };
            let _ = self.connection.send(&request(Method::DELETE), once);
        }
        ended
    }

    /// Returns the parts as the end of the upload lists them.
    fn send_parts(
        &self,
        request: &Request<'_>,
        parts: impl Iterator<Item = Result<Vec<u8>>>,
        delivery: Delivery<'_>,
    ) -> Result<String> {
        let send = |number: usize, part: Vec<u8>| -> Result<String> {
            let query = format!("partNumber={number}&{}", request.query);
            let answer = self.connection.expect(&Request { query, body: part.into(), ..request.clone() }, delivery)?;
            let etag = quick_xml::escape::escape(answer.header("etag"));
            Ok(format!("<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag></Part>"))
        };
        let join = |sending: ScopedJoinHandle<'_, Result<String>>| sending.join().expect("no sender panics");
        std::thread::scope(|scope| {
            let (mut listed, mut sending) = (String::new(), VecDeque::new());
            for (number, part) in (1..).zip(parts) {
                let (part, send) = (part?, &send);
                if sending.len() == PARTS_AT_ONCE {
                    listed.extend(sending.pop_front().map(join).transpose()?);
                }
                sending.push_back(scope.spawn(move || send(number, part)));
            }
            [Ok(listed)].into_iter().chain(sending.into_iter().map(join)).collect()
        })
    }

    /// Within the bucket, without the bytes passing through this machine if S3 allows that.
    pub(super) fn copy_if(
        &self,
        from: &str,
        to: &str,
        condition: &Condition,
        delivery: Delivery<'_>,
    ) -> Result<Option<String>> {
        let missing = || Error::job(format!("{}/{from} is missing", self.url));
        let source = self.find(Method::HEAD, from, Delivery::default())?.ok_or_else(missing)?;
        if source.size() > LARGEST_COPY {
            let (input, size, _) = self.get(from)?.ok_or_else(missing)?;
            return self.upload_if(to, input, size, condition, delivery);
        }
        let (id, key) = (random_id(), path::join(&self.connection.prefix, from));
        let mut headers = object_headers(to, source.header("content-type"), &id);
        headers.push((COPY_SOURCE, format!("{}/{}", self.connection.bucket, encoded(&key))));
        headers.push(("x-amz-metadata-directive", "REPLACE".into()));
        self.change(&Request { headers, ..Request::new(Method::PUT, to) }, &id, condition, delivery)
    }
}
