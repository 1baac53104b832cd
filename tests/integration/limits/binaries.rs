//! ELF files and containers of GPU code.

use super::{MIB, SMALL, workspace};
use crate::harness::require;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const PROGRAM_DATA: u32 = 1;
const STRINGS: u32 = 3;
const DYNAMIC: u32 = 6;

fn words<const N: usize>(numbers: [usize; N]) -> Vec<u8> {
    numbers.map(|number| (number as u64).to_le_bytes()).concat()
}

/// An x86-64 library. `body` holds the names of sections too, and each section is a name's place in it, a type, and a
/// range of it. With no sections, it claims to have `claimed`.
fn elf(body: &[u8], sections: &[(u32, u32, usize, usize)], claimed: usize) -> Vec<u8> {
    let header = |(name, kind, start, size): (u32, u32, usize, usize)| {
        [&name.to_le_bytes()[..], &kind.to_le_bytes(), &words([0, 0, 64 + start, size, 1, 0, 0])].concat()
    };
    let first = [(0, 0, 0, claimed.max(sections.len() + 2)), (0, STRINGS, 0, body.len())];
    let table: Vec<u8> = first.iter().chain(sections).copied().flat_map(header).collect();
    let start = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\x3e\0\x01\0\0\0";
    [start, &words([0, 0, 64 + body.len()])[..], b"\0\0\0\0\x40\0\0\0\0\0\x40\0\0\0\x01\0", body, &table].concat()
}

fn bundle_for(number: usize) -> Vec<u8> {
    [BUNDLE, &words([1, 0, 1, 8]), format!("gfx{number:05}").as_bytes()].concat()
}

#[test]
fn an_offload_binary_or_a_kpack_archive_that_claims_too_much_is_refused() {
    require!("prlimit");
    let offload = |rest: [usize; 8]| [&b"\x10\xff\x10\xad\x02\0\0\0"[..], &words(rest)].concat();
    let kpack = |table: &[u8]| [b"KPAK\x01\0\0\0", &words([16])[..], table].concat();
    let many: Vec<String> = (0..5000).map(|number| format!("gfx{number}")).collect();
    are_refused(&[
        (offload([72, 32, 1 << 60, 0, 0, 0, 0, 0]), "limit of 4096 images and strings"),
        (offload([72, 32, 1, 0, 0, 1 << 60, 0, 0]), "limit of 4096 images and strings"),
        (offload([1 << 60, 32, 1, 0, 0, 0, 0, 0]), "cut short or damaged"),
        (kpack(b"\x81\xaagfx_arches\xdd\xff\xff\xff\xff\xdb\xff\xff\xff\xff"), "cut short or damaged"),
        (kpack(&[&b"\x81\xa1x"[..], &[0x91; 100_000]].concat()), "cut short or damaged"),
        (kpack(&[&b"\x81\xaagfx_arches"[..], &rmp_serde::to_vec(&many).unwrap()].concat()), "limit of 4096 kinds"),
    ]);
}

#[test]
fn a_binary_that_claims_too_much_is_refused() {
    require!("prlimit");
    let needs = words([1, 0]).repeat(20_000);
    let fatbin = [&b".hip_fatbin\0\0\0\0\0"[..], &vec![0; MIB]].concat();
    let files = [
        (elf(&[0; 8], &[], u32::MAX as usize), "limit of 256.00 MiB for the dynamic tables"),
        (elf(&[0; 8], &[(0, DYNAMIC, 0, 1 << 40)], 0), "limit of 256.00 MiB for the dynamic tables"),
        (elf(&needs, &[(1, DYNAMIC, 0, needs.len())], 0), "limit of 16384 libraries"),
        (elf(&fatbin, &[(0, PROGRAM_DATA, 16, MIB); 20_000], 0), "sections of GPU code overlap"),
        ([BUNDLE, &words([1 << 60])].concat(), "limit of 4096 entries in an offload bundle"),
        ([BUNDLE, &words([1, 0, 1, 1 << 60])].concat(), "cut short or damaged"),
        ((0..5000).flat_map(bundle_for).collect(), "limit of 4096 kinds of GPU code"),
    ];
    are_refused(&files);
}

fn are_refused(files: &[(Vec<u8>, &str)]) {
    let workspace = workspace();
    workspace.local_recipe("demo", "system = \"prebuilt\"\nper-target = true");
    for (number, (bytes, _)) in files.iter().enumerate() {
        workspace.file(format!("recipes/demo/lib/{number}.so"), bytes);
    }
    let run = SMALL.run(&workspace, "build").exits(1);
    for (number, (_, reason)) in files.iter().enumerate() {
        let start = format!("`lib/{number}.so` cannot be inspected");
        assert!(run.stderr.lines().any(|line| line.contains(&start) && line.contains(reason)), "{start}\n{run}");
    }
}
