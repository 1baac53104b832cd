# shellcheck shell=sh
# Sourced by test-prerequisites.sh: puts the tools that Debian lacks, or that must not be installed, in
# Cargo's target folder, where the tests look for them.

tools=$(cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/tools

# from_pypi REQUIREMENT...: into $tools/python.
from_pypi() {
    done_file=$tools/python/installed-$(echo "$*" | cksum | cut -d ' ' -f 1)
    has "$done_file" && return
    has "$tools/python/bin/pip" || /usr/bin/python3 -m venv "$tools/python"
    "$tools/python/bin/python" -m pip install --quiet --upgrade "$@"
    touch "$done_file"
}

# from_conda_forge PACKAGE PROGRAM: into $tools/PACKAGE, unless the machine has the program.
# py-rattler is the conda project's own library, so nobody has to install conda first.
from_conda_forge() {
    has "$2" || has "$tools/$1/bin/$2" && return
    from_pypi 'py-rattler==0.28.*'
    rm -rf "${tools:?}/$1"
    "$tools/python/bin/python" - "$1" "$tools/$1" <<'END'
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(package, prefix):
    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
    os._exit(0)  # Rattler's threads can crash an interpreter that is shutting down.

asyncio.run(main(*sys.argv[1:]))
END
}

# unpacked FOLDER PACKAGE...: Debian's packages in $tools/FOLDER, with none of their scripts run.
unpacked() {
    folder=$tools/$1
    shift
    has "$folder" && return
    has apt-get || fail "The tests need these Debian packages, unpacked in $folder:" "  $*"
    update_apt
    rm -rf "$folder.new"
    mkdir -p "$folder.new"
    (
        cd "$folder.new" || exit
        apt-get download -qq -o APT::Sandbox::User=root "$@"
        for package in *.deb; do dpkg-deb --extract "$package" .; done
    )
    mv "$folder.new" "$folder"
}

from_pypi pip uv jsonschema pyyaml check-jsonschema spdx-tools
from_conda_forge seaweedfs weed
from_conda_forge actionlint actionlint
# The two conflict, and each changes every login shell.
unpacked modules lmod environment-modules
# Installed, it would serve on port 80. Which of the two holds the program depends on the release.
has nginx || unpacked nginx nginx-light nginx
