//! `replaces`, `conflicts`, `provides` and `recommends`, as a recipe declares them.

use super::support::{clients_with, deb_field, has_every_client, recipe, repo, repo_for};
use crate::harness::{Execute, Foreign, Manager, TARGETS, compile, require, sh};

#[test]
fn clients_act_on_what_a_recipe_declares() {
    if !has_every_client() {
        return;
    }
    let repo = repo();
    recipe(&repo, "docs", &["share/docs"], "");
    let relations = "replaces = [{ name = \"legacy\" }]\nprovides = [\"legacy\", { name = \"mpi\", version = \"= 3.1\" }]\n\
                     conflicts = [\"rival\"]\nrecommends = [\"docs\", \"not-anywhere\"]";
    recipe(&repo, "tool", &["share/tool"], relations);
    // It has a file of ours, as the package of the spec file that a recipe replaces would.
    let legacy = Foreign { path: Some("/opt/rocm/core-7.14/share/tool"), ..Foreign::new("legacy", "1.0-1") };
    let (user, rival) = (Foreign::new("user", "1.0-1"), Foreign::new("rival", "1.0-1"));
    repo.add(&[legacy, user.with("Depends: mpi (>= 3), legacy"), rival].map(|deb| repo.deb(deb)), "--distro debian12")
        .ok();
    let rpms = [legacy, user.with("Requires: mpi >= 3, legacy"), rival].map(|rpm| repo.rpm(rpm));
    repo.add(&rpms, "--distro rhel9,sles15").ok();
    let clients = clients_with(&repo, &["legacy"]);
    repo.rockpkg("build").ok();
    repo.rockpkg("verify").ok();
    for client in clients {
        client.refresh().ok();
        // Debian's zypper is set to take no recommendations.
        let flag = if client.manager == Manager::Zypper { &["--recommends"][..] } else { &[] };
        client.install(&[flag, &["amdrocm-tool7.14", "user"]].concat()).ok();
        let mut names = client.installed("");
        names.retain(|name, _| name.starts_with("amdrocm") || ["legacy", "user"].contains(&name.as_str()));
        assert_eq!(
            Vec::from_iter(names.keys()),
            ["amdrocm-docs7.14", "amdrocm-tool7.14", "user"],
            "{:?}",
            client.manager
        );
        client.install(&["amdrocm-tool7.14", "rival"]).fails().says("onflicts");
    }
}

#[test]
fn each_relation_goes_to_the_package_that_it_is_about() {
    require!("dpkg-deb", "rpm");
    let repo = repo_for(&TARGETS, &["debian12", "rhel9"]);
    repo.per_target("fft").per_target("slow").per_target("tuning");
    let relations = r#"[package]
        replaces = ["slow", "fftw", { deb = "libfft1", rpm = "fft-libs", version = "< 2" }]
        provides = ["fftw", "fft-{{ gfx }}"]
        recommends = ["tuning"]"#;
    repo.append("recipes/fft.toml", relations);
    repo.rockpkg("build").ok().says("`replaces` names `fftw`, which no release here had as a recipe");
    let fields = |name: &str| {
        let deb = repo.published("stable/debian12", &format!("amdrocm-{name}_*"));
        ["Conflicts", "Provides", "Recommends"].map(|field| deb_field(&deb, field))
    };
    let replaced = "amdrocm-slow-host7.14 (<= 7.14.0-1), fftw (>= 0~~), libfft1 (<< 2)";
    assert_eq!(fields("fft-host7.14"), [replaced, "fftw", "amdrocm-tuning-host7.14"]);
    let of_target = ["amdrocm-slow7.14-gfx942 (<= 7.14.0-1)", "fft-gfx942", "amdrocm-tuning7.14-gfx942"];
    assert_eq!(fields("fft7.14-gfx942"), of_target);
    let rpm = repo.published("stable/rhel9", "amdrocm-fft-host7.14-*");
    let obsoletes = sh("rpm -qp --nosignature --obsoletes \"$1\"").arg(rpm).run();
    obsoletes.prints("amdrocm-slow-host7.14 <= 7.14.0-1\nfft-libs < 2\nfftw");
    repo.rockpkg("verify --rebuild").ok();
}

#[test]
fn a_declared_soname_makes_a_library_outside_lib_public() {
    require!("clang", "rpm");
    let repo = repo_for(&["gfx942"], &["rhel9"]);
    recipe(&repo, "llvm", &["share/llvm"], "provides = [\"libpublic.so.2\"]");
    let library = |name: &str| {
        let file = repo.path("recipes/llvm/lib/llvm/lib").join(name);
        compile::c(&file, "int one(void) { return 1; }", &["-shared", &format!("-Wl,-soname,{name}")]);
        file
    };
    let public = library("libpublic.so.1");
    library("libprivate.so.1");
    recipe(&repo, "user", &["share/user"], "");
    let source = "int one(void); int main(void) { return one(); }";
    compile::c(&repo.path("recipes/user/bin/user"), source, &[public.to_str().unwrap()]);
    repo.rockpkg("build")
        .exits(1)
        .says("`provides` names libpublic.so.2, but no library of the recipe has that soname");

    repo.replace("recipes/llvm.toml", "so.2", "so.1");
    repo.rockpkg("build").ok();
    let query = |flag: &str, name: &str| {
        let rpm = repo.published("stable/rhel9", &format!("amdrocm-{name}7.14-*"));
        sh("rpm -qp --nosignature \"$1\" \"$2\"").arg(flag).arg(rpm).run().ok()
    };
    query("--provides", "llvm").says("libpublic.so.1()(64bit)").never_says("libprivate");
    query("--requires", "user").says("amdrocm-llvm7.14");
}

#[test]
fn the_suggested_command_names_no_packages_that_exclude_each_other() {
    require!("root", "apt-get");
    let repo = repo_for(&["gfx942"], &["debian12"]);
    recipe(&repo, "a-user", &["share/user"], "depends = [\"legacy\"]");
    recipe(&repo, "docs", &["share/docs"], "");
    recipe(&repo, "legacy", &["share/legacy"], "");
    recipe(&repo, "modern", &["share/modern"], "replaces = [\"legacy\"]");
    let names = ["amdrocm-docs7.14", "amdrocm-modern7.14"];
    repo.rockpkg("build").ok().says(&format!("apt install {}\n", names.join(" ")));
    repo.client(Manager::Apt, "stable").install(&names).ok();
}

#[test]
fn relations_that_cannot_work_are_refused() {
    let repo = repo_for(&["gfx942"], &["debian12"]);
    recipe(&repo, "base", &["share/base"], "");
    recipe(&repo, "user", &["share/user"], "depends = [\"tool\"]");
    repo.recipe("all", "summary = \"Everything\"\n[package]\ndepends = [\"base\", \"user\"]");
    for (package, message) in [
        ("conflicts = [\"tool\"]", "`tool` names itself"),
        ("depends = [\"base\"]\nconflicts = [\"base\"]", "`tool` depends on `base`, and excludes it"),
        ("conflicts = [\"user\"]", "`tool` excludes `user`, which depends on it"),
        ("conflicts = [\"base\"]", "`all` depends on `tool` and on `base`, but `tool` excludes `base`"),
        ("replaces = [\"base:dev\"]", "`replaces` takes a whole recipe"),
        ("replaces = [{ rpm = \"pkgconfig(z)\" }]", "is no package, so it cannot be replaced"),
        ("provides = [{ name = \"mpi\", version = \">= 3\" }]", "one version of a name, not a range"),
        ("provides = [\"mpi\"]\nconflicts = [\"mpi\"]", "two series could not be installed together"),
        ("recommends = [\"one, another\"]", "is not the name of a deb"),
        ("recommends = [{ recipe = \"base\", version = \"= 1\" }]", "a recipe takes no other name"),
    ] {
        recipe(&repo, "tool", &["share/tool"], package);
        repo.rockpkg("plan").exits(2).says(message).says("tool.toml");
    }
}
