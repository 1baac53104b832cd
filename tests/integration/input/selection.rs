//! Which cells the flags select, and the tasks and packages that they come to.

use serde_json::{Value, json};

use super::{MATRIX, demo, plan, refused};
use crate::harness::Workspace;

fn strings<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

#[track_caller]
fn depends<'a>(plan: &'a Value, name: &str) -> &'a Value {
    &plan["packages"].as_array().unwrap().iter().find(|package| package["name"] == name).unwrap()["depends"]
}

#[test]
fn the_starter_matrix_is_15_targets_by_14_distros_that_share_one_compile() {
    let workspace = Workspace::starter();
    let all = plan(&workspace, &[]);
    let cells = all["cells"].as_object().unwrap();
    assert_eq!(cells.values().map(|targets| targets.as_array().unwrap().len()).collect::<Vec<_>>(), [15; 14]);
    assert_eq!(strings(&all["tasks"], "id").len(), 2 * 15 + 2);
    assert_eq!(plan(&workspace, &["--gfx", "ALL", "--distro", "all"]), all);
    assert!(!workspace.out().exists());
}

#[test]
fn the_starter_yields_the_names_that_rocm_users_type() {
    let plan = plan(&Workspace::starter(), &["--gfx", "gfx942"]);
    let tasks = ["codeobj@host", "einsum-gfx942@host", "krylov-gfx942@host", "profiler@host"];
    assert_eq!(strings(&plan["tasks"], "id"), tasks);
    for (name, expected) in [
        ("amdrocm-hpc7.14-gfx942", &["amdrocm-einsum7.14-gfx942", "amdrocm-krylov7.14-gfx942"][..]),
        ("amdrocm-hpc-sdk7.14-gfx942", &["amdrocm-einsum-dev7.14", "amdrocm-hpc7.14-gfx942", "amdrocm-krylov-dev7.14"]),
        ("amdrocm-krylov7.14-gfx942", &["amdrocm-krylov-host7.14"]),
        ("amdrocm-profiler", &["amdrocm-profiler7.14"]),
        ("amdrocm-core-sdk", &["amdrocm-core-sdk7.14"]),
        ("amdrocm-core-sdk7.14", &["amdrocm-codeobj-dev7.14", "amdrocm-profiler7.14"]),
    ] {
        assert_eq!(depends(&plan, name), &json!(expected), "{name}");
    }
    assert!(strings(&plan["packages"], "rpm_name").contains(&"amdrocm-krylov-devel7.14"));
}

#[test]
fn lists_take_commas_repeats_families_and_any_letter_case() {
    let workspace = Workspace::starter();
    let both = ["gfx942", "gfx1100"];
    let expected = json!({ "debian12": both, "sles15": both, "sles16": both });
    for flags in [
        &["--gfx", "gfx942,gfx1100", "--distro", "sles,debian12"][..],
        &["--gfx", "GFX1100", "--gfx", "gfx942", "--distro", "SLES15, Sles", "--distro=Debian12"],
        &["--gfx", "gfx942, gfx1100,", "--distro", "sles,,debian12"],
    ] {
        assert_eq!(plan(&workspace, flags)["cells"], expected, "{flags:?}");
    }
    // An empty variable in a script must not select everything.
    refused(&workspace, &["--gfx", ""]).says("`--gfx` names nothing");
}

#[test]
fn a_gpu_selects_its_target_on_the_distros_that_support_it() {
    let workspace = Workspace::starter();
    let cells = |flags: &[&str]| plan(&workspace, flags)["cells"].clone();
    let one = ["gfx1151"];
    assert_eq!(cells(&["--gpu", "AI-Max"]), json!({ "ubuntu2204": one, "ubuntu2404": one, "ubuntu2604": one }));
    assert_eq!(cells(&["--gpu", "MI300X"]), cells(&["--gfx", "gfx942"]));
    let instinct = json!({ "rocky9": ["gfx942"], "debian13": ["gfx90a", "gfx942", "gfx950"] });
    assert_eq!(cells(&["--gpu", "instinct", "--distro", "rocky,debian13"]), instinct);
    let joined = json!({ "rhel9": ["gfx90a", "gfx950"] });
    assert_eq!(cells(&["--gpu", "mi210", "--gfx", "gfx950", "--distro", "rhel9"]), joined);

    refused(&workspace, &["--gpu", "mi100", "--distro", "debian"]).says("AMD Instinct MI100 is supported on");
    refused(&workspace, &["--gpu", "mi300xx"]).says("did you mean `mi300x`?");
}

#[test]
fn excluded_cells_are_left_out() {
    let workspace = demo();
    workspace.replace(MATRIX, "[matrix]", "[matrix]\nexclude = [{ target = \"gfx90a\", distro = \"sles\" }]");
    let cells = json!({ "rhel9": ["gfx90a", "gfx942"], "sles15": ["gfx942"] });
    assert_eq!(plan(&workspace, &["--distro", "rhel,sles"])["cells"], cells);
    refused(&workspace, &["--gfx", "gfx90a", "--distro", "sles15"]).says("`exclude` under [matrix]");
    refused(&workspace, &["--gfx", "gfx90a,gfx942", "--distro", "sles15"]).says("gfx90a leaves no cell");
    refused(&workspace, &["--gfx", "gfx90a", "--distro", "rhel,sles"]).says("`sles` leaves no cell");
}

#[test]
fn a_metapackage_goes_without_a_recipe_that_skips_its_target() {
    let workspace = Workspace::new();
    workspace.per_target("dense").per_target("sparse");
    workspace.replace("recipes/dense.toml", "per-target = true", "per-target = true\nskip-targets = [\"gfx90a\"]");
    workspace.recipe("hpc", "summary = \"Both\"\n[package]\ndepends = [\"dense\", \"sparse\"]");
    let plan = plan(&workspace, &[]);
    assert_eq!(strings(&plan["tasks"], "id"), ["dense-gfx942@host", "sparse-gfx90a@host", "sparse-gfx942@host"]);
    assert_eq!(depends(&plan, "amdrocm-hpc7.14-gfx90a"), &json!(["amdrocm-sparse7.14-gfx90a"]));
    assert_eq!(depends(&plan, "amdrocm-dense7.14"), &json!(["amdrocm-dense7.14-gfx942"]));
}

#[test]
fn recipes_and_variables_can_be_overridden() {
    let workspace = demo();
    workspace.matrix("[vars]\nrocm = \"7.14\"");
    workspace.file("others/meta.toml", "summary = \"Meta\"\n[package]\nexternal = [\"runtime{{ rocm }}\"]");
    let plan = plan(&workspace, &["--recipes", "others", "--var", "rocm=8.0"]);
    assert_eq!(strings(&plan["packages"], "name"), ["amdrocm-meta7.14", "amdrocm-meta"]);
    assert_eq!(plan["packages"][0]["external"], json!(["runtime8.0"]));
}
