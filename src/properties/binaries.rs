//! ELF files, containers of GPU code and static libraries.

use std::io::{Cursor, Write};

use super::mutation::survives;
use crate::archive::ar;
use crate::inspect;
use crate::model::{Error, Facts, Result};

fn facts(bytes: &[u8]) -> Result<Facts> {
    let facts = inspect::facts(Cursor::new(bytes))?.ok_or_else(|| Error::input("no binary"))?;
    facts.damage.clone().map_or(Ok(facts), |damage| Err(Error::input(damage)))
}

fn bundle() -> Vec<u8> {
    let mut bytes = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &2u64.to_le_bytes()].concat();
    for id in ["host-x86_64-unknown-linux-gnu-", "hipv4-amdgcn-amd-amdhsa--gfx942:xnack+"] {
        bytes.extend([160, 16, id.len() as u64].map(u64::to_le_bytes).concat());
        bytes.extend(id.bytes());
    }
    bytes.resize(176, 0);
    bytes
}

/// Of version 3.
fn compressed_bundle() -> Vec<u8> {
    let packed = zstd::encode_all(&bundle()[..], 1).unwrap();
    [&b"CCOB\x03\0\x01\0"[..], &[32 + packed.len() as u64, 176, 0].map(u64::to_le_bytes).concat(), &packed].concat()
}

#[test]
fn no_altered_program_or_library_causes_a_panic() {
    // The C library defines symbol versions, and a program only needs them.
    let maps = fs_err::read_to_string("/proc/self/maps").unwrap();
    let loader = maps.split_whitespace().find(|word| word.contains("/ld-")).unwrap();
    for path in ["/bin/sh", loader] {
        survives(&fs_err::read(path).unwrap(), 500, facts);
    }
}

#[test]
fn no_altered_offload_binary_or_kpack_archive_causes_a_panic() {
    let words = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    // In the second version the value's length ends it, and no zero does.
    let second = words(&[112, 32, 1, 0, 72, 1, 107, 5, 96, 101, 6]);
    let first = words(&[112, 32, 40, 0, 72, 1, 108, 4, 96, 101, 0]);
    let table = serde_json::json!({ "gfx_arches": ["gfx942"], "toc": { "a": { "gfx942": { "ordinal": 0 } } } });
    for bytes in [
        [&b"\x10\xff\x10\xad\x02\0\0\0"[..], &second, b"arch\0gfx942image"].concat(),
        [&b"\x10\xff\x10\xad\x01\0\0\0"[..], &first, b"arch\0gfx942\0code"].concat(),
        [&b"KPAK\x01\0\0\0"[..], &words(&[16]), &rmp_serde::to_vec(&table).unwrap()].concat(),
    ] {
        assert_eq!(facts(&bytes).unwrap().gpu.iter().map(ToString::to_string).collect::<Vec<_>>(), ["gfx942"]);
        survives(&bytes, 500, facts);
    }
}

#[test]
fn no_altered_bundle_causes_a_panic_alone_or_in_a_static_library() {
    let row = [bundle(), vec![0; 16], compressed_bundle(), bundle()].concat();
    assert_eq!(facts(&row).unwrap().gpu.iter().map(ToString::to_string).collect::<Vec<_>>(), ["gfx942"]);
    survives(&row, 1000, facts);

    let mut library = Cursor::new(Vec::new());
    library.write_all(ar::MAGIC).unwrap();
    for member in [compressed_bundle(), bundle()] {
        ar::append(&mut library, "kernels.o/", 0, |out| Ok(out.write_all(&member)?)).unwrap();
    }
    survives(library.get_ref(), 500, facts);
}
