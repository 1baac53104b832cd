//! What each distro is known to have: symbol versions and libraries.

use std::path::Path;

use super::support::{ship_needs, versioned};
use super::{depends_of, neutral, refused, refused_until_allowed};
use crate::harness::{Execute, Workspace, compile, require, sh, tree};

/// The starter's fourteen distros.
fn every_distro() -> Workspace {
    let workspace = neutral(&[]);
    let matrix = include_str!("../../../arch-matrix.toml");
    workspace.matrix(&matrix[matrix.find("[distros.").unwrap()..matrix.find("[gpus.").unwrap()]);
    workspace
}

/// Gives every distro a root that holds these libraries, and names itself if `id` is given.
fn in_root(workspace: &Workspace, id: Option<&str>, sonames: &[&str]) {
    workspace.replace("arch-matrix.toml", "\nglibc =", "\nroot = \"other\"\nglibc =");
    workspace.matrix("[roots.other]\npath = \"root\"");
    for soname in sonames {
        versioned(&workspace.path("root/usr/lib64").join(soname), soname, &[]);
    }
    if let Some(id) = id {
        workspace.file("root/usr/lib/os-release", format!("VERSION_ID=1\nID=\"{id}\"\n"));
        workspace.symlink("root/etc/os-release", "/usr/lib/os-release");
    }
}

#[test]
fn a_library_that_waits_on_a_condition_variable_is_refused_for_rhel9() {
    require!("clang");
    let workspace = neutral(&["debian12", "rhel9"]);
    let source = "#include <condition_variable>
        void wait(std::condition_variable &event, std::unique_lock<std::mutex> &lock) { event.wait(lock); }";
    workspace.file("wait.cpp", source);
    sh(r#"mkdir recipes/demo/lib; "$1" -fPIC -shared wait.cpp -lstdc++ -o recipes/demo/lib/libwait.so"#)
        .arg(compile::newest_clang().unwrap())
        .current_dir(workspace.root())
        .run()
        .ok();
    workspace.build(&["--distro", "debian12"]).never_says("[glibc]");
    refused_until_allowed(&workspace, "glibc", &["@GLIBCXX_3.4.30, newer than the libstdc++.so.6 of rhel9 (3.4.29)"]);
}

#[test]
fn what_rhel8_has_passes_everywhere_even_from_a_root_that_names_no_distro() {
    require!("clang");
    let workspace = every_distro();
    in_root(&workspace, None, &["libgomp.so.1", "libz.so.1"]);
    ship_needs(
        &workspace,
        &[
            ("libc.so.6", &["GLIBC_2.28"]),
            ("libstdc++.so.6", &["GLIBCXX_3.4.25", "CXXABI_1.3.11", "CXXABI_TM_1"]),
            ("libgcc_s.so.1", &["GCC_7.0.0"]),
            ("libgomp.so.1", &["GOMP_4.5", "OMP_4.5"]),
            ("libz.so.1", &[]),
        ],
    );
    workspace.build(&[]).never_says("[glibc]").never_says("[libraries]");
    assert_eq!(tree::find(&workspace.out().join("stable"), "amdrocm-demo7.14*.{deb,rpm}").len(), 14);
    for distro in ["ubuntu2204", "ubuntu2404", "ubuntu2604", "debian12", "debian13"] {
        let depends = depends_of(&workspace, distro, "demo");
        assert_eq!(depends, "libc6 (>= 2.28), libgcc-s1, libgomp1, libstdc++6 (>= 8), zlib1g");
    }
}

const SERIES: [(&str, &str); 5] = [
    ("libstdc++.so.6", "GLIBCXX"),
    ("libstdc++.so.6", "CXXABI"),
    ("libgcc_s.so.1", "GCC"),
    ("libgomp.so.1", "GOMP"),
    ("libgomp.so.1", "OMP"),
];

#[test]
fn each_series_is_judged_and_the_matrix_overrides_it() {
    require!("clang");
    let workspace = neutral(&["rhel8", "rhel9"]);
    let (cxx, omp) = (["GLIBCXX_3.4.26", "CXXABI_1.3.12"], ["GOMP_5.0", "OMP_5.0"]);
    ship_needs(&workspace, &[("libstdc++.so.6", &cxx), ("libgomp.so.1", &omp), ("libgcc_s.so.1", &["GCC_12.0.0"])]);
    refused(&workspace)
        .says("GLIBCXX_3.4.26, newer than the libstdc++.so.6 of rhel8 (3.4.25) [glibc]")
        .says("CXXABI_1.3.12, newer than the libstdc++.so.6 of rhel8 (1.3.11) [glibc]")
        .says("@GOMP_5.0, newer than the libgomp.so.1 of rhel8 (4.5) [glibc]")
        .says("@OMP_5.0, newer than the libgomp.so.1 of rhel8 (4.5) [glibc]")
        .says("GCC_12.0.0, newer than the libgcc_s.so.1 of rhel8 (7.0.0), rhel9 (7.0.0) [glibc]");

    let keys = "glibcxx = \"GLIBCXX_3.4.26\"\ncxxabi = \"1.3.12\"\ngcc = 12\ngomp = 5.0\nomp = 5.0\nglibc =";
    workspace.replace("arch-matrix.toml", "glibc =", keys).build(&[]).never_says("[glibc]");
    workspace.replace("arch-matrix.toml", "GLIBCXX_3.4.26", "3.4.9");
    refused(&workspace).says("of rhel8 (3.4.9), rhel9 (3.4.9)");
    workspace.replace("arch-matrix.toml", "3.4.9", "11.4");
    workspace.run(["build"]).exits(2).says("`11.4` is not a GLIBCXX version").says("3.4.29");
}

#[test]
fn the_versions_known_of_this_machines_distro_are_those_of_its_libraries() {
    require!("clang", "readelf", "dpkg");
    let id = sh(r#". /etc/os-release; echo "$ID$VERSION_ID" | tr -d ."#).run().ok().stdout;
    let (id, workspace) = (id.trim(), every_distro());
    let future = ["GLIBCXX_99", "CXXABI_99", "GCC_99", "GOMP_99", "OMP_99"];
    ship_needs(
        &workspace,
        &[("libstdc++.so.6", &future[..2]), ("libgcc_s.so.1", &future[2..3]), ("libgomp.so.1", &future[3..])],
    );
    let newest = r#"readelf -V "/usr/lib/x86_64-linux-gnu/$1" | sed -n "s/.*Index:.*Name: $2_\([0-9.]*\)$/\1/p" |
        sort -V | tail -n 1"#;
    let mut run = workspace.run(["build", "--distro", id]).exits(1);
    for (soname, series) in SERIES {
        let version = sh(newest).args([soname, series]).run().ok().stdout;
        run = run.says(&format!("@{series}_99, newer than the {soname} of {id} ({})", version.trim()));
    }
}

#[test]
fn a_release_is_known_by_its_number_or_its_glibc_and_an_unknown_one_gets_a_warning() {
    require!("clang");
    let workspace = neutral(&[]);
    workspace.matrix(
        r#"[distros]
"rhel9.4" = { family = "rhel", glibc = "2.34" }
alma8 = { family = "alma", manager = "dnf", glibc = "2.28" }
sles15sp5 = { family = "sles", glibc = "2.31" }
"ubuntu-24.04" = { family = "ubuntu", glibc = "2.39" }
jammy = { family = "ubuntu", glibc = "2.35" }
fedora37 = { family = "fedora", manager = "dnf", glibc = "2.36" }"#,
    );
    ship_needs(&workspace, &[("libstdc++.so.6", &["GLIBCXX_3.4.34"]), ("libz.so.1", &[])]);
    refused(&workspace)
        .says("of alma8 (3.4.25), jammy (3.4.30), rhel9.4 (3.4.29), sles15sp5 (3.4.33), ubuntu-24.04 (3.4.33) [glibc]")
        .never_says("libz.so.1");
    workspace
        .build(&["--distro", "fedora37"])
        .says("may be newer than the libstdc++.so.6 of fedora37 (3.4.30)")
        .says("set `glibcxx`");
    workspace.replace("arch-matrix.toml", "\"fedora\",", "\"fedora\", glibcxx = \"3.4.30\",");
    workspace.run(["build", "--distro", "fedora37"]).exits(1).says("of fedora37 (3.4.30) [glibc]");
}

#[test]
fn a_runtime_that_ships_with_the_payload_is_judged_in_the_place_of_the_distros() {
    require!("clang");
    let workspace = neutral(&["rhel8"]);
    let ship = |folder: &str, version: &str| {
        let path = workspace.path(format!("recipes/demo/{folder}/libstdc++.so.6"));
        versioned(&path, "libstdc++.so.6", &[version]);
    };
    ship_needs(&workspace, &[("libstdc++.so.6", &["GLIBCXX_3.4.30"])]);
    ship("lib/private", "GLIBCXX_3.4.30");
    refused(&workspace).says("of rhel8 (3.4.25)");
    ship("lib", "GLIBCXX_3.4.29");
    refused(&workspace).says("@GLIBCXX_3.4.30, which `lib/libstdc++.so.6` does not have").never_says("[glibc]");
    ship("lib", "GLIBCXX_3.4.30");
    workspace.build(&[]).never_says("[glibc]").never_says("[libraries]");
}

#[test]
fn each_abi_version_of_glibc_is_judged_by_the_release_that_brought_it() {
    require!("clang");
    for (version, too_old, enough) in [
        ("GLIBC_ABI_DT_RELR", "ubuntu2204", "debian12"),
        ("GLIBC_ABI_GNU2_TLS", "debian13", "ubuntu2604"),
        ("GLIBC_ABI_DT_X86_64_PLT", "debian13", "ubuntu2604"),
    ] {
        let workspace = every_distro();
        ship_needs(&workspace, &[("libc.so.6", &[version])]);
        let problem = format!("{version}, newer than the glibc of {too_old}");
        workspace.run(["build", "--distro", too_old]).exits(1).says(&problem);
        workspace.build(&["--distro", enough]).never_says("[glibc]");
    }
    let workspace = every_distro();
    ship_needs(&workspace, &[("libc.so.6", &["GLIBC_2.34", "GLIBC_ABI_GNU2_TLS", "GLIBC_ABI_FUTURE"])]);
    workspace.run(["build", "--distro", "ubuntu2604"]).exits(1).says("FUTURE, which no glibc that rockpkg knows has");
    workspace.append("recipes/demo.toml", "[audit]\nallow = [\"glibc\"]").build(&["--distro", "debian13,ubuntu2604"]);
    assert_eq!(depends_of(&workspace, "ubuntu2604", "demo"), "libc6 (>= 2.43)");
    assert_eq!(depends_of(&workspace, "debian13", "demo"), "libc6 (>= 2.34)");
}

#[test]
fn debians_soname_of_bzip2_is_refused_for_an_rpm_distro() {
    require!("clang", "dpkg");
    let workspace = neutral(&["debian12", "ubuntu2404", "rhel9", "sles15"]);
    let library = Path::new("/usr/lib/x86_64-linux-gnu/libbz2.so.1.0");
    let source = "const char *BZ2_bzlibVersion(void); const char *version(void) { return BZ2_bzlibVersion(); }";
    compile::c(
        &workspace.path("recipes/demo/lib/libuser.so"),
        source,
        &["-shared", "-nostdlib", library.to_str().unwrap()],
    );
    refused(&workspace).says("needs libbz2.so.1.0, which nothing provides on rhel9, sles15").says("the root has it");
    workspace.build(&["--distro", "debian,ubuntu"]);
    assert_eq!(depends_of(&workspace, "ubuntu2404", "demo"), "libbz2-1.0");

    ship_needs(&workspace, &[("libbz2.so.1", &[])]);
    workspace.build(&["--release", "next"]).never_says("[libraries]");
}

#[test]
fn a_roots_library_counts_for_its_own_family_and_elsewhere_only_if_the_matrix_says_so() {
    require!("clang");
    let built_in = |id| {
        let workspace = neutral(&["debian12", "ubuntu2204", "oracle9", "sles15"]);
        in_root(&workspace, id, &["librare.so.1"]);
        ship_needs(&workspace, &[("librare.so.1", &[])]);
        workspace
    };
    refused(&built_in(None)).says("nothing provides on debian12, oracle9, sles15, ubuntu2204 [");
    refused(&built_in(Some("almalinux"))).says("nothing provides on debian12, sles15, ubuntu2204 [");

    let workspace = built_in(Some("debian"));
    workspace.file("root/var/lib/dpkg/info/librare1:amd64.list", "/usr/lib64/librare.so.1\n");
    refused(&workspace).says("nothing provides on oracle9, sles15, ubuntu2204 [");
    for (id, package) in [("oracle9", "Rare_libs"), ("sles15", "librare1"), ("ubuntu2204", "librare-1")] {
        workspace.matrix(&format!("[distros.{id}.libraries]\n\"librare.so.1\" = \"{package}\""));
    }
    workspace.build(&[]).never_says("[libraries]");
    assert_eq!(["debian12", "ubuntu2204"].map(|id| depends_of(&workspace, id, "demo")), ["librare1", "librare-1"]);
}

#[test]
fn a_release_that_is_known_or_said_to_lack_a_library_is_refused_though_its_root_has_it() {
    require!("clang");
    let workspace = neutral(&["rhel8", "rhel9"]);
    in_root(&workspace, Some("rhel"), &["libffi.so.6", "libnuma.so.1"]);
    ship_needs(&workspace, &[("libffi.so.6", &[]), ("libnuma.so.1", &[])]);
    refused(&workspace).says("libffi.so.6, which nothing provides on rhel9 [").never_says("libnuma");
    workspace.matrix("[distros.rhel8.libraries]\n\"libnuma.so.1\" = false");
    refused(&workspace).says("libnuma.so.1, which nothing provides on rhel8 [");
}

#[test]
fn a_deb_gets_its_name_on_each_release_and_not_its_name_in_the_root() {
    require!("clang");
    let workspace = neutral(&["debian12", "debian13"]);
    in_root(&workspace, Some("debian"), &["libelf.so.1"]);
    workspace.file("root/var/lib/dpkg/info/libelf1t64:amd64.list", "/usr/lib64/libelf.so.1\n");
    ship_needs(&workspace, &[("libelf.so.1", &[])]);
    workspace.build(&[]);
    assert_eq!(["debian12", "debian13"].map(|id| depends_of(&workspace, id, "demo")), ["libelf1", "libelf1t64"]);
}
