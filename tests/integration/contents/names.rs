//! `package-names`, and a recipe's own `version`.

use super::workspace_for;
use crate::harness::{Client, Manager, PREFIX, Repo, Workspace, with_each_format};

with_each_format!(clients_install_by_the_patterns_names_and_show_the_recipes_version);
with_each_format!(clients_follow_a_change_of_pattern_with_their_edits);

const READABLE: &str = "{{ product }}-{{ recipe }}-{{ part }}-{{ series }}-{{ gfx }}";

fn name_by(workspace: &Workspace, pattern: &str) {
    let matrix = workspace.read("arch-matrix.toml");
    let kept = matrix.lines().skip(1).filter(|line| !line.starts_with("package_names"));
    let kept = kept.collect::<Vec<_>>().join("\n");
    workspace.file("arch-matrix.toml", format!("[product]\npackage_names = '{pattern}'\n{kept}\n"));
}

fn clients_install_by_the_patterns_names_and_show_the_recipes_version(manager: Manager) {
    let workspace = workspace_for(manager);
    name_by(&workspace, READABLE);
    workspace
        .local_recipe("lz4", "system = 'script'\nrun = 'echo {{ recipe_version }} {{ version }} >$DESTDIR$PREFIX/v'");
    workspace.replace("recipes/lz4.toml", "license", "version = 1.10\nlicense").per_target("fft");
    workspace.build(&[]).says("amdrocm-lz4-7.14");

    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-lz4-7.14", "amdrocm-fft-7.14-gfx942"]).ok();
    let names: Vec<String> = client.installed("amdrocm").into_keys().collect();
    assert_eq!(names, ["amdrocm-fft-7.14-gfx942", "amdrocm-fft-host-7.14", "amdrocm-lz4-7.14"]);
    let show = if manager == Manager::Apt { "dpkg -s" } else { "rpm -qi" };
    client.sh(&format!("cat {PREFIX}/v; {show} amdrocm-lz4-7.14")).says("1.10 7.14.0").says("Upstream version: 1.10");

    assert!(workspace.read("repo-out/index.html").contains("The lz4 of a test · upstream version 1.10"));
    let sbom: serde_json::Value =
        serde_json::from_str(&workspace.read("repo-out/stable/provenance/amdrocm-7.14.0.spdx.json")).unwrap();
    let entry = |name: &str| sbom["packages"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap();
    assert_eq!(entry("lz4")["versionInfo"], "1.10");
    assert_eq!(entry("amdrocm-lz4-7.14")["sourceInfo"], "lz4 1.10");
    assert!(entry("fft")["versionInfo"].is_null());
}

fn clients_follow_a_change_of_pattern_with_their_edits(manager: Manager) {
    let workspace = workspace_for(manager);
    let scripts = ["after-install", "after-upgrade", "before-remove", "after-remove"];
    let scripts = scripts.map(|event| format!("{event} = 'echo $0 $(ls $PREFIX) >>/root/log'\n")).concat();
    workspace.prebuilt("lz4", &[("a", "theirs"), ("old", "")]);
    workspace.append("recipes/lz4.toml", &format!("[package.system]\n'/etc/lz4' = 'a'\n[package.scripts]\n{scripts}"));
    workspace.build(&[]);
    let client = Client::new(manager).with(&workspace.out(), "stable");
    client.install(&["amdrocm-lz47.14"]).ok();
    client.write("/etc/lz4", "mine ");
    client.write("/root/log", "");

    name_by(&workspace, READABLE);
    fs_err::remove_file(workspace.path("recipes/lz4/old")).unwrap();
    workspace.build(&["--release", "2"]);
    client.upgrade().ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-lz4-7.14"], "7.14.0-2");
    client.sh(&format!("cat /etc/lz4 {PREFIX}/a")).prints("mine theirs");
    let log = client.sh("cat /root/log; ls /var/lib | grep amdrocm");
    log.prints("before-remove a old\nafter-remove a\nafter-install a");
}

#[test]
fn releases_rebuilds_and_subsets_follow_a_pattern_that_starts_with_the_series() {
    let repo = Repo::of(workspace_for(Manager::Apt));
    name_by(&repo, "{{product}}{{series}}-{{recipe}}");
    repo.per_target("fft");
    repo.rockpkg("build --gfx gfx942").ok();
    repo.rockpkg("build --release next").ok();
    let names = ["-fft", "7.14-fft", "7.14-fft-dev", "7.14-fft-gfx90a", "7.14-fft-gfx942", "7.14-fft-host"];
    let mut listed = repo.listed("--version 7.14.0-2");
    listed.sort();
    assert_eq!(listed, names.map(|name| format!("amdrocm{name} 7.14.0-2")));
    repo.rockpkg("verify --rebuild --gfx gfx90a").ok();
    repo.rockpkg("mirror repo-out --out subset --gfx gfx90a --trust repo-out/key.asc").ok();
    let debs = crate::harness::tree::find(&repo.path("subset"), "*-gfx*.deb");
    assert!(!debs.is_empty() && debs.iter().all(|deb| deb.to_string_lossy().contains("fft-gfx90a")), "{debs:?}");
}

#[test]
fn a_pattern_that_could_give_bad_or_equal_names_is_refused() {
    let workspace = workspace_for(Manager::Apt);
    workspace.prebuilt("lz4", &[("a", "")]);
    for (pattern, message) in [
        ("{{ recipe }}-{{ series }}", "must start with `{{ product }}`"),
        ("{{ product }}-{{ recipe }}", "must hold `series`"),
        ("{{ product }}-{{ series }}", "must hold `recipe`"),
        ("{{ product }}-{{ recipe }}-{{ serie }}", "did you mean `series`?"),
        ("{{ product }}-{{ recipe }}_{{ series }}", "before `series`"),
        ("{{ product }}{{ series }}{{ recipe }}", "only `-` can stand before `recipe`"),
        ("{{ product }}-{{ recipe }}-{{ gfx }}-{{ part }}{{ series }}", "the target could not be read"),
        ("{{ product }}-{{ recipe }}-{{ series }}-{{ recipe }}", "twice"),
        ("{{ product }}-{{ recipe }}-{{ series }} x", "must end with a variable"),
    ] {
        name_by(&workspace, pattern);
        workspace.run(["plan"]).exits(2).says(message).says("arch-matrix.toml:2");
    }
    name_by(&workspace, READABLE);
    workspace.prebuilt("lz4-7.14", &[("b", "")]);
    workspace.run(["plan"]).exits(2).says("both make the package `amdrocm-lz4-7.14`");
}

#[test]
fn a_name_that_another_recipe_has_in_another_series_is_refused() {
    let repo = Repo::of(workspace_for(Manager::Apt));
    repo.prebuilt("lz4", &[("a", "")]);
    repo.rockpkg("build --version 1.0.0").ok();
    fs_err::rename(repo.path("recipes/lz4.toml"), repo.path("recipes/lz.toml")).unwrap();
    repo.rockpkg("build --version 41.0.0")
        .exits(2)
        .says("makes amdrocm-lz41.0, which is published for `lz4` of series 1.0");
}

#[test]
fn a_recipes_version_is_one_word_and_may_come_from_a_variable() {
    let workspace = workspace_for(Manager::Apt);
    workspace.matrix("[vars]\nlz4 = '1.9'").recipe("a", "summary = 'A {{ recipe_version }}'");
    workspace.run(["plan"]).exits(2).says("`recipe_version` has no value here");
    workspace.append("recipes/a.toml", "version = '{{ lz4 }}'");
    workspace.run(["plan", "--var", "lz4=1 0"]).exits(2).says("`1 0` is not a version");
    workspace.build(&["--var", "lz4=1.10.0"]);
    assert!(workspace.read("repo-out/index.html").contains("A 1.10.0 · upstream version 1.10.0"));
}
