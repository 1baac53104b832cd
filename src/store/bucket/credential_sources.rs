//! Where the credentials for S3 come from. Only a source that the environment names is ever asked.

use std::time::Duration;

use bytes::Bytes;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider as WebIdentity, Credential, ECSCredentialProvider,
    IMDSv2CredentialProvider,
};
use reqsign_core::{Context, ErrorKind, ProvideCredential, StaticEnv};
use reqsign_file_read_tokio::TokioFileRead;
use reqsign_http_send_reqwest::ReqwestHttpSend;
use serde::Deserialize;

use crate::model::{Error, Result, limits};
use crate::store::http::Failure;
use crate::sys::{env, process};

const PROCESS: &str = "ROCKPKG_S3_CREDENTIAL_PROCESS";
const INSTANCE_ROLE: &str = "ROCKPKG_S3_INSTANCE_ROLE";
const PROVIDERS_VARIABLES: [&str; 7] = [
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_STS",
];

pub enum Source {
    Process(String),
    Fixed(Credential),
    WebIdentity(Box<WebIdentity>, IdentityToken),
    Container,
    Instance(IMDSv2CredentialProvider),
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

impl Source {
    pub fn from_env(region: &str) -> Result<Self> {
        if let Some(command) = env::var(PROCESS) {
            return Ok(Self::Process(command));
        }
        if let Some((access_key_id, secret_access_key)) =
            env::var("AWS_ACCESS_KEY_ID").zip(env::var("AWS_SECRET_ACCESS_KEY"))
        {
            let session_token = env::var("AWS_SESSION_TOKEN");
            return Ok(Self::Fixed(Credential { access_key_id, secret_access_key, session_token, expires_in: None }));
        }
        let github = env::var("ACTIONS_ID_TOKEN_REQUEST_URL").zip(env::var("ACTIONS_ID_TOKEN_REQUEST_TOKEN"));
        let github = github.map(|(url, bearer)| IdentityToken::GitHub { url, bearer });
        let token = env::var("AWS_WEB_IDENTITY_TOKEN_FILE").map(IdentityToken::File).or(github);
        if let Some((role, token)) = env::var("AWS_ROLE_ARN").zip(token) {
            let session = env::var("AWS_ROLE_SESSION_NAME").unwrap_or("rockpkg".into());
            let provider = WebIdentity::new().with_role_arn(role).with_role_session_name(session);
            return Ok(Self::WebIdentity(
                provider.with_region(region.into()).with_regional_sts_endpoint().into(),
                token,
            ));
        }
        if env::var("AWS_CONTAINER_CREDENTIALS_FULL_URI").is_some() {
            return Ok(Self::Container);
        }
        if !env::var(INSTANCE_ROLE).is_some_and(|value| ["1", "true"].contains(&value.as_str())) {
            return Err(Error::input("there are no credentials for S3").help(format!(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE, or \
                 a command in {PROCESS}, or {INSTANCE_ROLE}=1 to use this machine's role"
            )));
        }
        if env::var("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI").is_some() {
            return Ok(Self::Container);
        }
        let endpoint = env::var("AWS_METADATA_ENDPOINT").into_iter();
        Ok(Self::Instance(endpoint.fold(IMDSv2CredentialProvider::new(), IMDSv2CredentialProvider::with_endpoint)))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Process(_) => PROCESS,
            Self::Fixed(_) => "AWS_ACCESS_KEY_ID",
            Self::WebIdentity(..) => "STS",
            Self::Container => "the container's agent",
            Self::Instance(_) => "this machine's metadata service",
        }
    }

    pub fn fetch(&self) -> Result<Credential, Failure> {
        // A service on this machine or its link is never reached through a proxy.
        let local = || context(reqwest::Client::builder().no_proxy());
        let credential = match self {
            Self::Fixed(credential) => credential.clone(),
            Self::Process(command) => printed_by(command)?,
            Self::WebIdentity(provider, token) => {
                wait_for(assume_role(&context(reqwest::Client::builder())?, (**provider).clone(), token))?
            }
            Self::Container => wait_for(ECSCredentialProvider::new().provide_credential(&local()?))?,
            Self::Instance(provider) => wait_for(provider.provide_credential(&local()?))?,
        };
        let is_printable = |text: &String| text.chars().all(|c| c.is_ascii_graphic());
        match is_printable(&credential.access_key_id) && credential.session_token.iter().all(is_printable) {
            true => Ok(credential),
            false => Err(Error::input("the key's id or the session token holds a space or a line break").into()),
        }
    }
}

fn context(client: reqwest::ClientBuilder) -> Result<Context> {
    let client = client.redirect(reqwest::redirect::Policy::none());
    let client = client.connect_timeout(Duration::from_secs(10)).timeout(Duration::from_secs(30)).build()?;
    let http = ReqwestHttpSend::new(client).with_max_response_body_size(limits::KEY_FILE.max as usize);
    // With no home folder and no other variables, no profile in `~/.aws` can send the token elsewhere.
    let envs = PROVIDERS_VARIABLES.into_iter().filter_map(|name| Some((name.into(), env::var(name)?))).collect();
    Ok(Context::new().with_env(StaticEnv { home_dir: None, envs }).with_file_read(TokioFileRead).with_http_send(http))
}

fn wait_for(provided: impl Future<Output = reqsign_core::Result<Option<Credential>>>) -> Result<Credential, Failure> {
    let provided = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(provided);
    Ok(provided.map_err(failure)?.ok_or_else(|| Error::job("it has none"))?)
}

/// The causes of a lasting error are left out, since a parser's may quote the secret.
fn failure(error: reqsign_core::Error) -> Failure {
    let message = error.to_string().replace(char::is_control, " ");
    if error.is_retryable() || message.starts_with("IDPCommunicationError") {
        return Failure::of_transport(&error, false);
    }
    let noted = |prefix: &str| error.context().iter().find_map(|note| note.strip_prefix(prefix));
    let message = noted("file: ").map_or(message.clone(), |file| format!("{message} `{file}`"));
    let ours = if error.kind() == ErrorKind::ConfigInvalid { Error::input(message) } else { Error::job(message) };
    let trust =
        "check that the role trusts this token's issuer, audience and subject, and that the token is still valid";
    noted("hint: ").or(noted("role_arn: ").map(|_| trust)).into_iter().fold(ours, Error::help).into()
}

async fn assume_role(
    context: &Context,
    provider: WebIdentity,
    token: &IdentityToken,
) -> reqsign_core::Result<Option<Credential>> {
    let provider = match token {
        IdentityToken::File(file) => provider.with_web_identity_token_file(file),
        IdentityToken::GitHub { url, bearer } => {
            let request = hyper::Request::get(format!("{url}&audience=sts.amazonaws.com"));
            let request = request.header("authorization", format!("Bearer {bearer}")).body(Bytes::new())?;
            let answer = context.http_send(request).await.map_err(|error| error.set_retryable(true))?;
            let json: serde_json::Value = serde_json::from_slice(answer.body()).unwrap_or_default();
            provider.with_subject_token(json["value"].as_str().ok_or_else(|| {
                reqsign_core::Error::unexpected(format!("GitHub answered {} and gave no token", answer.status()))
                    .with_context("hint: give the job the permission `id-token: write`")
                    .set_retryable(answer.status().is_server_error())
            })?)
        }
    };
    provider.provide_credential(context).await
}

/// Runs a command that prints the JSON of AWS's `credential_process`.
fn printed_by(command: &str) -> Result<Credential> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Printed {
        access_key_id: String,
        secret_access_key: String,
        session_token: Option<String>,
        expiration: Option<String>,
    }
    // The error quotes what was printed, so the output of a command that fails is dropped.
    let script = ["-c", r#"keys=$(eval "$1") && printf %s "$keys""#, "sh", command];
    let json = process::output(process::command("sh").args(script), &[])?;
    let credential = serde_json::from_slice(&json).ok().and_then(|printed: Printed| {
        let Printed { access_key_id, secret_access_key, session_token, expiration } = printed;
        let expires_in = expiration.map(|time| time.parse()).transpose().ok()?;
        Some(Credential { access_key_id, secret_access_key, session_token, expires_in })
    });
    credential.ok_or_else(|| {
        Error::job("the answer holds no credentials")
            .help("it must be JSON with AccessKeyId and SecretAccessKey, and may have SessionToken and Expiration")
    })
}
