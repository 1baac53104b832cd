//! `/healthz` and `/metrics`, judged by promtool.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::support::{get, metrics, serve, site};
use crate::harness::{Execute, Foreign, Repo, Serving, Workspace, require, sh, tools, tree, wait_until};
use crate::mirror::support::built;

const DAY: f64 = 86_400.0;

fn starting_with(metrics: &BTreeMap<String, f64>, start: &str) -> Vec<f64> {
    metrics.iter().filter(|(name, _)| name.starts_with(start)).map(|(_, value)| *value).collect()
}

#[test]
fn traffic_is_counted_under_labels_that_no_client_chooses() {
    let site = site();
    let serving = Serving::start(&site.out());
    assert_eq!(["/small", "/small", "/one", "/healthz"].map(|path| get(&serving, path).0), [200, 200, 404, 200]);
    let first = metrics(&serving);
    let names =
        [r#"http_requests_total{code="200"}"#, r#"http_requests_total{code="404"}"#, "http_response_bytes_total"];
    assert_eq!(names.map(|name| first[name]), [3.0, 1.0, 23.0]);
    get(&serving, "/two");
    assert!(metrics(&serving).keys().eq(first.keys()));
    wait_until("only the scrape is connected", || metrics(&serving)["http_connections"] == 1.0);

    // As when its disk is no longer mounted.
    fs_err::remove_file(site.out().join(".mirror.json")).unwrap();
    assert_eq!(get(&serving, "/healthz").0, 503);
    for name in ["healthz", "metrics"] {
        site.file(format!("repo-out/{name}"), "upstream's");
        assert_eq!(get(&serving, &format!("/{name}")), (200, "upstream's".into()));
    }
}

#[test]
fn a_channels_age_and_the_keys_time_left_follow_the_state_which_is_read_only_when_it_changes() {
    require!("dpkg-deb", "faketime", "strace");
    let repo = Repo::new();
    let deb = repo.deb(Foreign::new("tool", "1-1"));
    let script = r#"
        faketime -f -10d "$1" key generate --name 'Test <test@example.org>' --bits 2048 --expires 40d
        faketime -f -3d "$1" repo add "$2" --distro debian12"#;
    sh(script).arg(crate::harness::binary()).arg(&deb).current_dir(repo.root()).run().ok();
    let serving = serve(&repo, "strace -D -f -qq -o trace -e trace=openat", "--access-log log");
    let days =
        |start: &str| Vec::from_iter(starting_with(&metrics(&serving), start).iter().map(|age| (age / DAY).round()));
    assert_eq!(days(r#"channel_age_seconds{repository=".",channel="stable"}"#), [3.0]);
    assert_eq!(days("key_remaining_seconds"), [30.0]);
    assert_eq!(repo.read("trace").matches("state/repository").count(), 1);

    repo.rockpkg_keyless(&format!("repo add {} --distro debian12 --channel nightly", deb.display())).ok();
    assert_eq!(days("channel_age_seconds"), [0.0, 3.0]);
    assert_eq!(starting_with(&metrics(&serving), "repository_readable"), [1.0]);
    repo.file("repo-out/nightly/state/head", "damaged");
    assert_eq!((days("channel_age_seconds"), get(&serving, "/healthz").0), (vec![3.0], 200));
    assert_eq!(starting_with(&metrics(&serving), "repository_readable"), [0.0]);
}

#[test]
fn each_mirror_in_a_folder_shows_when_it_last_ran_and_how_old_its_index_is() {
    require!(&tools::promtool());
    let site = Workspace::empty();
    tree::copy(&built(), &site.path("up"));
    let mirror = |out: &str, words: &str| {
        site.command().args(["mirror", "--trust", "up/key.asc", "--out", out]).args(words.split(' ')).run()
    };
    mirror("repo-out/whole", "up").ok();
    mirror("repo-out/a/\"b\\", "up/stable/debian12 --suite stable").ok();
    mirror("repo-out/part", "up amdrocm-notes --distro debian12").ok();
    // It has no date, and so no age.
    let checksum = tree::sha256(&site.file("flat/Packages", "").path("flat/Packages"));
    site.file("flat/Release", format!("SHA256:\n {checksum} 0 Packages\n"));
    site.run("mirror flat --suite ./ --unsigned --out repo-out/undated".split(' ')).ok();
    let serving = Serving::start(&site.out());
    site.file("scraped", get(&serving, "/metrics").1);
    sh(r#""$1" check metrics <scraped"#).arg(tools::promtool()).current_dir(site.root()).run().ok();

    let found = metrics(&serving);
    let upstream_age = found[r#"channel_age_seconds{repository="whole",channel="stable"}"#];
    let ages = starting_with(&found, "mirror_index_age_seconds");
    assert!(ages.len() == 3 && ages.iter().all(|age| (age - upstream_age).abs() < 10.0), "{found:#?}");
    assert!(found.contains_key(r#"mirror_index_age_seconds{repository="a/\"b\\",upstream="stable"}"#), "{found:#?}");
    assert_eq!(starting_with(&found, "mirror_last_success").len(), 4);
    assert_eq!(starting_with(&found, "key_remaining_seconds"), [f64::INFINITY; 2]);

    let last_success =
        || metrics(&serving)[r#"mirror_last_success_timestamp_seconds{repository="whole",upstream="default"}"#];
    let stamp = std::fs::File::open(site.out().join("whole/.updated/default")).unwrap();
    let first = last_success();
    stamp.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1000)).unwrap();
    mirror("repo-out/whole", "up --dry-run").ok();
    mirror("repo-out/whole", "gone").fails();
    assert_eq!(last_success(), 1000.0);
    mirror("repo-out/whole", "up").ok().says("Copied 0 files");
    assert!(last_success() >= first && first > 1000.0);
}
