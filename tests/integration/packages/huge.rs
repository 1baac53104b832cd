//! Files and packages past 4 GiB, where the usual size fields end, and payloads that strain memory.

use std::os::unix::fs::FileExt;

use crate::harness::{Client, Execute, Manager, PREFIX, Workspace, binary, key, require, sh};

const GIB: u64 = 1 << 30;
const MOST_KIBIBYTES: u64 = 512 << 10;

fn build_in_little_memory(workspace: &Workspace) {
    let mut build = sh(r#"env time -o peak -f %M "$1" --key "$2" --jobs 2 build"#);
    build.arg(binary()).arg(key()).current_dir(workspace.root()).run().ok();
    let peak: u64 = workspace.read("peak").trim().parse().unwrap();
    println!("peak memory: {} MiB", peak >> 10);
    assert!(peak < MOST_KIBIBYTES);
}

/// The files are sparse, with a mark at each end.
fn install_files_of(sizes: &[u64]) {
    require!("root", "apt-get", "dnf", "rpmbuild", "time");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]").prebuilt("huge", &[("z-last", "after the large files")]);
    workspace.symlink("recipes/huge/link", "file-0");
    for (number, size) in sizes.iter().enumerate() {
        let file = std::fs::File::create(workspace.path(format!("recipes/huge/file-{number}"))).unwrap();
        file.write_all_at(format!("start {number}").as_bytes(), 0).unwrap();
        file.write_all_at(b"end", size - 3).unwrap();
    }
    build_in_little_memory(&workspace);

    for manager in [Manager::Apt, Manager::Dnf] {
        let client = Client::new(manager).with(&workspace.out(), "stable");
        client.install(&["amdrocm-huge"]).ok();
        let mut compare = sh(r#"diff -r --no-dereference "$1" "$2""#);
        compare.arg(workspace.path("recipes/huge")).arg(client.changed(PREFIX)).run().ok();
        if manager == Manager::Dnf {
            let size = sizes.iter().sum::<u64>() + ("after the large files".len() + "file-0".len()) as u64;
            client.run(&["rpm", "-q", "--qf", "%{LONGSIZE}", "amdrocm-huge7.14"]).prints(&size.to_string());
            client.run(&["rpm", "--verify", "amdrocm-huge7.14"]).ok().prints("");
        }
    }
}

#[test]
#[ignore = "writes 8 GiB"]
fn a_file_of_four_gibibytes_and_a_byte_installs_whole() {
    install_files_of(&[4 * GIB + 1]);
}

#[test]
#[ignore = "writes 12 GiB"]
fn two_files_of_three_gibibytes_install_whole() {
    install_files_of(&[3 * GIB, 3 * GIB]);
}

#[test]
#[ignore = "packs 420 MiB three times"]
fn many_small_files_that_do_not_compress_take_little_memory() {
    require!("time");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\", \"tarball\"]\ntarball = \"zst\"").prebuilt("noise", &[]);
    sh("head -c 420M /dev/urandom | split -b 900k").current_dir(workspace.path("recipes/noise")).run().ok();
    build_in_little_memory(&workspace);
}
