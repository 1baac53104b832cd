//! Where the credentials for S3 come from. Only a source that the environment names is ever asked.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::Url;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use serde::Deserialize;

use crate::model::{Error, Result, limits};
use crate::store::http::{self, Failure};
use crate::sys::{env, process, read_limited};

const PROCESS: &str = "ROCKPKG_S3_CREDENTIAL_PROCESS";
const INSTANCE_ROLE: &str = "ROCKPKG_S3_INSTANCE_ROLE";

/// Every source uses these field names.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    pub access_key_id: String,
    pub secret_access_key: String,
    #[serde(alias = "Token")]
    pub session_token: Option<String>,
    pub expiration: Option<Timestamp>,
}

pub enum Source {
    Process(String),
    Fixed(Keys),
    WebIdentity { role: String, token: IdentityToken, sts: String },
    Container(String),
    Instance(String),
}

pub enum IdentityToken {
    File(String),
    /// Its tokens last only minutes, so one is fetched each time.
    GitHub {
        url: String,
        bearer: String,
    },
}

/// The first of these variables that is set.
pub fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| env::var(name))
}

/// The code and the message of an error of S3 or STS. The rest of its text may repeat our token.
pub fn explanation(body: &[u8]) -> Option<(String, String)> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Explanation {
        code: String,
        #[serde(default)]
        message: String,
    }
    let element = &body[memchr::memmem::find(body, b"<Error>")?..];
    let Explanation { code, message } = quick_xml::de::from_reader(element).ok()?;
    Some((code, message.replace(char::is_control, " ")))
}

impl Source {
    pub fn from_env(region: &str) -> Result<Self> {
        if let Some(command) = env::var(PROCESS) {
            return Ok(Self::Process(command));
        }
        if let Some((access_key_id, secret_access_key)) =
            env::var("AWS_ACCESS_KEY_ID").zip(env::var("AWS_SECRET_ACCESS_KEY"))
        {
            let session_token = env::var("AWS_SESSION_TOKEN");
            return Ok(Self::Fixed(Keys { access_key_id, secret_access_key, session_token, expiration: None }));
        }
        let github = env::var("ACTIONS_ID_TOKEN_REQUEST_URL").zip(env::var("ACTIONS_ID_TOKEN_REQUEST_TOKEN"));
        let github = github.map(|(url, bearer)| IdentityToken::GitHub { url, bearer });
        let token = env::var("AWS_WEB_IDENTITY_TOKEN_FILE").map(IdentityToken::File).or(github);
        if let Some((role, token)) = env::var("AWS_ROLE_ARN").zip(token) {
            let sts = variable(&["AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"]);
            let sts = sts.unwrap_or_else(|| format!("https://sts.{region}.amazonaws.com"));
            return Ok(Self::WebIdentity { role, token, sts });
        }
        if let Some(url) = env::var("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
            return Ok(Self::Container(url));
        }
        if !env::var(INSTANCE_ROLE).is_some_and(|value| ["1", "true"].contains(&value.as_str())) {
            return Err(Error::input("there are no credentials for S3").help(format!(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE, or \
                 a command in {PROCESS}, or {INSTANCE_ROLE}=1 to use this machine's role"
            )));
        }
        Ok(match env::var("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") {
            Some(path) => Self::Container(format!("http://169.254.170.2{path}")),
            None => Self::Instance(env::var("AWS_METADATA_ENDPOINT").unwrap_or("http://169.254.169.254".into())),
        })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Process(_) => PROCESS.into(),
            Self::Fixed(_) => "AWS_ACCESS_KEY_ID".into(),
            Self::WebIdentity { sts: url, .. } | Self::Container(url) | Self::Instance(url) => http::shown(url),
        }
    }

    pub fn fetch(&self) -> Result<Keys, Failure> {
        let keys = match self {
            Self::Fixed(keys) => keys.clone(),
            Self::Process(command) => {
                // The error quotes what was printed, so the output of a command that fails is dropped.
                let script = ["-c", r#"keys=$(eval "$1") && printf %s "$keys""#, "sh", command];
                from_json(&process::output(process::command("sh").args(script), &[])?)?
            }
            Self::WebIdentity { role, token, sts } => assume_role(role, token, sts)?,
            Self::Container(url) => {
                let token = env::var("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").map(|file| read_token(&file));
                let token = token.transpose()?.or_else(|| env::var("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
                let request = client(false)?.get(url);
                from_json(&ask(token.iter().fold(request, |request, token| request.header(AUTHORIZATION, token)))?)?
            }
            Self::Instance(url) => instance_role(url)?,
        };
        let is_printable = |text: &String| text.chars().all(|c| c.is_ascii_graphic());
        match is_printable(&keys.access_key_id) && keys.session_token.iter().all(is_printable) {
            true => Ok(keys),
            false => Err(Error::input("the key's id or the session token holds a space or a line break").into()),
        }
    }
}

/// A service on this machine or its link is never reached through a proxy.
fn client(may_use_proxy: bool) -> Result<Client> {
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = builder.connect_timeout(Duration::from_secs(10)).timeout(Duration::from_secs(30));
    Ok(if may_use_proxy { builder } else { builder.no_proxy() }.build()?)
}

fn ask(request: RequestBuilder) -> Result<Vec<u8>, Failure> {
    let response = request.send().map_err(|error| Failure::of_sending(error, false))?;
    let (status, failure) = (response.status(), Failure::of_answer(&response));
    let body = read_limited(response, &limits::KEY_FILE).map_err(|error| Failure::Transient(error, Duration::ZERO))?;
    match (explanation(&body), failure) {
        _ if status.is_success() => Ok(body),
        (_, failure @ Failure::Transient(..)) => Err(failure),
        (Some((code, _)), _) if code == "IDPCommunicationError" => {
            Err(Failure::Transient(Error::job(code), Duration::ZERO))
        }
        (Some((code, message)), _) => Err(Error::job(format!("{code}: {message}"))
            .help("check that the role trusts this token's issuer, audience and subject, and that the token is still valid")
            .into()),
        (None, _) => Err(Error::job(format!("the server answered {status}")).into()),
    }
}

/// A parser's error may quote the secret, so it is left out.
fn from_json(json: &[u8]) -> Result<Keys> {
    serde_json::from_slice(json).map_err(|_| {
        Error::job("the answer holds no credentials")
            .help("it must be JSON with AccessKeyId and SecretAccessKey, and may have SessionToken and Expiration")
    })
}

/// The file is read each time, since its owner replaces it.
fn read_token(file: &str) -> Result<String> {
    let bytes =
        read_limited(fs_err::File::open(file).map_err(|error| Error::from(error).blame_input())?, &limits::KEY_FILE)?;
    Ok(String::from_utf8_lossy(&bytes).trim().into())
}

fn assume_role(role: &str, token: &IdentityToken, sts: &str) -> Result<Keys, Failure> {
    let client = client(true)?;
    let token = match token {
        IdentityToken::File(file) => read_token(file)?,
        IdentityToken::GitHub { url, bearer } => {
            let mut url = Url::parse(url).map_err(|_| Error::input("ACTIONS_ID_TOKEN_REQUEST_URL is no address"))?;
            url.query_pairs_mut().append_pair("audience", "sts.amazonaws.com");
            let answer: serde_json::Value = serde_json::from_slice(&ask(client.get(url).bearer_auth(bearer))?)?;
            answer["value"].as_str().ok_or_else(|| Error::job("GitHub gave no token"))?.into()
        }
    };
    let session = env::var("AWS_ROLE_SESSION_NAME").unwrap_or("rockpkg".into());
    let form = http::query(&[
        ("Action", "AssumeRoleWithWebIdentity"),
        ("Version", "2011-06-15"),
        ("RoleArn", role),
        ("RoleSessionName", &session),
        ("WebIdentityToken", &token),
    ]);
    let answer = ask(client.post(sts).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form))?;
    let element = memchr::memmem::find(&answer, b"<Credentials>").map(|start| &answer[start..]);
    let keys = element.and_then(|element| quick_xml::de::from_reader(element).ok());
    Ok(keys.ok_or_else(|| Error::job("the answer holds no credentials").help("check AWS_ENDPOINT_URL_STS"))?)
}

fn instance_role(url: &str) -> Result<Keys, Failure> {
    let client = client(false)?;
    let token =
        ask(client.put(format!("{url}/latest/api/token")).header("x-aws-ec2-metadata-token-ttl-seconds", "600"))?;
    let get = |role: &str| {
        let request = client.get(format!("{url}/latest/meta-data/iam/security-credentials/{role}"));
        ask(request.header("x-aws-ec2-metadata-token", &token[..]))
    };
    Ok(from_json(&get(String::from_utf8_lossy(&get("")?).trim())?)?)
}
