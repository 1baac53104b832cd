//! The cache and the number of threads change how long packing takes, and nothing else.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use super::payload::{self, Codec, KIB, MIB, SOURCE, Texture};
use crate::harness::{Execute, Workspace, tree};

/// An rpm's signature holds the time of signing, so its header's digest stands for it. That covers the payload.
fn digests(workspace: &Workspace, out: &str) -> [String; 3] {
    let [deb, rpm, tarball] = payload::packages(workspace, out);
    let header = Command::new("rpm").args(["-qp", "--qf", "%{SHA256HEADER}"]).arg(rpm).run().ok().stdout;
    [tree::sha256(&deb), header, tree::sha256(&tarball)]
}

fn chunks(workspace: &Workspace) -> Vec<PathBuf> {
    tree::find(&workspace.path(".rockpkg/cache/pieces"), "*")
}

fn small_workspace(codec: Codec) -> Workspace {
    let workspace = payload::workspace(codec);
    payload::fill(&workspace, &[(MIB, Texture::Mixed), (KIB, Texture::Random), (MIB + 1, Texture::Random)], 5);
    workspace
}

#[test]
fn the_bytes_depend_on_neither_the_jobs_nor_the_cache() {
    if !payload::unpackers_are_available() {
        return;
    }
    for (codec, largest) in [(Codec::Zstd, 40 * MIB), (Codec::Gzip, 9 * MIB)] {
        let workspace = payload::workspace(codec);
        payload::fill(&workspace, &[(KIB, Texture::Mixed), (largest, Texture::Mixed), (MIB, Texture::Mixed)], 6);
        let build = |out: &str, jobs: &str, cache: &str| {
            workspace.build(&["--out", out, "--jobs", jobs, "--cache", cache]);
            digests(&workspace, out)
        };
        let alone = build("alone", "1", "first-cache");
        assert_eq!(build("together", "5", "second-cache"), alone, "{codec:?}");
        assert_eq!(build("warm", "2", "first-cache"), alone, "{codec:?}");
    }
}

#[test]
fn a_large_file_is_compressed_once_for_every_format_and_version() {
    let workspace = small_workspace(Codec::Zstd);
    fs_err::copy(workspace.path(format!("{SOURCE}/000")), workspace.path(format!("{SOURCE}/copy"))).unwrap();
    let inodes = || chunks(&workspace).iter().map(|path| path.metadata().unwrap().ino()).collect::<Vec<_>>();
    workspace.build(&[]);
    let first = inodes();
    assert_eq!(first.len(), 2, "{:#?}", chunks(&workspace));
    workspace.build(&["--version", "7.15.0"]);
    assert_eq!(inodes(), first);
}

#[test]
fn a_damaged_chunk_is_made_again() {
    if !payload::unpackers_are_available() {
        return;
    }
    type Harm = fn(&[PathBuf]);
    let harms: [(&str, Harm); 3] = [
        ("flipped", |chunks| chunks.iter().for_each(|chunk| tree::damage(chunk))),
        ("cut", |chunks| {
            for (chunk, length) in chunks.iter().zip([0, 1000]) {
                fs_err::write(chunk, &fs_err::read(chunk).unwrap()[..length]).unwrap();
            }
        }),
        ("swapped", |chunks| fs_err::copy(&chunks[0], &chunks[1]).map(drop).unwrap()),
    ];
    for codec in [Codec::Zstd, Codec::Gzip] {
        let workspace = small_workspace(codec);
        workspace.build(&[]);
        payload::assert_all_unpack_to_the_source(&workspace, "repo-out");
        assert_eq!(chunks(&workspace).len(), 2);
        let stored = || chunks(&workspace).iter().map(|chunk| tree::sha256(chunk)).collect::<Vec<_>>();
        let sound = stored();
        for (name, harm) in harms {
            harm(&chunks(&workspace));
            assert_ne!(stored(), sound, "{codec:?}, {name}");
            workspace.build(&["--out", name]);
            assert_eq!(stored(), sound, "{codec:?}, {name}");
            assert_eq!(digests(&workspace, name), digests(&workspace, "repo-out"), "{codec:?}, {name}");
        }
    }
}

#[test]
fn an_input_that_changed_with_the_same_size_and_time_is_noticed() {
    if !payload::unpackers_are_available() {
        return;
    }
    let workspace = small_workspace(Codec::Zstd);
    // Twice, since a file is not remembered in the instant after it was written.
    workspace.build(&[]);
    workspace.build(&[]);
    for name in ["000", "001"] {
        tree::damage(&workspace.path(format!("{SOURCE}/{name}")));
        workspace.build(&["--out", name]);
        payload::assert_all_unpack_to_the_source(&workspace, name);
    }
    workspace.run(["build"]).exits(1).says("--release next");
}

#[test]
fn a_wheel_whose_record_is_a_large_file_is_packed_on_one_thread() {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    let names = Vec::from_iter((0..600).map(|number| format!("{}{number}", format!("{:0200}/", 0).repeat(9))));
    let files = Vec::from_iter(names.iter().map(|name| (name.as_str(), "text")));
    workspace.matrix("[output]\nformats = [\"wheel\"]").prebuilt("data", &files).build(&["--jobs", "1"]);
    let wheel = fs_err::File::open(workspace.published("stable/whl", "amdrocm_data-*.whl")).unwrap();
    let mut wheel = zip::ZipArchive::new(wheel).unwrap();
    let record = std::io::read_to_string(wheel.by_name("amdrocm_data-7.14.0.dist-info/RECORD").unwrap()).unwrap();
    assert!(record.len() > MIB);
    assert_eq!(record.lines().count(), wheel.len());
}
