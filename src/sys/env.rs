//! This process's environment. An empty variable counts as one that is not set.

#![expect(clippy::disallowed_methods, reason = "this is the one file that reads the environment")]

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

/// True for an empty variable too.
pub fn is_present(name: &str) -> bool {
    std::env::var_os(name).is_some()
}

/// Unsets the empty variables whose names start with `prefix`, for libraries that read the environment themselves.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn remove_empty(prefix: &str) {
    for (name, value) in std::env::vars_os().collect::<Vec<_>>() {
        if value.is_empty() && name.as_encoded_bytes().starts_with(prefix.as_bytes()) {
            // SAFETY: the caller runs no other thread.
            unsafe { std::env::remove_var(name) };
        }
    }
}
