//! Pushing to a registry that wants a password, a token or TLS.

use std::path::Path;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::json;

use super::support::{built, push, push_command};
use crate::harness::{Execute, Registry, Reply, Run, Server, require, scratch, sh, write};

fn push_as(registry: &Registry, login: &str, flags: &str) -> Run {
    let session = scratch();
    registry.save_login(&session.path().join("containers/auth.json"), login);
    let mut command = push_command(&built(), &registry.host, flags);
    command.env_remove("REGISTRY_AUTH_FILE").env("XDG_RUNTIME_DIR", session.path());
    command.run().never_says(login.split_once(':').unwrap().1).never_says(&BASE64_STANDARD.encode(login))
}

/// Makes `ca.pem`, and `server.pem` for 127.0.0.1 with its `server.key`.
fn make_certificates(folder: &Path) {
    let script = r#"new() { name=$1; shift; openssl req -x509 -nodes -days 2 -subj "/CN=$name" -keyout "$name.key" -out "$name.pem" "$@"; }
new ca -newkey ec -pkeyopt ec_paramgen_curve:P-256
new server -newkey rsa:2048 -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"#;
    sh(script).current_dir(folder).run().ok();
}

#[test]
fn the_saved_password_is_used_and_never_shown() {
    require!("docker-registry");
    let registry = Registry::with_password();
    let log_in = format!("podman login {}", registry.host);
    push(&built(), &registry.host, "").exits(1).says("without credentials").says(&log_in);
    push_as(&registry, "builder:a guess", "--dry-run").exits(1).says("with your credentials").says(&log_in);
    push_as(&registry, Registry::LOGIN, "--channel stable").ok().stdout_has("Pushed 9 tags");
}

#[test]
fn a_certificate_is_checked_even_on_loopback() {
    require!("docker-registry", "openssl");
    let folder = scratch();
    make_certificates(folder.path());
    let tls = format!("{{certificate: {0}/server.pem, key: {0}/server.key}}", folder.path().display());
    let registry = Registry::with(&[("REGISTRY_HTTP_TLS", &tls)]);
    push(&built(), &registry.host, "").exits(1).says("invalid peer certificate").says("SSL_CERT_FILE");
    let mut command = push_command(&built(), &registry.host, "--channel stable");
    command.env("SSL_CERT_FILE", folder.path().join("ca.pem")).run().ok().stdout_has("Pushed 9 tags");
}

/// A token with which docker-registry allows these actions on one repository.
fn token(folder: &Path, repository: &str, actions: &str) -> String {
    let pem = fs_err::read_to_string(folder.join("server.pem")).unwrap();
    let certificate: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    let access = json!([{ "type": "repository", "name": repository, "actions": Vec::from_iter(actions.split(',')) }]);
    let claims = json!({ "iss": "test", "aud": "test", "exp": 1u64 << 33, "access": access });
    let parts = [json!({ "alg": "RS256", "x5c": [certificate] }), claims];
    let (text, work) = (parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join("."), scratch());
    write(work.path().join("text"), &text);
    sh(r#"openssl dgst -sha256 -sign "$1/server.key" -out signature text"#)
        .arg(folder)
        .current_dir(work.path())
        .run()
        .ok();
    format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(fs_err::read(work.path().join("signature")).unwrap()))
}

#[test]
fn tokens_are_fetched_and_a_blob_that_they_cannot_mount_is_sent() {
    require!("docker-registry", "openssl");
    let folder = scratch();
    make_certificates(folder.path());
    let (issuer, keys) = (Server::start(folder.path()), folder.path().to_owned());
    issuer.on_request(move |request| {
        if request.headers.get("authorization") != Some(&format!("Basic {}", BASE64_STANDARD.encode(Registry::LOGIN))) {
            return Reply::Status(401);
        }
        let query = percent_encoding::percent_decode_str(&request.target).decode_utf8_lossy();
        let scope = query.split_once("scope=repository:").unwrap().1.split('&').next().unwrap();
        let (repository, actions) = scope.split_once(':').unwrap();
        Reply::Body(json!({ "token": token(&keys, repository, actions) }).to_string().into())
    });
    let (realm, root) = (issuer.url(), folder.path().join("ca.pem"));
    let settings = json!({ "token": { "realm": realm, "service": "test", "issuer": "test", "rootcertbundle": root } });
    let registry = Registry::with(&[("REGISTRY_AUTH", &settings.to_string())]);
    push_as(&registry, "builder:a guess", "").exits(1).says("with your credentials");
    push_as(&registry, Registry::LOGIN, "").ok().stdout_has("Pushed 15 tags").never_says("eyJ");
    push_as(&registry, Registry::LOGIN, "").ok().stdout_has("Pushed 0 tags");
}
