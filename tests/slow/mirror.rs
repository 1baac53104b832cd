//! A part of Debian's real archive.

use crate::harness::{Execute, Serving, Workspace, key, require, sh};

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// The mirror that this machine's apt uses.
const ARCHIVE: &str = r#"
echo "${ROCKPKG_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)}""#;

/// The root starts empty, and `$1` is its only source. mmdebstrap finds essential packages by suite: the channel.
const BOOTSTRAP: &str = r#"
gpg --dearmor <repo-out/key.asc >part.gpg
chmod a+rx . part.gpg
mmdebstrap --mode=root --variant=essential --include=hipcc --dpkgopt=force-unsafe-io \
    --aptopt='Acquire::http::Proxy "DIRECT"' stable root "deb [signed-by=$PWD/part.gpg] $1/stable/debian13 stable main""#;

const COMPILE: &str = r#"
mount -t proc proc root/proc
printf '%s\n' '#include <hip/hip_runtime.h>' '__global__ void twice(int *x) { *x *= 2; }' >root/twice.hip
chroot root hipcc --offload-arch=gfx90a -c twice.hip -o twice.o"#;

#[test]
#[ignore = "downloads hipcc and its compiler from Debian, and installs them"]
fn hipcc_installs_into_an_empty_root_from_a_part_of_trixie() {
    require!("root", "mmdebstrap", "gpg");
    let (machine, archive) = (Workspace::empty(), sh(ARCHIVE).run().ok().stdout);
    let mirror = || {
        let mut command = machine.keyless();
        command.args([
            "mirror",
            archive.trim(),
            "hipcc",
            "--suite",
            "trixie",
            "--component",
            "main",
            "--arch",
            "amd64",
        ]);
        command.args(["--distro", "debian13", "--trust", KEYRING, "--json", "--key"]).arg(key()).run().ok()
    };
    let first = mirror().json_is("/changes/0/held", serde_json::json!([])).json();
    println!("hipcc from trixie: {} packages, {} bytes", first["copied_files"], first["copied_bytes"]);
    mirror().json_is("/copied_files", 0).json_is("/changes/0/snapshot", serde_json::Value::Null);
    machine.keyless().arg("verify").run().ok();

    let serving = Serving::start(&machine.out());
    sh(BOOTSTRAP).arg(&serving.url).current_dir(machine.root()).run().ok();
    sh(r#"unshare --mount sh -ec "$1""#).arg(COMPILE).current_dir(machine.root()).run().ok();
    sh("grep -q amdgcn-amd-amdhsa--gfx90a root/twice.o").current_dir(machine.root()).run().ok();
}
