#!/bin/bash
# A throwaway root in which the real apt, dnf and zypper run. tests/harness/packages/client.rs drives it.
#
#   clients.sh new ROOT [BASE]          make a root over BASE (default /) that knows no repository
#   clients.sh provide ROOT [NAME...]   register a stand-in for an rpm distro
#   clients.sh run ROOT COMMAND...      run a command inside, with a clean environment
#
# ROOT is an absolute path. A root is an overlay: BASE is only read, and ROOT/upper is the exact record of what changed. It is
# mounted in a private namespace for one command, so nothing stays mounted, even after a kill. This
# guards against mistakes, not against hostile packages. The clients run inside rather than with
# --installroot, where rpm's scripts fail for want of /bin/sh and dnf still exits 0.
#
# SHARES lists folders, one a line, that are shown inside read-only: an overlay does not cross mounts.
# Needs root, overlayfs and an x86-64 Debian or Ubuntu; `provide` needs rpmbuild.
set -euo pipefail

enter() {
    local base share mount=$root/mnt
    read -r base <"$root/base"
    # Unless it is volatile, an overlay flushes the whole disk as it is unmounted.
    rm -rf "$root/work/work"
    mount -t overlay overlay -o "lowerdir=$base,upperdir=$root/upper,workdir=$root/work,volatile" "$mount"
    mount -t proc proc "$mount/proc"
    mount --rbind /dev "$mount/dev"
    mount -t tmpfs tmpfs "$mount/run"
    while read -r share; do
        if [ -d "$share" ]; then
            mount -o bind,ro,X-mount.mkdir "$share" "$mount$share"
        fi
    done <<<"${SHARES:-}"
    # zypper and rpm close every possible descriptor before each program that they start.
    ulimit -S -n 1024
    exec chroot "$mount" /usr/bin/env -i HOME=/root LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
        PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

run() {
    unshare --mount --pid --fork --kill-child bash "$0" enter "$root" "$@"
}

new() {
    mkdir -p "$root"/{upper,work,mnt}
    realpath "${1:-/}" >"$root/base"
    # Without extended_states, apt takes what the base brought as wanted, and autoremove takes only ours.
    # Debian's rpm keeps its database in the home folder unless it is told otherwise.
    # dpkg would spend most of its time on the file lists of the base's large packages, and apt on a log.
    run sh -ec '
        rm -rf /etc/apt/sources.list /etc/apt/sources.list.d /etc/apt/apt.conf.d /etc/apt/preferences.d \
            /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d /var/lib/apt/lists /var/lib/apt/extended_states \
            /var/cache/apt /etc/yum.repos.d /etc/zypp/repos.d /etc/zypp/services.d /var/lib/rpm /root/.rpmdb \
            /var/lib/dnf /var/cache/dnf /var/cache/zypp
        mkdir -p /etc/apt/sources.list.d /etc/apt/apt.conf.d /etc/apt/preferences.d /var/lib/apt/lists/partial \
            /var/cache/apt/archives/partial /etc/yum.repos.d /etc/zypp/repos.d /etc/rpm /var/lib/rpm \
            /etc/dnf/protected.d
        for list in $(find /var/lib/dpkg/info -name "*.list" -size +8k ! -name "base-files.*" 2>/dev/null); do
            : >"$list"
        done
        echo "Dir::Log::Planner \"\";" >/etc/apt/apt.conf.d/no-planner-log
        echo standin-base >/etc/dnf/protected.d/standin.conf
        echo "%_dbpath /var/lib/rpm" >/etc/rpm/macros.dbpath'
}

# The stand-in owns no files. It provides a shell, the base's C and C++ runtimes and the names given.
# Anything else stays unresolved, so a wrong Requires still fails.
provide() {
    local library base
    base=$(cat "$root/base")
    {
        printf '%s\n' 'Name: standin-base' 'Version: 1' 'Release: 1' 'License: MIT' \
            'Summary: Stand-in for the distro' 'BuildArch: noarch'
        printf 'Provides: %s\n' /bin/sh /bin/bash /usr/sbin/update-alternatives /sbin/ldconfig glibc \
            'rtld(GNU_HASH)' "$@"
        for library in libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 ld-linux-x86-64.so.2 \
            libgcc_s.so.1 libstdc++.so.6; do
            realpath "$base/usr/lib/x86_64-linux-gnu/$library"
        done | /usr/lib/rpm/elfdeps --provides | sort -u | sed 's/^/Provides: /'
        printf '%s\n' '%description' 'Stand-in.' '%files'
    } >"$root/base.spec"
    rpmbuild --quiet -bb -D "_topdir $root/rpmbuild" -D "_dbpath $root/rpmbuild/db" "$root/base.spec"
    # Only this local stand-in goes without a signature.
    run sh -ec 'cat >/root/base.rpm; rpm -U --force --justdb --nosignature /root/base.rpm' \
        <"$root/rpmbuild/RPMS/noarch/standin-base-1-1.noarch.rpm"
}

# Tests run this some thousand times, and a locale is slow to load.
export LC_ALL=C
action=$1
root=$2
shift 2
case $action in
    new) new "$@" ;;
    provide) provide "$@" ;;
    run) run "$@" ;;
    enter) enter "$@" ;;
    *) echo "clients.sh: unknown action $action" >&2; exit 2 ;;
esac
