//! An nginx that wants a client certificate and a password, under a private authority.

use std::path::PathBuf;

use super::secrets::{SECRET, without_secrets};
use crate::harness::{Execute, Server, Serving, other_key, require, reserve_ports, sh, shared, tools, tree};
use crate::mirror::support::{Mirror, repo_of};

/// Each is made the way that guides show, so `client` is of version 1 with OpenSSL 3.0, and `own` calls itself an authority.
fn certificates() -> PathBuf {
    let script = r#"
        new() { name=$1; shift; openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$name" -keyout "$name.key" "$@"; }
        sign() { name=$1; shift; new "$name" | openssl x509 -req -CA ca.pem -CAkey ca.key -out "$name.pem" "$@"; }
        echo subjectAltName=IP:127.0.0.1,DNS:localhost >names
        new ca -x509 -out ca.pem
        new own -x509 -out own.pem -addext subjectAltName=IP:127.0.0.1
        openssl x509 -in own.pem -key own.key -days -1 -out expired.pem
        sign server -extfile names
        sign client
        cat client.key client.pem >both.pem
        openssl pkey -in client.key -aes128 -passout pass:word -out locked.key
        echo "me:{PLAIN}$1" >passwords
        echo "machine 127.0.0.1 login me password $1" >auth.conf
        echo "machine 127.0.0.1 login me password $1-wrong" >wrong.conf
        echo "machine localhost login me password $1" >other.conf"#;
    shared("mirror-certificates", |folder| drop(sh(script).arg(SECRET).current_dir(folder).run().ok()))
}

#[test]
fn a_private_upstream_is_mirrored_verified_and_repaired_and_no_secret_is_kept() {
    require!(&tools::nginx(), "openssl");
    let (upstream, port) = (repo_of(&["tool"]), reserve_ports(4));
    let plain = Server::start(&upstream.out());
    let (root, files, plain_url) = (upstream.out(), certificates(), plain.url());
    let (root, files, [open, own, expired]) = (root.display(), files.display(), [port + 1, port + 2, port + 3]);
    let snippet = format!(
        "root {root}; ssl_certificate {files}/server.pem; ssl_certificate_key {files}/server.key;
        ssl_client_certificate {files}/ca.pem; ssl_protocols TLSv1.2 TLSv1.3;
        server {{
            listen 127.0.0.1:{port} ssl; ssl_verify_client on;
            auth_basic vendor; auth_basic_user_file {files}/passwords;
            location ~ ^/to-other(/.*) {{ return 302 https://localhost:{open}$1?signature={SECRET}; }}
            location ~ ^/to-plain(/.*) {{ return 302 {plain_url}$1; }}
        }}
        server {{
            listen 127.0.0.1:{open} ssl; ssl_verify_client optional;
            if ($ssl_client_s_dn) {{ return 409; }}
            if ($http_authorization) {{ return 409; }}
        }}
        server {{ listen 127.0.0.1:{own} ssl; ssl_certificate {files}/own.pem; ssl_certificate_key {files}/own.key; }}
        server {{ listen 127.0.0.1:{expired} ssl; ssl_certificate {files}/expired.pem; ssl_certificate_key {files}/own.key; }}"
    );
    let _nginx = Serving::nginx_with(&snippet, &format!("127.0.0.1:{port}"));
    let mirror_of = |url: &str| {
        let mirror = Mirror::of(url, &upstream.out().join("key.asc"));
        tree::copy(&certificates(), mirror.machine.root());
        mirror
    };
    let url = format!("https://127.0.0.1:{port}");
    let client = "--ca-cert ca.pem --client-cert client.pem --client-key client.key";
    let all = format!("{client} --credentials auth.conf");

    let mut mirror = mirror_of(&url);
    for (url, flags, code, words) in [
        (&url, "", 1, "--ca-cert"),
        (&url, "--ca-cert own.pem", 1, "UnknownIssuer"),
        (&url, "--ca-cert ca.pem", 1, "--client-cert"),
        (&url, "--ca-cert ca.pem --client-cert own.pem --client-key own.key", 1, "--client-cert"),
        (&url, client, 1, "--credentials"),
        (&url, &format!("{client} --credentials wrong.conf"), 1, "refused the user and the password"),
        (&url, &format!("{client} --credentials other.conf"), 1, &format!("`machine {url} login")),
        (&url, "--credentials passwords", 2, "passwords holds no login"),
        (&url, &format!("--credentials me:{SECRET}"), 2, "names no file"),
        (&url, "--credentials nowhere", 2, "nowhere"),
        (&url, "--ca-cert auth.conf", 2, "auth.conf holds no certificate"),
        (&url, "--client-cert client.pem", 2, "--client-key"),
        (&url, "--client-cert client.pem --client-key locked.key", 2, "passphrase"),
        (&url, "--client-cert server.pem --client-key own.key", 2, "own.key is not the key of server.pem"),
        (&format!("{url}/to-plain"), &format!("{all} --unsigned"), 1, "from https to http"),
        (&url.replace("https", "http"), "", 1, "`https://`"),
        (&format!("https://127.0.0.1:{own}"), "--ca-cert ca.pem", 1, "self-signed"),
        (&format!("https://localhost:{own}"), "--ca-cert own.pem", 1, "not valid for name"),
        (&format!("https://127.0.0.1:{expired}"), "--ca-cert expired.pem", 1, "clock"),
    ] {
        mirror.url = url.clone();
        mirror.run(flags).exits(code).says(words).never_says(SECRET).never_says("trying again");
    }

    let with_login = url.replace("://", &format!("://me:{SECRET}@"));
    for (url, flags) in [
        (url.clone(), format!("{all} tool --key {}", other_key().display())),
        (format!("{with_login}/to-other"), "--ca-cert ca.pem --client-cert both.pem".into()),
        (format!("{with_login}/to-plain"), all.clone()),
        (format!("https://127.0.0.1:{own}"), "--ca-cert own.pem".into()),
    ] {
        let mirror = mirror_of(&url);
        without_secrets(mirror.run(&format!("{flags} --json")), &mirror.out()).ok();
        assert_eq!(mirror.packages(), ["debian12 tool 1-1"]);
    }
    let requests = plain.take_requests();
    assert!(!requests.is_empty() && requests.iter().all(|request| !request.headers.contains_key("authorization")));

    mirror.url = url.clone();
    mirror.run(&all).ok();
    mirror.verify(&format!("--out {url} {all}")).ok().says("no problems").never_says(SECRET);
    tree::damage(&tree::find_one(&mirror.out(), "tool_*"));
    mirror.verify("--repair").exits(1).says("--ca-cert");
    without_secrets(mirror.verify(&format!("--repair {all}")), &mirror.out()).ok().says("tool_1-1");
}
