//! Odd names, links, modes and folders arrive as they were.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::harness::{
    Client, Execute, Manager, PREFIX, Workspace, binary, key, require, scratch, sh, tree, with_each_manager,
};

with_each_manager!(an_odd_tree_installs_as_it_is_and_leaves_nothing);

const TREE: &str = "recipes/odd";

fn odd_workspace() -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], &crate::harness::DISTROS);
    let at = |path: &str| format!("{TREE}/{path}");
    let names = ["it's a.txt", "it's_a.txt", "a&b<c>.txt", "100%s [x]*?.txt", "back\\slash", "größe-数.txt", "-rf"];
    for name in names.map(|name| format!("share/{name}")).iter().map(String::as_str).chain([".info/version"]) {
        workspace.file(at(name), name);
    }
    // `a-b` sorts between the folder `a` and what is in it.
    workspace.file(at("share/a/inside"), "inside").file(at("share/a-b"), "beside").file(at("share/empty-file"), "");
    // The name in a tarball is the path alone, and in a deb it follows the prefix.
    for length in [99, 100, 101, 260] {
        for lead in [0, format!(".{PREFIX}/").len()] {
            let path = format!("{}/{}", "d".repeat(40), "f".repeat(length - lead - 41));
            workspace.file(at(&path), &path).symlink(at(&format!("link-{length}-{lead}")), &path);
        }
    }
    workspace.symlink(at("lib/relative"), "../share/it's a.txt").symlink(at("lib/untidy"), ".././share//a/");
    workspace.symlink(at("lib/absolute"), "/etc/hostname").symlink(at("lib/dangling"), "nowhere");
    let more =
        r#"cd "$1/share"; ln a-b hard-link; truncate -s 3M sparse; echo end >>sparse; echo >'"ends in a space" '"#;
    sh(more).arg(workspace.path(TREE)).run().ok();
    workspace.file(at("bin/setuid"), "#!/bin/sh\n").chmod(at("bin/setuid"), 0o4755);
    workspace.file(at("bin/plain"), "#!/bin/sh\n").chmod(at("bin/plain"), 0o755);
    for folder in ["share/empty-folder", "var/spool"] {
        fs_err::create_dir_all(workspace.path(at(folder))).unwrap();
    }
    workspace.chmod(at("var/spool"), 0o1777).prebuilt("odd", &[]);
    sh(r#"chmod -R go+rX "$1""#).arg(workspace.path(TREE)).run().ok();
    workspace
}

fn an_odd_tree_installs_as_it_is_and_leaves_nothing(manager: Manager) {
    let workspace = odd_workspace();
    sh(r#"chown -Rh 1004:1004 "$1"; chmod 4755 "$1/bin/setuid""#).arg(workspace.path(TREE)).run().ok();
    workspace.build(&["--distro", manager.distro()]);

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-odd"]).ok();
    tree::assert_matches(&client.changed(PREFIX), &tree::listing(&workspace.path(TREE)));
    client.run(&["find", "/opt/rocm", "!", "-uid", "0", "-o", "!", "-gid", "0"]).ok().prints("");
    if manager != Manager::Apt {
        client.run(&["rpm", "--verify", "amdrocm-odd7.14"]).ok().prints("");
        client.run(&["rpm", "-qf", "/opt", "/usr"]).fails().never_says("amdrocm");
    }
    client.remove(&["amdrocm-odd"]).ok();
    client.assert_clean();
}

#[test]
fn an_odd_tree_is_reported_and_other_readers_agree_on_it() {
    let workspace = odd_workspace();
    let run = workspace.build(&[]).stderr_has("lib/absolute").stderr_has("lib/dangling").never_says("lib/relative");
    run.stderr_has("`bin/setuid` has mode 4755").stderr_has("`var/spool` has mode 1777");
    let (source, unpacked) = (tree::listing(&workspace.path(TREE)), scratch());

    let tarball = workspace.published("stable/tarball", "*-gfx942.tar.gz");
    sh(r#"tar -xpf "$1" -C "$2""#).arg(tarball).arg(unpacked.path()).run().ok();
    let mut found = tree::listing(unpacked.path());
    found.retain(|path, _| source.contains_key(path));
    assert_eq!(found, source);

    let deb = fs_err::File::open(workspace.published("stable/debian12", "amdrocm-odd7.14_*.deb")).unwrap();
    let mut deb = debpkg::DebPkg::parse(deb).unwrap();
    let mut names = Vec::new();
    for entry in deb.data().unwrap().entries().unwrap().map(Result::unwrap) {
        assert_eq!((entry.header().uid().unwrap(), entry.header().gid().unwrap()), (0, 0));
        let name = String::from_utf8(entry.path_bytes().into()).unwrap();
        names.extend(name.trim_end_matches('/').strip_prefix(&format!(".{PREFIX}/")).map(String::from));
    }
    assert_eq!(names.len(), source.len(), "each is there once");
    assert_eq!(names.iter().collect::<BTreeSet<_>>(), source.keys().collect());
}

#[test]
fn the_umask_and_the_files_times_do_not_get_into_packages() {
    require!("rpm");
    let packages = |umask: &str, time: &str| {
        let workspace = Workspace::new();
        let run = "mkdir -p $DESTDIR$PREFIX/share/made; echo made >$DESTDIR$PREFIX/share/made/file";
        workspace.prebuilt("kept", &[]).local_recipe("made", &format!("system = \"script\"\nrun = \"{run}\""));
        let script = r#"umask "$1"; mkdir recipes/kept/bin; echo text >recipes/kept/text; echo tool >recipes/kept/bin/tool
            chmod +x recipes/kept/bin/tool; touch -d "$2" recipes/kept/text; "$3" --key "$4" build"#;
        sh(script).args([umask, time]).arg(binary()).arg(key()).current_dir(workspace.root()).run().ok();
        // A web server runs as another user.
        sh("find repo-out/stable repo-out/key.asc ! -perm -o=r").current_dir(workspace.root()).run().ok().prints("");
        let files = tree::find(&workspace.out(), "*.{deb,tar.gz}");
        let mut headers = Command::new("rpm");
        headers.args(["-qp", "--qf", "%{NAME} %{SHA256HEADER}\n"]).args(tree::find(&workspace.out(), "*.rpm"));
        (files.iter().map(|path| tree::sha256(path)).collect::<Vec<_>>(), headers.run().ok().lines())
    };
    assert_eq!(packages("022", "2001-01-01"), packages("077", "2024-06-30"));
}

#[test]
fn an_rpm_under_usr_owns_none_of_the_distros_folders() {
    require!("rpm");
    let workspace = Workspace::with_matrix(&["gfx942"], &["rhel9"]);
    workspace.replace("arch-matrix.toml", "/opt/rocm/core-{{ series }}", "/usr");
    workspace.prebuilt("tool", &[("bin/tool", "tool"), ("share/tool/data", "data")]).build(&[]);
    let package = workspace.published("stable", "amdrocm-tool7.14-*.rpm");
    Command::new("rpm")
        .arg("-qlp")
        .arg(package)
        .run()
        .ok()
        .prints("/usr/bin/tool\n/usr/share/tool\n/usr/share/tool/data");
}

#[test]
fn a_name_that_no_package_can_hold_is_refused() {
    for name in [&b"two\nlines"[..], b"latin-\xe9"] {
        let workspace = Workspace::new();
        workspace.prebuilt("odd", &[]).file(workspace.path(TREE).join(std::ffi::OsStr::from_bytes(name)), "");
        workspace.run(["build"]).fails().says(str::from_utf8(&name[..3]).unwrap()).says("rename it");
        assert_eq!(tree::find(&workspace.out(), "*.{deb,rpm}"), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn a_deb_has_a_copyright_file_that_names_its_license_texts_unless_the_recipe_brings_one() {
    require!("dpkg-deb");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace
        .replace("arch-matrix.toml", "/opt/rocm/core-{{ series }}", "/usr")
        .matrix("[output]\nformats = [\"deb\"]");
    workspace.prebuilt("own", &[("share/doc/amdrocm-own7.14/copyright", "Our own words")]);
    workspace.prebuilt("tool", &[("share/tool/LICENSE.md", "The text")]).build(&[]);
    let copyright = |name: &str| {
        let script =
            r#"dpkg-deb --fsys-tarfile "$1" | tar -t | sort | uniq -d; dpkg-deb --fsys-tarfile "$1" | tar -xO "$2""#;
        let deb = workspace.published("stable", &format!("{name}_*.deb"));
        sh(script).arg(deb).arg(format!("./usr/share/doc/{name}/copyright")).run().ok()
    };
    copyright("amdrocm-own7.14").prints("Our own words");
    copyright("amdrocm-tool7.14").says("License: MIT").says("/usr/share/tool/LICENSE.md").never_says("./");
}
