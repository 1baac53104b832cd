//! A repository behind an HTTP or HTTPS address.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use percent_encoding::utf8_percent_encode;
use reqwest::Url;

use super::http::{self, Session, WebOptions};
use super::storage::Storage;
use crate::model::limits::Limit;
use crate::model::{Error, Result};

pub struct Web {
    location: String,
    session: Arc<Session>,
}

impl Web {
    pub fn new(address: &str, options: &WebOptions) -> Result<Self> {
        let location = http::shown(address).trim_end_matches('/').into();
        Ok(Self { location, session: Session::new(address, options)?.into() })
    }

    /// The address's query stays at the end, as in dnf and zypper.
    fn url(&self, path: &str) -> Url {
        let mut url = self.session.address.clone();
        let folder = self.session.address.path().trim_end_matches('/');
        url.set_path(&format!("{folder}/{}", utf8_percent_encode(path, http::UNSAFE_IN_PATHS)));
        url
    }
}

impl Storage for Web {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn public_url(&self) -> Option<String> {
        self.session.is_public.then(|| self.location())
    }

    fn refusal(&self) -> Option<Error> {
        self.session.is_shut_out().then(|| {
            Error::input(format!("{} answered 403 Forbidden, and served no file", self.location)).help(
                "check the address and its token, `--credentials` and `--client-cert`; a bucket also answers so for \
                 files that it lacks, so check `--suite` too",
            )
        })
    }

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>> {
        Ok(http::open(&self.session, &self.url(path))?.map(|body| Box::new(body) as _))
    }

    fn read(&self, path: &str, limit: &Limit) -> Result<Option<Vec<u8>>> {
        Ok(http::read(&self.session, &self.url(path), limit)?.map(|(_, bytes)| bytes))
    }

    fn download(&self, path: &str, most: u64, to: &Path, is_valid: &dyn Fn() -> Result<bool>) -> Result<()> {
        http::download(&self.session, &self.url(path), to, most, is_valid)
    }
}
