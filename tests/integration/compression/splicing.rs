//! Files of sizes around every edge, in every order, come out as they went in.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::payload::{self, Codec, KIB, MIB, TEXTURES, Texture};

/// From this size on, a file is a chunk of its own.
const CHUNK: usize = MIB;
/// Smaller files are compressed together, this much at a time.
const RUN: usize = 24 * MIB;
/// From this size on, several threads compress one chunk.
const THREADED: usize = 32 * MIB;
const ZSTD_BLOCK: usize = 128 * KIB;
const DEFLATE_CHUNK: usize = 2 * MIB;
const TAR_BLOCK: usize = 512;

fn round_trip(codecs: &[Codec], files: &[(usize, Texture)], seed: u64) {
    if !payload::unpackers_are_available() {
        return;
    }
    for &codec in codecs {
        let workspace = payload::workspace(codec);
        payload::fill(&workspace, files, seed);
        workspace.build(&[]);
        payload::assert_all_unpack_to_the_source(&workspace, "repo-out");
    }
}

fn size_near_an_edge() -> impl Strategy<Value = usize> {
    let edges = vec![0, 4, TAR_BLOCK, ZSTD_BLOCK, CHUNK - TAR_BLOCK, CHUNK, CHUNK, CHUNK + ZSTD_BLOCK, DEFLATE_CHUNK];
    let near = (select(edges), -2..=2_isize).prop_map(|(edge, step)| edge.saturating_add_signed(step));
    prop_oneof![4 => near, 1 => 0..CHUNK + CHUNK / 2]
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for a longer or another run.
fn config() -> Config {
    let usual = Config::default();
    Config {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { usual.cases } else { 10 },
        rng_seed: if usual.rng_seed == RngSeed::Random { RngSeed::Fixed(714) } else { usual.rng_seed },
        max_shrink_iters: 30,
        failure_persistence: None,
        ..usual
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_files_survive_zstd(files in prop::collection::vec((size_near_an_edge(), select(&TEXTURES[..])), 1..14), seed: u64) {
        round_trip(&[Codec::Zstd], &files, seed);
    }

    #[test]
    fn any_files_survive_gzip(files in prop::collection::vec((size_near_an_edge(), select(&TEXTURES[..])), 1..8), seed: u64) {
        round_trip(&[Codec::Gzip], &files, seed);
    }
}

#[test]
fn a_chunk_does_not_inherit_the_match_offsets_of_the_one_before() {
    let pair = |period| [(CHUNK, Texture::Periodic(1021)), (CHUNK, Texture::Periodic(period))];
    round_trip(&[Codec::Zstd], &[pair(1), pair(4), pair(8)].concat(), 1);
}

#[test]
fn nothing_but_empty_files_makes_sound_packages() {
    round_trip(&[Codec::Zstd, Codec::Gzip, Codec::Xz], &[(0, Texture::Zeros); 3], 2);
}

#[test]
fn a_run_of_small_files_may_end_just_before_or_after_its_edge() {
    // A chunk starts the count afresh. The first header of a run is outside it, and the others count.
    let run = |last: usize| {
        let sizes = [CHUNK, CHUNK - TAR_BLOCK].into_iter().chain([CHUNK - TAR_BLOCK; RUN / CHUNK - 1]);
        sizes
            .chain([last, 7, 0])
            .zip([Texture::Periodic(4), Texture::Periodic(1021), Texture::Periodic(8)].into_iter().cycle())
    };
    let files: Vec<_> = run(0).chain(run(CHUNK - 1)).collect();
    round_trip(&[Codec::Zstd, Codec::Gzip], &files, 3);
}

#[test]
fn a_run_that_does_not_compress_survives() {
    round_trip(&[Codec::Zstd, Codec::Gzip], &[(CHUNK - 1, Texture::Random); 5], 7);
}

#[test]
fn files_around_the_size_that_takes_several_threads_survive() {
    let files =
        [(THREADED - 1, Texture::Periodic(8)), (THREADED, Texture::Mixed), (THREADED + 1, Texture::Periodic(4))];
    round_trip(&[Codec::Zstd, Codec::Gzip], &files, 4);
}

#[test]
fn xz_chunks_of_every_texture_join_into_one_stream() {
    let sizes = [CHUNK, 5, 300 * KIB, CHUNK + 1, CHUNK + 2, 0, CHUNK + 3];
    round_trip(&[Codec::Xz], &Vec::from_iter(sizes.into_iter().zip(TEXTURES)), 5);
    round_trip(&[Codec::Xz], &[(CHUNK, Texture::Random), (64 * MIB + 1, Texture::Zeros)], 6);
}

#[test]
fn the_smallest_level_gives_smaller_packages_of_the_same_files() {
    if !payload::unpackers_are_available() {
        return;
    }
    let text = |lines: usize| {
        (0..lines).map(|line| format!("row {} of {}\n", line * line % 977, line % 89)).collect::<String>()
    };
    for codec in [Codec::Zstd, Codec::Gzip] {
        let workspace = payload::workspace(codec);
        workspace.file(format!("{}/chunk", payload::SOURCE), text(80_000));
        workspace.file(format!("{}/small", payload::SOURCE), text(5000)).build(&["--out", "fast"]);
        workspace.matrix("level = \"smallest\"").build(&["--out", "smallest"]);

        payload::assert_all_unpack_to_the_source(&workspace, "smallest");
        let sizes = |out| payload::packages(&workspace, out).map(|path| path.metadata().unwrap().len());
        let (fast, smallest) = (sizes("fast"), sizes("smallest"));
        assert!(smallest.iter().zip(fast).all(|(small, fast)| *small < fast), "{codec:?}: {smallest:?}, {fast:?}");
    }
}
