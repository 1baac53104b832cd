//! The absolute paths outside the prefix at which a package may have files.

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
