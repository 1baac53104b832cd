//! A mirror that runs unattended: the server's limits, log and metrics, the file of upstreams, and the systemd units.

mod access_log;
mod connections;
mod metrics;
mod subfolders;
mod support;
mod units;
mod upstreams;
