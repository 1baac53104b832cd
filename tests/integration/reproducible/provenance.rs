use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::harness::tools;
use crate::harness::{Execute, Server, Workspace, other_key, require, sh, tree};

const STATEMENT: &str = "repo-out/stable/provenance/amdrocm-7.14.0.intoto.jsonl";
const SBOM: &str = "repo-out/stable/provenance/amdrocm-7.14.0.spdx.json";

fn documents(out: &Path, channel: &str) -> Vec<String> {
    let sums = fs_err::read_to_string(out.join(channel).join("provenance/SHA256SUMS")).unwrap();
    sums.lines().filter_map(|line| line[66..].strip_suffix(".spdx.json")).map(String::from).collect()
}

#[test]
fn the_sbom_passes_spdxs_validator_and_gpgv_accepts_the_statement_which_names_all_that_went_in() {
    require!("gpgv", "gpg", "patch", "cc", &tools::from_pypi("pyspdxtools"));
    let workspace = Workspace::new();
    workspace.per_target("solver").append("recipes/solver.toml", "[package]\nexternal = [\"libnuma1\"]");
    workspace.replace("recipes/solver.toml", "\"MIT\"", "\"Apache-2.0 WITH LLVM-exception OR MIT\"");
    workspace.replace("arch-matrix.toml", "modulefiles = false", "vendor = \"Example (Europe) <Lab>\"");
    workspace.file("upstream/share/notes.txt", "old\n");
    sh("tar -czf upstream.tar.gz -C upstream share").current_dir(workspace.root()).run().ok();
    let (checksum, server) = (tree::sha256(&workspace.path("upstream.tar.gz")), Server::start(workspace.root()));
    let url = server.url().replace("://", "://user:hush@") + "/upstream.tar.gz?token=hush";
    workspace.file("recipes/mend.patch", "--- a/share/notes.txt\n+++ b/share/notes.txt\n@@ -1 +1 @@\n-old\n+new\n");
    let source = format!("[source]\nurl = {url:?}\nsha256 = {checksum:?}\npatches = [\"mend.patch\"]");
    workspace.recipe(
        "notes",
        &format!("summary = \"Notes\"\nlicense = \"Our \\\"own\\\" terms\"\n{source}\n[build]\nsystem = \"prebuilt\""),
    );
    let built = workspace.build(&["--json"]).json();
    assert_eq!(built["provenance"], json!([SBOM, STATEMENT].map(|path| path.strip_prefix("repo-out/"))));

    Command::new(tools::from_pypi("pyspdxtools")).arg("-i").arg(workspace.path(SBOM)).run().ok();
    let sbom: Value = serde_json::from_str(&workspace.read(SBOM)).unwrap();
    let id_of = |field: &str, value: &str| {
        &sbom["packages"].as_array().unwrap().iter().find(|package| package[field] == value).unwrap()["SPDXID"]
    };
    let deb = id_of("packageFileName", "amdrocm-solver7.14-gfx942_7.14.0-1_amd64.deb");
    let host = id_of("packageFileName", "amdrocm-solver-host7.14_7.14.0-1_amd64.deb");
    for (from, kind, to) in [
        (deb, "GENERATED_FROM", id_of("name", "solver")),
        (deb, "DEPENDS_ON", host),
        (host, "DEPENDS_ON", id_of("name", "libnuma1")),
    ] {
        let relationship = json!({ "spdxElementId": from, "relationshipType": kind, "relatedSpdxElement": to });
        assert!(sbom["relationships"].as_array().unwrap().contains(&relationship), "{relationship}");
    }
    id_of("licenseDeclared", "Apache-2.0 WITH LLVM-exception OR MIT");
    assert_eq!(sbom["hasExtractedLicensingInfos"][0]["name"], "Our \"own\" terms");

    let envelope: Value = serde_json::from_str(&workspace.read(STATEMENT)).unwrap();
    let decoded = |text: &Value| STANDARD.decode(text.as_str().unwrap()).unwrap();
    let payload = String::from_utf8(decoded(&envelope["payload"])).unwrap();
    workspace.file("signed", format!("DSSEv1 28 application/vnd.in-toto+json {} {payload}", payload.len()));
    workspace.file("signature", decoded(&envelope["signatures"][0]["sig"]));
    let check =
        "gpg --homedir . --dearmor <repo-out/key.asc >key.gpg; gpgv --homedir . --keyring ./key.gpg signature signed";
    sh(check).current_dir(workspace.root()).run().ok().says("Good signature");

    let statement: Value = serde_json::from_str(&payload).unwrap();
    let subjects = statement["subject"].as_array().unwrap();
    assert_eq!(subjects.len(), built["packages"].as_array().unwrap().len() + 1);
    for subject in subjects {
        assert_eq!(
            subject["digest"]["sha256"],
            tree::sha256(&workspace.out().join("stable").join(subject["name"].as_str().unwrap()))
        );
    }
    let definition = &statement["predicate"]["buildDefinition"];
    let used = definition["resolvedDependencies"].as_array().unwrap().iter();
    let used: BTreeSet<_> = used
        .filter_map(|one| Some((one["annotations"]["kind"].as_str()?, one["digest"]["sha256"].as_str()?.to_owned())))
        .collect();
    let compiler = crate::harness::find_program("cc").unwrap();
    for (kind, path) in [
        ("source", "upstream.tar.gz"),
        ("patch", "recipes/mend.patch"),
        ("recipe", "recipes/solver.toml"),
        ("matrix", "arch-matrix.toml"),
        ("toolchain", compiler.to_str().unwrap()),
    ] {
        assert!(used.contains(&(kind, tree::sha256(&workspace.path(path)))), "{kind}");
    }
    assert_eq!(definition["internalParameters"]["tasks"]["solver-gfx942@host"]["target"], "gfx942");
    for text in [payload, workspace.read(SBOM)] {
        assert!(!text.contains("hush") && !text.contains(workspace.root().to_str().unwrap()));
    }
}

#[test]
fn verify_refuses_a_statement_by_another_key_or_of_other_files() {
    let built = |text: &str, key: &Path| {
        let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
        workspace.prebuilt("tool", &[("share/tool.txt", text)]).keyless().arg("--key").arg(key).arg("build").run().ok();
        workspace
    };
    let key = crate::harness::key();
    let ours = built("ours", &key);
    let report = ours.run(["verify", "--json"]).ok().json_is("/provenance/unattested", 0).json();
    assert_eq!(report["provenance"]["attested"], tree::packages(&ours.out()).len());

    ours.file(STATEMENT, built("ours", &other_key()).read(STATEMENT));
    ours.run(["verify"]).exits(1).says("no key of the repository has signed this statement");
    ours.file(STATEMENT, built("other", &key).read(STATEMENT));
    let run =
        ours.run(["verify", "--distro", "debian12"]).exits(1).says("the SBOM that it attests is not in the repository");
    run.says("amdrocm-tool7.14_7.14.0-1_amd64.deb is not the file that its provenance describes");
}

#[test]
fn the_documents_come_and_go_with_their_version() {
    let workspace = Workspace::with_matrix(&["gfx90a", "gfx942"], &["debian12", "rhel9"]);
    let (out, staged) =
        (workspace.out(), |flags: &[&str]| workspace.build(&[&["--channel", "staging"], flags].concat()));
    workspace.per_target("solver");
    staged(&["--gfx", "gfx942"]);
    staged(&["--gfx", "gfx942"]).says("nothing changed");
    staged(&["--gfx", "gfx90a"]);
    staged(&["--version", "7.14.1"]);
    assert_eq!(documents(&out, "staging"), ["amdrocm-7.14.0.run2", "amdrocm-7.14.0", "amdrocm-7.14.1"]);

    workspace.run(["repo", "promote", "staging", "stable", "--version", "7.14.0", "--distro", "rhel9"]).ok();
    assert_eq!(documents(&out, "stable"), ["amdrocm-7.14.0.run2", "amdrocm-7.14.0"]);
    workspace.run(["repo", "list"]).ok().never_says("provenance");
    workspace.run(["repo", "prune", "--channel", "staging", "--keep", "1", "--grace", "0"]).ok();
    assert_eq!(documents(&out, "staging"), ["amdrocm-7.14.1"]);
    assert_eq!(tree::find(&out.join("staging/provenance"), "amdrocm-*").len(), 2);
    workspace.run(["repo", "remove", "--version", "7.14.0"]).ok();
    assert!(documents(&out, "stable").is_empty());
    workspace.run(["repo", "rollback"]).ok();
    workspace.run(["verify", "--json"]).ok().json_is("/provenance/statements", 3).json_is("/provenance/unattested", 0);
}
