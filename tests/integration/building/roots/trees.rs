//! Builds in a root that is a folder or a tarball.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::building::support::{packed, reporting, small_root, task_key, workspace};
use crate::harness::{Execute, Server, Workspace, binary, copy_program, require, sh, tree};

/// Makes `root`, and a recipe that reports what it can do there.
fn with_small_root(server: &Server) -> Workspace {
    let workspace = workspace();
    small_root(&workspace.path("root"));
    let port = server.url().rsplit(':').next().unwrap().to_owned();
    let outside = workspace.path("arch-matrix.toml");
    let build = format!(
        r#"system = "script"
run = '''
exec >"$DESTDIR$PREFIX/report"
cat /etc/place
for file in /etc/new /new /tmp/new; do if (: >$file); then echo "wrote $file"; fi; done
if (: </dev/tcp/127.0.0.1/{port}); then echo "reached the server"; fi
if [ -e {outside:?} ]; then echo "saw the workspace"; fi
'''"#
    );
    workspace.local_recipe("tool", &build).replace("arch-matrix.toml", "glibc =", "root = \"small\"\nglibc =");
    workspace
}

const REPORT: &str = "inside\nwrote /tmp/new\n";

#[test]
fn a_build_in_a_folder_root_has_no_network_and_changes_nothing_there() {
    require!("bwrap");
    let empty = Workspace::empty();
    let server = Server::start(empty.root());
    let workspace = with_small_root(&server);
    let before = tree::listing(&workspace.path("root"));
    workspace.matrix("[roots.small]\npath = \"recipes\"").run(["build"]).exits(2).says("is not a root file system");
    workspace.replace("arch-matrix.toml", "path = \"recipes\"", "path = \"root\"").build(&[]);
    assert_eq!(packed(&workspace, "report"), REPORT);
    tree::assert_matches(&workspace.path("root"), &before);
}

#[test]
fn a_tarball_root_is_a_file_or_a_download_and_a_new_one_builds_again() {
    require!("bwrap");
    let site = Workspace::empty();
    let server = Server::start(site.root());
    let workspace = with_small_root(&server);
    let pack = |to: std::path::PathBuf| {
        sh(r#"tar -cf "$1" -C root ."#).arg(&to).current_dir(workspace.root()).run().ok();
        tree::sha256(&to)
    };
    sh("tar -cf root.tar root").current_dir(workspace.root()).run().ok();
    workspace.matrix("[roots.small]\ntarball = \"root.tar\"").run(["build"]).exits(2).says("not a root file system");
    pack(workspace.path("root.tar"));
    workspace.build(&[]);
    assert_eq!(packed(&workspace, "report"), REPORT);

    workspace.file("root/etc/place", "downloaded\n");
    let download = format!("\"{}/root.tar\"\nsha256 = \"{}\"", server.url(), pack(site.path("root.tar")));
    workspace.replace("arch-matrix.toml", "\"root.tar\"", &download);
    workspace.run(["plan"]).ok().says("the toolchain changed (root)");
    workspace.run(["build", "--offline", "--release", "2"]).exits(1).says("`--offline` forbids");
    workspace.build(&["--release", "2"]);
    assert_eq!(packed(&workspace, "report"), REPORT.replace("inside", "downloaded"));
}

#[test]
fn the_key_of_a_folder_root_follows_its_files_and_not_its_place() {
    require!("bwrap");
    let workspace = reporting("cat /usr/include/v.h", "[roots.made]\npath = \"root\"");
    small_root(&workspace.path("root"));
    workspace.file("root/usr/include/v.h", "one").build(&[]);
    workspace.file("root/usr/include/v.h", "two").run(["plan"]).ok().says("the toolchain changed (root)");
    workspace.run(["plan", "--save", "night"]).ok();

    let key = task_key(&workspace);
    sh("cp -r root copy; mkfifo copy/etc/pipe").current_dir(workspace.root()).run().ok();
    workspace.file("copy/tmp/left", "").file("copy/run/lock", "").replace("arch-matrix.toml", "\"root\"", "\"copy\"");
    assert_eq!(task_key(&workspace), key);

    workspace.symlink("copy/usr/include/w.h", "v.h");
    workspace.run(["task", "tool@made", "--plan", "night"]).fails().says("the toolchain changed (root)");
    fs_err::remove_file(workspace.path("copy/usr/include/w.h")).unwrap();
    workspace.run(["task", "tool@made", "--plan", "night"]).ok();
    workspace.build(&["--release", "2"]);
    assert_eq!(packed(&workspace, "report"), "two");
}

#[test]
fn a_folder_root_may_hold_what_its_user_cannot_read() {
    require!("root", "bwrap");
    let workspace = reporting("cat /etc/place", "[roots.made]\npath = \"root\"");
    small_root(&workspace.path("root"));
    copy_program(binary(), workspace.path("rockpkg"));
    sh("chown -R 65534 .").current_dir(workspace.root()).run().ok();
    workspace.file("root/etc/shadow", "").chmod("root/etc/shadow", 0o600);
    workspace.file("root/root/.profile", "").chmod("root/root", 0o700);
    Command::new(workspace.path("rockpkg")).arg("build").uid(65534).gid(65534).current_dir(workspace.root()).run().ok();
    assert_eq!(packed(&workspace, "report"), "inside\n");
}

#[test]
fn doctor_says_when_a_user_lacks_the_ids_that_a_debian_root_needs() {
    require!("root", "mmdebstrap");
    let workspace = reporting("true", "[roots.made]\ndebian = \"trixie\"");
    copy_program(binary(), workspace.path("rockpkg"));
    sh("chown -R 65534 .").current_dir(workspace.root()).run().ok();
    // This path has mmdebstrap alone, so neither newuidmap nor fakechroot is found.
    workspace.symlink("bin/mmdebstrap", "/usr/bin/mmdebstrap");
    let mut doctor = Command::new(workspace.path("rockpkg"));
    doctor.arg("doctor").env("PATH", workspace.path("bin")).uid(65534).gid(65534).current_dir(workspace.root());
    doctor.run().exits(1).says("/etc/subuid").says("`uidmap`");
}
