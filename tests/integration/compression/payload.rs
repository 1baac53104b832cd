//! Made-up files, a workspace that packs them, and the unpackers.

use std::path::PathBuf;

use rand::rngs::StdRng;
use rand::{Rng, RngCore, SeedableRng};

use crate::harness::{Execute, PREFIX, Workspace, available, scratch, sh, tree};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;
pub const SOURCE: &str = "recipes/data/data";

#[derive(Clone, Copy, Debug)]
pub enum Texture {
    /// zstd stores these as raw blocks.
    Random,
    /// And these as blocks of one repeated byte.
    Zeros,
    /// Repeats itself at this distance, but for a byte now and then. The distances 1, 4 and 8 are
    /// coded as the repeat offsets with which a frame starts.
    Periodic(usize),
    /// Stretches of the others, and copies of what came long before.
    Mixed,
}

pub const TEXTURES: [Texture; 7] = {
    use Texture::*;
    [Periodic(4), Random, Periodic(8), Mixed, Periodic(1), Zeros, Periodic(1021)]
};

pub fn bytes(texture: Texture, size: usize, seed: u64) -> Vec<u8> {
    let mut random = StdRng::seed_from_u64(seed);
    let mut data = match texture {
        Texture::Zeros => vec![0; size],
        Texture::Random => {
            // Unoptimised, a hash is many times as quick as the generator.
            let mut data = Vec::with_capacity(size + 16);
            let mut hasher = xxhash_rust::xxh3::Xxh3::with_seed(seed);
            while data.len() < size {
                hasher.update(b"x");
                data.extend_from_slice(&hasher.digest128().to_le_bytes());
            }
            data
        }
        Texture::Periodic(period) => {
            let mut data = bytes(Texture::Random, period, seed).repeat(size / period + 1);
            for _ in 0..size / 4096 {
                data[random.gen_range(0..size)] = random.r#gen();
            }
            data
        }
        Texture::Mixed => {
            let mut data = Vec::new();
            while data.len() < size {
                let (length, texture) = (random.gen_range(1..100 * KIB), TEXTURES[random.gen_range(0..TEXTURES.len())]);
                if let Texture::Mixed = texture {
                    let start = random.gen_range(0..=data.len());
                    data.extend_from_within(start..data.len().min(start + length));
                } else {
                    data.extend(bytes(texture, length.min(size), random.next_u64()));
                }
            }
            data
        }
    };
    data.truncate(size);
    data
}

#[derive(Clone, Copy, Debug)]
pub enum Codec {
    Zstd,
    Gzip,
    Xz,
}

pub fn unpackers_are_available() -> bool {
    available(&["dpkg-deb", "rpm", "tar", "zstd"])
}

/// Makes one deb, one rpm and tarballs of what is in `SOURCE`.
pub fn workspace(codec: Codec) -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
    let (inside, tarball) = match codec {
        Codec::Zstd => ("zstd", "zst"),
        Codec::Gzip => ("gzip", "gz"),
        Codec::Xz => ("xz", "zst"),
    };
    let formats = r#"formats = ["deb", "rpm", "tarball"]"#;
    workspace.matrix(&format!("[output]\n{formats}\ncompression = \"{inside}\"\ntarball = \"{tarball}\""));
    workspace.prebuilt("data", &[]);
    workspace
}

/// The files are packed in the order given.
pub fn fill(workspace: &Workspace, files: &[(usize, Texture)], seed: u64) {
    for (number, &(size, texture)) in files.iter().enumerate() {
        workspace.file(format!("{SOURCE}/{number:03}"), bytes(texture, size, seed.wrapping_add(number as u64)));
    }
}

/// The deb, the rpm and the tarball in a repository that has one release.
pub fn packages(workspace: &Workspace, out: &str) -> [PathBuf; 3] {
    ["amdrocm-data7.14_*.deb", "amdrocm-data7.14-*.rpm", "*-gfx942.tar.*"]
        .map(|pattern| tree::find_one(&workspace.path(out), pattern))
}

#[track_caller]
pub fn assert_all_unpack_to_the_source(workspace: &Workspace, out: &str) {
    let expected = tree::listing(&workspace.path(SOURCE));
    let unpackers = [
        r#"dpkg-deb --extract "$1" deb; mv "deb$2/data" ."#,
        r#"rpm --install --dbpath "$PWD/db" --nodeps --nosignature --noplugins --prefix "$PWD" "$1""#,
        r#"tar -xf "$1""#,
    ];
    for (package, unpacker) in packages(workspace, out).iter().zip(unpackers) {
        let folder = scratch();
        println!("{unpacker}");
        sh(unpacker).arg(package).arg(PREFIX).current_dir(folder.path()).run().ok();
        tree::assert_matches(&folder.path().join("data"), &expected);
    }
}
