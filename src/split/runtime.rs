//! glibc and GCC's runtime libraries, which every distro has.

use crate::model::{CpuArch, path};

/// The deb that holds a library of the C or C++ runtime.
pub fn runtime_package(soname: &str) -> Option<&'static str> {
    match soname {
        "libc.so.6" | "libm.so.6" | "libdl.so.2" | "libpthread.so.0" | "librt.so.1" | "libutil.so.1"
        | "libresolv.so.2" | "libmvec.so.1" | "libanl.so.1" => Some("libc6"),
        _ if soname == path::name(CpuArch::NATIVE.loader) => Some("libc6"),
        "libstdc++.so.6" => Some("libstdc++6"),
        "libgcc_s.so.1" => Some("libgcc-s1"),
        _ => None,
    }
}

/// The GCC release whose libstdc++ first had a symbol version.
pub fn gcc_release(version: &str) -> Option<u32> {
    let number = |lead: &str| version.strip_prefix(lead)?.parse::<u32>().ok();
    let table: &[u32] = &[5, 6, 7, 7, 8, 9, 9, 9, 11, 12, 13, 13, 14, 15];
    let library =
        number("GLIBCXX_3.4.").and_then(|minor| table.get(minor.checked_sub(21)? as usize).or(table.last()).copied());
    let abi = number("CXXABI_1.3.")
        .and_then(|minor| [5, 6, 7, 9, 11, 13, 14].get(minor.checked_sub(9)? as usize).or(Some(&14)).copied());
    library.or(abi)
}
