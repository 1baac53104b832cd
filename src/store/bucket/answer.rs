//! What an S3 server answered.

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::{Error, Result};

/// An answer that is no passing fault.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// A large object's body, which is still to be read.
    pub stream: Option<Response>,
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn size(&self) -> u64 {
        self.header("content-length").parse().unwrap_or_default()
    }

    /// Without its quotes.
    pub fn etag(&self) -> String {
        self.header("etag").trim_start_matches("W/").trim_matches('"').into()
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        quick_xml::de::from_reader(&self.body[..]).map_err(|error| {
            Error::job(format!("the server's answer is not that of S3: {error}")).help("check AWS_ENDPOINT_URL")
        })
    }

    /// Amazon answers 400 for a token that has expired, and says why only in a body, which HEAD lacks.
    pub fn may_refuse_keys(&self) -> bool {
        matches!(self.status.as_u16(), 400 | 401 | 403)
    }

    /// The code and the message of an error. The rest of its text may repeat our token.
    pub fn explanation(&self) -> Option<(String, String)> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Explanation {
            code: String,
            #[serde(default)]
            message: String,
        }
        let element = &self.body[memchr::memmem::find(&self.body, b"<Error>")?..];
        let Explanation { code, message } = quick_xml::de::from_reader(element).ok()?;
        Some((code, message.replace(char::is_control, " ")))
    }

    pub fn error(&self) -> Error {
        let why = self.explanation().map(|(code, message)| format!(": {code}: {message}"));
        Error::job(format!("the server answered {}{}", self.status, why.unwrap_or_default()))
    }
}
