//! The permissions of new files.

/// A web server must be able to read what we publish. Files with secrets set their own mode.
pub fn make_new_files_readable() {
    let inherited = rustix::process::umask(0o022.into());
    rustix::process::umask(inherited & 0o022.into());
}
