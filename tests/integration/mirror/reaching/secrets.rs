//! Tokens and passwords in an address: where they are sent, and that they are kept nowhere.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::harness::{Execute, Foreign, Manager, Reply, Request, Run, Server, other_key, sh, tree};
use crate::mirror::support::{Mirror, fetched_packages, repo_of};

/// Every secret of these tests holds it.
pub const SECRET: &str = "hunter2";

/// Searches all that was printed, and every file and name in the folder.
#[track_caller]
pub fn without_secrets(run: Run, folder: &Path) -> Run {
    let search = r#"[ ! -d "$2" ] || { find "$2" | grep "$1" || find "$2" -type f -exec zgrep -al "$1" {} + || :; }"#;
    sh(search).arg(SECRET).arg(folder).run().ok().prints("");
    run.never_says(SECRET)
}

fn login(request: &Request) -> Option<String> {
    let encoded = request.headers.get("authorization")?.strip_prefix("Basic ")?;
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).ok()
}

#[test]
fn a_new_token_and_password_lead_to_the_same_upstream() {
    let upstream = repo_of(&["tool"]);
    let (exact, server) = Mirror::over_http(&upstream.out());
    let part = Mirror::of("", &upstream.out().join("key.asc"));
    let mut mirrors = [(exact, String::new()), (part, format!("tool --key {}", other_key().display()))];
    let address = |turn: u32| {
        format!("{}/?token={SECRET}/{turn}&a=b", server.url().replace("://", &format!("://me:{SECRET}%40{turn}@")))
    };
    for turn in [1, 2] {
        server.on_request(move |request| {
            let has_token = request.target.ends_with(&format!("{}?token={SECRET}/{turn}&a=b", request.path));
            let has_login = login(request) == Some(format!("me:{SECRET}@{turn}"));
            if has_token && has_login { Reply::Normal } else { Reply::Status(403) }
        });
        for (mirror, flags) in &mut mirrors {
            mirror.url = address(0);
            without_secrets(mirror.run(flags), &mirror.out()).exits(2).says("403");
            mirror.url = address(turn);
            let run = without_secrets(mirror.run(&format!("{flags} --json")), &mirror.out());
            run.ok().json_is("/from", server.url());
            // The name that 0.4.0 stored, too.
            let state: serde_json::Value = serde_json::from_str(&mirror.machine.read("repo-out/.mirror.json")).unwrap();
            assert_eq!(Vec::from_iter(state["keys"].as_object().unwrap().keys()), [&server.url()]);
            assert_eq!(mirror.packages(), [format!("debian12 tool {turn}-1")]);
        }
        if turn == 1 {
            upstream.publish(Manager::Apt, &[Foreign::new("tool", "2-1")]);
            upstream.rockpkg("repo remove tool --version 1-1").ok();
        }
    }

    let exact = &mirrors[0].0;
    let run = exact.verify(&format!("--out {} --install --json", address(2)));
    without_secrets(run, &exact.out()).ok().json_is("/install/0/result", "not-tried");
    tree::damage(&tree::find_one(&exact.out(), "tool_2*"));
    exact.verify("--repair").exits(1).says("403").says("its token");
    exact.verify(&format!("--repair --upstream {}", address(2).replace("/?", "/other?"))).exits(2).never_says(SECRET);
    without_secrets(exact.verify(&format!("--repair --upstream {}", address(2))), &exact.out()).ok().says("tool_2-1");
}

#[test]
fn another_server_gets_only_the_login_that_is_listed_for_it() {
    let upstream = repo_of(&["tool"]);
    let ((mut mirror, server), store) = (Mirror::over_http(&upstream.out()), Server::start(&upstream.out()));
    let store_url = store.url();
    server.on_request(move |request| match request.path.strip_prefix("moved/") {
        _ if login(request).is_none() => Reply::Status(401),
        None => Reply::Redirect(format!("/moved/{}", request.path)),
        Some(path) => Reply::Redirect(format!("{store_url}/{path}?signature={SECRET}")),
    });
    mirror.url = format!("{}?token=ours", server.url().replace("://", "://me:ours@"));
    let faults: [fn() -> Reply; 4] =
        [|| Reply::HangUp, || Reply::CutOff(9), || Reply::Status(500), || Reply::Status(401)];
    for fault in faults {
        store.on_request(move |_| fault());
        mirror.run("--retry-for 0 --json").exits(1).never_says(SECRET);
    }
    store.behave();
    // An entry with no scheme is for https alone.
    mirror.machine.file("netrc", "machine 127.0.0.1 login me password ours\ndefault login me password ours");
    without_secrets(mirror.run("--credentials netrc"), &mirror.out()).ok();
    let requests = store.take_requests();
    assert!(requests.len() > 4 && !format!("{requests:?}").contains("ours"), "{requests:#?}");
    assert_eq!(requests.iter().find_map(login), None);

    mirror.machine.file("netrc", format!("machine {} login you password theirs", store.url()));
    store.on_request(|request| {
        if login(request).is_some_and(|login| login == "you:theirs") { Reply::Normal } else { Reply::Status(401) }
    });
    fs_err::remove_dir_all(mirror.out()).unwrap();
    mirror.run("--credentials netrc").ok();
    assert!(fetched_packages(&store).contains(&"tool_1-1_amd64.deb".into()));
}
