# shellcheck shell=sh
# Sourced by the test scripts: installs the compilers, clients and servers that the tests drive.
. scripts/prerequisites.sh

need_compilers
# Clang 22 knows all 15 targets. Its bundler does not start without an llvm-objcopy.
need_clang 22 lld=ld.lld clang-tools=clang-offload-bundler llvm=llvm-offload-binary
has llvm-objcopy || need "llvm-$version=llvm-objcopy-$version"
need ccache g++ make binutils=readelf patch git curl strace bubblewrap=bwrap mmdebstrap
need autoconf automake libtool=libtoolize meson pkgconf
need time=/usr/bin/time util-linux=unshare mount zstd xz-utils=xz bzip2 lz4 gnupg=gpg gpg-agent gpgv
need docker-registry skopeo podman umoci openssl debian-archive-keyring=/usr/share/keyrings/debian-archive-keyring.gpg
need dnf zypper rpm=rpmbuild createrepo-c=createrepo_c aptly reprepro iproute2=ss
need chromium chromium-driver=chromedriver zsh dash groff-base=groff lintian rpmlint
need slurmctld slurmd slurm-client=sbatch munge=munged procps=pgrep hostname faketime
need pkgconf=pkg-config man-db=man
need gdb systemd=systemd-analyze
# What Lmod and Environment Modules run on.
need tcl=tclsh lua5.3
for library in filesystem json posix term; do need "lua-$library=/usr/share/doc/lua-$library"; done
# Tests run Python in clean roots and environments, where one from a user's own folder is not found.
need python3=/usr/bin/python3 python3-pip=/usr/bin/pip3 python3-setuptools=/usr/lib/python3/dist-packages/setuptools \
    python3-wheel=/usr/lib/python3/dist-packages/wheel
/usr/bin/python3 -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
install_missing
. scripts/test-tools.sh
from_conda_forge micromamba micromamba
PATH=$PATH:$tools/micromamba/bin
