//! `--distro`, `--gfx` and `--gpu` select in a repository what they select in the matrix.

use std::collections::BTreeSet;

use super::with_recipe;
use crate::harness::{Client, Execute, Foreign, Manager, Repo, Run, Workspace, key, matrix_of, require, rockpkg, tree};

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
fn staged() -> Repo {
    let repo = with_recipe(&["deb", "rpm"], &["ubuntu2204", "rhel9"]);
    repo.matrix(MORE);
    repo.rockpkg("build --channel staging").ok();
    repo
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
    let repo = staged();
    let selected = || cells(elsewhere(&repo, "repo list --gpu mi300x --distro ubuntu --json"), "packages");
    let before = selected();
    assert!(before.contains(&"noble gfx942".into()), "{before:?}");
    fs_err::remove_file(repo.out().join("state/repository")).unwrap();
    repo.rockpkg("verify --repair").ok();
    assert_eq!(selected(), before);
}

#[test]
fn a_family_names_a_distro_whose_id_does_not_spell_it() {
    require!("root", "apt-get");
    let repo = staged();
    elsewhere(&repo, "repo promote staging stable --version 7.14.0 --distro ubuntu,rhel").ok();
    assert_eq!(repo.listed("--channel stable"), repo.listed("--channel staging"));
    let client = Client::new(Manager::Apt);
    client.add(&repo.out(), "stable", "noble").ok();
    client.install(&["amdrocm-blas7.14-gfx942"]).ok();

    let tool = repo.deb(Foreign::new("t-tool", "1.0-1"));
    let both = ["noble host", "ubuntu2204 host"];
    assert_eq!(cells(elsewhere(&repo, &format!("repo add {} --distro ubuntu --json", tool.display())), "added"), both);
    assert_eq!(cells(elsewhere(&repo, "repo list t-tool --distro Ubuntu --json"), "packages"), both);
    assert_eq!(cells(elsewhere(&repo, "repo remove t-tool --distro ubuntu --json"), "removed"), both);
    tree::damage(&repo.published("stable/noble", "Packages.gz"));
    elsewhere(&repo, "verify --distro rhel").ok();
    elsewhere(&repo, "verify --distro ubuntu").exits(1).says("noble");
}

#[test]
fn the_matrix_gives_a_family_that_the_repository_has_not_recorded() {
    require!("dpkg-deb");
    let repo = Repo::new();
    repo.add(&[repo.deb(Foreign::new("t-tool", "1.0-1"))], "--distro noble,ubuntu2204").ok();
    assert_eq!(repo.listed("--distro ubuntu").len(), 1);
    repo.file("arch-matrix.toml", matrix_of(&["gfx942"], &[]) + MORE);
    assert_eq!(repo.listed("--distro ubuntu").len(), 2);
    repo.matrix("not TOML");
    repo.rockpkg("repo list --distro noble").ok().stderr_has("are not used").stdout_has("t-tool");
}

#[test]
fn a_gpu_selects_its_target_on_the_distros_that_support_it() {
    let repo = staged();
    let supported = ["noble gfx942", "ubuntu2204 gfx942"];
    for gpu in ["MI300X", "instinct", "all"] {
        assert_eq!(cells(elsewhere(&repo, &format!("repo list --gpu {gpu} --json")), "packages"), supported);
    }
    let joined = elsewhere(&repo, "repo list --gpu mi300x --gfx gfx90a --distro noble,rhel --json");
    assert_eq!(cells(joined, "packages"), ["noble gfx90a", "noble gfx942", "rhel9 gfx90a"]);
    elsewhere(&repo, "verify --gpu mi300x").ok();

    let (mirror, out) = (Workspace::empty(), repo.out().display().to_string());
    elsewhere(&mirror, &format!("mirror {out} --trust {out}/key.asc --gpu mi300x")).ok();
    let mirrored = ["noble gfx942", "noble host", "ubuntu2204 gfx942", "ubuntu2204 host"];
    assert_eq!(cells(elsewhere(&mirror, "repo list --json"), "packages"), mirrored);
    assert_eq!(cells(elsewhere(&mirror, "repo list --distro ubuntu --json"), "packages"), mirrored);

    elsewhere(&repo, "repo remove --gpu mi300x --channel staging").ok();
    assert_eq!(cells(elsewhere(&repo, "repo list --gfx gfx942 --json"), "packages"), ["rhel9 gfx942"]);
}

#[test]
fn a_word_that_selects_nothing_is_an_error_in_every_command() {
    let repo = staged();
    repo.rockpkg("build --channel staging --version 7.14.1 --distro rhel").ok();
    let out = repo.out().display().to_string();
    let mirror = format!("mirror {out} --trust {out}/key.asc --out part");
    repo.untouched_by(|| {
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
                repo.rockpkg(&format!("{command} {flags}")).exits(2).says(reason);
            }
        }
        let words = "--version 7.14.1 --distro rhel,ubuntu";
        repo.rockpkg(&format!("repo promote staging stable {words}")).exits(2).says("no version 7.14.1 for `ubuntu`");
        repo.rockpkg(&format!("repo remove --channel staging {words}")).exits(2).says("fits `ubuntu`");
    });
}
