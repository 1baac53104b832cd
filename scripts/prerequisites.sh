# shellcheck shell=sh
# Sourced by the other scripts. They name what they need, then call install_missing,
# which touches the machine and asks for sudo only if something is missing.

missing=
apt_is_updated=
# mmdebstrap, update-alternatives and the like may lie outside a user's PATH, as may a fresh rustup's cargo.
PATH=$PATH:/usr/sbin:/sbin:${CARGO_HOME:-$HOME/.cargo}/bin

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

has() {
    case $1 in
    /*) [ -e "$1" ] ;;
    *) command -v "$1" >/dev/null ;;
    esac
}

# need PACKAGE[=PROOF]...: a Debian package, and the command or file that shows it is there, if not its name.
need() {
    for wanted; do
        has "${wanted#*=}" || missing="$missing ${wanted%%=*}"
    done
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        fail "There is no sudo here. Run this as root, then try again:" "  $*"
    fi
}

update_apt() {
    # One unreachable repository of the user's need not stop us: the install says if it mattered.
    [ -n "$apt_is_updated" ] || as_root apt-get update -qq || true
    apt_is_updated=yes
}

# The largest N among the words clang-N on standard input, if it is at least $1.
newest_clang() {
    sed -n 's/^\(.*\/\)\{0,1\}clang-\([0-9][0-9]*\)$/\2/p' | sort -n | tail -n 1 | awk -v oldest="$1" '$1 >= oldest'
}

installed_clangs() (
    IFS=:
    for folder in $PATH; do
        for program in "$folder"/clang-[0-9]*; do
            if [ -x "$program" ]; then echo "$program"; fi
        done
    done
)

# need_clang N [PACKAGE=PROGRAM...]: clang N or later, and more of the same LLVM release.
# rockpkg takes the newest clang that is installed.
need_clang() {
    oldest=$1
    shift
    version=$(installed_clangs | newest_clang "$oldest")
    if ! has apt-get; then
        [ -n "$version" ] || missing="$missing clang(>=$oldest)"
        need "$@"
        return
    fi
    if [ -z "$version" ]; then
        update_apt
        version=$(apt-cache pkgnames clang- | newest_clang "$oldest")
        [ -n "$version" ] || fail "This needs clang $oldest or later, and apt offers none." \
            "Debian 13 has clang 22, and Debian 12 has it in the suite bookworm-security." \
            "Elsewhere, add LLVM's own apt repository. Then try again."
    fi
    for part in clang=clang "$@"; do
        need "${part%%=*}-$version=${part#*=}-$version"
    done
}

# What compiles rockpkg itself and the starter set's host code.
need_compilers() {
    has cargo || fail "This needs Rust 1.95 or later. Install it from https://rustup.rs, then try again."
    need gcc=cc libc6-dev=/usr/include/stdio.h cmake ninja-build=ninja
    has /etc/ssl/certs/ca-certificates.crt || has /etc/pki/tls/certs || need ca-certificates=/etc/ssl/ca-bundle.pem
}

install_missing() {
    [ -n "$missing" ] || return 0
    has apt-get || fail "Install these with your package manager, then try again (the names are Debian's):" " $missing"
    echo "Installing:$missing" >&2
    update_apt
    # The tests start their own servers. With SYSTEMD_OFFLINE, systemd starts none for a new package.
    # shellcheck disable=SC2086 # A list of words.
    as_root env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 apt-get install -y -qq --no-install-recommends $missing
    for package in $missing; do
        if has systemctl && has "/lib/systemd/system/$package.service"; then
            as_root systemctl --quiet --no-reload disable "$package.service"
        fi
    done
    missing=
}
