//! The libraries of each distro release: GCC's runtime libraries, and other common ones.

use std::collections::BTreeMap;

use super::gcc::{GccSeries, SymbolVersion};
use super::glibc::Glibc;

#[derive(Debug)]
struct Release {
    family: &'static str,
    number: &'static str,
    glibc: Glibc,
    /// The GCC that its runtime libraries come from, which may be newer than its compiler.
    gcc: u32,
    /// Whether some of its debs have `t64` at the end of their names.
    has_t64: bool,
}

const fn release(family: &'static str, number: &'static str, glibc: u32, gcc: u32, has_t64: bool) -> Release {
    Release { family, number, glibc: Glibc(2, glibc), gcc, has_t64 }
}

const RELEASES: &[Release] = &[
    release("ubuntu", "2204", 35, 12, false),
    release("ubuntu", "2404", 39, 14, true),
    release("ubuntu", "2604", 43, 15, true),
    release("debian", "12", 36, 12, false),
    release("debian", "13", 41, 14, true),
    release("rhel", "8", 28, 8, false),
    release("rhel", "9", 34, 11, false),
    release("rhel", "10", 39, 14, false),
    release("sles", "15", 38, 14, false),
    release("sles", "16", 40, 15, false),
];

/// A glibc minor version, and the oldest GCC runtime that distros with it have. From the manylinux policies.
const GCC_BY_GLIBC: &[(u32, u32)] = &[(24, 6), (28, 8), (31, 10), (34, 11), (35, 12), (39, 14), (42, 15)];

/// The releases that have a library, named as `rhel` or as `rhel8`.
#[derive(Clone, Copy)]
enum On {
    All,
    Only(&'static [&'static str]),
    AllBut(&'static [&'static str]),
}

/// Each soname with its deb. ncurses and curl are left out: their symbol versions differ between families, so a file
/// linked on one may not load on another.
const LIBRARIES: &[(&str, &str, On)] = &[
    ("libatomic.so.1", "libatomic1", On::All),
    ("libbz2.so.1", "libbz2-1.0", On::All),
    ("libbz2.so.1.0", "libbz2-1.0", On::Only(&["ubuntu", "debian"])),
    ("libcap.so.2", "libcap2", On::All),
    ("libcrypt.so.1", "libcrypt1", On::All),
    ("libcrypto.so.3", "libssl3t64", On::AllBut(&["rhel8"])),
    ("libdrm.so.2", "libdrm2", On::All),
    ("libdrm_amdgpu.so.1", "libdrm-amdgpu1", On::All),
    ("libdw.so.1", "libdw1t64", On::All),
    ("libelf.so.1", "libelf1t64", On::All),
    ("libexpat.so.1", "libexpat1", On::All),
    ("libffi.so.6", "libffi6", On::Only(&["rhel8"])),
    ("libffi.so.7", "libffi7", On::Only(&["ubuntu2204", "sles15"])),
    ("libffi.so.8", "libffi8", On::AllBut(&["rhel8", "sles15"])),
    ("libgfortran.so.5", "libgfortran5", On::All),
    ("libgomp.so.1", "libgomp1", On::All),
    ("libibverbs.so.1", "libibverbs1", On::All),
    ("liblz4.so.1", "liblz4-1", On::All),
    ("liblzma.so.5", "liblzma5", On::All),
    ("libnuma.so.1", "libnuma1", On::All),
    ("libpciaccess.so.0", "libpciaccess0", On::All),
    ("libquadmath.so.0", "libquadmath0", On::All),
    ("librdmacm.so.1", "librdmacm1t64", On::All),
    ("libsqlite3.so.0", "libsqlite3-0", On::All),
    ("libssl.so.3", "libssl3t64", On::AllBut(&["rhel8"])),
    ("libudev.so.1", "libudev1", On::All),
    ("libuuid.so.1", "libuuid1", On::All),
    ("libxml2.so.2", "libxml2", On::AllBut(&["ubuntu2604"])),
    ("libz.so.1", "zlib1g", On::All),
    ("libzstd.so.1", "libzstd1", On::All),
];

/// Rebuilds of one distro count as one family.
fn base_family(name: &str) -> &str {
    match name {
        "oracle" | "ol" | "rocky" | "alma" | "almalinux" | "centos" | "el" | "redhat" => "rhel",
        "suse" | "sle" | "sled" | "sles_sap" | "opensuse" | "opensuse-leap" | "leap" => "sles",
        "amzn" | "amazonlinux" => "amazon",
        _ => name,
    }
}

pub enum Availability {
    /// With the name of the deb that provides it.
    Present(&'static str),
    Absent,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Platform {
    family: String,
    glibc: Glibc,
    release: Option<&'static Release>,
    /// The versions that the matrix gives.
    stated: BTreeMap<GccSeries, SymbolVersion>,
}

impl Platform {
    /// Finds the release by the number in its id, as in `el9`, `sles15sp6` or `ubuntu-24.04`, or else by its glibc.
    pub fn new(id: &str, family: &str, glibc: Glibc, stated: BTreeMap<GccSeries, SymbolVersion>) -> Self {
        let family = base_family(family);
        let numbers: Vec<&str> = id.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty()).collect();
        let is_named =
            |release: &&Release| numbers.first() == Some(&release.number) || numbers.concat() == release.number;
        let of_family = || RELEASES.iter().filter(|release| release.family == family);
        let release = of_family().find(is_named).or_else(|| of_family().find(|release| release.glibc == glibc));
        Self { family: family.into(), glibc, release, stated }
    }

    pub fn is_known(&self) -> bool {
        self.release.is_some()
    }

    pub fn is_of_family(&self, family: &str) -> bool {
        self.family == base_family(family)
    }

    /// The newest version of a series on this platform. For an unknown release it is an estimate.
    pub fn newest(&self, series: GccSeries) -> SymbolVersion {
        let by_glibc = || GCC_BY_GLIBC.iter().rfind(|(minor, _)| Glibc(2, *minor) <= self.glibc).map_or(0, |row| row.1);
        let gcc = self.release.map_or_else(by_glibc, |release| release.gcc);
        self.stated.get(&series).cloned().unwrap_or_else(|| series.newest_in(gcc))
    }

    /// Whether `newest` is known rather than estimated.
    pub fn is_sure_of(&self, series: GccSeries) -> bool {
        self.is_known() || self.stated.contains_key(&series)
    }

    pub fn library(&self, soname: &str) -> Availability {
        let Some(&(_, deb, on)) = LIBRARIES.iter().find(|row| row.0 == soname) else { return Availability::Unknown };
        let is_among = |names: &[&str]| {
            let mut numbers = names.iter().filter_map(|name| name.strip_prefix(&self.family));
            numbers.any(|number| number.is_empty() || self.release.is_some_and(|release| release.number == number))
        };
        let is_present = match on {
            On::All => self.is_known() || self.glibc >= Glibc(2, 28),
            On::Only(names) => is_among(names),
            On::AllBut(names) => self.is_known() && !is_among(names),
        };
        match (is_present, self.release) {
            (true, Some(Release { has_t64: true, .. })) => Availability::Present(deb),
            // On a 64-bit CPU a `t64` deb provides its old name too.
            (true, _) => Availability::Present(deb.trim_end_matches("t64")),
            (false, Some(_)) => Availability::Absent,
            (false, None) => Availability::Unknown,
        }
    }

    /// Whether every known release has a library.
    pub fn all_have(soname: &str) -> bool {
        LIBRARIES.iter().any(|(known, _, on)| *known == soname && matches!(on, On::All))
    }

    /// Whether some known release has a library.
    pub fn any_has(soname: &str) -> bool {
        LIBRARIES.iter().any(|(known, ..)| *known == soname)
    }
}
