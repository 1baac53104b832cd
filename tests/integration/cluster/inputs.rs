//! Sources and roots that workers share through the cache's bucket.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::support::{below, sharing};
use crate::building::roots::lock::write_channel;
use crate::building::roots::oci::{Layout, layer, push};
use crate::building::sources::git::commit;
use crate::building::support::{COPY_ALL, archive, packed, reporting, small_root, tool, workspace};
use crate::harness::s3::{self, Bucket};
use crate::harness::{Execute, Foreign, Manager, Registry, Repo, Run, Server, Workspace, require, scratch, sh, tree};

/// Makes the next machine build everything again.
fn spoil_builds(bucket: &Bucket) {
    below(bucket, "builds/").iter().for_each(|path| bucket.put(path, b"spoilt"));
}

fn keys(run: &Run) -> Vec<serde_json::Value> {
    run.json()["tasks"].as_array().unwrap().iter().map(|task| task["key"].clone()).collect()
}

/// The folder in a machine's cache that has this file.
fn layer_with(machine: &Workspace, file: &str) -> PathBuf {
    let roots = fs_err::read_dir(machine.path(".rockpkg/cache/roots")).unwrap();
    roots.map(|root| root.unwrap().path()).find(|root| root.join(file).exists()).unwrap()
}

/// Each path with its type, mode, link target and time, and the first name of its file.
fn described(top: &Path) -> Vec<String> {
    let mut first_names = std::collections::HashMap::new();
    let describe = |entry: walkdir::DirEntry| {
        let path = entry.into_path();
        let (found, name) = (path.symlink_metadata().unwrap(), path.strip_prefix(top).unwrap().to_owned());
        let content = found.is_file().then(|| (found.mtime().max(1), tree::sha256(&path)));
        let first = first_names.entry(found.ino()).or_insert(name.clone());
        format!("{name:?} {:o} {:?} {content:?} {first:?}", found.mode(), path.read_link().ok())
    };
    walkdir::WalkDir::new(top).sort_by_file_name().into_iter().map(Result::unwrap).map(describe).collect()
}

/// An object with a right checksum, whose archive leads out of its folder in two ways.
fn escaping_root(path: &str, outside: &Path) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    let header = |kind| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(0);
        header
    };
    tar.append_link(&mut header(tar::EntryType::Symlink), "out", outside).unwrap();
    tar.append_data(&mut header(tar::EntryType::Regular), "out/through-link", &[][..]).unwrap();
    let mut climbing = header(tar::EntryType::Regular);
    climbing.as_gnu_mut().unwrap().name[..13].copy_from_slice(b"../../climbed");
    climbing.set_cksum();
    tar.append(&climbing, &[][..]).unwrap();
    let archive = zstd::encode_all(&tar.into_inner().unwrap()[..], 1).unwrap();
    let id = hex::decode(path.strip_prefix("roots/").unwrap()).unwrap();
    [&Sha256::digest([id, archive.clone()].concat())[..], &archive].concat()
}

#[test]
fn a_worker_with_no_upstream_builds_the_same_from_the_bucket_and_damaged_objects_are_replaced() {
    require!(&s3::server_program(), "curl", "bwrap", "apt-get", "git", "micromamba", "bzip2");
    require!("docker-registry", "skopeo");
    let (bucket, upstream, registry, outside) = (Bucket::private(), Repo::new(), Registry::open(), scratch());
    let server = Server::start(upstream.root());
    let url = server.url();
    upstream.publish(Manager::Apt, &[Foreign::new("sdk", "1.0-1")]);
    write_channel(&upstream.path("conda-forge"), &[("compiler", "1.0", &[])], &upstream.path("script-ran"));
    let layout = Layout(upstream.path("image"));
    layout.tag(&[("8", &[layout.image("amd64", &[layer("of the image", &["word"])])])]);
    push(&registry, &layout.0, "oci", "sdk:8");
    let part = archive(&upstream.path("part.tar"), &[("word", "of the tarball\n")]);
    let source = archive(&upstream.path("tool.tar.gz"), &[("word", "of the source\n")]);
    commit(&upstream, "git/library", "echo of the submodule >word");
    let add = "git -c protocol.file.allow=always submodule -q add ../library";
    let rev = commit(
        &upstream,
        "git/origin",
        &format!(
            "mkdir own other; echo of the commit >own/word; echo left out >other/word; {add} own/library
             {add} own/skipped; git config -f .gitmodules submodule.own/skipped.update none"
        ),
    );
    let tables = format!(
        "[[roots.made.layers]]\npath = \"base\"\n\
         [[roots.made.layers]]\ntarball = \"{url}/part.tar\"\nsha256 = \"{part}\"\ninto = \"/part\"\n\
         [[roots.made.layers]]\ndebs = [\"sdk\"]\ninto = \"/debs\"\n\
         repositories = [{{ url = \"{url}/repo-out/stable/debian12\", suite = \"stable\", key = \"key.asc\" }}]\n\
         [[roots.made.layers]]\nconda = [\"compiler\"]\ninto = \"/conda\"\n\
         [[roots.made.layers]]\nimage = \"{}/sdk:8\"\ninto = \"/image\"",
        registry.host
    );
    upstream.file("condarc", format!("channel_alias: {url}\nmirrored_channels:\n  conda-forge: [{url}/conda-forge]\n"));
    let files = "word /part/*/word /conda/share/compiler.txt /image/word /debs/usr/share/sdk/version";
    let build = |files: &str, to: &str| format!("system = \"script\"\nrun = 'cat {files} >\"$DESTDIR$PREFIX/{to}\"'");
    let checkout = reporting("", &tables);
    small_root(&checkout.path("base"));
    checkout.file("key.asc", upstream.read("repo-out/key.asc"));
    tool(&checkout, &format!("url = \"{url}/tool.tar.gz?token=hush\"\nsha256 = \"{source}\""), &build(files, "report"));
    let git = format!("git = \"file://{}\"\nrev = \"{rev}\"\nsubdir = \"own\"", upstream.path("git/origin").display());
    let of_git = build("word library/word", "of-git");
    checkout.recipe("other", &format!("summary = \"Other\"\nlicense = \"MIT\"\n[source]\n{git}\n[build]\n{of_git}"));
    let run = |machine: &Workspace, arguments: &[&str]| {
        let mut command = sharing(machine, &bucket, arguments);
        command.env("CONDARC", upstream.path("condarc")).env("HOME", machine.path("home")).run()
    };
    run(&checkout, &["lock"]).ok();
    let machine = || {
        let machine = Workspace::empty();
        let copy = "cp -r arch-matrix.toml rockpkg.lock key.asc recipes base \"$1\"";
        sh(copy).arg(machine.root()).current_dir(checkout.root()).run().ok();
        machine
    };

    let first = machine();
    let built = run(&first, &["build", "--json"]).ok().never_says("warning: other machines");
    let report = "of the source\nof the tarball\ncompiler 1.0 in /conda\nof the image";
    assert!(packed(&first, "report").starts_with(report) && packed(&first, "report").ends_with("1.0-1"));
    // The source, the tarball, the deb and the image's three parts. The `path` layer stays here.
    let [downloads, packs, roots] = ["downloads/", "git/", "roots/"].map(|folder| below(&bucket, folder));
    assert_eq!((downloads.len(), packs.len(), roots.len()), (6, 2, 1));

    spoil_builds(&bucket);
    let whole: Vec<Vec<u8>> = downloads.iter().map(|path| bucket.get(path)).collect();
    downloads.iter().zip(&whole).for_each(|(path, bytes)| bucket.put(path, &bytes[..bytes.len() / 2]));
    // Each is a sound pack, of another commit.
    let swapped = [bucket.get(&packs[1]), bucket.get(&packs[0])];
    packs.iter().zip(&swapped).for_each(|(path, bytes)| bucket.put(path, bytes));
    bucket.put(&roots[0], &escaping_root(&roots[0], outside.path()));
    let mender = machine();
    run(&mender, &["build"]).ok().says("does not match its checksum").says("leads out of the folder");
    assert_eq!(tree::packages(&mender.out()), tree::packages(&first.out()));
    assert!(tree::find(outside.path(), "*").is_empty() && tree::find(mender.root(), "climbed").is_empty());
    assert_eq!(downloads.iter().map(|path| bucket.get(path)).collect::<Vec<_>>(), whole);

    spoil_builds(&bucket);
    drop((server, registry));
    fs_err::remove_dir_all(upstream.path("git")).unwrap();
    let last = machine();
    bucket.take_requests();
    let again = run(&last, &["build", "--json", "--retry-for", "0"]).ok().says("downloaded conda compiler");
    assert_eq!(keys(&again.json_is("/tasks/0/status", "built").never_says("is not used")), keys(&built));
    assert_eq!(tree::packages(&last.out()), tree::packages(&first.out()));
    let conda = |machine| described(&layer_with(machine, "share/compiler.txt"));
    assert_eq!(conda(&last), conda(&mender));
    let uploads = bucket.take_requests().into_iter().filter(|request| request.method == "PUT");
    assert_eq!(uploads.filter(|request| !request.path.starts_with("bu")).count(), 0);

    // A rebuild takes no root on another machine's word.
    run(&last, &["verify", "--rebuild", "--offline"]).exits(1).says("this layer is not in the cache");
    run(&mender, &["verify", "--rebuild", "--offline"]).ok();

    let root = bucket.get(&roots[0]);
    bucket.put(&roots[0], &root[..root.len() - 4]);
    spoil_builds(&bucket);
    run(&machine(), &["build", "--offline"]).exits(1).says("does not match its checksum").says("`--offline` forbids");
}

#[test]
fn a_machine_that_may_not_write_builds_and_a_new_address_is_not_served_the_old_file() {
    require!(&s3::server_program(), "curl");
    let (bucket, upstream) = (Bucket::private(), Workspace::empty());
    let server = Server::start(upstream.root());
    let sha256 = archive(&upstream.path("1.tar"), &[("word", "one")]);
    archive(&upstream.path("2.tar"), &[("word", "two")]);
    let machine = |file: &str| {
        let machine = workspace();
        tool(&machine, &format!("url = \"{}/{file}\"\nsha256 = \"{sha256}\"", server.url()), COPY_ALL);
        machine
    };
    let reader = machine("1.tar");
    sharing(&reader, &bucket, &["build"]).envs(bucket.reader()).run().ok().says("other machines will not get");
    assert_eq!((packed(&reader, "word"), bucket.paths().len()), ("one".into(), 0));

    sharing(&machine("1.tar"), &bucket, &["build", "--no-publish"]).run().ok();
    spoil_builds(&bucket);
    server.take_requests();
    sharing(&machine("1.tar"), &bucket, &["build", "--no-publish"]).envs(bucket.reader()).run().ok();
    assert_eq!(server.take_requests().len(), 0);
    sharing(&machine("2.tar"), &bucket, &["build"]).run().exits(2).says("the download's checksum is");
}

#[test]
#[ignore = "bootstraps Debian"]
fn a_debian_root_is_shared_without_the_name_the_passwords_or_the_keys_of_the_machine_that_made_it() {
    require!(&s3::server_program(), "curl", "mmdebstrap", "bwrap");
    let (bucket, vendor) = (Bucket::private(), Repo::new());
    vendor.publish(Manager::Apt, &[Foreign::new("sdk", "1.0-1")]);
    let server = Server::start(&vendor.out());
    let url = server.url().replace("://", "://builder:open-sesame@");
    let machine = || {
        let root = format!(
            "[roots.made]\ndebian = \"bookworm\"\npackages = [\"sdk\", \"openssh-server\", \"ssl-cert\"]\n\
             repositories = [{{ url = \"{url}/stable/debian12\", suite = \"stable\", key = \"key.asc\" }}]"
        );
        let machine = reporting("cat /etc/hostname /usr/share/sdk/version; ls /etc/ssh", &root);
        machine.file("key.asc", vendor.read("repo-out/key.asc"));
        machine
    };
    let (first, second) = (machine(), machine());
    let built = sharing(&first, &bucket, &["build", "--json"]).run().ok();
    drop(server);
    spoil_builds(&bucket);
    let again = sharing(&second, &bucket, &["build", "--json", "--offline"]).run().ok().says("downloaded debian");
    [&built, &again].iter().for_each(|run| println!("{:?}", run.stderr.lines().find(|line| line.contains("made the"))));
    assert_eq!(keys(&again), keys(&built));
    assert_eq!(tree::packages(&second.out()), tree::packages(&first.out()));

    let [made, received] = [&first, &second].map(|machine| layer_with(machine, "etc/debian_version"));
    assert_eq!(described(&received), described(&made));
    assert!(packed(&second, "report").starts_with("localhost\n") && !packed(&second, "report").contains("ssh_host"));
    assert_eq!(fs_err::read(received.join("etc/resolv.conf")).unwrap(), b"");
    let secrets = r#"{ grep -rlF -e open-sesame "$1"; grep -rl 'BEGIN.*PRIVATE KEY' "$1/etc" "$1/var"; } 2>&1 || true"#;
    sh(secrets).arg(&received).run().ok().prints("");
}
