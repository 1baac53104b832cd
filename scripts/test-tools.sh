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

# from_conda_forge PACKAGE PROGRAM [FOLDER]: into $tools/PACKAGE, unless the machine has the program.
# FOLDER is where the package keeps the program, if not in bin. The machine's own is then not used.
# py-rattler is the conda project's own library, so nobody has to install conda first.
from_conda_forge() {
    [ $# = 2 ] && has "$2" || has "$tools/$1/${3:-bin}/$2" && return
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

# debian_root SUITE PACKAGE...: a root in $tools/SUITE of these packages and what they depend on, with none of
# their scripts run. Without a Debian mirror there is none, and its tests say so.
debian_root() {
    suite=$1
    folder=$tools/$1
    shift
    has "$folder" || ! has apt-get && return
    update_apt
    # shellcheck disable=SC2016 # apt expands this.
    mirror=${ROCKPKG_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)}
    [ -n "$mirror" ] || return 0
    rm -rf "$folder.new"
    mkdir -p "$folder.new/lists/partial" "$folder.new/archives/partial"
    (
        cd "$folder.new" || exit
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $mirror $suite main" >sources.list
        : >status
        # Read after the machine's settings, so its proxies and checks hold. Its hooks and pins are for its own suite.
        cat >apt.conf <<END
Dir::Etc { SourceList "$PWD/sources.list"; SourceParts "/dev/null"; Preferences "/dev/null"; PreferencesParts "/dev/null"; };
Dir::State "$PWD";
Dir::State::Status "$PWD/status";
Dir::Cache "$PWD";
APT::Sandbox::User "root";
#clear APT::Default-Release;
#clear APT::Update;
END
        apt-get -qq --config-file apt.conf update --error-on=any
        apt-get -qq --config-file apt.conf install --download-only --no-install-recommends base-files base-passwd "$@"
        for package in archives/*.deb; do dpkg-deb --extract "$package" root; done
        # What the scripts of base-files and base-passwd would make.
        mkdir -p root/opt
        for file in passwd group; do cp "root/usr/share/base-passwd/$file.master" "root/etc/$file"; done
    )
    mv "$folder.new/root" "$folder"
    rm -rf "$folder.new"
}

from_pypi pip uv jsonschema pyyaml check-jsonschema spdx-tools
from_conda_forge seaweedfs weed
from_conda_forge actionlint actionlint
from_conda_forge apptainer apptainer bin
# RHEL's update-alternatives, which is another program than Debian's and SUSE's.
from_conda_forge chkconfig-cos7-x86_64 alternatives x86_64-conda-linux-gnu/sysroot/usr/sbin
# Debian 12 and 13 have no dnf5. The other packages are what install scripts and the tests run beside it.
debian_root forky dnf5 dash coreutils findutils grep
# The two conflict, and each changes every login shell.
unpacked modules lmod environment-modules
# Installed, Prometheus would start its server. Debian 12 has promtool in that package, and later releases in its own.
if ! has promtool && ! has "$tools/promtool"; then
    has apt-get && update_apt
    unpacked promtool "$(apt-cache pkgnames promtool | grep -x promtool || echo prometheus)"
fi
has goaccess || unpacked goaccess goaccess libmaxminddb0 libncursesw6
# Installed, it would serve on port 80. Which of the two holds the program depends on the release.
has nginx || unpacked nginx nginx-light nginx
