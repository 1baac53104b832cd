//! Sends requests to one prefix of a bucket. Each attempt is signed anew, and none is made once its lease is lost.

use std::io::Read;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::FutureExt;
use percent_encoding::utf8_percent_encode;
use reqsign_aws_v4::{Credential, RequestSigner};
use reqsign_core::SignRequest;
use reqsign_core::time::Timestamp;
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::{Method, StatusCode};

use super::answer::Answer;
use super::credential_sources::variable;
use super::credentials::Credentials;
use crate::model::{Digest, Error, Result, limits, path};
use crate::store::http::{self, Attempts, Backoff, Failure, Retry};

/// An object up to this size is read within the attempt, so that one that often changes is never read in two pieces.
const SMALL: u64 = 256 << 10;
const SECOND: Duration = Duration::from_secs(1);

pub struct Connection {
    pub url: String,
    /// Where anyone can read the prefix, if the bucket allows it.
    pub public_url: String,
    pub bucket: String,
    pub prefix: String,
    endpoint: String,
    region: String,
    credentials: Credentials,
    client: Client,
    pub backoff: Backoff,
    /// The server's clock at its last answer, and ours.
    clocks: Mutex<Option<(SystemTime, SystemTime)>>,
}

#[derive(Clone)]
pub struct Request<'a> {
    pub method: Method,
    /// Below the prefix.
    pub path: &'a str,
    /// If so, `path` serves only for messages.
    pub is_listing: bool,
    pub query: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
}

impl<'a> Request<'a> {
    pub fn new(method: Method, path: &'a str) -> Self {
        Self { method, path, is_listing: false, query: String::new(), headers: Vec::new(), body: Bytes::new() }
    }

    fn is_conditional(&self) -> bool {
        self.headers.iter().any(|(name, _)| name.starts_with("if-"))
    }
}

/// Fails if the lease is lost. Otherwise it returns a time until which the lease is sure to last.
pub type LeaseCheck<'a> = &'a (dyn Fn() -> Result<SystemTime> + Sync);

/// How a request is sent.
#[derive(Clone, Copy, Default)]
pub struct Delivery<'a> {
    pub lease: Option<LeaseCheck<'a>>,
    /// For each attempt.
    pub timeout: Option<Duration>,
    pub is_one_attempt: bool,
}

pub fn encoded(path: &str) -> String {
    utf8_percent_encode(path, http::UNSAFE_IN_PATHS).to_string()
}

impl Connection {
    pub fn new(url: &str, retry: Retry) -> Result<Self> {
        let rest = url.trim_start_matches("s3://").trim_end_matches('/');
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if !path::stays_inside(rest) || !bucket.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c)) {
            return Err(
                Error::input(format!("`{url}` does not name a bucket")).help("write it like s3://bucket/prefix")
            );
        }
        let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
        let endpoint = variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        let typed = endpoint.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        // The signature covers the address as it is sent, which has no user and no default port.
        let endpoint = match reqwest::Url::parse(&typed) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {
                url.origin().ascii_serialization() + url.path().trim_end_matches('/')
            }
            _ => {
                return Err(Error::input("the address of the S3 server is not valid")
                    .help("write AWS_ENDPOINT_URL like https://s3.example.org, and AWS_REGION like eu-west-1"));
            }
        };
        let credentials = Credentials::from_env(&region, retry)?;
        // The blocking client applies its timeout to each read, so a long download is not cut short.
        let client = Client::builder().http1_only().connect_timeout(10 * SECOND).timeout(300 * SECOND);
        Ok(Self {
            url: format!("s3://{rest}"),
            public_url: format!("{endpoint}/{}", encoded(rest)),
            bucket: bucket.into(),
            prefix: prefix.into(),
            endpoint,
            region,
            credentials,
            client: client.user_agent(concat!("rockpkg/", env!("CARGO_PKG_VERSION"))).build()?,
            backoff: Backoff::new(retry),
            clocks: Mutex::default(),
        })
    }

    /// What a request does, for messages.
    pub fn action(&self, request: &Request<'_>) -> String {
        let verb = match request.method {
            _ if request.is_listing => "list",
            Method::GET | Method::HEAD => "read",
            Method::DELETE => "delete",
            _ => "write",
        };
        format!("{verb} {}/{}", self.url, request.path)
    }

    /// The error for an answer that the caller has no use for.
    pub fn refusal(&self, request: &Request<'_>, answer: &Answer) -> Error {
        let code = answer.explanation().map(|(code, _)| code).unwrap_or_default();
        let is_denied = answer.status == StatusCode::FORBIDDEN && ["", "AccessDenied"].contains(&code.as_str());
        let help = match answer.header("x-amz-bucket-region") {
            _ if code.starts_with("ExpiredToken") && self.credentials.are_fixed() => {
                "credentials in variables cannot be refreshed; for long jobs, use web identity or \
                 ROCKPKG_S3_CREDENTIAL_PROCESS"
                    .into()
            }
            region if !region.is_empty() && region != self.region => format!("set AWS_REGION={region}"),
            _ => "check the bucket's name, the credentials and their rights, and AWS_ENDPOINT_URL".to_owned(),
        };
        answer.error().denied_if(is_denied).within(format!("cannot {}", self.action(request))).help(help)
    }

    /// Like `send`, for a request that must succeed.
    pub fn expect(&self, request: &Request<'_>, delivery: Delivery<'_>) -> Result<Answer> {
        let answer = self.send(request, delivery)?;
        if answer.status.is_success() { Ok(answer) } else { Err(self.refusal(request, &answer)) }
    }

    /// The server may have acted on an attempt that failed, so the answer can be that to a repeat.
    pub fn send(&self, request: &Request<'_>, delivery: Delivery<'_>) -> Result<Answer> {
        if !path::stays_inside(request.path) && !request.is_listing {
            return Err(Error::job(format!("`{}` is no path in a bucket", request.path.escape_debug())));
        }
        let (digest, mut attempts) = (Digest::of(&request.body), Attempts::default());
        let (mut may_discard, mut may_expire) = (true, request.method == Method::DELETE);
        loop {
            let keys = self.credentials.current()?;
            let deadline = delivery.lease.map(|check| check()).transpose()?.filter(|_| may_expire);
            let signed = self.signed(request, digest, &keys, deadline)?;
            match self.attempt(request, delivery.timeout.into_iter().fold(signed, RequestBuilder::timeout)) {
                Ok(answer) if !answer.may_refuse_keys() => return Ok(answer),
                Ok(answer)
                    if std::mem::take(&mut may_discard)
                        && self.credentials.discard(&keys, answer.status == StatusCode::FORBIDDEN) => {}
                // A bucket's policy may forbid signatures in the address.
                Ok(_) if deadline.is_some() => may_expire = false,
                Ok(answer) => return Ok(answer),
                Err(Failure::Transient(error, _)) if delivery.is_one_attempt => return Err(error),
                Err(failure) => self.backoff.wait_to(&mut attempts, &self.action(request), failure)?,
            }
        }
    }

    /// A time of our clock as the server's clock has it. Its `Date` is too coarse to correct small differences.
    fn on_server(&self, time: SystemTime) -> SystemTime {
        let Some((theirs, ours)) = *self.clocks.lock().expect("no holder panics") else { return time };
        match theirs.duration_since(ours) {
            Ok(ahead) if ahead > 2 * SECOND => time + ahead,
            Err(behind) if behind.duration() > 2 * SECOND => time - behind.duration(),
            _ => time,
        }
    }

    /// With a deadline, the signature goes into the address, and the server refuses the request after that time.
    fn signed(
        &self,
        request: &Request<'_>,
        digest: Digest,
        keys: &Credential,
        deadline: Option<SystemTime>,
    ) -> Result<RequestBuilder> {
        let address = match request.is_listing {
            true => format!("{}/{}", self.endpoint, self.bucket),
            false => format!("{}/{}", self.public_url, encoded(request.path)),
        };
        let address = format!("{address}?{}", request.query);
        let unsigned = hyper::Request::builder().method(&request.method).uri(address.trim_end_matches('?'));
        let mut unsigned = request.headers.iter().fold(unsigned, |request, (name, value)| request.header(*name, value));
        let (mut time, mut lifetime) = (SystemTime::now(), None);
        match deadline {
            Some(deadline) => {
                let left = *lifetime.insert(deadline.duration_since(time).unwrap_or_default().max(SECOND));
                time = self.on_server(deadline - left);
            }
            None => unsigned = unsigned.header("x-amz-content-sha256", digest.to_string()),
        }
        let sign = || -> reqsign_core::Result<_> {
            let (mut parts, ()) = unsigned.body(())?.into_parts();
            let second = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
            let signer = RequestSigner::new("s3", &self.region).with_time(Timestamp::from_second(second as i64)?);
            let context = reqsign_core::Context::new().with_crypto(RustCryptoProvider);
            // The signer would refuse an address that outlasts the keys, though the request is sent at once.
            let keys = Credential { expires_in: None, ..keys.clone() };
            let signed = signer.sign_request(&context, &mut parts, Some(&keys), lifetime).now_or_never();
            signed.expect("signing waits for nothing").map(|()| parts)
        };
        let signed = sign().map_err(|error| Error::from_cause(&error))?;

        let builder = self.client.request(signed.method, signed.uri.to_string()).headers(signed.headers);
        Ok(match request.method {
            Method::PUT | Method::POST => {
                builder.header("content-length", request.body.len()).body(request.body.clone())
            }
            _ => builder,
        })
    }

    fn attempt(&self, request: &Request<'_>, signed: RequestBuilder) -> Result<Answer, Failure> {
        let response = signed.send().map_err(|error| Failure::of_sending(error, self.backoff.has_answered()))?;
        self.backoff.record_answer(false);
        let (status, failure) = (response.status(), Failure::of_answer(&response));
        let mut answer = Answer { status, headers: response.headers().clone(), body: Vec::new(), stream: None };
        if let Ok(date) = httpdate::parse_http_date(answer.header("date")) {
            *self.clocks.lock().expect("no holder panics") = Some((date, SystemTime::now()));
        }
        let is_object = request.method == Method::GET && !request.is_listing && status.is_success();
        if is_object && response.content_length().is_none_or(|size| size > SMALL) {
            answer.stream = Some(response);
        } else {
            let read = response.take(limits::RELEASE_FILE.max).read_to_end(&mut answer.body);
            read.map_err(|error| Failure::of_transport(&error, true))?;
        }
        let code = answer.explanation().filter(|_| !is_object).map(|(code, _)| code);
        let wait = match (failure, status.as_u16(), code.as_deref()) {
            (Failure::Transient(_, wait), ..) => wait,
            // A copy and the end of an upload can fail after their status is sent.
            (_, 200, Some(_)) | (_, 400, Some("RequestTimeout" | "IncompleteBody")) => Duration::ZERO,
            (_, 409, _) if !request.is_conditional() => Duration::ZERO,
            _ => {
                self.backoff.record_answer(true);
                return Ok(answer);
            }
        };
        Err(Failure::Transient(answer.error(), wait))
    }
}
