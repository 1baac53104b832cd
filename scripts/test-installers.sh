# shellcheck shell=sh
# Sourced by the test scripts, after prerequisites.sh: puts pip, uv, Lmod and Environment Modules in
# Cargo's target folder, where the tests look for them.

tools=$(cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/tools

if ! has "$tools/python/bin/uv"; then
    /usr/bin/python3 -m venv "$tools/python"
    "$tools/python/bin/python" -m pip install --quiet --upgrade pip uv jsonschema pyyaml
fi

# Unpacked, not installed: the two packages conflict, and each changes every login shell.
if ! has "$tools/modules"; then
    has apt-get || fail "The tests need Debian's packages lmod and environment-modules, unpacked in $tools/modules."
    update_apt
    rm -rf "$tools/modules.new"
    mkdir -p "$tools/modules.new"
    (
        cd "$tools/modules.new" || exit
        apt-get download -qq lmod environment-modules
        for package in *.deb; do dpkg-deb --extract "$package" .; done
    )
    mv "$tools/modules.new" "$tools/modules"
fi
