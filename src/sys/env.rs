//! This process's environment. An empty variable counts as one that is not set.

use std::ffi::OsString;

pub fn var_os(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn var(name: &str) -> Option<String> {
    var_os(name)?.into_string().ok()
}

pub fn vars_os() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os()
}
