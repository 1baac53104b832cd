# shellcheck shell=sh
# Sourced by scripts/test, after prerequisites.sh: puts nginx and an S3 server in Cargo's target
# folder, where the tests look for them if the machine has none.

tools=$(cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/tools

# Unpacked, not installed: the package would start a server on port 80, now and at each boot.
if ! has nginx && ! has "$tools/nginx/usr/sbin/nginx"; then
    has apt-get || fail "The tests need nginx. Install it with your package manager, then try again."
    update_apt
    rm -rf "$tools/nginx.new"
    mkdir -p "$tools/nginx.new"
    (
        cd "$tools/nginx.new" || exit
        # Which of the two holds the program depends on the release.
        apt-get download -qq nginx-light nginx
        for package in *.deb; do dpkg-deb --extract "$package" .; done
    )
    rm -rf "$tools/nginx"
    mv "$tools/nginx.new" "$tools/nginx"
fi

if ! has weed && ! has "$tools/seaweedfs/bin/weed"; then
    has micromamba || fail "The tests need SeaweedFS as their S3 server. Install micromamba, with which this script" \
        "fetches it from conda-forge, or put SeaweedFS's program weed on your PATH. Then try again."
    rm -rf "$tools/seaweedfs"
    micromamba create --yes --quiet --prefix "$tools/seaweedfs" --override-channels --channel conda-forge seaweedfs
fi
