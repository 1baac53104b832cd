//! Variants of an apt repository.

use super::variants::Verdict::{OnlyClient, OnlyMirror, Refused, Taken};
use super::variants::{Row, Variants};
use crate::harness::{Manager, other_key, require};

const DATES: &[Row] = &[
    ("release; field Date 'Mon Dec 21 09:05:07 2020'", Taken),
    ("release; field Date 'Mon, 7 Dec 2020 9:05:07 UTC'", Taken),
    ("release; sed -i /^Date/d $R", Taken),
    ("release; field Date 'Mo, 21 Dez 2020 09:05:07 CET'", Taken),
    ("release; field Date \"$(date -uRd '1 hour')\"", Refused("in the future")),
    ("release; field Date 'Mon Dec 21 09:05:07 2099'", Refused("in the future")),
    // apt cannot read another zone, so it does not see that this is in the future.
    ("release; field Date 'Mon, 21 Dec 2099 09:05:07 +0100'", Taken),
    ("release; field Valid-Until 'Wed, 03 Jan 2024 00:00:00 UTC'", Refused("--allow-expired")),
    ("release; field Valid-Until 'Wednesday, 03-Jan-99 00:00:00 GMT'", Refused("expired on 1999-01-03")),
    ("release; field Valid-Until 'Wednesday, 03-Jan-24 00:00:00 GMT'", Taken),
    ("release; field Valid-Until soon", Taken),
    ("release; field Valid-Until 'Wed, 03 Jan 2099 00:00:00 +0000'", Taken),
];

const MORE_DATES: &[Row] = &[
    ("release; field Date '2020-12-21T09:05:07Z'; inline", Taken),
    ("release; field Date ''; inline", Taken),
    ("release; field Valid-Until ''; inline", Taken),
    ("release; field Valid-Until 'Sat Jan  3 0:0:0 2099'; inline", Taken),
    ("release; field Valid-Until 'sat, 3 JANUARY 2099 1:02:03 Z'; inline", Taken),
    ("release; field Valid-Until 'Sat, 31 Feb 2099 00:00:61 -0000'; inline", Taken),
    ("release; field Valid-Until 'Sat, 03 Dez 2099 00:00:00.5 GMT'; inline", Taken),
    ("release; field Valid-Until 'Saturday, 03-Jan-199 00:00:00 GMT'; inline", Taken),
    ("release; field Valid-Until 'Wed, 03 Jan 2024 00:00:00 UTC'; sed -i /^Date/d $R; inline", Refused("expired")),
];

const LAYOUTS: &[Row] = &[
    ("pack gz gzip; release; touch .s3", Taken),
    (
        "mkdir ${P%amd64/*}arm64; echo x >${P/amd64/arm64}; release; field Architectures 'amd64 arm64'; rm ${P/amd64/arm64}; touch .s3",
        Taken,
    ),
    ("release; rm $P", Refused("Packages is missing")),
    ("pack lz4 lz4", Taken),
    ("gzip -k $P; release; rm $P", Taken),
    ("gzip -k $P; xz -k $P; release; spoil $P.gz", Taken),
    ("gzip -k $P; xz -k $P; release; spoil $P.xz", Refused("Packages.xz is damaged")),
    ("gzip -k $P; echo >>$P", Refused("Packages is damaged")),
    ("echo x >dists/lab/Contents-amd64; release; spoil dists/lab/Contents-amd64", Taken),
    ("mkdir ${P%amd64/*}all; mv $P ${P/amd64/all}; : >$P; release; field Architectures 'all amd64'; rm $P", Taken),
    // Ubuntu's unpacked `Contents` is over our limit for an index, and is not served.
    ("release; echo \" $(sum sha256 $P) 3000000000 Contents-amd64\" >>$R", Taken),
    (
        "T=dists/lab/main/i18n/Translation-en; mkdir ${T%/*}; cp $P $T; release; spoil $T",
        Refused("Translation-en is damaged"),
    ),
    ("release; field Components updates/main", Taken),
    // A cache of Debian's archive may have an old `binary-all`, since no client asks for it.
    (
        "A=${P/amd64/all}; mkdir ${A%/*}; cp $P $A; release; field Architectures 'all amd64'; field No-Support-for-Architecture-all Packages; spoil $A",
        Taken,
    ),
    ("I=${P/main/main/debian-installer}; mkdir -p ${I%/*}; cp $P $I; release; spoil $I", Taken),
    ("flat", Taken),
    ("flat; pack gz gzip; release; rm $R", Taken),
    ("release MD5Sum", Taken),
    ("sed -i 's|pool/|./pool//|' $P", Taken),
    ("spoil $F", Refused("tool.deb is damaged")),
    ("rm $F", Refused("tool.deb")),
];

const MORE_LAYOUTS: &[Row] = &[
    ("pack xz xz", Taken),
    // apt reports no error for these two, but has no package to download.
    ("gzip $P", OnlyMirror),
    (": >$P; gzip -k $P; release; rm $P $P.gz", OnlyMirror),
    ("release; echo ' only two' >>$R", Taken),
    ("pack bz2 bzip2", Taken),
    ("pack zst zstd", Taken),
    ("pack lzma xz --format=lzma", Taken),
    ("release; field Acquire-By-Hash yes", Taken),
    (
        "release SHA512; field Acquire-By-Hash true; d=${P%/*}/by-hash/SHA512; mkdir -p $d; mv $P $d/$(sum sha512 $P)",
        Taken,
    ),
    (
        "mkdir ${P%amd64/*}all; cp $P ${P/amd64/all}; release; field Architectures 'all amd64'; spoil ${P/amd64/all}",
        Refused("binary-all/Packages is damaged"),
    ),
    ("release; sed -i '/^Architectures/d; /^Components/d' $R", Taken),
    ("flat; mkdir old; sed s/tool.deb/gone.deb/ $P >old/Packages", Taken),
    ("flat; release; sed -i '/SHA256/,$d' $R", Taken),
    ("flat; release; sed -i 's| Packages| ./Packages|' $R", OnlyMirror),
    ("release; echo \" $(sum sha256 $P) 1 ../../../outside\" >>$R", Taken),
    ("release; sed -i -E 's/ ([0-9]+) main/ 1\\1 main/' $R", Refused("Packages is damaged")),
    ("sed -i 's|pool/|/pool/|' $P", Taken),
    ("F='pool/a b+c%41~.deb'; mv pool/tool.deb \"$F\"; deb_entry >$P", Taken),
    (
        "mkdir .hidden; F=.hidden/tool.deb; mv pool/tool.deb $F; deb_entry >$P",
        OnlyClient("leaves the repository's folder"),
    ),
    (
        "printf '\\nPackage: gone\\nVersion: 1\\nArchitecture: all\\n' >>$P; deb_entry | sed '1,3d; s/tool.deb/gone.deb/' >>$P",
        OnlyClient("gone.deb"),
    ),
];

const TEXTS: &[Row] = &[
    ("sed -i 's/$/\\r/' $P; release; sed -i 's/$/\\r/' $R", Taken),
    ("sed -i -E 's/^[^:]+/\\L&/' $P; release; sed -i -E 's/^[^ :]+/\\L&/' $R", Taken),
    ("sed -i '1i # made by hand' $P", Refused("no `Package` field")),
    ("echo 'Depends: a (>= 1' >>$P", Refused("which apt cannot read")),
    ("(echo; deb_entry | sed 's/1-1/0-1/; s/SHA256: ./SHA256: f/; s/Size: /Size: 1/') >>$P", Taken),
    ("sed -i /^Size/d $P", Refused("no `Size` field")),
];

const MORE_TEXTS: &[Row] = &[
    ("release; sed -i '1i # made by hand' $R", Taken),
    ("release; sed -i '1i # note: made by hand' $R", Taken),
    ("release; printf '\\nOther: paragraph\\n' >>$R; sed -i '1i\\\\' $R", Taken),
    ("release; sed -i 's/^ /\\t/; s/SHA256:/SHA256 :/' $R", Taken),
    ("printf '\\n\\n\\n' >>$P; sed -i '1i\\\\' $P", Taken),
    ("truncate -s -1 $P", Taken),
    ("printf 'Description: caf\\xe9\\n \\n more\\n' >>$P", Taken),
    ("sed -i '1a Filename: pool/first.deb' $P", Taken),
    ("sed -i -E 's/(SHA256: )(.*)/\\1\\U\\2/' $P", Refused("capital letters")),
    ("(echo; deb_entry | sed 's/ tool$/ Odd_n@me/; s/1-1/v1_x/') >>$P", Taken),
    ("echo 'Depends: a (1.0), b:any (<2) | c,' >>$P", Taken),
    ("echo 'Depends: a, , b' >>$P", Refused("which apt cannot read")),
    ("echo 'Breaks: a b' >>$P", Refused("which apt cannot read")),
    ("echo 'no field' >>$P", Refused("is no field")),
    ("sed -i 's/Size: /Size: 1/' $P", Refused("its index says")),
    ("sed -i /^Filename/d $P", Refused("no `Filename` field")),
    ("sed -i /^SHA256/d $P", Refused("no SHA-256 or SHA-512 checksum")),
    ("echo \"MD5sum: $(sum md5 /dev/null)\" >>$P", OnlyMirror),
];

const SIGNED: &[Row] = &[
    ("release; inline; rm $R", Taken),
    ("release; signature >$R.gpg", Taken),
    ("release; signature >$R.gpg; touch .s3", OnlyMirror),
    ("release", Refused("--unsigned")),
    ("release; inline; signature >$R.gpg; echo 'Label: later' >>$R", Taken),
    ("release; signature >$R.gpg; inline other@", Refused("not trusted here")),
    ("release; (signature other@; signature) >$R.gpg", Taken),
    ("release; inline expired@ --faked-system-time 20200102T000000", Refused("expired on")),
    ("release MD5Sum SHA1; inline", Refused("no SHA-256 or SHA-512 checksums")),
];

const MORE_SIGNED: &[Row] = &[
    ("release; field Valid-Until 'Wed, 03 Jan 2099 00:00:00 +0100'; inline", Refused("cannot read its `Valid-Until`")),
    ("release; field Valid-Until 'Sat, 03 Jan 2099 00:00 UTC'; inline", Refused("cannot read")),
    ("release; field Valid-Until 'Sat, 03 Jan 2099 24:00:00 UTC'; inline", Refused("cannot read")),
    ("release; field Valid-Until 'Sat, 03 Jan 2099 00:00:00'; inline", Refused("cannot read")),
    ("release; field Valid-Until 'Sat, 03 Jan 2099 00:00:00 utc'; inline", Refused("cannot read")),
    ("release; field Valid-Until '03 Jan 2099 00:00:00 UTC'; inline", Refused("cannot read")),
    ("release; field Valid-Until 'Sat Jan 3 00:00:00 UTC 2099'; inline", Refused("cannot read")),
    ("release; echo ' only two' >>$R; inline", Refused("not a checksum, a size and a name")),
    ("release; inline other@ -u test@", Taken),
    ("release; inline expired@ -u old@ --faked-system-time 20200102T000000", Taken),
    ("release; inline old@ --faked-system-time 20200102T000000 --default-sig-expire 1d", Refused("expired on")),
    ("release; inline test@ --digest-algo SHA1", Refused("SHA-1")),
    ("release; inline test@ --digest-algo SHA512", Taken),
    ("release; inline weak@", Taken),
    ("release; sed -i 's/$/\\r/' $R; inline", Taken),
    ("release; sed -i 's/$/ /' $R; inline", Taken),
    ("release; inline; sed -i s/lab/lob/ ${R/Rel/InRel}", Refused("signature is bad")),
    ("release; inline; sed -i '1i Label: x' ${R/Rel/InRel}", Refused("no text around it")),
    ("release; inline; echo 'Label: x' >>${R/Rel/InRel}", Refused("no text around it")),
    ("release; signature | gpg --dearmor >$R.gpg", Refused("armored")),
    ("release; signature >$R.gpg; cp $R ${R/Rel/InRel}", Refused("armored")),
    ("flat; release; rm $R", Refused("--unsigned")),
    ("release SHA512; inline", Taken),
    ("release MD5Sum SHA1 SHA256 SHA512; inline", Taken),
    ("sed -i \"s/^SHA256.*/SHA512: $(sum sha512 $F)/\" $P; release; inline", Taken),
    ("sed -i \"s/^SHA256.*/SHA1: $(sum sha1 $F)/\" $P; release; inline", Refused("no SHA-256 or SHA-512 checksum")),
];

fn agrees_unsigned(rows: &[Row]) {
    require!("apt-get", "dpkg-deb", "gpg", "lz4", "xz", "bzip2", "zstd");
    let variants = Variants::new(Manager::Apt);
    variants.compare(rows, "--unsigned", |paths| {
        paths.iter().map(|path| variants.apt_takes(path, "trusted=yes")).collect()
    });
}

/// Every key but `other@` is trusted.
fn agrees_signed(rows: &[Row]) {
    require!("apt-get", "dpkg-deb", "gpg");
    let variants = Variants::new(Manager::Apt);
    let keys = r#"
        generate() { gpg --batch --passphrase '' --faked-system-time 20200101T000000 --quick-generate-key "$@"; }
        generate expired@example.org ed25519 sign 1y
        generate old@example.org ed25519 sign never
        generate weak@example.org rsa1024 sign never
        gpg --export >keys.gpg
        gpg --batch --import "$1""#;
    variants.foreign.sh(keys, &[&other_key()]);
    let options = format!("signed-by={}", variants.machine().path("keys.gpg").display());
    variants.compare(rows, "--trust keys.gpg", |paths| {
        paths.iter().map(|path| variants.apt_takes(path, &options)).collect()
    });
}

#[test]
fn dates_are_judged_as_apt_judges_them() {
    agrees_unsigned(DATES);
}

#[test]
fn missing_packed_and_damaged_files_are_judged_as_apt_judges_them() {
    agrees_unsigned(LAYOUTS);
}

#[test]
fn odd_text_is_judged_as_apt_judges_it() {
    agrees_unsigned(TEXTS);
}

#[test]
fn signatures_are_judged_as_apt_judges_them() {
    agrees_signed(SIGNED);
}

#[test]
#[ignore = "runs apt some hundred times"]
fn rarer_variants_are_judged_as_apt_judges_them() {
    agrees_unsigned(&[MORE_LAYOUTS, MORE_TEXTS].concat());
}

#[test]
#[ignore = "runs apt some dozen times"]
fn rarer_signatures_are_judged_as_apt_judges_them() {
    agrees_signed(&[MORE_DATES, MORE_SIGNED].concat());
}
