//! `mirror --config`

use serde_json::{Value, json};

use super::support::{metrics, serve_command};
use crate::harness::{Execute, Run, Server, Serving, Workspace, other_key, rockpkg, tree};
use crate::mirror::support::{built, public};

/// Has the upstream in `up`, its key in `etc`, and the file there too. Commands start elsewhere.
fn site(file: &str) -> Workspace {
    let site = Workspace::empty();
    site.symlink("up", built()).file("etc/up.asc", fs_err::read(built().join("key.asc")).unwrap());
    site.file("etc/site.asc", fs_err::read(other_key()).unwrap()).file("etc/mirrors.toml", file);
    site
}

fn update(site: &Workspace, words: &str) -> Run {
    site.keyless().args(["mirror", "--config", "etc/mirrors.toml"]).args(words.split_whitespace()).run()
}

fn results(run: &Run) -> Value {
    run.json()["mirrors"].as_array().unwrap().iter().map(|entry| json!([entry["name"], entry["ok"]])).collect()
}

#[test]
fn all_are_updated_past_those_that_fail_and_each_is_reported() {
    let server = Server::start(&built());
    let (url, closed) = (server.url(), crate::harness::reserve_ports(1));
    let site = site(&format!(
        r#"
        [defaults]
        out = "../srv"
        base-url = "http://127.0.0.1:1/pub/"
        trust = "up.asc"
        retry-for = 0

        [mirrors.whole]
        url = "{url}"

        [mirrors.down]
        url = "http://user:classified@127.0.0.1:{closed}/x?token=classified"

        [mirrors.lost]
        url = "{url}"
        credentials = "user:classified"

        [mirrors.apt]
        url = "../up/stable/debian12"
        suite = "stable"
        out = "../srv/others/apt"

        [mirrors.part]
        url = "{url}"
        packages = ["amdrocm-notes"]
        distro = "debian12"
        key = "site.asc"
        "#
    ));
    let expected = json!([["whole", true], ["down", false], ["lost", false], ["apt", true], ["part", true]]);
    let dry = update(&site, "--dry-run --json").exits(1).json_is("/mirrors/0/dry_run", true);
    assert_eq!(results(&dry), expected);
    assert!(public(&site.path("srv")).keys().all(|path| !path.ends_with(".deb") && !path.contains(".updated")));

    let run = update(&site, "--json").exits(1).never_says("classified").stderr_has("2 of 5 upstreams failed");
    assert_eq!(results(&run), expected);
    run.json_is("/mirrors/2/error/line", 16).json_is("/mirrors/4/changes/0/added/0/name", "amdrocm-notes");
    for folder in ["whole", "part"] {
        site.keyless().args(["verify", "--out"]).arg(site.path("srv").join(folder)).run().ok();
        let config = tree::find(&site.path("srv").join(folder), "*.sources").remove(0);
        assert!(site.read(config).contains(&format!("URIs: http://127.0.0.1:1/pub/{folder}/stable/")));
    }
    assert!(site.path("srv/others/apt/dists/stable/InRelease").exists());

    let found = metrics(&Serving::start(&site.path("srv")));
    let has_run = |(folder, name): (&str, &str)| {
        found[&format!(r#"mirror_last_success_timestamp_seconds{{repository="{folder}",upstream="{name}"}}"#)] > 0.0
    };
    let listed = [("whole", "whole"), ("others/apt", "apt"), ("part", "part"), ("down", "down"), ("lost", "lost")];
    assert_eq!(listed.map(has_run), [true, true, true, false, false]);

    server.take_requests();
    update(&site, "apt").ok().stdout_has("[apt] Copied 0 files").stdout_has("apt ok").never_says("whole");
    assert!(server.take_requests().is_empty());
    // Alone, this mistake would exit 2.
    update(&site, "lost apt").exits(1).stdout_has("lost failed apt ok").stderr_has("`credentials` names no file");
    update(&site, "aptt").exits(2).says("did you mean `apt`?");
    update(&site, "--gfx gfx942").exits(2).says("`--gfx` cannot be used with `--config`");
}

#[test]
fn the_command_line_overrides_the_file_and_the_file_takes_over_a_mirror_made_without_it() {
    let table = "[mirrors.apt]\nurl = '../up/stable/debian12'\nsuite = 'stable'\ntrust = ['up.asc']";
    let site = site(&format!("[defaults]\nout = 'unused'\ndry-run = true\n{table}\ndry-run = false"));
    update(&site, "--out srv --dry-run").ok().says("Would copy").says("to srv/apt");
    let alone = "mirror up/stable/debian12 --suite stable --trust etc/up.asc --out srv/apt";
    site.keyless().args(alone.split(' ')).run().ok();
    update(&site, "--out srv").ok().says("Copied 0 files");
    assert_eq!(Vec::from_iter(tree::listing(&site.path("srv/apt/.updated")).into_keys()), ["apt"]);
    assert!(!site.path("etc/unused").exists());
}

#[test]
fn a_mistake_points_at_its_line_shows_no_secret_and_stops_all() {
    let site = site("");
    let good = "[defaults]\nout = '../srv'\n[mirrors.good]\nurl = '../up'\ntrust = 'up.asc'\n";
    let url = "url = 'http://user:classified@127.0.0.1:1/x?token=classified'";
    // The lines after `[mirrors.a]`, which is line 6; the line at fault; and words of the error.
    let cases = [
        (format!("{url}\ntrsut = 'up.asc'"), 8, "did you mean `trust`?"),
        (format!("{url}\ngrace = 'soon'\nsign-command = 'sign --pin classified'"), 8, "`soon` is not a length of time"),
        (format!("{url}\ngfx = [\n  'gfx942',\n  'gfx924',\n]"), 10, "10 │ 'gfx924'"),
        (format!("{url}\nallow-older = 'perhaps' # classified"), 8, "must be true or false"),
        (format!("{url}\nlatest = 0"), 8, "`latest`: "),
        (format!("{url}\nsuite = ''"), 8, "`suite` is empty"),
        (url.into(), 6, "it lacks `trust`"),
        (format!("{url}\nunsigned = true\nclient-key = 'site.asc'"), 6, "it lacks `client-cert`"),
        ("# url = 'http://classified@127.0.0.1:1'\ntrust = 'up.asc'".into(), 6, "it lacks `url`"),
        ("password = 'classified'".into(), 7, "unknown key `password`"),
        ("password: classified".into(), 7, "not valid TOML"),
        (url.trim_end_matches('\'').into(), 7, "not valid TOML"),
        ("credentials = { user = 'me', password = 'classified' }".into(), 7, "must be a string"),
        ("client-key = '''\nclassified\nclassified=\n'''".into(), 7, "control character"),
        ("base-url = 'http://me:classified@127.0.0.1:1'".into(), 7, "with no user"),
        (format!("{url}\nunsigned = true\n[mirrors.'../b']"), 9, "cannot name an upstream"),
        (format!("{url}\nunsigned = true\nout = '.'"), 6, "would be served"),
    ];
    for (lines, line, words) in cases {
        site.file("etc/mirrors.toml", format!("{good}[mirrors.a]\n{lines}\n"));
        update(&site, "good --json").exits(2).says(words).never_says("classified").json_is("/error/line", line);
    }
    assert!(!site.path("srv").exists());
}

#[test]
fn only_upstreams_that_leave_each_other_alone_may_share_a_folder() {
    let site = site("");
    site.symlink("link", "srv").file("srv/other", "");
    let cases = [
        ("suite = 'a'", "suite = 'b'", None),
        ("channel = 'stable'", "channel = 'nightly'", None),
        ("distro = 'rhel9'", "distro = 'debian12'", None),
        ("packages = 'a'", "packages = 'a'\nurl = 'other'", None),
        ("", "out = '../srv/ab'", None),
        ("", "out = '../link/./a/'", Some("do not name two suites")),
        ("suite = 'a'", "suite = 'a'", Some("do not name two suites")),
        ("suite = 'a'", "suite = 'b'\nurl = 'other'", Some("two upstreams")),
        ("suite = 'a'", "suite = 'b'\nbase-url = 'http://127.0.0.1:1'", Some("`base-url` differs")),
        ("", "gfx = 'gfx942'", Some("the other a part")),
        ("packages = 'a'", "packages = 'b'", Some("the same indexes")),
        ("distro = 'rhel9'", "distro = 'debian12'\nkey = 'site.asc'", Some("two keys")),
        ("", "out = '../srv/a/b'", Some("inside the other")),
        ("out = 's3://b/p/'", "out = 's3://b/p/q'", Some("inside the other")),
    ];
    for (first, second, collision) in cases {
        let defaults = "[defaults]\nurl = '../up'\ntrust = 'up.asc'";
        let table = |keys: &str| if keys.contains("out =") { keys.into() } else { format!("out = '../srv/a'\n{keys}") };
        site.file(
            "etc/mirrors.toml",
            format!("{defaults}\n[mirrors.a]\n{}\n[mirrors.b]\n{}", table(first), table(second)),
        );
        // The file is checked before the names are, so nothing runs.
        update(&site, "neither").exits(2).says(collision.unwrap_or("no upstream `neither`"));
    }
}

#[test]
fn every_flag_has_a_key_in_the_schema() {
    let schema = rockpkg().args(["schema", "mirrors"]).run().ok().json();
    let keys = schema["properties"]["defaults"]["properties"].as_object().unwrap();
    let help = rockpkg().args(["mirror", "-h"]).run().ok().stdout;
    let flags = help.lines().filter_map(|line| line.get(6..)?.strip_prefix("--")?.split(' ').next());
    let without_key = Vec::from_iter(flags.filter(|flag| !keys.contains_key(*flag)));
    assert_eq!(without_key, ["config", "help", "cache", "jobs", "offline", "locked", "verbose", "json"]);
    assert!(keys.values().all(|key| key["description"].is_string()));
    assert_eq!([&keys["packages"]["type"], &keys["unsigned"]["type"]], ["array", "boolean"]);
}

#[test]
fn a_folder_that_is_refused_for_holding_other_files_does_not_become_public() {
    let site = site("[mirrors.rocm]\nurl = '../up'\ntrust = 'up.asc'\nout = '../repo-out/intranet'\n");
    site.file("repo-out/intranet/index.html", "classified");
    update(&site, "").exits(1).says("index.html");
    serve_command(&site, "", "").run().exits(2).says("no rockpkg repository");
}
