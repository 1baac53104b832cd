//! The access log, judged by GoAccess.

use std::io::read_to_string;
use std::process::{Command, Stdio};

use rustix::process::Signal;

use super::support::{Connection, LARGE, get, metrics, serve, serve_command, site};
use crate::harness::{Execute, Serving, require, tools, tree, wait_until};

#[test]
fn each_request_is_one_line_that_a_log_tool_reads_and_that_holds_no_secret() {
    let goaccess = tools::program("goaccess", "goaccess/usr/bin/goaccess");
    require!(&goaccess);
    let site = site();
    let mut serving = Serving::spawn(serve_command(&site, "", "").stderr(Stdio::piped()));
    let mut client = Connection::to(&serving);
    let requests: [&[u8]; 4] = [
        b"GET /small?token=secret HTTP/1.1\r\nReferer: http://u:secret@test/a@b?secret\r\nUser-Agent: apt/3",
        b"GET http://u:secret@test/small HTTP/1.1\r\nAuthorization: Bearer secret\r\nRange: bytes=1-2",
        b"GET /a%0Ab HTTP/1.1\r\nUser-Agent: \" 200 1 \"\\\t\x9b2J",
        &[b"GET /", &[b'a'; 9000][..], b" HTTP/1.1\r\nUser-Agent: ", &[0xff; 9000]].concat(),
    ];
    assert_eq!(requests.map(|head| client.send([head, b"\r\n\r\n"].concat()).answer().0), [200, 206, 404, 404]);
    client.ask("/large").head();
    drop(client);
    serving.signal(Signal::TERM);
    let log = read_to_string(serving.process.stderr.take().unwrap()).unwrap();
    assert_eq!(read_to_string(serving.process.stdout.take().unwrap()).unwrap(), "");

    let lines = Vec::from_iter(log.lines().map(|line| line.split_once(" +0000] ").unwrap().1));
    let expected = [
        r#""GET /small HTTP/1.1" 200 5 "http://test/a@b" "apt/3""#,
        r#""GET /small HTTP/1.1" 206 2 "-" "-""#,
        r#""GET /a%0Ab HTTP/1.1" 404 10 "-" "\x22 200 1 \x22\x5C\x09\x9B2J""#,
    ];
    assert_eq!(lines[..3], expected);
    let cut_short: u64 = lines[4].split(' ').nth(4).unwrap().parse().unwrap();
    assert!(cut_short < LARGE && log.starts_with("127.0.0.1 - - [") && !log.contains("secret"), "{log}");

    site.file("log", &log);
    let mut command = Command::new(goaccess);
    let libraries = tree::find(tools::unpacked("goaccess").as_ref(), "libmaxminddb.*");
    command.envs(libraries.first().map(|library| ("LD_LIBRARY_PATH", library.parent().unwrap())));
    let report =
        command.args(["--no-global-config", "--log-format=COMBINED", "-o", "json"]).arg(site.path("log")).run();
    report.ok().json_is("/general/valid_requests", 5).json_is("/general/bandwidth", 27 + cut_short);
}

#[test]
fn a_log_file_is_appended_to_and_may_be_rotated_with_or_without_a_signal() {
    let site = site();
    serve_command(&site, "", "--access-log repo-out/log").run().exits(2).says("inside the folder that is served");
    serve_command(&site, "", "--access-log absent/log").run().exits(2).says("absent/log");
    site.file("log", "earlier\n");
    let serving = serve(&site, "", "--access-log log");
    let logs = |path: &str| {
        get(&serving, path);
        wait_until(path, || site.path("log").exists() && site.read("log").contains(path));
    };
    logs("/first");
    fs_err::rename(site.path("log"), site.path("log.1")).unwrap();
    logs("/second");
    serving.signal(Signal::HUP);
    site.file("log", "");
    logs("/third");
    assert!(site.read("log.1").starts_with("earlier\n") && site.read("log").starts_with("127.0.0.1 "));
    assert_eq!(["log.1", "log"].map(|file| site.read(file).lines().count()), [2, 1]);
}

#[test]
fn a_reader_that_stalls_stops_neither_serving_nor_stopping() {
    let site = site();
    let mut serving = Serving::spawn(serve_command(&site, "", "").stderr(Stdio::piped()));
    let (mut client, hidden) = (Connection::to(&serving), format!("/.{}", "x".repeat(100)));
    for _ in 0..55 {
        client.send(format!("GET {hidden} HTTP/1.1\r\n\r\n").repeat(100));
        (0..100).for_each(|_| assert_eq!(client.answer().0, 404));
    }
    assert!(metrics(&serving)["access_log_dropped_lines_total"] > 0.0);
    serving.signal(Signal::TERM);
    assert!(serving.process.wait().unwrap().success());
}
