//! The absolute paths outside the prefix at which a package may have files.

use super::error::{Error, Result};
use super::path;

/// Where /usr is merged, these are links into it, and dpkg loses files that are named through them.
const MERGED_INTO_USR: [&str; 6] = ["/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/// Emptied at boot, made by the kernel, or kept by another program.
#[rustfmt::skip]
const NOT_FOR_PACKAGES: [&str; 13] = [
    "/dev", "/proc", "/run", "/sys", "/tmp", "/var/lock", "/var/run", "/var/tmp", "/etc/alternatives",
    "/usr/lib/debug", "/usr/src/debug", "/var/lib/dpkg", "/var/lib/rpm",
];

/// Folders that belong to the distro's base packages, wherever they exist.
#[rustfmt::skip]
const DISTRO_FOLDERS: &[&str] = &[
    "/boot", "/etc", "/etc/X11", "/etc/bash_completion.d", "/etc/cron.d", "/etc/cron.daily", "/etc/cron.hourly",
    "/etc/cron.monthly", "/etc/cron.weekly", "/etc/default", "/etc/init.d", "/etc/ld.so.conf.d", "/etc/logrotate.d",
    "/etc/modprobe.d", "/etc/modules-load.d", "/etc/opt", "/etc/pam.d", "/etc/pki", "/etc/pki/rpm-gpg",
    "/etc/profile.d", "/etc/security", "/etc/security/limits.d", "/etc/skel", "/etc/sudoers.d", "/etc/sysconfig",
    "/etc/sysctl.d", "/etc/systemd", "/etc/systemd/system", "/etc/tmpfiles.d", "/etc/udev", "/etc/udev/rules.d",
    "/etc/xdg", "/home", "/media", "/mnt", "/opt", "/root", "/srv", "/usr", "/usr/bin", "/usr/include", "/usr/lib",
    "/usr/lib/firmware", "/usr/lib/modprobe.d", "/usr/lib/modules-load.d", "/usr/lib/pkgconfig", "/usr/lib/sysctl.d",
    "/usr/lib/systemd", "/usr/lib/systemd/system", "/usr/lib/systemd/user", "/usr/lib/sysusers.d",
    "/usr/lib/tmpfiles.d", "/usr/lib/udev", "/usr/lib/udev/rules.d", "/usr/lib64", "/usr/lib64/pkgconfig",
    "/usr/libexec", "/usr/local", "/usr/local/bin", "/usr/local/etc", "/usr/local/include", "/usr/local/lib",
    "/usr/local/lib64", "/usr/local/libexec", "/usr/local/sbin", "/usr/local/share", "/usr/local/share/man",
    "/usr/sbin", "/usr/share", "/usr/share/applications", "/usr/share/bash-completion",
    "/usr/share/bash-completion/completions", "/usr/share/doc", "/usr/share/info", "/usr/share/licenses",
    "/usr/share/man", "/usr/share/man/man1", "/usr/share/man/man3", "/usr/share/man/man5", "/usr/share/man/man7",
    "/usr/share/man/man8", "/usr/share/pkgconfig", "/usr/src", "/var", "/var/cache", "/var/lib", "/var/log",
    "/var/opt", "/var/spool",
];

pub fn is_distro_folder(path: &str) -> bool {
    DISTRO_FOLDERS.contains(&path)
}

/// Whether the system keeps its own programs in this prefix.
pub fn is_system_prefix(prefix: &str) -> bool {
    matches!(prefix, "/usr" | "/usr/local")
}

/// Whether `path` is this folder or lies in it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn check(path: &str, prefix: &str) -> Result<()> {
    let (problem, help): (String, String) = if !path.strip_prefix('/').is_some_and(path::stays_inside) {
        (
            "is not a plain absolute path".into(),
            "write it like \"/etc/profile.d/x.sh\", with no `.`, `..` or `//`".into(),
        )
    } else if is_within(path, prefix) {
        (format!("is in the prefix, {prefix}"), "have the build install it there".into())
    } else if let Some(folder) = MERGED_INTO_USR.iter().find(|folder| is_within(path, folder)) {
        (format!("is in {folder}, which is a link on most distros"), format!("write \"/usr{path}\""))
    } else if let Some(folder) = NOT_FOR_PACKAGES.iter().find(|folder| is_within(path, folder)) {
        (format!("is in {folder}, where a recipe can have no files"), "choose a path in /etc, /usr or /var/lib".into())
    } else {
        return Ok(());
    };
    Err(Error::input(format!("`{path}` {problem}")).help(help))
}
