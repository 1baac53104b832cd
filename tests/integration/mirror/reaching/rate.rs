//! `--limit-rate`. Only a lower bound on time is tested.

use std::time::Instant;

use crate::harness::Server;
use crate::mirror::support::{Mirror, built};

#[test]
fn all_downloads_share_one_rate() {
    let server = Server::start(&built());
    for url in [server.url(), built().display().to_string()] {
        let mirror = Mirror::of(url, &built().join("key.asc"));
        mirror.run("--limit-rate fast").exits(2).says("500M");
        let bytes = mirror.run("--limit-rate 0 --dry-run --json").ok().json()["copied_bytes"].as_u64().unwrap();
        let (kib, started) = (bytes / 1024 / 4, Instant::now());
        mirror.run(&format!("--limit-rate {kib}k")).ok();
        assert!(kib > 0 && started.elapsed().as_secs() >= 3, "{bytes} bytes in {:?}", started.elapsed());
        mirror.verify("").ok();
    }
}
