//! Requests to the server that the user named. Redirects are followed here, so that each secret goes only to its host.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::header::{ETAG, HeaderValue, IF_RANGE, LAST_MODIFIED, LOCATION, RANGE};
use reqwest::{StatusCode, Url, redirect};

use super::address::shown;
use super::failure::{Failure, refusal};
use super::netrc::{Login, Netrc};
use super::retry::{Backoff, Retry};
use super::tls;
use crate::model::{Error, Result};
use crate::store::throttle::Throttle;

const MOST_REDIRECTS: usize = 10;

/// How to reach a server.
#[derive(Clone)]
pub struct WebOptions {
    pub retry: Retry,
    /// Bytes a second, for all downloads together. Zero is no limit.
    pub limit_rate: Option<u64>,
    pub client_cert: Option<PathBuf>,
    /// The default is the certificate's file.
    pub client_key: Option<PathBuf>,
    pub ca_cert: Option<PathBuf>,
    pub credentials: Option<PathBuf>,
    /// If nothing but TLS vouches for the files, no redirect may lead from https to http.
    pub relies_on_tls: bool,
}

impl From<Retry> for WebOptions {
    fn from(retry: Retry) -> Self {
        Self {
            retry,
            limit_rate: None,
            client_cert: None,
            client_key: None,
            ca_cert: None,
            credentials: None,
            relies_on_tls: false,
        }
    }
}

pub struct Session {
    /// Without its user and password.
    pub address: Url,
    /// Whether a client with nothing but the shown address gets the same answers.
    pub is_public: bool,
    relies_on_tls: bool,
    login: Option<Login>,
    netrc: Option<Netrc>,
    client: Client,
    client_with_certificate: Option<Client>,
    throttle: Throttle,
    pub(super) backoff: Backoff,
    was_forbidden: AtomicBool,
    was_served: AtomicBool,
}

fn builder() -> ClientBuilder {
    // The blocking client applies its timeout to each read, so a long download is not cut short.
    let builder = Client::builder().connect_timeout(Duration::from_secs(30)).timeout(Duration::from_secs(120));
    builder.redirect(redirect::Policy::none()).user_agent(concat!("rockpkg/", env!("CARGO_PKG_VERSION")))
}

/// It holds no setting, so sessions share it and its connections.
fn plain_client() -> Result<Client> {
    static CLIENT: OnceLock<Result<Client>> = OnceLock::new();
    CLIENT.get_or_init(|| Ok(builder().build()?)).clone()
}

fn take_login(url: &mut Url) -> Option<Login> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = Login { user: decoded(url.username()), password: decoded(url.password().unwrap_or_default()) };
    let has_login = url.authority().contains('@');
    let _ = (url.set_username(""), url.set_password(None));
    has_login.then_some(login)
}

/// What a later request can name in `If-Range`, to get the rest of this very file.
pub(super) fn validator(response: &Response) -> Option<HeaderValue> {
    let strong = response.headers().get(ETAG).filter(|tag| !tag.as_bytes().starts_with(b"W/"));
    strong.or(response.headers().get(LAST_MODIFIED)).cloned()
}

impl Session {
    pub fn new(address: &str, options: &WebOptions) -> Result<Self> {
        Self::checked(address, options).map_err(Error::blame_input)
    }

    fn checked(typed: &str, options: &WebOptions) -> Result<Self> {
        let mut address = Url::parse(typed).map_err(|error| {
            Error::input(format!("{} is not a valid address: {error}", shown(typed)))
                .help("in a password, write `/`, `?` and `#` as %2F, %3F and %23")
        })?;
        let login = take_login(&mut address);
        let WebOptions { client_cert, client_key, ca_cert, credentials, .. } = options;
        let identity = match (client_cert, client_key) {
            (Some(certificate), key) => Some(tls::identity(certificate, key.as_ref().unwrap_or(certificate))?),
            (None, None) => None,
            (None, Some(_)) => {
                return Err(Error::input("a client's key needs its certificate").help("pass `--client-cert` too"));
            }
        };
        let with_tls = |identity| -> Result<Client> {
            Ok(builder().tls_backend_preconfigured(tls::config(ca_cert.as_deref(), identity)?).build()?)
        };
        let has_files = [client_cert, ca_cert, credentials].iter().any(|file| file.is_some());
        Ok(Self {
            is_public: login.is_none() && address.query().is_none() && !has_files,
            address,
            relies_on_tls: options.relies_on_tls,
            login,
            netrc: credentials.as_deref().map(Netrc::read).transpose()?,
            client: if ca_cert.is_some() { with_tls(None)? } else { plain_client()? },
            client_with_certificate: identity.map(|identity| with_tls(Some(identity))).transpose()?,
            throttle: Throttle::new(options.limit_rate),
            backoff: Backoff::new(options.retry),
            was_forbidden: false.into(),
            was_served: false.into(),
        })
    }

    /// The address's own login is for its scheme, host and port alone.
    fn login_for(&self, url: &Url) -> Option<&Login> {
        let own = self.login.as_ref().filter(|_| url.origin() == self.address.origin());
        own.or_else(|| self.netrc.as_ref()?.login_for(url, url.host() == self.address.host()))
    }

    /// Sends a GET for the bytes from `from` on, once. The answer is no redirect, and no passing fault.
    pub(super) fn get(&self, url: &Url, from: u64, if_range: Option<&HeaderValue>) -> Result<Response, Failure> {
        // An earlier 403 is not the cause of this failure.
        self.follow(url.clone(), from, if_range).inspect_err(|_| self.was_forbidden.store(false, Ordering::Relaxed))
    }

    fn follow(&self, mut url: Url, from: u64, if_range: Option<&HeaderValue>) -> Result<Response, Failure> {
        self.backoff.check_not_given_up()?;
        for _ in 0..=MOST_REDIRECTS {
            let with_certificate = self.client_with_certificate.as_ref().filter(|_| url.host() == self.address.host());
            let mut request = with_certificate.unwrap_or(&self.client).get(url.clone());
            if let Some(Login { user, password }) = self.login_for(&url) {
                request = request.basic_auth(user, Some(password));
            }
            if from > 0 {
                request = request.header(RANGE, format!("bytes={from}-"));
                request = request.headers(if_range.map(|tag| (IF_RANGE, tag.clone())).into_iter().collect());
            }
            let response = request.send().map_err(|error| Failure::of_sending(error, self.backoff.has_answered()))?;
            let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(location) = response.headers().get(LOCATION).filter(|_| is_redirect) else {
                return self.judge(response);
            };
            self.backoff.record_answer(false);
            let next = url.join(&String::from_utf8_lossy(location.as_bytes())).ok();
            url = next
                .filter(|next| matches!(next.scheme(), "http" | "https"))
                .ok_or_else(|| Error::job("the server redirects to something that is no http or https address"))?;
            if self.relies_on_tls && self.address.scheme() == "https" && url.scheme() == "http" {
                return Err(Error::job("the server redirects from https to http, which `--unsigned` forbids")
                    .help(
                        "check a signature in place of `--unsigned`, or give the http address if you trust the network",
                    )
                    .into());
            }
        }
        Err(Error::job(format!("the server redirects more than {MOST_REDIRECTS} times")).into())
    }

    fn judge(&self, response: Response) -> Result<Response, Failure> {
        let (status, failure) = (response.status(), Failure::of_answer(&response));
        let is_transient = matches!(failure, Failure::Transient(..));
        self.backoff.record_answer(!is_transient);
        self.was_served.fetch_or(status.is_success(), Ordering::Relaxed);
        self.was_forbidden.fetch_or(status == StatusCode::FORBIDDEN, Ordering::Relaxed);
        match status {
            _ if is_transient => Err(failure),
            StatusCode::UNAUTHORIZED => Err(refusal(status).help(self.login_help(response.url())).into()),
            _ => Ok(response),
        }
    }

    fn login_help(&self, url: &Url) -> String {
        let server = url.origin().ascii_serialization();
        let entry = format!("`machine {server} login USER password PASSWORD`");
        match (self.login_for(url), &self.netrc) {
            (Some(_), _) => format!("{server} refused the user and the password; check them"),
            (None, Some(_)) => format!("the file of `--credentials` has no entry for this address; add {entry}"),
            (None, None) => format!(
                "check the address's token, or put USER:PASSWORD@ before its host; `mirror` and `verify` also take \
                 `--credentials`, a file with the line {entry}"
            ),
        }
    }

    /// Whether the server has answered 403, and has served no file.
    pub fn is_shut_out(&self) -> bool {
        self.was_forbidden.load(Ordering::Relaxed) && !self.was_served.load(Ordering::Relaxed)
    }

    /// Reads some of a body, within the rate limit.
    pub(super) fn receive(&self, response: &mut Response, buffer: &mut [u8]) -> Result<usize, Failure> {
        loop {
            match self.throttle.read(buffer, |buffer| response.read(buffer)) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                other => return other.map_err(|error| Failure::of_transport(&error, true)),
            }
        }
    }
}
