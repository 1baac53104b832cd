//! The page by keyboard, with the browser's history, on a phone and without JavaScript.

use serde_json::json;

use super::browser::{Browser, CONTROL, DOWN, ENTER, LEFT, OTHER_HOST, RIGHT, SHIFT, TAB, require_browser};
use super::support::{TEXT, site};
use crate::harness::{Execute, Server, require, rockpkg, scratch, sh};

fn search(browser: &Browser, words: &str) {
    browser.click("#search");
    browser.press(&[&format!("{CONTROL}a")]);
    browser.press(&Vec::from_iter(words.split_inclusive(|_| true)));
}

#[test]
fn the_keyboard_loses_no_choice_and_back_undoes_the_last() {
    let (browser, server) = (require_browser!(), Server::start(&site()));
    // Only the first may use the clipboard object.
    for url in [server.url(), server.url().replace("127.0.0.1", OTHER_HOST)] {
        browser.open(&url);
        browser.press(&[TAB, TAB, TAB, TAB, DOWN, TAB, RIGHT, TAB, RIGHT, TAB, RIGHT, RIGHT, ENTER]);
        assert_eq!(browser.chosen(), "stable 7.14 instinct mi300x rhel rhel8 tarball default");
        browser.press(&[TAB, TAB, TAB, ENTER]);
        browser.click("#search");
        browser.press(&[&format!("{CONTROL}v")]);
        assert_eq!(browser.value("search.value"), browser.text("#commands-install").replace('\n', " "));
    }

    browser.open(&format!("{}#gpu=mi300x&distro=sles15&product=hpc&with=amdrocm-profiler", server.url()));
    let start = "stable 7.14 instinct mi300x sles sles15 zypper hpc amdrocm-profiler";
    browser.press(&[TAB, RIGHT]);
    assert_eq!(browser.chosen(), "nightly 7.14 instinct mi300x rhel rhel9 dnf hpc amdrocm-profiler");
    let note = "Release: SLES 15 is not offered with the other choices. These commands are for RHEL 9.";
    assert_eq!(browser.unmet(), [note]);
    browser.press(&[RIGHT, RIGHT]);
    assert_eq!(browser.chosen(), start);
    // Once around the families, the distributions and the methods.
    for (tabs, options) in [(2, 4), (2, 4), (2, 8)] {
        browser.press(&[vec![TAB; tabs], vec![LEFT; options]].concat());
        assert_eq!(browser.chosen(), start);
    }

    browser.press(&[RIGHT, RIGHT]);
    assert_eq!(browser.chosen(), "stable 7.14 instinct mi300x sles sles15 tarball default");
    browser.back();
    browser.back();
    assert_eq!((&*browser.chosen(), browser.value("document.activeElement.name")), (start, json!("method")));
    browser.pick("family=radeon distro=rhel8");
    browser.back();
    assert_eq!(browser.chosen(), "stable 7.14 radeon rx7900 rhel rhel9 dnf hpc amdrocm-profiler");
    browser.pick("family=instinct");
    assert_eq!(browser.chosen(), start);
    browser.assert_no_errors();
}

#[test]
fn a_search_finds_versions_and_gpus_and_agrees_with_its_box_after_back() {
    let (browser, server) = (require_browser!(), Server::start(&site()));
    browser.open(&server.url());
    let all = browser.rows("#packages").len();
    search(&browser, "Bold 7.14.0-1 profiler7");
    let link = browser.value("decodeURIComponent(document.querySelector('#packages a').pathname.slice(1))");
    let size = site().join(link.as_str().unwrap()).metadata().unwrap().len();
    let size = if size < 1024 { format!("{size} B") } else { format!("{:.1} KiB", size as f64 / 1024.0) };
    assert_eq!(browser.rows("#packages"), [format!("amdrocm-profiler7.14 7.14.0-1 {size} {TEXT}")]);

    search(&browser, "MI300X 7.13.0");
    let found = ["amdrocm-hpc-sdk7.13-gfx942", "amdrocm-hpc7.13-gfx942", "amdrocm-tuner7.13-gfx942"];
    let state = || (browser.value("search.value"), browser.texts("#packages a"));
    assert_eq!(state(), (json!("MI300X 7.13.0"), found.map(String::from).into()));
    browser.visit(&format!("{}/?elsewhere", server.url()));
    browser.back();
    assert_eq!(state(), (json!("MI300X 7.13.0"), found.map(String::from).into()));
    browser.back();
    assert_eq!((state().0, state().1.len()), (json!(""), all));

    for method in ["apt", "tarball", "pip", "podman"] {
        browser.follow(&format!("method={method}&channel=snapshots/paper"));
        let links =
            browser.value("[...document.querySelectorAll('#packages a')].map(a => decodeURIComponent(a.pathname))");
        let is_there = |link: &serde_json::Value| site().join(&link.as_str().unwrap()[1..]).is_file();
        assert!(links[0].is_string() && links.as_array().unwrap().iter().all(is_there), "{links}");
    }
    browser.assert_no_errors();
}

/// The texts whose contrast with their background is below WCAG's 4.5.
const FAINT_TEXTS: &str = r"(() => {
    const light = color => color.match(/[\d.]+/g).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = shown => getComputedStyle(shown).backgroundColor.replace(/^rgba.*/, () => behind(shown.parentElement));
    return [...document.body.querySelectorAll('*')].filter(shown => shown.offsetParent && shown.innerText)
        .filter(shown => Math.abs(Math.log(light(getComputedStyle(shown).color) / light(behind(shown)))) < Math.log(4.5))
        .map(shown => shown.innerText);
})()";

/// The elements that reach past the screen's edge, or have to be scrolled sideways.
const CUT_OFF: &str = "[...document.body.querySelectorAll('*')]
    .filter(shown => shown.getBoundingClientRect().right > 340 || shown.matches('.scroll, pre') && shown.scrollWidth > shown.clientWidth)
    .map(shown => shown.outerHTML.slice(0, 80))";

const IS_FOCUS_COVERED: &str =
    "(box => document.elementFromPoint(box.left + 3, box.top + 3) !== document.activeElement)
    (document.activeElement.getBoundingClientRect())";

fn phone(browser: &Browser) {
    let screen = json!({ "width": 340, "height": 700, "deviceScaleFactor": 1, "mobile": true });
    browser.emulate("setDeviceMetricsOverride", screen);
}

#[test]
fn all_can_be_seen_in_light_and_dark_and_on_a_phone() {
    let browser = require_browser!();
    browser.open_file(&site());
    browser.follow("distro=rhel9&channel=rc");
    for (scheme, brightness) in [("light", 200..256), ("dark", 0..50)] {
        browser
            .emulate("setEmulatedMedia", json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }));
        let red = browser.value(r"+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]");
        assert!(brightness.contains(&red.as_u64().unwrap()));
        assert_eq!(browser.value(FAINT_TEXTS), json!([]), "{scheme}");
    }

    browser.value("document.querySelector('#packages tbody tr:last-child a').focus()");
    assert_ne!(browser.value("packages.parentElement.scrollTop"), 0);
    for _ in 1..browser.rows("#packages").len() {
        browser.press(&[&format!("{SHIFT}{TAB}")]);
        assert_eq!(browser.value(IS_FOCUS_COVERED), false, "{}", browser.text(":focus"));
    }

    phone(&browser);
    for link in ["distro=rhel9&gpu=a-name-that-is-much-too-long-for-any-gpu-and-for-one-line", "method=podman&gpu=all"]
    {
        browser.follow(link);
        assert_eq!(browser.value(CUT_OFF), json!([]), "{link}");
    }
    browser.assert_no_errors();
}

#[test]
fn without_javascript_each_publication_has_plain_commands() {
    require!("curl");
    let (browser, folder) = (require_browser!(), scratch());
    let server = Server::start(folder.path());
    let mut mirror = rockpkg();
    mirror.arg("mirror").arg(site()).arg("--trust").arg(site().join("key.asc")).arg("--out").arg(folder.path());
    mirror.args(["--base-url", &server.url()]).run().ok();
    browser.open(&format!("{}#channel=snapshots/paper&gpu=all", server.url()));
    let scripted = ["add", "install"].map(|step| browser.text(&format!("#commands-{step}"))).join("\n");

    browser.emulate("setScriptExecutionDisabled", json!({ "value": true }));
    phone(&browser);
    browser.open(&format!("{}#channel=snapshots/paper", server.url()));
    assert_eq!(browser.texts("nav a"), ["stable", "nightly", "snapshots/paper"]);
    let titles = browser.texts(":target h3");
    assert_eq!(titles, ["apt on debian12", "dnf on rhel8", "zypper on sles15", "podman", "tarball", "pip"]);
    assert!(browser.text(":target").contains("On rhel9, put that name in place of rhel8."));
    let commands = browser.texts(":target pre");
    assert_eq!(commands[0], scripted);
    let home = scratch();
    let unpacked = sh(&format!("{}\nls */share/tuner", commands[4])).current_dir(home.path()).run().ok();
    unpacked.says("7.13.0-multiarch").says("tuning-gfx90a.txt").says("tuning-gfx1100.txt");
    assert_eq!(
        browser.value("[...document.querySelectorAll('form, input, #bold')].filter(a => a.offsetParent)"),
        json!([])
    );
    assert_eq!(browser.value(CUT_OFF), json!([]));
}
