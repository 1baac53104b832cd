//! What the page offers and shows.

use serde_json::json;

use super::browser::{self, Browser, CONTROL, DOWN, ENTER, OTHER_HOST, RIGHT, TAB};
use crate::harness::{Execute, Repo, Server, Workspace, available, key, sh};

const TEXT: &str = "</script><b id=bold>bold</b> <!-- &amp; $& @BASE@";

const GPUS: &str = r#"
[gpus]
mi250 = { name = "MI250", family = "instinct", target = "gfx90a" }
mi300x = { name = "MI300X", family = "instinct", target = "gfx942" }
rx7900 = { name = "RX <i id=bold>7900</i>", family = "radeon", target = "gfx1100", distros = ["rhel"] }
"#;

/// gfx90a is not built for SLES, and the nightly channel has one cell.
fn repo() -> Repo {
    let workspace = Workspace::with_matrix(&["gfx90a", "gfx942", "gfx1100"], &["debian12", "rhel8", "rhel9", "sles15"]);
    let matrix = "arch-matrix.toml";
    workspace.replace(matrix, "[matrix]", "[matrix]\nexclude = [{ target = \"gfx90a\", distro = \"sles\" }]");
    workspace.replace(matrix, "[product]", &format!("[product]\nnotice = '{TEXT}'")).matrix(GPUS);
    workspace.per_target("tuner").prebuilt("notes", &[("share/notes.txt", "hello")]);
    workspace.replace("recipes/notes.toml", "The notes of a test", TEXT);
    let repo = Repo::of(workspace);
    repo.rockpkg("build").ok();
    repo.rockpkg("build --channel nightly --date 2026-12-25 --gfx gfx942 --distro rhel9").ok();
    repo
}

#[test]
fn the_page_offers_what_is_published_and_supported() {
    if !browser::is_available() || !available(&["gpg", "curl"]) {
        return;
    }
    let repo = repo();
    let (server, browser) = (Server::start(&repo.out()), Browser::start());
    let elsewhere = server.url().replace("127.0.0.1", OTHER_HOST);
    for check in [only_supported_ways, the_address_keeps_the_choice, the_tables_and_the_key, a_phone_in_the_dark] {
        browser.open(&server.url());
        check(&browser, &repo);
        browser.assert_no_errors();
    }
    // Only the first may use the clipboard object.
    for url in [server.url(), elsewhere] {
        browser.open(&url);
        the_keyboard_alone(&browser);
    }
    assert!(server.take_requests().iter().all(|request| request.path.is_empty()), "the page needs no other file");

    browser.open(&format!("file://{}/index.html#method=tarball", repo.out().display()));
    let unpack = [browser.text("#commands-add"), browser.text("#commands-install")].join("\n");
    sh(&format!("{unpack}\ncat */share/notes.txt")).current_dir(repo.root()).run().ok().says("hello");
    browser.assert_no_errors();
}

fn only_supported_ways(browser: &Browser, _: &Repo) {
    assert_eq!(browser.options("family"), ["instinct", "radeon"]);
    assert_eq!(browser.options("gpu"), ["mi250", "mi300x"]);
    assert_eq!(browser.options("distribution"), ["debian", "rhel"]);
    browser.pick("gpu=mi300x distribution=sles");
    assert_eq!(browser.options("method"), ["zypper", "tarball", "pip"]);
    assert_eq!(browser.options("channel"), ["stable"]);
    browser.pick("distribution=rhel distro=rhel9 channel=nightly");
    assert!(browser.text("#commands-add").contains("/nightly/rhel9/"));
    browser.pick("distro=rhel8");
    assert_eq!(browser.chosen(), "instinct mi300x rhel rhel8 dnf stable");
    browser.pick("distribution=debian family=radeon");
    assert_eq!(browser.options("distribution"), ["rhel"]);
    assert!(browser.text("#commands-install").contains("amdrocm-tuner7.14-gfx1100"));
    assert_eq!(browser.text("option"), "RX <i id=bold>7900</i> (gfx1100)");
    assert_eq!(browser.value("document.getElementById('bold')"), json!(null));
}

fn the_address_keeps_the_choice(browser: &Browser, _: &Repo) {
    browser.pick("gpu=mi300x distribution=rhel distro=rhel8 method=pip");
    let (address, commands) = (browser.value("location.href"), browser.text("#steps"));
    let address = address.as_str().unwrap();
    browser.open(address);
    assert_eq!((&*browser.chosen(), browser.text("#steps")), ("instinct mi300x rhel rhel8 pip stable", commands));
    let page = address.split('#').next().unwrap();
    browser.open(&format!("{page}#gpu=rx7900&distro=rhel8"));
    assert_eq!(browser.chosen(), "radeon rx7900 rhel rhel8 dnf stable");
    browser.open(&format!("{page}#gpu=mi250&distro=sles15&method=zypper&with=unknown&channel=%"));
    assert_eq!(browser.chosen(), "instinct mi250 debian debian12 apt stable");
}

fn the_tables_and_the_key(browser: &Browser, repo: &Repo) {
    let rows = |table: &str| -> Vec<String> {
        browser.texts(&format!("{table} tbody tr")).iter().map(|row| row.replace('\t', " ")).collect()
    };
    assert_eq!(rows("#grid"), ["gfx90a ✓ ✓ ✓ – ✓ ✓", "gfx942 ✓ ✓ ✓ ✓ ✓ ✓", "gfx1100 ✓ ✓ ✓ ✓ ✓ ✓"]);
    assert_eq!(rows("#packages").len(), repo.listed("--channel stable --distro debian12").len());
    browser.click("#search");
    browser.press(&["B", "o", "l", "d", " ", "7", ".", "1"]);
    let package = repo.published("stable/debian12", "amdrocm-notes7.14_*");
    let size = package.metadata().unwrap().len();
    let size = if size < 1024 { format!("{size} B") } else { format!("{:.1} KiB", size as f64 / 1024.0) };
    assert_eq!(rows("#packages"), [format!("amdrocm-notes7.14 7.14.0-1 {size} {TEXT}")]);
    let link = browser.value("decodeURIComponent(document.querySelector('#packages a').pathname.slice(1))");
    assert_eq!(repo.out().join(link.as_str().unwrap()), package);
    assert_eq!(browser.text(".notice"), TEXT);

    let show = r#"gpg --homedir "$1" --show-keys --with-colons "$2" | awk -F: '$1 == "fpr" { print $10; exit }'"#;
    let fingerprint = sh(show).arg(repo.root()).arg(key()).run().ok().stdout;
    assert_eq!(browser.text("#keys code").replace(' ', ""), fingerprint.trim());
    assert!(browser.text("#keys").contains("does not expire"));
}

fn a_phone_in_the_dark(browser: &Browser, _: &Repo) {
    let brightness = || browser.value(r"+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]").as_u64();
    assert!(brightness().unwrap() > 200);
    browser.emulate("setEmulatedMedia", json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] }));
    assert!(brightness().unwrap() < 50);
    browser.emulate(
        "setDeviceMetricsOverride",
        json!({ "width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": true }),
    );
    assert_eq!(browser.value("document.documentElement.scrollWidth"), 340);
    browser.emulate("clearDeviceMetricsOverride", json!({}));
}

fn the_keyboard_alone(browser: &Browser) {
    browser.press(&[TAB, TAB, DOWN, TAB, RIGHT, TAB, RIGHT, TAB, RIGHT, ENTER]);
    assert_eq!(browser.chosen(), "instinct mi300x rhel rhel8 tarball stable");
    browser.press(&[TAB, TAB, TAB, ENTER]);
    browser.click("#search");
    browser.press(&[&format!("{CONTROL}v")]);
    let pasted = browser.value("document.getElementById('search').value");
    assert_eq!(pasted, browser.text("#commands-install").replace('\n', " "));
}

#[test]
fn the_page_gives_the_day_that_the_key_expires() {
    if !browser::is_available() || !available(&["gpg", "curl"]) {
        return;
    }
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    let generate = ["key", "generate", "--name", "A <a@example.org>", "--bits", "2048", "--expires", "3y"];
    workspace.keyless().args(generate).args(["--output", "secret.asc"]).run().ok();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]);
    workspace.keyless().args(["build", "--key", "secret.asc"]).run().ok();
    let browser = Browser::start();
    browser.open(&format!("file://{}/index.html", workspace.out().display()));
    let show =
        r#"date -u +%F -d @"$(gpg --homedir . --show-keys --with-colons repo-out/key.asc | grep ^pub | cut -d: -f7)""#;
    let day = sh(show).current_dir(workspace.root()).run().ok().stdout;
    assert!(browser.text("#keys").contains(&format!("expires on {}", day.trim())), "{}", browser.text("#keys"));
    assert_eq!(browser.text("#commands-install"), "sudo apt install amdrocm-notes7.14");
    browser.assert_no_errors();
}
