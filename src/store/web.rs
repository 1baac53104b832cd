//! A repository behind an HTTP or HTTPS address.

use std::io::Read;
use std::path::Path;

use percent_encoding::utf8_percent_encode;

use super::{Promised, Readable, http};
use crate::model::Result;

pub struct Web(pub String);

impl Web {
    fn url(&self, path: &str) -> String {
        format!("{}/{}", self.0, utf8_percent_encode(path, http::UNSAFE_IN_PATHS))
    }
}

impl Readable for Web {
    fn location(&self) -> String {
        http::shown(&self.0).trim_end_matches('/').into()
    }

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>> {
        Ok(http::get(&self.url(path))?.map(|(_, body)| Box::new(body) as _))
    }

    fn download(&self, file: &Promised, to: &Path) -> Result<()> {
        http::download(&self.url(&file.path), to, file.most(), |path, _| file.is_in(path)).map(drop)
    }
}
