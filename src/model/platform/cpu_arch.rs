//! The CPU architecture that packages are built for, and each tool's name for it. No other file spells one.

pub struct CpuArch {
    /// In messages, and in rpm's capabilities such as `name(x86-64)`.
    pub name: &'static str,
    /// As `uname -m` prints it. rpm, wheel tags, Spack and archspec use this.
    pub machine: &'static str,
    pub deb: &'static str,
    pub oci: &'static str,
    pub conda_platform: &'static str,
    /// The number in an rpm's lead.
    pub rpm_number: u8,
    pub elf_machine: object::elf::Machine,
    /// glibc's dynamic loader.
    pub loader: &'static str,
    /// Where the loader looks for a library that no search path leads to.
    pub library_folders: &'static [&'static str],
    /// Symbol versions of glibc that only this architecture has, and that older releases got as updates.
    pub backported_glibc_versions: &'static [&'static str],
}

impl CpuArch {
    /// The one that rockpkg builds for.
    pub const NATIVE: Self = Self {
        name: "x86-64",
        machine: "x86_64",
        deb: "amd64",
        oci: "amd64",
        conda_platform: "linux-64",
        rpm_number: 1,
        elf_machine: object::elf::EM_X86_64,
        loader: "/lib64/ld-linux-x86-64.so.2",
        library_folders: &[
            "/usr/lib/x86_64-linux-gnu",
            "/lib/x86_64-linux-gnu",
            "/usr/lib64",
            "/lib64",
            "/usr/lib",
            "/lib",
        ],
        backported_glibc_versions: &["GLIBC_ABI_DT_X86_64_PLT"],
    };

    /// Whether a machine of one rpm architecture also installs the other's packages, from its own repositories.
    pub fn is_multilib(machine: &str, arch: &str) -> bool {
        matches!((machine, arch), ("x86_64", "i686" | "i586" | "i486" | "i386") | ("s390x", "s390") | ("ppc64", "ppc"))
    }
}
