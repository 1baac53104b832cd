//! Where credentials may come from, and how they are refreshed. Every service that gives them is a mock on loopback.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;

use super::front::{Exchange, Front, answer, error};
use super::support::{add, bucket, indexed_names, on_bucket};
use crate::cluster::support::{layered, sharing};
use crate::harness::s3::Bucket;
use crate::harness::{Execute, Reply, Server, Workspace};

/// Gives out numbered credentials in every way that rockpkg can ask, and guards a bucket with them.
#[derive(Default)]
struct Issuer {
    /// When each stops working.
    ends: Vec<Timestamp>,
    /// The identity token or the authorization of each request for credentials.
    proofs: Vec<String>,
    refusals: usize,
}

impl Issuer {
    fn issue(&mut self, exchange: &Exchange, lifetime: Duration) -> Vec<u8> {
        let (form, path) = (String::from_utf8_lossy(&exchange.body), exchange.request.path.as_str());
        let authorization = exchange.header("authorization").or(exchange.header("x-aws-ec2-metadata-token"));
        let proof = form.split('&').find_map(|field| field.strip_prefix("WebIdentityToken=")).or(authorization);
        match (path, proof) {
            ("/latest/api/token", _) => return answer(200, "instance"),
            ("/latest/meta-data/iam/security-credentials/", _) => return answer(200, "role"),
            ("/github", Some("Bearer job")) if exchange.request.target.ends_with("&audience=sts.amazonaws.com") => {
                return answer(200, r#"{"value": "from-github"}"#);
            }
            (_, Some("stale")) => return error(400, "ExpiredTokenException"),
            _ => {}
        }
        let (number, end) = (self.ends.len(), Timestamp::now() + lifetime);
        self.ends.push(end);
        self.proofs.push(proof.unwrap_or_default().into());
        let token = if ["/sts/", "/process"].contains(&path) { "SessionToken" } else { "Token" };
        let fields = [
            ("AccessKeyId", format!("id{number}")),
            ("SecretAccessKey", "hush-secret".into()),
            (token, format!("hush-{number}")),
            ("Expiration", end.to_string()),
        ];
        if path != "/sts/" {
            let fields = fields.into_iter().chain([("Code", "Success".into())]);
            return answer(200, &serde_json::Value::from_iter(fields).to_string());
        }
        assert!(
            form.contains("Action=AssumeRoleWithWebIdentity&") && form.contains("RoleArn=arn%3Arole%2Fci&"),
            "{form}"
        );
        let fields = String::from_iter(fields.map(|(name, value)| format!("<{name}>{value}</{name}>")));
        let [response, result] = ["Response", "Result"].map(|part| format!("AssumeRoleWithWebIdentity{part}"));
        answer(200, &format!("<{response}><{result}><Credentials>{fields}</Credentials></{result}></{response}>"))
    }

    /// Amazon's refusal repeats the token.
    fn refusal(&mut self, exchange: &Exchange) -> Option<Vec<u8>> {
        let token = exchange.header("x-amz-security-token").unwrap_or(&exchange.request.target);
        let number: Option<usize> = token.split("hush-").nth(1).and_then(|rest| rest.split('&').next()?.parse().ok());
        let is_valid = number.and_then(|number| self.ends.get(number)).is_some_and(|end| Timestamp::now() < *end);
        self.refusals += usize::from(!is_valid);
        (!is_valid).then(|| answer(400, &format!("<Error><Code>ExpiredToken</Code><Token-0>{token}</Token-0></Error>")))
    }
}

struct Cloud {
    bucket: Bucket,
    issuer: Arc<Mutex<Issuer>>,
    services: Front,
    s3: Front,
}

impl Cloud {
    /// `meanwhile` runs when a job has uploaded a package.
    fn new(lifetime: Duration, meanwhile: impl Fn(&Mutex<Issuer>) + Send + Sync + 'static) -> Self {
        let (bucket, issuer) = (Bucket::open(), Arc::new(Mutex::new(Issuer::default())));
        let (issuing, guarding) = (issuer.clone(), issuer.clone());
        let services = Front::start(&bucket, move |exchange| issuing.lock().unwrap().issue(exchange, lifetime));
        let s3 = Front::start(&bucket, move |exchange| {
            let refusal = guarding.lock().unwrap().refusal(exchange);
            if refusal.is_none() && exchange.is("PUT", ".deb") {
                meanwhile(&guarding);
            }
            refusal.unwrap_or_else(|| exchange.forward_without(&[]))
        });
        Self { bucket, issuer, services, s3 }
    }

    /// With no keys, and with these variables, in whose values `@` is the services' address.
    fn with(&self, variables: &[(&str, &str)], command: Command) -> Command {
        let (mut command, url) = (self.s3.before(command), &self.services.url);
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        command.env("AWS_ENDPOINT_URL_STS", format!("{url}/sts")).env("AWS_METADATA_ENDPOINT", url);
        command.envs(variables.iter().map(|(name, value)| (name, value.replace('@', url))));
        command
    }

    fn take_proofs(&self) -> Vec<String> {
        std::mem::take(&mut self.issuer.lock().unwrap().proofs)
    }
}

const ROLE: (&str, &str) = ("AWS_ROLE_ARN", "arn:role/ci");
const WEB_IDENTITY: [(&str, &str); 2] = [ROLE, ("AWS_WEB_IDENTITY_TOKEN_FILE", "token")];
const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn web_identity_is_refreshed_before_it_expires_with_the_newest_token() {
    let (_, machine) = (bucket!(), Workspace::empty());
    let file = machine.file("token", "early\n").path("token");
    let cloud = Cloud::new(Duration::from_secs(8), move |_| {
        fs_err::write(&file, "late").unwrap();
        std::thread::sleep(Duration::from_secs(9));
    });
    cloud.with(&WEB_IDENTITY, add(&machine, &cloud.bucket, "first")).run().ok();
    assert_eq!(indexed_names(&cloud.bucket), ["first"]);
    let mut proofs = cloud.take_proofs();
    proofs.dedup();
    assert_eq!(proofs, ["early", "late"]);
    assert_eq!(cloud.issuer.lock().unwrap().refusals, 0);
}

#[test]
fn each_source_is_asked_again_when_the_server_refuses_its_credentials() {
    let (_, machine) = (bucket!(), Workspace::empty());
    let cloud = Cloud::new(HOUR, |issuer| issuer.lock().unwrap().ends.fill(Timestamp::UNIX_EPOCH));
    machine.file("token", "from-file");
    let github =
        [("ACTIONS_ID_TOKEN_REQUEST_URL", "@/github?version=2"), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job"), ROLE];
    let container = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "@/container");
    let process = "curl -q -fsS --noproxy '*' -H 'Authorization: process' @/process";
    let sources: [(&[(&str, &str)], &str); 5] = [
        (&github, "from-github"),
        (&[container, ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "token")], "from-file"),
        (&[container, ("AWS_CONTAINER_AUTHORIZATION_TOKEN", "from-variable")], "from-variable"),
        (&[("ROCKPKG_S3_CREDENTIAL_PROCESS", process)], "process"),
        (&[("ROCKPKG_S3_INSTANCE_ROLE", "1")], "instance"),
    ];
    for (variables, proof) in sources {
        cloud.with(variables, add(&machine, &cloud.bucket, proof)).run().ok().never_says("hush");
        assert_eq!(cloud.take_proofs(), [proof; 2]);
    }
    assert_eq!(indexed_names(&cloud.bucket).len(), 5);
}

#[test]
fn credentials_that_only_lack_a_right_outlast_their_source() {
    let (_, machine) = (bucket!(), layered(""));
    let bucket = Bucket::private();
    bucket.deny_missing_keys();
    let [_, (_, secret), _] = bucket.environment();
    machine.file("keys", format!(r#"{{"AccessKeyId": "reader-key", "SecretAccessKey": "{secret}"}}"#));
    let once = [("ROCKPKG_S3_CREDENTIAL_PROCESS", "cat keys && rm keys")];
    sharing(&machine, &bucket, &["plan"]).envs(once).run().ok().says("3 of 3 tasks will run");
}

#[test]
fn credentials_that_cannot_be_had_get_an_error_without_secrets() {
    let (_, machine) = (bucket!(), Workspace::empty());
    let cloud = Cloud::new(HOUR, |_| {});
    let list = |variables: &[(&str, &str)]| {
        cloud.with(variables, on_bucket(&machine, &cloud.bucket, "repo list")).run().never_says("hush")
    };
    let fixed = |token| [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "hush"), ("AWS_SESSION_TOKEN", token)];
    list(&fixed("hush-0")).exits(1).says("ExpiredToken").says("cannot be refreshed");
    list(&fixed("hush-0\n")).exits(2).says("line break");
    list(&[ROLE]).exits(2).says("AWS_WEB_IDENTITY_TOKEN_FILE");
    list(&WEB_IDENTITY).exits(2).says("`token`");
    machine.file("token", "stale");
    list(&WEB_IDENTITY).exits(1).says("ExpiredTokenException").says("from STS").never_says("stale");
    let process = |script| list(&[("ROCKPKG_S3_CREDENTIAL_PROCESS", script)]).exits(1).says("CREDENTIAL_PROCESS");
    process("echo hush; echo log in first >&2; exit 3").says("log in first");
    process(r#"echo '"hush"'"#).says("holds no credentials");
}

#[test]
fn without_credentials_the_metadata_service_is_asked_only_when_that_is_allowed() {
    let machine = Workspace::empty();
    let (s3, metadata) = (Server::start(machine.root()), Server::start(machine.root()));
    metadata.on_request(|_| Reply::Status(400));
    let list = || {
        let mut command = machine.keyless();
        command.env("AWS_ENDPOINT_URL", s3.url()).env("AWS_METADATA_ENDPOINT", metadata.url());
        command.args(["repo", "list", "--out", "s3://repo/site"]);
        command
    };
    list().run().exits(2).says("no credentials").says("ROCKPKG_S3_INSTANCE_ROLE");
    list().env("AWS_ACCESS_KEY_ID", "half").run().exits(2).says("AWS_SECRET_ACCESS_KEY");
    assert_eq!((s3.take_requests().len(), metadata.take_requests().len()), (0, 0));

    list().env("ROCKPKG_S3_INSTANCE_ROLE", "1").run().exits(1);
    assert_eq!((s3.take_requests().len(), metadata.take_requests()[0].path.as_str()), (0, "latest/api/token"));
}
