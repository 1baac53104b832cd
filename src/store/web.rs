//! A repository behind an HTTP or HTTPS address.

use std::io::Read;
use std::path::Path;

use percent_encoding::utf8_percent_encode;

use super::http;
use super::storage::Storage;
use crate::model::Result;
use crate::model::limits::Limit;

pub struct Web(pub String);

impl Web {
    fn url(&self, path: &str) -> String {
        format!("{}/{}", self.0, utf8_percent_encode(path, http::UNSAFE_IN_PATHS))
    }
}

impl Storage for Web {
    fn location(&self) -> String {
        http::shown(&self.0).trim_end_matches('/').into()
    }

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>> {
        Ok(http::get(&self.url(path))?.map(|(_, body)| Box::new(body) as _))
    }

    fn read(&self, path: &str, limit: &Limit) -> Result<Option<Vec<u8>>> {
        http::read(&self.url(path), limit)
    }

    fn download(&self, path: &str, most: u64, to: &Path, is_valid: &dyn Fn() -> Result<bool>) -> Result<()> {
        // The caller checks the file too. Only a resumed one is checked here, since it may have to be fetched again.
        let is_fresh = to.metadata().map_or(true, |found| found.len() == 0);
        http::fetch(&self.url(path), to, most, || Ok(is_fresh || is_valid()?)).map(drop)
    }
}
