//! Mirrors behind a proxy that drops, delays and repeats requests.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::harness::{
    Client, Fault, Foreign, Manager, Proxy, Reply, Request, Server, Serving, other_key, require, tree,
};
use crate::mirror::foreign_repo::ForeignRepo;
use crate::mirror::support::{Mirror, repo_of};

/// Gives the first request for each path the fault. Returns the log of all requests.
fn once_for_each_path(proxy: &Proxy, fault: Fault) -> Arc<Mutex<Vec<Request>>> {
    let (mut seen, log) = (HashSet::new(), Arc::new(Mutex::new(Vec::new())));
    let kept = log.clone();
    proxy.on_request(move |request| {
        log.lock().unwrap().push(request.clone());
        seen.insert(request.path.clone()).then_some(fault)
    });
    kept
}

#[test]
fn every_file_comes_through_each_fault() {
    let upstream = repo_of(&["first"]);
    let server = Server::start(&upstream.out());
    let proxy = Proxy::start(&server.url());
    for fault in Fault::ALL {
        let mirror = Mirror::of(proxy.url(), &upstream.out().join("key.asc"));
        once_for_each_path(&proxy, fault);
        mirror.run("").ok();
        assert_eq!(tree::packages(&mirror.out()), tree::packages(&upstream.out()));
    }
    assert_eq!(Vec::from_iter(proxy.counts().faults.into_keys()), Fault::ALL);
}

#[test]
fn a_stream_that_is_cut_goes_on_by_range_only_if_the_server_can_tell_that_it_is_the_same_file() {
    let upstream = repo_of(&["first"]);
    let (with_etags, without) = (Serving::start(&upstream.out()), Server::start(&upstream.out()));
    for (url, is_ranged) in [(with_etags.url.clone(), true), (without.url(), false)] {
        let proxy = Proxy::start(&url);
        let log = once_for_each_path(&proxy, Fault::CutAnswer);
        upstream.rockpkg_keyless(&format!("verify --out {}", proxy.url())).ok().says("no problems");
        for ending in ["state/repository", "first_1-1_amd64.deb"] {
            let log = log.lock().unwrap();
            let second = log.iter().filter(|request| request.path.ends_with(ending)).nth(1).unwrap();
            assert_eq!(["range", "if-range"].map(|name| second.headers.contains_key(name)), [is_ranged; 2]);
        }
    }
}

#[test]
fn a_release_file_that_is_replaced_after_a_cut_is_read_anew() {
    let upstream = repo_of(&["first"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    let (file, count) = (upstream.out().join("state/repository"), AtomicUsize::new(0));
    let signed = fs_err::read(&file).unwrap();
    fs_err::write(&file, [b'x'; 500]).unwrap();
    server.on_request(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0 => Reply::CutOff(100),
        1 => fs_err::write(&file, &signed).map(|()| Reply::Normal).unwrap(),
        _ => Reply::Normal,
    });
    mirror.run("").ok();
    mirror.verify("").ok();
}

#[test]
fn a_download_that_keeps_getting_further_is_not_given_up() {
    let upstream = repo_of(&["first"]);
    let (mirror, server) = Mirror::over_http(&upstream.out());
    server.on_request(|request| if request.path.ends_with(".deb") { Reply::CutOff(20) } else { Reply::Normal });
    // Its thirty or so waits take longer than this together.
    mirror.run("--retry-for 1s").ok();
    assert_eq!(tree::packages(&mirror.out()), tree::packages(&upstream.out()));
}

/// In each round upstream gains a library and a version of `tool` that needs it. Two exact copies and a part follow.
fn mirror_through_faults(rounds: u64) {
    require!("root", "apt-get", "gpg", "reprepro");
    let (ours, foreign) = (repo_of(&["other"]), ForeignRepo::new());
    let servers = [Server::start(&ours.out()), Server::start(&foreign.public())];
    let proxies = servers.each_ref().map(|server| Proxy::start(&server.url()));
    let of_ours = || Mirror::of(proxies[0].url(), &ours.out().join("key.asc"));
    let mirrors = [
        (of_ours(), String::new(), Some(ours.out())),
        (foreign.mirror_at(proxies[1].url()), "--suite lab".into(), Some(foreign.public())),
        (of_ours(), format!("tool --key {}", other_key().display()), None),
    ];
    let clients = [(); 3].map(|()| Client::new(Manager::Apt));
    for round in 1..=rounds {
        let (library, version) = (format!("library{round}"), format!("{round}-1"));
        let depends = format!("Depends: {library}");
        let debs =
            [Foreign::new(&library, "1-1"), Foreign::new("tool", &version).with(&depends)].map(|deb| ours.deb(deb));
        ours.add(&debs, "--distro debian12").ok();
        foreign.reprepro(&[&debs[0], &debs[1]]);
        proxies.iter().for_each(|proxy| proxy.disturb(round, 0.1));

        for ((mirror, flags, original), client) in mirrors.iter().zip(&clients) {
            mirror.run(&format!("{flags} --grace 0s")).ok();
            match original {
                Some(original) => assert_eq!(tree::packages(&mirror.out()), tree::packages(original)),
                None => assert_eq!(mirror.files("{tool_*,library*}").len() as u64, 2 * round),
            }
            let is_foreign = flags.contains("--suite");
            mirror.verify(if is_foreign { "--suite lab --trust trusted.asc" } else { "" }).ok();
            match (round, is_foreign) {
                (1, false) => client.add(&mirror.out(), "stable", "debian12").ok(),
                (1, true) => {
                    client.share(&mirror.out());
                    client.write("/etc/apt/lab.asc", foreign.0.read("key.asc"));
                    let source = format!("deb [signed-by=/etc/apt/lab.asc] file:{} lab main\n", mirror.out().display());
                    client.add_file("lab.list", &source);
                    client.refresh().ok()
                }
                _ => client.refresh().ok(),
            };
            client.install(&["tool"]).ok();
            client
                .sh(&format!("cat /usr/share/tool/version /usr/share/{library}/version"))
                .ok()
                .prints(&format!("{version}1-1"));
        }
    }
    for (name, proxy) in ["rockpkg's", "reprepro's"].iter().zip(&proxies) {
        println!("{rounds} rounds with {name} repository: {}", proxy.counts());
    }
    assert!(proxies.iter().any(|proxy| !proxy.counts().faults.is_empty()));
}

#[test]
fn mirrors_lose_nothing_when_a_tenth_of_all_requests_go_wrong() {
    mirror_through_faults(2);
}

#[test]
#[ignore = "takes minutes"]
fn fifty_runs_of_each_mirror_lose_nothing_when_a_tenth_of_all_requests_go_wrong() {
    mirror_through_faults(50);
}
