//! A publisher serves other packages than the workspace makes, and signs the records of the real ones.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use rpm::{Header, HeaderEntry, IndexData, IndexTag as Tag, PackageMetadata};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::state;
use crate::harness::{Execute, Foreign, PREFIX, Repo, Workspace, require, scratch, sh, tree};

/// A recipe of each name, built into the folder `out`.
fn built<'a>(distro: &str, formats: &str, names: impl IntoIterator<Item = &'a str>, out: &str) -> Repo {
    let workspace = Workspace::with_matrix(&["gfx942"], &[distro]);
    workspace.matrix(&format!("[output]\ncompression = \"gzip\"\nformats = {formats}"));
    for name in names {
        workspace.prebuilt(name, &[(&format!("share/{name}"), "honest")]);
    }
    workspace.build(&["--out", out]);
    Repo::of(workspace)
}

/// Publishes the files under the fingerprints of those in `honest`.
fn publish_as_built(repo: &Repo, distro: &str, files: &[PathBuf]) {
    repo.add(files, &format!("--distro {distro}")).ok();
    let honest = state::records(&repo.path("honest"), distro);
    state::edit_records(&repo.out(), |_, record| {
        record["own"] = honest.iter().find(|real| real["path"] == record["path"]).unwrap()["own"].clone();
    });
}

/// Expects a failure, and returns each package's verdict and differences by its file's name.
fn findings(repo: &Repo) -> BTreeMap<String, String> {
    let report = repo.rockpkg("verify --rebuild --json").exits(1).json_is("/problems", json!([])).json();
    let finding = |package: &Value| {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let differences = package["differences"].as_array().unwrap().iter();
        let differences = differences.map(|found| format!("; {}: {}", text(&found["path"]), text(&found["how"])));
        let all = text(&package["result"]) + &differences.collect::<String>().replace(PREFIX, "");
        (text(&package["path"]).rsplit('/').next().unwrap().to_owned(), all)
    };
    report["rebuild"]["packages"].as_array().unwrap().iter().map(finding).collect()
}

#[test]
fn a_deb_differs_in_all_that_dpkg_acts_on() {
    require!("root", "gpg", "ar");
    let cases = [
        ("script", "printf '#!/bin/sh\\n' >c/preinst", "different; DEBIAN/preinst: only published"),
        ("trigger", "echo 'interest /usr' >c/triggers", "different; DEBIAN/triggers: only published"),
        ("relation", "echo 'Pre-Depends: other' >>c/control", "different; DEBIAN/control:Pre-Depends: only published"),
        ("config", "echo /$file >c/conffiles", "different; DEBIAN/conffiles: only published"),
        ("outside", "touch d/usr/share/extra", "different; /usr/share/extra: only published"),
        ("owner", "chown 1:1 d/$file", "different; /share/owner: other owner"),
        ("mode", "chmod 4755 d/$file", "different; /share/mode: other mode"),
        ("pipe", "rm d/$file; mkfifo -m 644 d/$file", "different; /share/pipe: other type"),
        ("twice", "again=./$file", "different; /share/twice: published twice"),
        (
            "setid",
            "chmod 4755 d/usr/share/doc/*/copyright",
            "different; /usr/share/doc/amdrocm-setid7.14/copyright: other mode",
        ),
        ("words", "echo more | tee -a d/usr/share/doc/*/copyright", "same-files"),
    ];
    let repo = built("debian12", "[\"deb\"]", cases.map(|case| case.0), "honest");
    let forge = |(name, change, _): (&str, &str, &str)| {
        let (folder, file) = (scratch(), repo.path(format!("{name}.deb")));
        let script = format!(
            r#"ar x "$1"; mkdir c d; tar -xf control.tar.gz -C c; tar -xf data.tar.gz -C d
            file={}/share/{name} again=; {change}
            pack() {{ tar --format=gnu --hard-dereference -cz "$@"; }}
            pack -f control.tar.gz -C c .; pack -f data.tar.gz -C d . $again
            ar rc "$2" debian-binary control.tar.gz data.tar.gz"#,
            &PREFIX[1..]
        );
        let honest = tree::find_one(&repo.path("honest"), &format!("amdrocm-{name}7.14_*.deb"));
        sh(&script).arg(honest).arg(&file).current_dir(folder.path()).run().ok();
        file
    };
    publish_as_built(&repo, "debian12", &cases.map(forge));
    let expected = cases.map(|(name, _, found)| (format!("amdrocm-{name}7.14_7.14.0-1_amd64.deb"), found.to_owned()));
    assert_eq!(findings(&repo), expected.into());
}

type Tags = BTreeMap<u32, IndexData>;

fn texts(tags: &mut Tags, tag: Tag) -> &mut Vec<String> {
    let IndexData::StringArray(texts) = tags.get_mut(&(tag as u32)).unwrap() else { panic!("{tag}") };
    texts
}

fn numbers(tags: &mut Tags, tag: Tag) -> &mut Vec<u32> {
    let IndexData::Int32(numbers) = tags.get_mut(&(tag as u32)).unwrap() else { panic!("{tag}") };
    numbers
}

/// Writes an unsigned rpm with other tags, or another unpacked payload.
fn rewrite_rpm(from: &Path, to: &Path, change: fn(&mut Tags, &mut Vec<u8>)) {
    let mut input = std::io::BufReader::new(fs_err::File::open(from).unwrap());
    let (metadata, mut plain) = (PackageMetadata::parse(&mut input).unwrap(), Vec::new());
    flate2::read::MultiGzDecoder::new(input).read_to_end(&mut plain).unwrap();
    let mut tags: Tags = metadata.header.get_all_entries().unwrap().into_iter().collect();
    tags.remove(&(Tag::RPMTAG_HEADERIMMUTABLE as u32));
    change(&mut tags, &mut plain);
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&plain).unwrap();
    let payload = encoder.finish().unwrap();
    texts(&mut tags, Tag::RPMTAG_PAYLOADSHA256)[0] = hex::encode(Sha256::digest(&payload));
    let entries = tags.into_iter().map(|(tag, data)| HeaderEntry::new(tag, data));
    let (header, mut bytes) = (Header::from_entries(entries, Tag::RPMTAG_HEADERIMMUTABLE), Vec::new());
    PackageMetadata { header, signature: Header::new_empty(), ..metadata }.write(&mut bytes).unwrap();
    fs_err::write(to, [bytes, payload].concat()).unwrap();
}

#[test]
fn an_rpm_differs_in_all_that_rpm_acts_on() {
    require!("gpg");
    type Change = fn(&mut Tags, &mut Vec<u8>);
    let cases: [(&str, Change, &str); 9] = [
        (
            "script",
            |tags, _| drop(tags.insert(Tag::RPMTAG_POSTIN as u32, IndexData::StringTag("true".into()))),
            "different; RPM/%post: only published",
        ),
        (
            "trigger",
            |tags, _| drop(tags.insert(Tag::RPMTAG_TRIGGERSCRIPTS as u32, IndexData::StringArray(vec!["true".into()]))),
            "different; RPM/%trigger: only published",
        ),
        (
            "relation",
            |tags, _| {
                texts(tags, Tag::RPMTAG_REQUIRENAME).push("other".into());
                texts(tags, Tag::RPMTAG_REQUIREVERSION).push(String::new());
                numbers(tags, Tag::RPMTAG_REQUIREFLAGS).push(0);
            },
            "different; RPM/Requires: other content",
        ),
        (
            "config",
            |tags, _| *numbers(tags, Tag::RPMTAG_FILEFLAGS).last_mut().unwrap() = 1,
            "different; /share/config: other attributes",
        ),
        (
            "owner",
            |tags, _| *texts(tags, Tag::RPMTAG_FILEUSERNAME).last_mut().unwrap() = "daemon".into(),
            "different; /share/owner: other owner",
        ),
        (
            "caps",
            |tags, _| {
                let mut caps = vec![String::new(); texts(tags, Tag::RPMTAG_BASENAMES).len() - 1];
                caps.push("cap_net_raw=ep".into());
                tags.insert(Tag::RPMTAG_FILECAPS as u32, IndexData::StringArray(caps));
            },
            "different; /share/caps: other attributes",
        ),
        (
            "payload",
            |_, payload| {
                let at = payload.windows(6).position(|bytes| bytes == b"honest").unwrap();
                payload[at..at + 6].copy_from_slice(b"forged");
            },
            "different; /share/payload: other content",
        ),
        (
            "cut",
            |_, payload| payload.truncate(200),
            "different; package: unreadable: its payload is cut short or damaged",
        ),
        ("words", |tags, _| texts(tags, Tag::RPMTAG_CHANGELOGTEXT)[0].push('!'), "same-files"),
    ];
    let repo = built("rhel9", "[\"rpm\"]", cases.map(|case| case.0), "honest");
    let forge = |(name, change, _): (&str, Change, &str)| {
        let file = repo.path(format!("{name}.rpm"));
        rewrite_rpm(&tree::find_one(&repo.path("honest"), &format!("amdrocm-{name}7.14-*.rpm")), &file, change);
        file
    };
    publish_as_built(&repo, "rhel9", &cases.map(forge));
    let expected = cases.map(|(name, _, found)| (format!("amdrocm-{name}7.14-7.14.0-1.x86_64.rpm"), found.to_owned()));
    assert_eq!(findings(&repo), expected.into());
}

#[test]
fn an_rpm_with_the_right_header_and_another_payload_is_not_identical() {
    require!("gpg");
    let repo = built("rhel9", "[\"rpm\"]", ["tool"], "repo-out");
    let file = repo.published("stable/rhel9", "amdrocm-tool7.14-*.rpm");
    sh("echo | gzip >>\"$1\"").arg(&file).run().ok();
    state::edit_records(&repo.out(), |_, record| {
        if file.ends_with(record["path"].as_str().unwrap()) {
            (record["sha256"], record["size"]) = (tree::sha256(&file).into(), file.metadata().unwrap().len().into());
        }
    });
    let found = &findings(&repo)["amdrocm-tool7.14-7.14.0-1.x86_64.rpm"];
    assert!(found.starts_with("different") && found.contains("its own digests do not match"), "{found}");
}

/// Adds a package, which writes debian12's index again from the records, and signs every list of files anew.
fn publish_again(repo: &Repo) {
    fs_err::remove_file(repo.out().join("stable/state/published")).unwrap();
    repo.add(&[repo.deb(Foreign::new("bystander", "1.0-1"))], "--distro debian12").ok();
}

#[test]
fn wheels_and_tarballs_differ_in_all_that_is_unpacked() {
    require!("gpg", "python3", "dpkg-deb");
    let repo = built("debian12", "[\"tarball\", \"wheel\"]", ["entry", "needs", "twice"], "repo-out");
    const REZIP: &str = r#"
import sys, zipfile
path, case = sys.argv[1:]
with zipfile.ZipFile(path) as old:
    files = [(entry, old.read(entry)) for entry in old.infolist()]
with zipfile.ZipFile(path, "w") as new:
    for entry, data in files:
        if entry.filename.endswith("/METADATA") and case == "needs":
            data = data.replace(b"\n\n", b"\nRequires-Dist: other\n\n", 1)
        elif entry.filename.endswith("/METADATA") and case == "entry":
            new.writestr(entry.filename.replace("METADATA", "entry_points.txt"), "[console_scripts]\nls = os:abort\n")
        elif entry.filename.endswith("/WHEEL") and case == "twice":
            new.writestr(entry.filename, "first")
        new.writestr(entry, data)
"#;
    for name in ["entry", "needs", "twice"] {
        let wheel = repo.published("stable/whl", &format!("amdrocm_{name}-*.whl"));
        std::process::Command::new("python3").args(["-c", REZIP]).arg(wheel).arg(name).run().ok();
    }
    let script = r#"tar -xf "$1"; tar --format=gnu --owner=daemon:1 --group=root:0 -czf "$1" share"#;
    sh(script).arg(repo.published("stable/tarball", "*.tar.gz")).current_dir(scratch().path()).run().ok();
    state::edit_records(&repo.out(), |folder, record| {
        let file = repo.out().join("stable").join(folder).join(record["path"].as_str().unwrap());
        (record["sha256"], record["size"]) = (tree::sha256(&file).into(), file.metadata().unwrap().len().into());
    });
    publish_again(&repo);

    let found = findings(&repo);
    let of_wheel = |name: &str| {
        found[&format!("amdrocm_{name}-7.14.0-py3-none-any.whl")]
            .replace(&format!("amdrocm_{name}-7.14.0.dist-info/"), "")
    };
    assert_eq!(of_wheel("entry"), "different; entry_points.txt: only published");
    assert_eq!(of_wheel("needs"), "different; METADATA: other content; index entry: not what the package says");
    assert_eq!(of_wheel("twice"), "different; WHEEL: published twice");
    assert!(found["amdrocm-7.14.0-gfx942.tar.gz"].contains("share/entry: other owner"), "{found:#?}");
}

#[test]
fn the_index_must_say_what_the_package_says() {
    require!("gpg", "dpkg-deb");
    let repo = built("debian12", "[\"deb\"]", ["tool"], "repo-out");
    let replace = |old: &str, new: &str| {
        state::edit_records(&repo.out(), |_, record| {
            record["listing"]["apt"] = record["listing"]["apt"].as_str().unwrap().replace(old, new).into();
        });
    };
    replace("Section: devel", "Recommends: bystander\nSection: devel");
    publish_again(&repo);
    let found = findings(&repo);
    assert_eq!(found["amdrocm-tool7.14_7.14.0-1_amd64.deb"], "different; index entry: not what the package says");

    // The records are honest again, and the index that clients get is not.
    replace("Recommends: bystander\n", "");
    repo.rockpkg("verify --rebuild").exits(1).says("the index of stable/debian12 does not list what");
}

#[test]
fn no_record_keeps_a_package_out_of_the_comparison_in_silence() {
    require!("gpg", "dpkg-deb");
    let repo = built("debian12", "[\"deb\"]", ["tool", "bare", "alien"], "repo-out");
    state::edit_records(&repo.out(), |_, record| match record["own"]["recipe"].as_str().unwrap() {
        "bare" => record["own"] = Value::Null,
        "alien" => record["own"]["product"] = "another".into(),
        _ => {}
    });
    repo.add(&[repo.deb(Foreign::new("amdrocm-tool7.14", "1:1.0-1"))], "--distro ubuntu2404").ok();
    repo.file("recipes/bare/share/bare", "changed").file("recipes/alien/share/alien", "changed");
    let run = repo.rockpkg("verify --rebuild").exits(1);
    let run =
        run.says("amdrocm-bare7.14_7.14.0-1_amd64.deb differs").says("amdrocm-alien7.14_7.14.0-1_amd64.deb differs");
    run.stdout_has("Not compared, though clients can install them: stable/ubuntu2404/pool/main/a/amdrocm-tool7.14/");
}
