//! A file with several names is stored once, and is one inode once it is installed.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::harness::{Client, Execute, Manager, PREFIX, Workspace, require, sh, tree, with_each_format};

with_each_format!(hard_links_are_stored_once_and_share_an_inode);

/// Twenty names of a mebibyte that cannot be compressed, and a second group whose names sort between those.
const NAMES: &str = r#"
mkdir -p data include etc; cp "$1" data/n01
for n in $(seq -w 2 20); do ln data/n01 data/n$n; done
long=data/a$(printf %0120d 0)
echo small >$long; for name in data/n05x data/n15x data/private include/small.h etc/small.conf; do ln $long $name; done
echo small >data/copy
"#;

const RULES: &str = "[package]\nconfig = 'etc'\nmodes = { 'data/private' = '600' }\n[package.dev]";
const COUNTS: &str =
    "stat -c %h data/n01 data/n20 data/n15x data/private data/copy etc/small.conf include/small.h | xargs";

fn random_file(workspace: &Workspace) -> std::path::PathBuf {
    sh(r#"mkdir -p "${1%/*}"; head -c 1M /dev/urandom >"$1""#).arg(workspace.path("recipes/big/random")).run().ok();
    workspace.path("recipes/big/random")
}

fn assert_stored_once(package: &std::path::Path) {
    let size = fs_err::metadata(package).unwrap().len();
    assert!((1 << 20..(1 << 20) + 50_000).contains(&size), "{package:?} has {size} bytes");
}

fn hard_links_are_stored_once_and_share_an_inode(manager: Manager) {
    let workspace = super::workspace_for(manager);
    let random = random_file(&workspace);
    let run = format!("set -- \"$PWD/random\"; cd \"$DESTDIR$PREFIX\"{NAMES}");
    workspace.local_recipe("big", &format!("system = 'script'\nrun = '''{run}'''\n{RULES}")).build(&[]);
    assert_stored_once(&workspace.published("stable", "amdrocm-big7.14[-_]*"));

    let client = Client::new(manager).with(&workspace.out(), "stable");
    let dev = &super::dev_package(manager, "big");
    client.install(&[dev]).ok();
    // The second release is packed from the cache.
    workspace.build(&["--release", "2"]);
    client.upgrade().ok();
    client.sh(&format!("cd {PREFIX}; {COUNTS}; cat data/n05x data/private")).prints("20 20 3 1 1 1 1\nsmall\nsmall");
    assert_eq!(tree::sha256(&client.changed(&format!("{PREFIX}/data/n07"))), tree::sha256(&random));
    if manager != Manager::Apt {
        client.run(&["rpm", "--verify", "amdrocm-big7.14"]).ok().prints("");
    }
    workspace.run(["verify", "--rebuild"]).ok();
    client.remove(&[dev]).ok();
}

#[test]
fn a_prebuilt_folders_hard_links_reach_tarballs_and_cpio_and_count_as_content() {
    require!("tar", "rpm2cpio", "cpio");
    let workspace = Workspace::with_matrix(&["gfx942"], &["rhel9"]);
    workspace.matrix("[output]\nformats = [\"rpm\", \"tarball\"]");
    let random = random_file(&workspace);
    sh(NAMES).arg(&random).current_dir(workspace.path("recipes/big")).run().ok();
    fs_err::remove_file(random).unwrap();
    // With `subdir`, the folder is copied and goes through the cache.
    workspace.prebuilt("big", &[]).replace("recipes/big.toml", "path = \"big\"", "path = \".\"\nsubdir = \"big\"");
    workspace.append("recipes/big.toml", RULES).build(&[]);

    let tarball = workspace.published("stable/tarball", "*.tar.gz");
    assert_stored_once(&tarball);
    let unpack = |command: &str, package| {
        let script = format!("cd \"$(mktemp -dp .)\"; {command}; stat -c %h data/n20 data/n15x | xargs; cat data/n05x");
        sh(&script).arg(package).current_dir(workspace.root()).run().ok()
    };
    unpack("tar xf \"$1\"", tarball).prints("20 4\nsmall");
    let rpm = workspace.published("stable", "amdrocm-big7.14-*");
    unpack(&format!("rpm2cpio \"$1\" | cpio -id --quiet; cd .{PREFIX}"), rpm).prints("20 3\nsmall");

    workspace.replace("recipes/big.toml", "path = \".\"\nsubdir = \"big\"", "path = \"big\"").build(&[]);
    sh("cp n20 new; mv new n20").current_dir(workspace.path("recipes/big/data")).run().ok();
    workspace.run(["build"]).exits(1).says("with other content");
}

#[test]
fn a_static_library_keeps_its_names_when_its_stamps_are_cleared() {
    require!("ar", "tar");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.matrix("[output]\nformats = [\"tarball\"]");
    let run = "echo x >x.o; ar rcU $DESTDIR$PREFIX/a.a x.o; cd $DESTDIR$PREFIX; ln a.a b.a; ln a.a c.a";
    workspace.local_recipe("x", &format!("system = 'script'\nrun = '{run}'")).build(&[]);
    let tarball = workspace.published("stable/tarball", "*.tar.gz");
    sh("tar tvf \"$1\"").arg(tarball).run().says("b.a link to a.a").says("c.a link to a.a");
}

#[test]
fn a_build_that_was_cached_without_its_hard_links_runs_again_if_it_has_equal_files() {
    let workspace = super::workspace_for(Manager::Apt);
    for (name, second) in [("linked", "ln a b"), ("plain", "echo 2 >b")] {
        let run = format!("mkdir $DESTDIR$PREFIX/{name}; cd $DESTDIR$PREFIX/{name}; echo 1 >a; {second}");
        workspace.local_recipe(name, &format!("system = 'script'\nrun = '{run}'"));
    }
    workspace.build(&[]);
    for path in tree::find(&workspace.path(".rockpkg/cache/builds"), "*") {
        let mut record: Value = serde_json::from_slice(&fs_err::read(&path).unwrap()[65..]).unwrap();
        record.as_object_mut().unwrap().remove("marks_hard_links").unwrap();
        let files = record["files"].as_array_mut().unwrap().iter_mut();
        for file in files.filter_map(|entry| entry.pointer_mut("/kind/file")?.as_object_mut()) {
            file.remove("hard_link");
        }
        fs_err::write(path, format!("{}\n{record}", hex::encode(Sha256::digest(record.to_string())))).unwrap();
    }
    let plan = workspace.run(["plan"]).ok();
    assert_eq!(plan.stdout.matches("an older rockpkg cached it").count(), 1, "{plan}");
    // Other bytes would be refused under the published version.
    workspace.build(&[]);
    workspace.run(["plan"]).ok().never_says("an older rockpkg");
}
