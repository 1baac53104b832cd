//! Counts the traffic, and writes the metrics in Prometheus's text format. No label's value comes from a client.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio::sync::Semaphore;

use super::log::Log;
use super::status::{Status, Statuses};
use crate::model::wording;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub struct Traffic {
    pub access_log: Log,
    /// A permit for each connection.
    pub slots: Arc<Semaphore>,
    most_connections: usize,
    requests_by_status: Mutex<BTreeMap<u16, u64>>,
    bytes: AtomicU64,
}

impl Traffic {
    pub fn new(access_log: Log, most_connections: usize) -> Self {
        // `rate()` misses the first requests of a series that did not start at 0.
        let requests_by_status = BTreeMap::from([200, 206, 304, 404, 503].map(|status| (status, 0))).into();
        let slots = Semaphore::new(most_connections).into();
        Self { access_log, slots, most_connections, requests_by_status, bytes: 0.into() }
    }

    pub fn count_request(&self, status: u16) {
        *self.requests_by_status.lock().expect("no holder panics").entry(status).or_default() += 1;
    }

    pub fn count_bytes(&self, bytes: u64) {
        self.bytes.fetch_add(bytes, Relaxed);
    }
}

#[derive(Default)]
struct Page {
    text: String,
    /// The metric whose samples are being written.
    name: &'static str,
}

impl Page {
    fn metric(&mut self, name: &'static str, help: &str) -> &mut Self {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.text += &format!("# HELP rockpkg_{name} {help}\n# TYPE rockpkg_{name} {kind}\n");
        self.name = name;
        self
    }

    fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let pairs = wording::list(labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escaped(text))), ",");
        let labels = if labels.is_empty() { pairs } else { format!("{{{pairs}}}") };
        self.text += &format!("rockpkg_{}{labels} {value}\n", self.name);
    }

    /// Samples of each repository, which `label` tells apart.
    fn samples<V: Display>(&mut self, all: &Statuses, label: &str, of: impl Fn(&Status) -> Vec<(String, V)>) {
        for (path, status) in all {
            of(status).into_iter().for_each(|(name, value)| self.sample(&[repository(path), (label, &name)], value));
        }
    }
}

/// Prometheus takes an empty label for an absent one.
fn repository(path: &str) -> (&str, &str) {
    ("repository", if path.is_empty() { "." } else { path })
}

pub fn render(traffic: &Traffic, statuses: &Statuses) -> String {
    let (mut page, now) = (Page::default(), Timestamp::now().as_second());
    page.metric("build_info", "The version of the server.").sample(&[("version", env!("CARGO_PKG_VERSION"))], 1);

    page.metric("http_requests_total", "Requests whose response has ended, by status code.");
    for (status, count) in traffic.requests_by_status.lock().expect("no holder panics").iter() {
        page.sample(&[("code", &status.to_string())], count);
    }
    page.metric("http_response_bytes_total", "Bytes of response bodies.").sample(&[], traffic.bytes.load(Relaxed));
    page.metric("http_connections", "Open connections.")
        .sample(&[], traffic.most_connections - traffic.slots.available_permits());
    page.metric("http_max_connections", "The number of connections beyond which clients wait.")
        .sample(&[], traffic.most_connections);
    page.metric("access_log_dropped_lines_total", "Lines that the access log could not take.")
        .sample(&[], traffic.access_log.dropped_lines());

    page.metric("repository_readable", "1 if the settings and each channel's head can be read and verified.");
    statuses.iter().for_each(|(path, status)| page.sample(&[repository(path)], u8::from(status.is_readable)));
    page.metric("channel_age_seconds", "Time since the channel last changed.").samples(statuses, "channel", |status| {
        status.channels.iter().map(|(channel, time)| (channel.to_string(), now - time.as_second())).collect()
    });
    page.metric("key_remaining_seconds", "Time until the signing key expires. Divide by 86400 for its days left.");
    page.samples(statuses, "fingerprint", |status| {
        let left =
            |expiry: Option<Timestamp>| expiry.map_or("+Inf".into(), |time| (time.as_second() - now).to_string());
        status.key.iter().map(|(fingerprint, expiry)| (fingerprint.clone(), left(*expiry))).collect()
    });
    page.metric("mirror_index_age_seconds", "Time since upstream made the index that was last copied.");
    page.samples(statuses, "upstream", |status| {
        let stamps = status.stamps.iter();
        stamps.filter_map(|stamp| Some((stamp.upstream.clone(), now - stamp.index_date?.as_second()))).collect()
    });
    page.metric("mirror_last_success_timestamp_seconds", "When the last successful run ended, or 0 if none has.");
    page.samples(statuses, "upstream", |status| {
        let stamps = status.stamps.iter();
        stamps.map(|stamp| (stamp.upstream.clone(), stamp.last_success.map_or(0, Timestamp::as_second))).collect()
    });
    page.text
}
