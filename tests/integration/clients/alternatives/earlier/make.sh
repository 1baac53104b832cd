#!/bin/sh
# make.sh ROCKPKG ARCHIVE: keeps the packages that a release of rockpkg makes of tuning.rs's recipe, to upgrade from.
set -eu
binary=$(realpath "$1") archive=$(realpath "$2") work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p recipes/k packages
cat >arch-matrix.toml <<'END'
[product]
name = "amdrocm"
version = "7.14.0"
prefix = "/opt/rocm/core-{{ series }}"
maintainer = "Fixture <fixture@example.org>"
modulefiles = false
[matrix]
targets = ["gfx90a", "gfx942"]
[distros]
debian12 = { family = "debian", glibc = "2.36" }
rhel9 = { family = "rhel", glibc = "2.34" }
[output]
formats = ["deb", "rpm"]
END
cat >recipes/k.toml <<'END'
summary = "Files that differ by target"
license = "MIT"
source = { path = "k" }
package.target.files = ["**/*.db"]
audit.allow = ["gpu-code"]
[build]
system = "script"
per-target = true
run = '''
mkdir -p "$DESTDIR$PREFIX/share/old"
cd "$DESTDIR$PREFIX/share"
echo host >host.txt
echo "$GFX" | tee kept.db >old/first.db
'''
END
"$binary" build >/dev/null
find repo-out/stable \( -name 'amdrocm-k*7.14*.deb' -o -name 'amdrocm-k*7.14*.rpm' \) \
    \( -name '*-gfx*' -o -name '*-host*' \) -exec cp {} packages \;
tar --sort=name --owner=0 --group=0 -C packages -cf - . | zstd -q -19 -o "$archive"
