//! `--distro`, `--gfx` and `--gpu` select in a repository what they select in the matrix.

use std::collections::BTreeSet;

use crate::harness::{
    Client, Depot, Execute, Foreign, Manager, Run, Workspace, key, matrix_of, require, rockpkg, tree,
};
use crate::with_recipe;

const MORE: &str = r#"
[distros.noble]
family = "ubuntu"
glibc = "2.39"

[gpus.mi300x]
name = "AMD Instinct MI300X"
family = "instinct"
target = "gfx942"
distros = ["ubuntu"]
"#;

/// Has staging built for `noble`, `ubuntu2204` and `rhel9`.
fn staged() -> Depot {
    let depot = with_recipe(&["deb", "rpm"], &["ubuntu2204", "rhel9"]);
    depot.matrix(MORE);
    depot.rockpkg("build --channel staging").ok();
    depot
}

/// Runs where there is no workspace.
fn elsewhere(repository: &Workspace, words: &str) -> Run {
    rockpkg().arg("--key").arg(key()).arg("--out").arg(repository.out()).args(words.split(' ')).run()
}

/// `distro target` of each package in a JSON list.
fn cells(run: Run, list: &str) -> Vec<String> {
    let cell = |entry: &serde_json::Value| {
        format!("{} {}", entry["distro"].as_str().unwrap(), entry["target"].as_str().unwrap_or("host"))
    };
    run.ok().json()[list].as_array().unwrap().iter().map(cell).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn repaired_settings_keep_the_families_and_the_gpus() {
    let depot = staged();
    let selected = || cells(elsewhere(&depot, "repo list --gpu mi300x --distro ubuntu --json"), "packages");
    let before = selected();
    assert!(before.contains(&"noble gfx942".into()), "{before:?}");
    fs_err::remove_file(depot.out().join("state/repository")).unwrap();
    depot.rockpkg("verify --repair").ok();
    assert_eq!(selected(), before);
}

#[test]
fn a_family_names_a_distro_whose_id_does_not_spell_it() {
    require!("root", "apt-get");
    let depot = staged();
    elsewhere(&depot, "repo promote staging stable --version 7.14.0 --distro ubuntu,rhel").ok();
    assert_eq!(depot.listed("--channel stable"), depot.listed("--channel staging"));
    let client = Client::new(Manager::Apt);
    client.add(&depot.out(), "stable", "noble").ok();
    client.install(&["amdrocm-blas7.14-gfx942"]).ok();

    let tool = depot.deb(Foreign::new("t-tool", "1.0-1"));
    let both = ["noble host", "ubuntu2204 host"];
    assert_eq!(cells(elsewhere(&depot, &format!("repo add {} --distro ubuntu --json", tool.display())), "added"), both);
    assert_eq!(cells(elsewhere(&depot, "repo list t-tool --distro Ubuntu --json"), "packages"), both);
    assert_eq!(cells(elsewhere(&depot, "repo remove t-tool --distro ubuntu --json"), "removed"), both);
    tree::damage(&depot.published("stable/noble", "Packages.gz"));
    elsewhere(&depot, "verify --distro rhel").ok();
    elsewhere(&depot, "verify --distro ubuntu").exits(1).says("noble");
}

#[test]
fn the_matrix_gives_a_family_that_the_repository_has_not_recorded() {
    require!("dpkg-deb");
    let depot = Depot::new();
    depot.add(&[depot.deb(Foreign::new("t-tool", "1.0-1"))], "--distro noble,ubuntu2204").ok();
    assert_eq!(depot.listed("--distro ubuntu").len(), 1);
    depot.file("arch-matrix.toml", matrix_of(&["gfx942"], &[]) + MORE);
    assert_eq!(depot.listed("--distro ubuntu").len(), 2);
    depot.matrix("not TOML");
    depot.rockpkg("repo list --distro noble").ok().stderr_has("are not used").stdout_has("t-tool");
}

#[test]
fn a_gpu_selects_its_target_on_the_distros_that_support_it() {
    let depot = staged();
    let supported = ["noble gfx942", "ubuntu2204 gfx942"];
    for gpu in ["MI300X", "instinct", "all"] {
        assert_eq!(cells(elsewhere(&depot, &format!("repo list --gpu {gpu} --json")), "packages"), supported);
    }
    let joined = elsewhere(&depot, "repo list --gpu mi300x --gfx gfx90a --distro noble,rhel --json");
    assert_eq!(cells(joined, "packages"), ["noble gfx90a", "noble gfx942", "rhel9 gfx90a"]);
    elsewhere(&depot, "verify --gpu mi300x").ok();

    let (mirror, out) = (Workspace::empty(), depot.out().display().to_string());
    elsewhere(&mirror, &format!("mirror {out} --trust {out}/key.asc --gpu mi300x")).ok();
    let mirrored = ["noble gfx942", "noble host", "ubuntu2204 gfx942", "ubuntu2204 host"];
    assert_eq!(cells(elsewhere(&mirror, "repo list --json"), "packages"), mirrored);
    assert_eq!(cells(elsewhere(&mirror, "repo list --distro ubuntu --json"), "packages"), mirrored);

    elsewhere(&depot, "repo remove --gpu mi300x --channel staging").ok();
    assert_eq!(cells(elsewhere(&depot, "repo list --gfx gfx942 --json"), "packages"), ["rhel9 gfx942"]);
}

#[test]
fn a_word_that_selects_nothing_is_an_error_in_every_command() {
    let depot = staged();
    depot.rockpkg("build --channel staging --version 7.14.1 --distro rhel").ok();
    let out = depot.out().display().to_string();
    let mirror = format!("mirror {out} --trust {out}/key.asc --out part");
    depot.untouched_by(|| {
        for command in ["plan", "doctor", "build", "repo list", "repo remove * --channel staging", "verify", &mirror] {
            for (flags, reason) in [
                ("--distro all,sles", "`sles`"),
                ("--distro rhel --distro=", "`--distro` names nothing"),
                ("--gfx gfx942,gfx908", "gfx908"),
                ("--gfx all,gfx924", "did you mean `gfx942`?"),
                ("--gfx gfx942 --gfx=,", "`--gfx` names nothing"),
                ("--gpu=", "`--gpu` names nothing"),
                ("--gpu mi300", "did you mean `mi300x`?"),
                ("--gpu mi300x --distro ubuntu,rhel", "MI300X is supported on noble, ubuntu2204"),
                ("--gpu mi300x --gfx gfx90a --distro rhel", "MI300X is supported on noble, ubuntu2204"),
            ] {
                depot.rockpkg(&format!("{command} {flags}")).exits(2).says(reason);
            }
        }
        let words = "--version 7.14.1 --distro rhel,ubuntu";
        depot.rockpkg(&format!("repo promote staging stable {words}")).exits(2).says("no version 7.14.1 for `ubuntu`");
        depot.rockpkg(&format!("repo remove --channel staging {words}")).exits(2).says("fits `ubuntu`");
    });
}
