//! Debian 13's `librocblas0`: 2.3 GB, with kernel files for ten targets.

use std::path::{Path, PathBuf};

use crate::harness::{Client, Execute, Manager, PREFIX, Workspace, lasting, require, sh, tree};
use crate::rocalution;
use crate::support::measured_build;

const TARGETS: [&str; 10] =
    ["gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1101", "gfx1102"];

/// Downloads from the mirror that this machine's apt uses, with a state of its own.
const DOWNLOAD: &str = r#"
mirror=${ROCKPKG_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)}
mkdir -p lists/partial
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
cat >apt.conf <<END
Dir::Etc::SourceList "$PWD/sources.list";
Dir::Etc::SourceParts "-";
Dir::State::Lists "$PWD/lists";
Dir::State::Status "/dev/null";
Dir::Cache "$PWD";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
apt-get -c apt.conf update --error-on=any
apt-get -c apt.conf download librocblas0
rm -rf "$1.partial"
dpkg-deb -x librocblas0_*.deb "$1.partial"
mv "$1.partial" "$1"
"#;

fn payload() -> PathBuf {
    let (folder, state) = (lasting("librocblas0"), Workspace::empty());
    if !folder.exists() {
        sh(DOWNLOAD).arg(&folder).current_dir(state.root()).run().ok();
    }
    folder.join("usr")
}

/// What the runtime libraries of a root give to rpm.
fn capabilities(root: &Path) -> Vec<String> {
    let script = r#"cd "$1/usr/lib/x86_64-linux-gnu"
        realpath libc.so.6 libm.so.6 libstdc++.so.6 libamdhip64.so.5 | /usr/lib/rpm/elfdeps --provides"#;
    sh(script).arg(root).run().ok().lines()
}

#[test]
#[ignore = "downloads and packs 2.3 GB"]
fn it_splits_by_target_in_little_memory_and_installs_byte_for_byte() {
    require!("root", "mmdebstrap", "bwrap", "dnf", "rpmbuild", "/usr/bin/time");
    let (payload, workspace) = (payload(), Workspace::with_matrix(&TARGETS, &["debian13", "rhel10"]));
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]\n[libraries]\n\"libamdhip64.so.5\" = \"libamdhip64-5\"");
    let tables = format!("[source]\npath = {payload:?}\n[build]\nsystem = \"prebuilt\"\nper-target = true");
    workspace.recipe("blas", &format!("summary = \"rocBLAS\"\nlicense = \"MIT\"\n{tables}"));
    let (run, cost) = measured_build(&workspace, &workspace.path("cache"), &[]);
    println!("{}packed: {cost}, at most {:.0} MiB of memory", run.ok().stdout, cost.peak_mebibytes);
    assert!(cost.peak_mebibytes < 512.0);

    let (trixie, expected) = (rocalution::example().root(), tree::listing(&payload));
    let (apt, dnf) = (Client::over(Manager::Apt, &trixie), Client::new(Manager::Dnf));
    dnf.provide(&capabilities(&trixie).iter().map(String::as_str).collect::<Vec<_>>());
    for (client, distro, list) in [(apt, "debian13", "dpkg -L"), (dnf, "rhel10", "rpm -ql")] {
        client.add(&workspace.out(), "stable", distro).ok();
        client.install(&["amdrocm-blas7.14"]).ok();
        tree::assert_matches(&client.changed(PREFIX), &expected);
        let files_of = |package: &str| client.sh(&format!("{list} amdrocm-{package}")).ok();
        files_of("blas-host7.14").stdout_has("librocblas.so.0.1").stdout_has("TensileLibrary.dat").never_says("gfx");
        for target in TARGETS {
            let mut files = files_of(&format!("blas7.14-{target}")).lines();
            files.retain(|path| path.starts_with(PREFIX) && client.changed(path).is_file());
            assert_eq!(files.len(), expected.keys().filter(|path| path.contains(target)).count(), "{files:?}");
            assert!(files.iter().all(|path| path.contains(target)), "{files:?}");
        }
        let packages = client.installed("amdrocm").len();
        println!("{:?}: {packages} packages give all {} paths byte for byte", client.manager, expected.len());
    }
}
