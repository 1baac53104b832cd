//! What `verify` was asked to check.

use std::path::PathBuf;

use super::rebuild::RebuildFlags;
use crate::model::Channel;
use crate::repo::{Query, Section};
use crate::store::WebOptions;

pub struct VerifyOptions {
    pub channel: Option<Channel>,
    pub query: Query,
    pub trust: Option<PathBuf>,
    pub unsigned: bool,
    pub repair: bool,
    /// For `repair`: the addresses of a mirror's upstreams, with their secrets.
    pub upstreams: Vec<String>,
    pub install: bool,
    pub rebuild: bool,
    pub flags: RebuildFlags,
    pub against: Option<String>,
    /// The part of another tool's repository to read: the one that is checked, or the one that `against` names.
    pub section: Section,
    /// For every web address that is read.
    pub web: WebOptions,
}
