use serde_json::{Value, json};

use crate::harness::{Execute, PREFIX, Workspace, scratch};

fn results(report: &Value) -> Vec<(&str, &str)> {
    let packages = report["rebuild"]["packages"].as_array().unwrap().iter();
    packages.map(|package| (package["path"].as_str().unwrap(), package["result"].as_str().unwrap())).collect()
}

#[test]
fn a_rebuild_runs_the_recipes_again_as_they_were_asked_for_and_finds_every_format_identical() {
    let (workspace, runs) = (Workspace::new(), scratch());
    let log = runs.path().join("runs");
    let script = format!("echo ran >>{}; echo {{{{ flavour }}}} >$DESTDIR$PREFIX/flavour.txt", log.display());
    workspace.per_target("solver").local_recipe("tool", &format!("system = \"script\"\nrun = {script:?}"));
    workspace.matrix("[vars]\nflavour = \"plain\"");
    workspace.build(&["--channel", "nightly", "--date", "2026-01-01"]);
    let flags = ["build", "--channel", "nightly", "--date", "2026-01-02", "--var", "flavour=hot"];
    let built = workspace.command().args(flags).arg("--json").env("SOURCE_DATE_EPOCH", "1700000000").run().ok().json();
    let count_runs = || fs_err::read_to_string(&log).unwrap().lines().count();

    let report = workspace.keyless().args(["verify", "--rebuild", "--json", "--var", "flavour=hot"]).run().ok().json();
    assert_eq!((count_runs(), results(&report).len()), (3, built["packages"].as_array().unwrap().len()));
    assert!(results(&report).iter().all(|(path, result)| path.contains("20260102") && *result == "identical"));

    let one = ["verify", "--rebuild", "*solver7.14-gfx942", "--distro", "rhel9", "--version", "7.14.0a20260101"];
    workspace.run(one).ok().says("Built again: 2 identical.");
    assert_eq!(count_runs(), 3);
    workspace.run(["verify", "--rebuild", "amdrocm-tol"]).exits(2).says("did you mean `amdrocm-tool`?");

    workspace.matrix("[output]\ncompression = \"gzip\"");
    let gzip = ["verify", "--rebuild", "amdrocm-tool7.14", "--var", "flavour=hot"];
    workspace.run(gzip).ok().says("3 with the same files in another archive");
    let elsewhere = Workspace::empty()
        .keyless()
        .args(["verify", "--rebuild", "--out"])
        .arg(workspace.out())
        .arg("-C")
        .arg(runs.path())
        .run();
    elsewhere.exits(2).says("there is no arch-matrix.toml");
}

#[test]
fn a_rebuild_names_the_files_that_differ_and_what_has_changed_since() {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
    let script = "cp -R . $DESTDIR$PREFIX/share; date +%N >$DESTDIR$PREFIX/share/built-at";
    workspace.local_recipe("tool", &format!("system = \"script\"\nrun = {script:?}"));
    workspace.file("recipes/tool/steady", "1").file("recipes/tool/old", "2").file("recipes/tool/program", "3");
    workspace.build(&[]);

    let run = workspace.run(["verify", "--rebuild"]).exits(1).stderr_has("does not build reproducibly");
    let run = run.stderr_has("amdrocm-tool7.14_7.14.0-1_amd64.deb differs in 1 file").never_says("steady");
    let run =
        run.stderr_has(&format!("{PREFIX}/share/built-at: other content")).stderr_has("x86_64.rpm differs in 1 file");
    run.stderr_has("gfx942.tar.gz differs in 1 file").stderr_has(".whl differs in");

    fs_err::rename(workspace.path("recipes/tool/old"), workspace.path("recipes/tool/new")).unwrap();
    workspace.chmod("recipes/tool/program", 0o755).replace("recipes/tool.toml", "The tool", "A tool");
    let run = workspace.run(["verify", "--rebuild", "--distro", "rhel9", "--json"]).exits(1);
    let run =
        run.stderr_has("amdrocm-tool-7.14.0-1.x86_64.rpm differs in 2 fields").stderr_has("RPM/Summary: other content");
    let report = run.json_is("/rebuild/changed_inputs", json!(["tool@host: the source changed"])).json();
    let changes =
        [("built-at", "other content"), ("new", "only rebuilt"), ("old", "only published"), ("program", "other mode")];
    let expected = changes.map(|(name, how)| json!({ "path": format!("{PREFIX}/share/{name}"), "how": how }));
    let words = ["Description", "Summary"].map(|tag| json!({ "path": format!("RPM/{tag}"), "how": "other content" }));
    let (expected, packages) = ([&expected[..], &words].concat(), report["rebuild"]["packages"].as_array().unwrap());
    assert!(packages.iter().any(|package| package["differences"] == json!(expected)), "{packages:#?}");

    fs_err::rename(workspace.path("recipes/tool.toml"), workspace.path("recipes/other.toml")).unwrap();
    workspace
        .run(["verify", "--rebuild", "--distro", "debian12"])
        .exits(1)
        .says("the workspace does not make amdrocm-tool7.14_");
}
