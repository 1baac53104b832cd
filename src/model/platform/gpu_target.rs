//! AMD GPU targets, and the code that runs on them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::error::{Error, Result};
use crate::model::wording;

/// Every processor that LLVM knows: its name, the low byte of `e_flags` in its code objects,
/// and the generic target whose code it runs too.
#[rustfmt::skip]
const PROCESSORS: &[(&str, u8, &str)] = &[
    ("gfx600", 0x20, ""), ("gfx601", 0x21, ""), ("gfx602", 0x3a, ""),
    ("gfx700", 0x22, ""), ("gfx701", 0x23, ""), ("gfx702", 0x24, ""), ("gfx703", 0x25, ""),
    ("gfx704", 0x26, ""), ("gfx705", 0x3b, ""),
    ("gfx801", 0x28, ""), ("gfx802", 0x29, ""), ("gfx803", 0x2a, ""), ("gfx805", 0x3c, ""), ("gfx810", 0x2b, ""),
    ("gfx900", 0x2c, "gfx9"), ("gfx902", 0x2d, "gfx9"), ("gfx904", 0x2e, "gfx9"), ("gfx906", 0x2f, "gfx9"),
    ("gfx908", 0x30, ""), ("gfx909", 0x31, "gfx9"), ("gfx90a", 0x3f, ""), ("gfx90c", 0x32, "gfx9"),
    ("gfx940", 0x40, ""), ("gfx941", 0x4b, ""), ("gfx942", 0x4c, "gfx9-4"), ("gfx950", 0x4f, "gfx9-4"),
    ("gfx1010", 0x33, "gfx10-1"), ("gfx1011", 0x34, "gfx10-1"), ("gfx1012", 0x35, "gfx10-1"),
    ("gfx1013", 0x42, "gfx10-1"),
    ("gfx1030", 0x36, "gfx10-3"), ("gfx1031", 0x37, "gfx10-3"), ("gfx1032", 0x38, "gfx10-3"),
    ("gfx1033", 0x39, "gfx10-3"), ("gfx1034", 0x3e, "gfx10-3"), ("gfx1035", 0x3d, "gfx10-3"),
    ("gfx1036", 0x45, "gfx10-3"),
    ("gfx1100", 0x41, "gfx11"), ("gfx1101", 0x46, "gfx11"), ("gfx1102", 0x47, "gfx11"), ("gfx1103", 0x44, "gfx11"),
    ("gfx1150", 0x43, "gfx11"), ("gfx1151", 0x4a, "gfx11"), ("gfx1152", 0x55, "gfx11"), ("gfx1153", 0x58, "gfx11"),
    ("gfx1154", 0x57, "gfx11"),
    ("gfx1170", 0x5d, "gfx11-7"), ("gfx1171", 0x5e, "gfx11-7"), ("gfx1172", 0x5c, "gfx11-7"),
    ("gfx1200", 0x48, "gfx12"), ("gfx1201", 0x4e, "gfx12"), ("gfx1250", 0x49, "gfx12-5"), ("gfx1251", 0x5a, "gfx12-5"),
    ("gfx1310", 0x50, "gfx13"),
];

#[rustfmt::skip]
const GENERIC: &[(&str, u8)] = &[
    ("gfx9", 0x51), ("gfx9-4", 0x5f), ("gfx10-1", 0x52), ("gfx10-3", 0x53), ("gfx11", 0x54), ("gfx11-7", 0x62),
    ("gfx12", 0x59), ("gfx12-5", 0x5b), ("gfx13", 0x63),
];

/// A GPU target. Targets sort by generation: gfx942 comes before gfx1030.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Target(usize);

impl Target {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..PROCESSORS.len()).map(Self)
    }

    pub fn name(self) -> &'static str {
        PROCESSORS[self.0].0
    }

    /// How the name of a tarball or an image ends. `None` stands for all targets.
    pub fn name_or_all(target: Option<Self>) -> &'static str {
        target.map_or("multiarch", Self::name)
    }

    fn find(name: &str) -> Option<Self> {
        Self::all().find(|target| target.name().eq_ignore_ascii_case(name))
    }

    /// MIOpen joins a count of compute units to the target, in hex: `gfx90a68` has 104.
    fn of_word(word: &str) -> Option<Self> {
        let is_count = |digits: &str| {
            !digits.starts_with('0') && u32::from_str_radix(digits, 16).is_ok_and(|count| (16..1024).contains(&count))
        };
        Self::find(word).or_else(|| Self::all().find(|target| word.strip_prefix(target.name()).is_some_and(is_count)))
    }

    /// The target that a path or package name has as a whole word. `None` if it has two different ones.
    pub fn named_in(text: &str) -> Option<Self> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric());
        let mut named = words.filter(|word| word.starts_with("gfx")).filter_map(Self::of_word);
        let first = named.next()?;
        named.all(|other| other == first).then_some(first)
    }

    /// The number that the kernel driver shows as `gfx_target_version`: 90010 for gfx90a.
    pub fn driver_version(self) -> u32 {
        let (major, rest) = self.name()[3..].split_at(self.name().len() - 5);
        let hex = |digits: &str| u32::from_str_radix(digits, 16).unwrap_or_default();
        major.parse::<u32>().unwrap_or_default() * 10_000 + hex(&rest[..1]) * 100 + hex(&rest[1..])
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        Self::find(text).ok_or_else(|| {
            let help = match Self::named_in(text) {
                Some(target) => format!("write `{target}` alone; its packages hold every xnack and sramecc variant"),
                None => wording::suggest(text, Self::all().map(Self::name)),
            };
            Error::input(format!("`{text}` is not an AMD GPU target that rockpkg knows")).help(help)
        })
    }
}

impl TryFrom<String> for Target {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.name().into()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What GPU code was compiled for: one processor, a generic family, or portable SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GpuCode(String);

impl GpuCode {
    pub fn from_elf_flags(flags: u32) -> Self {
        let machine = (flags & 0xff) as u8;
        let processor = PROCESSORS.iter().find(|row| row.1 == machine).map(|row| row.0.to_owned());
        let generic = || GENERIC.iter().find(|row| row.1 == machine).map(|row| format!("{}-generic", row.0));
        Self(processor.or_else(generic).unwrap_or_else(|| format!("processor {machine:#x}")))
    }

    /// From a bundle entry such as `hipv4-amdgcn-amd-amdhsa--gfx942:xnack+`, or from its end alone.
    /// `None` for the host's entry, and for another maker's GPU.
    pub fn from_bundle_id(id: &str) -> Option<Self> {
        let start = id.find("gfx").or_else(|| id.find("amdgcnspirv"))?;
        let name = &id[start..];
        let features = [":", "+", "-xnack", "-sramecc"].iter().filter_map(|mark| name.find(mark)).min();
        Some(Self(name[..features.unwrap_or(name.len())].into()))
    }

    pub fn is_known(&self) -> bool {
        Target::all().any(|target| self.runs_on(target))
    }

    pub fn runs_on(&self, target: Target) -> bool {
        self.0 == target.name()
            || self.0 == "amdgcnspirv"
            || self.0.strip_suffix("-generic") == Some(PROCESSORS[target.0].2)
    }
}

impl fmt::Display for GpuCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_names_a_target_only_as_a_whole_word() {
        let named = |path| Target::named_in(path).map(Target::name);
        assert_eq!(named(".kpack/lib_gfx942.kpack"), Some("gfx942"));
        assert_eq!(named("gfx90a/k-gfx90a-xnack+.hsaco"), Some("gfx90a"));
        assert_eq!(named("lib/gfx9420.so"), None);
        assert_eq!(named("lib/gfx94X-dcgpu/a"), None);
        assert_eq!(named("gfx90a_gfx942.co"), None);
        assert_eq!(named("db/gfx9506e.HIP.fdb.txt"), Some("gfx950"));
        assert_eq!(named("gfx942beef"), None);
    }

    #[test]
    fn driver_versions_spell_hex_digits_in_decimal() {
        let version = |name: &str| name.parse::<Target>().unwrap().driver_version();
        assert_eq!([version("gfx90a"), version("GFX942"), version("gfx1151")], [90010, 90402, 110501]);
    }

    #[test]
    fn generic_code_runs_on_its_family_alone() {
        let code = GpuCode::from_bundle_id("hipv4-amdgcn-amd-amdhsa--gfx11-generic").unwrap();
        assert_eq!(code, GpuCode::from_elf_flags(0x0100_0054));
        assert!(code.runs_on("gfx1151".parse().unwrap()));
        assert!(!code.runs_on("gfx1201".parse().unwrap()));
    }
}
