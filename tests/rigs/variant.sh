#!/bin/bash
# Writes a small repository with one package, and alters it. tests/integration/mirror/accepting/ drives it.
#
#   variant.sh PACKAGE SCRIPT
#
# It works in the current folder. SCRIPT may change $P (the index of packages) and $F (the package), call `release`,
# and then change $R (the release file). If it does not call `release`, that is done last.
# shellcheck disable=SC2119,SC2120,SC2317,SC2329 # SCRIPT calls the functions.
set -euo pipefail
package=$1

sum() { "${1}sum" <"$2" | cut -d' ' -f1; }
size() { stat -c %s "$1"; }
spoil() { printf X | dd of="$1" bs=1 seek=20 conv=notrunc status=none; }
# Replaces the index with one that a program packed: pack gz gzip
pack() {
    "${@:2}" <"$P" >"$P.$1"
    mv "$P" .unpacked
    unpacked=$P
    P=$P.$1
}
inline() { gpg --batch --yes -u "${1:-test@}" "${@:2}" --clearsign -o "${R%Release}InRelease" "$R"; }
signature() { gpg --batch -u "${1:-test@}" "${@:2}" --armor --detach-sign -o - "$R"; }

deb_entry() {
    printf 'Package: tool\nVersion: 1-1\nArchitecture: amd64\nFilename: %s\nSize: %s\nSHA256: %s\n' \
        "$F" "$(size "$F")" "$(sum sha256 "$F")"
}

# Its arguments are the fields of checksums.
apt_release() {
    local field file folder files
    folder=$(dirname "$R")
    files=$(find "$folder" -type f ! -name '*Release*' ! -name '*.deb' ! -name '.*' -printf '%P\n')
    {
        printf 'Suite: lab\nDate: Tue, 02 Jan 2024 00:00:00 UTC\nArchitectures: amd64\nComponents: main\n'
        for field in "${@:-SHA256}"; do
            echo "$field:"
            field=${field,,}
            for file in $files; do
                echo " $(sum "${field%sum}" "$folder/$file") $(size "$folder/$file") $file"
            done
            # apt looks for an index only if its unpacked form is listed.
            [ ! -e .unpacked ] || echo " $(sum "${field%sum}" .unpacked) $(size .unpacked) ${unpacked#"$folder"/}"
        done
    } >"$R"
}

# Sets a field of the release file.
field() { sed -i -e "/^$1:/d" -e "/^Suite:/a $1: $2" "$R"; }

flat() {
    rm -r dists
    P=Packages R=Release
    deb_entry >"$P"
}

# Its argument is the type of checksum.
primary() {
    local type=${1:-sha256}
    cat <<END
<?xml version="1.0" encoding="UTF-8"?>
<metadata xmlns="http://linux.duke.edu/metadata/common" xmlns:rpm="http://linux.duke.edu/metadata/rpm" packages="1">
<package type="rpm"><name>tool</name><arch>x86_64</arch><version epoch="0" ver="1" rel="1"/>
<checksum type="$type" pkgid="YES">$(sum "${2:-$type}" "$F")</checksum>
<size package="$(size "$F")"/>
<location href="$F"/>
<format><rpm:provides><rpm:entry name="tool" flags="EQ" epoch="0" ver="1" rel="1"/></rpm:provides></format>
</package>
</metadata>
END
}

# Each file of repodata is listed with the type that its name starts with.
rpm_release() {
    local file name files=(repodata/*) type=${1:-sha256}
    {
        echo '<?xml version="1.0" encoding="UTF-8"?>'
        echo '<repomd xmlns="http://linux.duke.edu/metadata/repo"><revision>1</revision>'
        for file in "${files[@]}"; do
            name=${file#*/}
            printf '%s\n' "<data type=\"${name%%.*}\">" \
                "<checksum type=\"$type\">$(sum "${2:-$type}" "$file")</checksum>" "<location href=\"$file\"/>" \
                '<timestamp>1700000000</timestamp>' "<size>$(size "$file")</size>" '</data>'
        done
        echo '</repomd>'
    } >"$R"
}

if [[ $package == *.deb ]]; then
    F=pool/tool.deb P=dists/lab/main/binary-amd64/Packages R=dists/lab/Release
    release() { apt_release "$@"; }
    install -D -m 644 "$package" "$F"
    mkdir -p "${P%/*}"
    deb_entry >"$P"
else
    F=Packages/tool.rpm P=repodata/primary.xml R=repodata/repomd.xml
    release() { rpm_release "$@"; }
    install -D -m 644 "$package" "$F"
    mkdir -p "${P%/*}"
    primary >"$P"
fi
eval "$2"
[[ $2 == *release* ]] || release
