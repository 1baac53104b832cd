//! Servers that are away for a while, and failures that no wait mends.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::harness::{Execute, Reply, Run, Serving, binary, require, reserve_ports, sh, tree};
use crate::mirror::support::{Mirror, built, fetched_packages, public};

type Fault = fn() -> Reply;

const OUTAGE: Duration = Duration::from_secs(10);

/// Mirrors through an outage that begins at the first path that ends so. Returns the times of that path's requests.
fn through_outage(ending: &'static str, length: Duration, fault: Fault) -> (Run, Vec<Instant>) {
    let (mirror, server) = Mirror::over_http(&built());
    let (first, times) = (OnceLock::new(), Arc::new(Mutex::new(Vec::new())));
    let log = times.clone();
    server.on_request(move |request| {
        if request.path.ends_with(ending)
            && first.get_or_init(|| (request.path.clone(), Instant::now())).0 == request.path
        {
            log.lock().unwrap().push(Instant::now());
        }
        if first.get().is_some_and(|(_, began)| began.elapsed() < length) { fault() } else { Reply::Normal }
    });
    let run = mirror.run("").ok().stderr_has("trying again in");
    assert_eq!(tree::packages(&mirror.out()), tree::packages(&built()));
    (run, times.lock().unwrap().clone())
}

fn gaps_are_at_least(times: &[Instant], seconds: u64) -> bool {
    times.len() > 1 && times.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_secs(seconds))
}

#[test]
fn a_busy_server_is_asked_again_no_sooner_than_it_says() {
    let (run, times) = through_outage("state/repository", OUTAGE, || Reply::Unavailable("Retry-After: 4"));
    run.stderr_has("503");
    assert!(gaps_are_at_least(&times, 4), "{times:?}");
}

#[test]
fn a_date_to_come_back_at_is_read_by_the_servers_own_clock() {
    const HEADERS: &str = "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\nRetry-After: Sun, 06 Nov 1994 08:49:39 GMT";
    let (_, times) = through_outage("state/repository", Duration::from_secs(1), || Reply::Unavailable(HEADERS));
    assert!(gaps_are_at_least(&times, 2), "{times:?}");
}

#[test]
fn ten_seconds_of_dropped_connections_cost_few_requests() {
    let (_, times) = through_outage(".deb", OUTAGE, || Reply::HangUp);
    assert!((2..=10).contains(&times.len()), "{times:?}");
}

#[test]
fn a_server_that_starts_ten_seconds_late_is_waited_for() {
    let port = reserve_ports(1);
    let mirror = Mirror::of(format!("http://127.0.0.1:{port}"), &built().join("key.asc"));
    let mut command = mirror.command("");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(OUTAGE);
    let _serving = Serving::on_port(&built(), port);
    Run::new("mirror", child.wait_with_output().unwrap()).ok().stderr_has("Connection refused");
}

#[test]
fn a_server_that_stays_away_is_given_up_once_and_not_for_each_file() {
    let (mut mirror, server) = Mirror::over_http(&built());
    let is_away = AtomicBool::new(false);
    server.on_request(move |request| {
        is_away.fetch_or(request.path.contains("amdrocm"), Ordering::SeqCst);
        if is_away.load(Ordering::SeqCst) { Reply::HangUp } else { Reply::Normal }
    });
    mirror.run("--retry-for 1s").exits(1).says("tried for 1 s").says("--retry-for");
    let mut asked = fetched_packages(&server);
    asked.dedup();
    assert!(asked.len() <= 16 && tree::packages(&built()).len() > 20, "{asked:?}");
    assert_eq!(public(&mirror.out()).keys().filter(|path| path.contains("Release")).count(), 0);

    mirror.url = format!("http://127.0.0.1:{}", reserve_ports(1));
    mirror.run("--retry-for 0").exits(1).says("Connection refused").says("check the address");
}

#[test]
fn what_no_wait_mends_fails_at_once() {
    let (mut mirror, server) = Mirror::over_http(&built());
    let cases: [(Fault, usize, &str); 4] = [
        (|| Reply::Status(401), 1, "--credentials"),
        (|| Reply::Unavailable("Retry-After: 3600"), 1, "asks for a wait of 3600 s"),
        (|| Reply::Redirect("/again".into()), 11, "redirects more than 10 times"),
        (|| Reply::Redirect("file:///".into()), 1, "no http or https address"),
    ];
    for (reply, requests, words) in cases {
        server.on_request(move |_| reply());
        mirror.run("").exits(1).says(words);
        assert_eq!(server.take_requests().len(), requests);
    }
    server.on_request(|_| Reply::Status(403));
    mirror.run("").exits(2).says("403 Forbidden").says("its token");
    server.on_request(|request| Reply::Status(if request.path.ends_with("repomd.xml") { 503 } else { 403 }));
    mirror.run("--retry-for 0").exits(1).says("503").never_says("403 Forbidden");
    server.on_request(|_| Reply::Status(401));
    mirror.verify(&format!("--out {}", server.url())).exits(1).says("401").says("--credentials");

    for (url, words) in [("http://me:hunter2/@127.0.0.1:1", "%2F"), ("127.0.0.1:1/rocm?token=hunter2", "`https://`")] {
        mirror.url = url.into();
        mirror.run("").exits(2).says(words).never_says("hunter2");
    }
}

#[test]
fn a_name_that_does_not_exist_is_not_waited_for() {
    require!("root");
    let mirror = Mirror::of("", &built().join("key.asc"));
    // With no network, and only /etc/hosts to look names up in.
    mirror.machine.file("nsswitch.conf", "hosts: files\n");
    let script = r#"mount --bind nsswitch.conf /etc/nsswitch.conf
        no_proxy='*' NO_PROXY='*' "$0" mirror http://mistyped.localhost --trust trusted.asc --out out"#;
    let mut command = sh(r#"unshare --net --mount sh -ec "$@""#);
    let run = command.arg(script).arg(binary()).current_dir(mirror.machine.root()).run();
    run.exits(1).says("failed to lookup").says("check the address").never_says("trying again");
}
