//! Chromium, driven through ChromeDriver on loopback with clicks and keys.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{available, find_program, reserve_ports, scratch};

/// The browser takes this name for loopback, but treats it as another machine's.
pub const OTHER_HOST: &str = "mirror.test";

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const LEFT: &str = "\u{e012}";
pub const RIGHT: &str = "\u{e014}";
pub const DOWN: &str = "\u{e015}";
pub const SHIFT: &str = "\u{e008}";
pub const CONTROL: &str = "\u{e009}";

pub fn is_available() -> bool {
    available(&["chromium", "chromedriver"])
}

/// Starts the browser, or leaves the test as `require!` does.
macro_rules! require_browser {
    () => {
        if $crate::page::browser::is_available() { $crate::page::browser::Browser::start() } else { return }
    };
}
pub(super) use require_browser;

pub struct Browser {
    driver: Child,
    http: reqwest::blocking::Client,
    session: String,
    home: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let (home, mut command) = (scratch(), Command::new("chromedriver"));
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home.path()).env("TMPDIR", home.path());
        let port = reserve_ports(1);
        let mut driver = command.arg(format!("--port={port}")).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("started successfully")), "ChromeDriver did not start on port {port}");
        let http = reqwest::blocking::Client::builder().no_proxy().timeout(None).build().unwrap();
        let mut browser = Self { driver, http, session: format!("http://127.0.0.1:{port}/session"), home };

        let resolver = format!("--host-resolver-rules=MAP {OTHER_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        let profile = format!("--user-data-dir={}/profile", browser.home.path().display());
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --no-proxy-server --window-size=1280,1000";
        // Its own menus are web pages too, and loading those costs more than ours.
        let bare = "--disable-extensions --disable-component-extensions-with-background-pages \
            --disable-field-trial-config --disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,\
            WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess";
        let flags = quiet
            .split(' ')
            .chain(bare.split(' '))
            .chain([&*resolver, &*profile])
            .chain(geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({ "binary": find_program("chromium"), "args": flags.collect::<Vec<_>>() });
        let wanted = json!({ "goog:chromeOptions": options, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let session = browser.post("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let answer = self.http.post(format!("{}{path}", self.session)).body(body.to_string());
        let answer = answer.send().unwrap();
        let (status, text) = (answer.status(), answer.text().unwrap());
        assert!(status.is_success(), "{path} {body}: {text}");
        serde_json::from_str::<Value>(&text).unwrap()["value"].take()
    }

    /// Loads a page afresh, even if only its fragment differs.
    pub fn open(&self, url: &str) {
        self.visit("about:blank");
        self.visit(url);
    }

    pub fn open_file(&self, repository: &Path) {
        self.open(&format!("file://{}/index.html", repository.display()));
    }

    pub fn visit(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    /// Goes to this fragment of the page that is open.
    pub fn follow(&self, fragment: &str) {
        self.value(&format!("location.hash = {}", json!(fragment)));
    }

    pub fn back(&self) {
        self.post("/back", json!({}));
    }

    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    /// Clicks each answer of a list like `gpu=mi300x method=apt`.
    #[track_caller]
    pub fn pick(&self, answers: &str) {
        for (name, value) in answers.split(' ').map(|answer| answer.split_once('=').unwrap()) {
            self.click(&format!("input[name={name}][value='{value}'], select[name={name}] [value='{value}']"));
        }
    }

    /// The keys of each chord go down together.
    pub fn press(&self, chords: &[&str]) {
        let strokes = |kind, chord: &str| chord.chars().map(|key| json!({ "type": kind, "value": key })).collect();
        let actions: Vec<Vec<Value>> =
            chords.iter().flat_map(|chord| [strokes("keyDown", chord), strokes("keyUp", chord)]).collect();
        self.post("/actions", json!({ "actions": [{ "type": "key", "id": "keys", "actions": actions.concat() }] }));
    }

    fn each(&self, selector: &str, property: &str) -> Vec<String> {
        let expression = format!("[...document.querySelectorAll({})].map(found => found.{property})", json!(selector));
        serde_json::from_value(self.value(&expression)).unwrap()
    }

    /// As it is shown, of each element that fits.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        self.each(selector, "innerText")
    }

    pub fn text(&self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// The answers that a question offers.
    pub fn options(&self, name: &str) -> Vec<String> {
        self.each(&format!("input[name={name}], select[name={name}] option"), "value")
    }

    pub fn chosen(&self) -> String {
        self.each(":checked", "value").join(" ")
    }

    pub fn emulate(&self, command: &str, parameters: Value) {
        self.post("/goog/cdp/execute", json!({ "cmd": format!("Emulation.{command}"), "params": parameters }));
    }

    #[track_caller]
    pub fn assert_no_errors(&self) {
        assert_eq!(self.post("/se/log", json!({ "type": "browser" })), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.http.delete(&self.session).send();
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}
