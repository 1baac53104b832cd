//! The SBOM and the statement of a run with images, and `verify --rebuild`.

use std::process::Command;

use serde_json::{Value, json};

use super::support::{on_base, switched};
use crate::building::support::materials;
use crate::harness::{Execute, require, tools, tree};

#[test]
fn the_sbom_and_the_statement_cover_the_image_its_base_and_the_bases_packages() {
    require!("umoci", &tools::from_pypi("pyspdxtools"));
    let workspace = on_base("recipes = [\"solver\"]");
    workspace.per_target("solver").per_target("other").build(&["--gfx", "gfx942"]);
    let file = workspace.published("stable/provenance", "*.spdx.json");
    Command::new(tools::from_pypi("pyspdxtools")).arg("-i").arg(&file).run().ok();

    let sbom: Value = serde_json::from_slice(&fs_err::read(file).unwrap()).unwrap();
    let find =
        |key: &str, value: &Value| sbom["packages"].as_array().unwrap().iter().find(|one| one[key] == *value).unwrap();
    let related = |from: &Value, kind: &str| {
        let all = sbom["relationships"].as_array().unwrap().iter();
        let of_kind = all.filter(|one| one["spdxElementId"] == from["SPDXID"] && one["relationshipType"] == kind);
        Vec::from_iter(of_kind.map(|one| find("SPDXID", &one["relatedSpdxElement"])))
    };
    let url = |package: &Value| package["externalRefs"][0]["referenceLocator"].clone();
    let image = find("name", &json!("amdrocm-sdk-gfx942"));
    let digest = tree::sha256(&workspace.out().join("stable/oci/sdk/manifests/7.14.0-gfx942"));
    assert_eq!(url(image), format!("pkg:oci/sdk@sha256:{digest}?tag=7.14.0-gfx942"));
    assert_eq!(Vec::from_iter(related(image, "GENERATED_FROM").iter().map(|one| &one["name"])), ["solver"]);
    let base = related(image, "DESCENDANT_OF")[0];
    assert_eq!(url(related(base, "CONTAINS")[0]), "pkg:deb/ubuntu/libnuma1@2.0.18-1");

    let pinned = base["checksums"][0]["checksumValue"].as_str().unwrap();
    assert!(workspace.path("base/blobs/sha256").join(pinned).exists());
    let material = json!({ "annotations": { "image": "sdk", "kind": "image-base" }, "digest": { "sha256": pinned }, "name": "oci:base" });
    assert!(materials(&workspace).contains(&material.to_string()), "{}", materials(&workspace));
}

#[test]
fn a_rebuild_finds_images_identical_or_names_the_files_and_settings_that_differ() {
    require!("umoci");
    let workspace = on_base("");
    switched(&workspace, "solver", "");
    workspace.build(&[]);
    workspace.run(["verify", "--rebuild"]).ok().says("Built again: 3 identical.");
    workspace.run(["verify", "--rebuild", "--gfx", "gfx942"]).ok().says("identical");
    workspace.matrix("compression = \"gzip\"");
    workspace.run(["verify", "--rebuild"]).ok().says("3 with the same files");

    workspace
        .replace("recipes/solver.toml", "echo host", "echo other")
        .append("recipes/solver.toml", "[module]\nenv = { A = \"b\" }");
    let run = workspace.run(["verify", "--rebuild"]).exits(1).says("sdk:7.14.0-gfx942 differs in 1 file and 1 field");
    run.says("/var/opt/rocm/core-7.14/lib/solver.txt: other content").says("configuration.config.Env: other content");
}
