//! What `rockpkg init --template` writes.

use std::path::Path;

use crate::building::support::names;
use crate::harness::{Execute, Workspace, rockpkg, sh, tree};

fn written(template: &str) -> Workspace {
    let workspace = Workspace::empty();
    rockpkg().args(["init", "--template", template]).arg(workspace.root()).run().ok().says(&template.to_lowercase());
    workspace
}

#[test]
fn each_template_is_its_folder_of_the_checkout_whole() {
    for (template, folder) in
        [("portable", "examples/rocm-portable"), ("TheRock", "examples/therock-artifacts"), ("rocm", "recipes/rocm")]
    {
        let (workspace, folder) = (written(template), Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        let is_kept =
            |name: &String| ![".", "repo-out/", "downloads/", "artifacts/"].iter().any(|start| name.starts_with(start));
        let listed =
            sh("find . -name .rockpkg -prune -o ! -type d -printf '%P\\n' | LC_ALL=C sort").current_dir(&folder).run();
        let expected: Vec<String> = listed.ok().lines().into_iter().filter(is_kept).collect();
        assert_eq!(Vec::from_iter(names(workspace.root()).into_iter().filter(is_kept)), expected);
        for name in expected {
            assert_eq!(tree::sha256(&workspace.path(&name)), tree::sha256(&folder.join(&name)), "{name}");
        }
    }
}

#[test]
fn the_portable_template_is_locked_and_plans_the_whole_matrix_in_one_root_with_no_exception_to_the_audit() {
    let workspace = written("portable");
    workspace.run(["lock", "--locked", "--offline"]).ok();
    let plan = workspace.run(["plan", "--locked", "--offline", "--json"]).ok().json();
    assert_eq!([&plan["targets"], &plan["distros"]].map(|list| list.as_array().unwrap().len()), [15, 14]);
    assert!(plan["tasks"].as_array().unwrap().iter().all(|task| task["root"] == "el8"));
    assert!(plan["packages"].as_array().unwrap().iter().any(|package| package["name"] == "amdrocm-hpc-sdk7.2-gfx1153"));
    sh("! grep -rF '[audit]' recipes").current_dir(workspace.root()).run().ok();
}

#[test]
fn the_rocm_template_names_what_to_fetch_and_then_plans_every_distro_in_one_root() {
    let workspace = written("rocm");
    workspace
        .run(["doctor"])
        .exits(1)
        .says("therock_build_manylinux_x86_64.tar")
        .says("therock-dist-linux-multiarch-7.14.0.tar.gz")
        .says("downloads/sources");
    workspace.file("downloads/therock-dist-linux-multiarch-7.14.0.tar.gz", "").file("downloads/sources/stand-in", "");
    let plan = workspace.run(["plan", "--offline", "--json"]).ok().json();
    assert_eq!(plan["distros"].as_array().unwrap().len(), 14);
    assert!(plan["tasks"].as_array().unwrap().iter().all(|task| task["root"] == "el8"));
}

#[test]
fn the_empty_template_builds_once_it_has_the_recipe_that_it_shows() {
    let workspace = written("empty");
    workspace.run(["build"]).exits(2).says("there are no recipes");
    let readme = workspace.read("recipes/README.md");
    workspace.recipe("hello", readme.split("```toml").nth(1).unwrap().split("```").next().unwrap()).build(&[]);
    workspace.published("stable/rhel9", "site-hello1.0-*.rpm");
    rockpkg().args(["init", "--template", "portible"]).current_dir(workspace.root()).run().exits(2).says("portable");
}
