//! The manual's nginx snippet, run by the real nginx.

use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use super::serving::{
    assert_caches_are_told_right, assert_nothing_leaks, assert_ranges_and_conditions_hold, with_secrets,
};
use super::support::{Mirror, Serving, built};
use crate::harness::reserve_ports;
use crate::harness::{Execute, Manager, require, tools, web};

const MANUAL: &str = include_str!("../../../docs/mirrors.md");

#[test]
fn the_manuals_nginx_snippet_serves_as_serve_does() {
    let nginx = tools::program("nginx", "nginx/usr/sbin/nginx");
    require!(&nginx, "curl");
    let (site, address) = (with_secrets(), format!("127.0.0.1:{}", reserve_ports(1)));
    let snippet = MANUAL.split("```nginx\n").nth(1).unwrap().split("```").next().unwrap();
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;")).concat();
    let head = "daemon off; master_process off; pid nginx.pid; events {}";
    site.file("nginx.conf", format!("{head}\nhttp {{ access_log off; {folders}\n{snippet}}}"));
    site.replace("nginx.conf", "listen 80;", &format!("listen {address};"));
    site.replace("nginx.conf", "/srv/rocm", site.out().to_str().unwrap());
    assert_eq!(snippet.matches("listen ").count(), 1, "only loopback may be bound");

    let command = || {
        let mut command = Command::new(&nginx);
        command.args(["-e", "error.log", "-c", "nginx.conf", "-p"]).arg(site.root());
        command
    };
    command().arg("-t").run().ok();
    let mut serving = Serving { process: command().spawn().unwrap(), url: format!("http://{address}") };
    while TcpStream::connect(&address).is_err() {
        assert!(serving.process.try_wait().unwrap().is_none(), "{}", site.read("error.log"));
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_nothing_leaks(&site, &serving.url);
    assert_caches_are_told_right(&site, &serving.url);
    assert_ranges_and_conditions_hold(&site, &serving.url);

    let key = built().join("key.asc");
    Mirror::of(&serving.url, &key).run("").ok();
    require!("root", "apt-get");
    let refill = Mirror { machine: site, url: built().display().to_string() };
    refill.machine.file("trusted.asc", fs_err::read(key).unwrap());
    refill.run(&format!("--base-url {}", serving.url)).ok();
    web::client(Manager::Apt, &serving.url, "amdrocm").install(&["amdrocm-krylov"]).ok();
}
