//! Blocking calls that read, list and delete the objects below one prefix of a bucket.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use reqwest::{Method, StatusCode};
use serde::Deserialize;

use super::answer::Answer;
use super::body::Body;
use super::connection::{Connection, Delivery, Request};
use crate::model::{Error, Result, path};
use crate::store::http::{self, Retry};
use crate::sys::parallel::try_with_threads;

pub struct Client {
    pub url: String,
    pub(super) connection: Arc<Connection>,
    /// Ceph and DigitalOcean match an ETag only without its quotes.
    pub(super) wants_bare_etags: AtomicBool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(default)]
    contents: Vec<Listed>,
    is_truncated: bool,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
    size: u64,
}

impl Client {
    pub fn new(url: &str, retry: Retry) -> Result<Self> {
        let connection = Arc::new(Connection::new(url, retry)?);
        Ok(Self { url: connection.url.clone(), connection, wants_bare_etags: false.into() })
    }

    /// `None` if there is no such object.
    pub(super) fn find(&self, method: Method, path: &str, delivery: Delivery<'_>) -> Result<Option<Answer>> {
        let request = Request::new(method, path);
        match self.connection.send(&request, delivery)? {
            answer if answer.status.is_success() => Ok(Some(answer)),
            answer if answer.status == StatusCode::NOT_FOUND => Ok(None),
            answer => Err(self.connection.refusal(&request, &answer)),
        }
    }

    /// An object's bytes, size and ETag.
    pub fn get(&self, path: &str) -> Result<Option<(impl Read + Send + use<>, u64, String)>> {
        Ok(self.find(Method::GET, path, Delivery::default())?.map(|answer| {
            let (size, etag) = (answer.size(), answer.etag());
            (Body::new(self.connection.clone(), path, answer), size, etag)
        }))
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        Ok(self.find(Method::HEAD, path, Delivery::default())?.is_some())
    }

    pub fn list(&self, folder: &str) -> Result<Vec<(String, u64)>> {
        let top = path::join(&self.connection.prefix, "");
        let start = format!("{top}{}", path::join(folder.trim_end_matches('/'), ""));
        let (mut files, mut token) = (Vec::new(), None::<String>);
        loop {
            let mut query = vec![("list-type", "2"), ("prefix", &start)];
            query.extend(token.as_deref().map(|token| ("continuation-token", token)));
            let request = Request { is_listing: true, query: http::query(&query), ..Request::new(Method::GET, folder) };
            let listing: Listing = self.connection.expect(&request, Delivery::default())?.parse()?;
            // Consoles make a key that ends in a slash for each folder.
            let objects = listing.contents.iter().filter(|object| !object.key.ends_with('/'));
            files.extend(objects.filter_map(|object| Some((object.key.strip_prefix(&top)?.into(), object.size))));
            match listing.next_continuation_token.filter(|next| !next.is_empty() && Some(next) != token.as_ref()) {
                _ if !listing.is_truncated => return Ok(files),
                None => return Err(Error::job(format!("the server lists only a part of {}/{folder}", self.url))),
                next => token = next,
            }
        }
    }

    pub fn delete(&self, paths: &[String]) -> Result<()> {
        self.delete_with(paths, Delivery::default())
    }

    /// One request for each, since a request for many cannot be made to expire on every server.
    pub(super) fn delete_with(&self, paths: &[String], delivery: Delivery<'_>) -> Result<()> {
        let delete = |path: &String| self.find(Method::DELETE, path, delivery).map(drop);
        try_with_threads(16, paths, delete).map(drop)
    }
}
