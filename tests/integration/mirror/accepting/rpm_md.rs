//! Variants of an rpm-md repository. One is taken if dnf or zypper takes it.

use super::variants::Verdict::{OnlyClient, Refused, Taken};
use super::variants::{Row, Variants};
use crate::harness::{Execute, Manager, checkout, require, sh, tree, write};

const COMMON: &[Row] = &[
    ("pack gz gzip; release; touch .s3", Taken),
    ("pack zst zstd", Taken),
    ("primary sha sha1 >$P; release sha sha1", Taken),
    ("primary md5 >$P; release sha512", Taken),
    ("sed -i /'<size'/d $P; release; sed -i '/<size/d; /<timestamp/d' $R", Taken),
    ("sed -i 's|Packages/|./Packages//|' $P", Taken),
    ("echo '<otherdata/>' >repodata/other.xml; release; rm repodata/other.xml; touch .s3", Taken),
    ("release; spoil $P", Refused("primary.xml is damaged")),
    ("spoil $F", Refused("tool.rpm is damaged")),
    ("sed -i \"s|<location|& xml:base='$SERVER'|\" $P", OnlyClient("another server")),
];

const RARER: &[Row] = &[
    ("pack xz xz", Taken),
    ("rm -r repodata; createrepo_c --quiet --zck . # It writes the release file.", Taken),
    ("pack bz2 bzip2", Taken),
    ("pack lz4 lz4", Refused("primary.xml.lz4")),
    ("primary sha1 >$P; release sha1", Taken),
    ("primary sha224 >$P; release sha384", Taken),
    ("primary SHA256 sha256 >$P; release SHA256 sha256", Taken),
    ("primary sha1 sha256 >$P", Refused("not a checksum of the type sha1")),
    ("release crc32 sha256", Refused("not a type of checksum")),
    ("release; sed -i 's/ type=\"sha256\"//' $R", Refused("not a type of checksum")),
    ("release; sed -i /'<checksum'/d $R", OnlyClient("checksum")),
    ("release; sed -i 's/1700000000/4100000000.5/' $R", Taken),
    ("release; sed -i 's/<size>/<size>1/' $R", Taken),
    ("release; sed -i 's/<size>[0-9]*/<size>1/' $R", Taken),
    ("sed -i 's/package=\"/&1/' $P", OnlyClient("its index says")),
    ("sed -i 's/package=\"[0-9]*/package=\"0/' $P", Taken),
    ("sed -i 's/$/\\r/; 2i <!-- by hand -->' $P; release; sed -i '1s/^/\\xef\\xbb\\xbf/' $R", Taken),
    ("sed -i 's/UTF-8/ISO-8859-1/; s|<format>|<summary>caf\\xe9</summary>&|' $P", OnlyClient("undecodable XML")),
    ("sed -i '$d' $P", Refused("cut short")),
    ("sed -i 's|\"Packages/|\"/Packages/|' $P", Taken),
    ("F='Packages/a b+c.rpm'; mv Packages/tool.rpm \"$F\"; primary >$P", Taken),
    ("release; mv $P .; sed -i s/repodata.primary/primary/ $R", Taken),
    ("release; rm $P", Refused("primary.xml is missing")),
    ("rm $P; echo '<otherdata/>' >repodata/other.xml", Refused("list of packages")),
    ("echo x >repodata/primary_db.sqlite; release; spoil repodata/primary_db.sqlite", Taken),
    ("echo '<updates/>' >repodata/updateinfo.xml; release; rm repodata/updateinfo.xml", Refused("is missing")),
    ("echo '<filelists/>' >repodata/filelists.xml; release; rm repodata/filelists.xml", OnlyClient("is missing")),
    ("sed -i \"s|href=\\\"|&$SERVER/|\" $P", OnlyClient("another server")),
];

fn dnf_takes(variants: &Variants, paths: &[String]) -> Vec<Result<(), String>> {
    let mut command = sh(r#"exec /usr/bin/python3 "$@""#);
    command.arg(checkout("tests/rigs/dnf_takes.py")).args(paths.iter().map(|path| variants.url(path)));
    let run = command.env("no_proxy", "127.0.0.1").run().ok();
    let verdict = |path: &String| {
        let (url, mut errors) = (variants.url(path), run.stderr.lines());
        let why = errors.find(|line| line.starts_with(&format!("{url}:"))).unwrap_or_default();
        if run.lines().contains(&url) { Ok(()) } else { Err(why.into()) }
    };
    paths.iter().map(verdict).collect()
}

/// Each repository gets a root of its own, since zypper takes a file from any cache that has its checksum.
fn zypper_takes(variants: &Variants, path: &str) -> bool {
    let root = variants.machine().path(format!("zypper/{path}"));
    let text = format!("[lab]\nbaseurl={}\ntype=rpm-md\ngpgcheck=0\n", variants.url(path));
    write(root.join("etc/zypp/repos.d/lab.repo"), text);
    let mut command = sh(r#"exec zypper --root "$1" --non-interactive download tool"#);
    command.arg(&root).env("no_proxy", "127.0.0.1").env("ZYPP_LOGFILE", "/dev/null").run();
    !tree::find(&root, "*.rpm").is_empty()
}

fn agrees(rows: &[Row]) {
    require!("root", "dnf", "zypper", "rpmbuild", "createrepo_c", "gpg", "lz4", "xz", "bzip2", "zstd");
    let variants = Variants::new(Manager::Dnf);
    variants.compare(rows, "--unsigned", |paths| {
        let verdicts = Vec::from_iter(
            dnf_takes(&variants, paths).into_iter().zip(paths.iter().map(|path| zypper_takes(&variants, path))),
        );
        let takers =
            |path: &str| paths.iter().position(|own| own == path).map(|at| (verdicts[at].0.is_ok(), verdicts[at].1));
        for path in paths {
            assert_eq!(takers(path), takers(&path.replace("copy", "up")), "{path} is not as its upstream");
        }
        assert_eq!(takers("copy/0"), Some((true, true)));
        verdicts.into_iter().map(|(dnf, zypper)| if zypper { Ok(()) } else { dnf }).collect()
    });
}

#[test]
fn variants_are_judged_as_dnf_and_zypper_judge_them() {
    agrees(COMMON);
}

#[test]
#[ignore = "loads some dozen repositories into each client"]
fn rarer_variants_are_judged_as_dnf_and_zypper_judge_them() {
    agrees(RARER);
}
