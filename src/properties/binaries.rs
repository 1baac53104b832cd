//! ELF files, offload bundles and static libraries.

use std::io::{Cursor, Write};

use super::altered::survives;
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
