//! Matrices and recipes.

use super::{MIB, SMALL, workspace};
use crate::harness::require;

#[test]
fn a_recipe_that_is_endless_deep_or_made_to_swell_is_refused() {
    require!("prlimit");
    let workspace = workspace();
    workspace.matrix(&format!("[vars]\nlong = \"{}\"", "x".repeat(MIB / 4)));
    let (list, options) =
        (|item: &str| item.repeat(20_000), |row: &dyn Fn(usize) -> String| (0..5000).map(row).collect());
    let uses: String = options(&|number| format!("A{number} = \"{{{{ long }}}}\"\n"));
    for (more, reason) in [
        (format!("[package]\nconfig = {}{}", list("["), list("]")), "recurs"),
        (format!("[package]\nconfig = {}1{}", list("{a="), list("}")), "recurs"),
        (format!("[package{}]", list(".a")), "recurs"),
        (format!("[module.env]\nA = \"{}\"", list("{{ long }}")), "limit of 4.00 MiB for a recipe with its variables"),
        (format!("[module.env]\n{uses}"), "limit of 4.00 MiB for a recipe with its variables"),
        (format!("[module.env]\nA = \"{{{{ {} }}}}\"", list("name")), "unknown variable"),
        (format!("[package]\nconfig = [\"{}\"]", list("{a,")), "limit of 4.00 KiB for a pattern"),
        (format!("[package]\nconfig = [\"{}{}\"]", "{a,".repeat(500), "b}".repeat(500)), "error parsing glob"),
    ] {
        workspace.prebuilt("demo", &[]).append("recipes/demo.toml", &more);
        SMALL.refuses(&workspace, "plan", reason);
    }
    workspace.prebuilt("demo", &[]).symlink("recipes/endless.toml", "/dev/zero");
    SMALL.refuses(&workspace, "plan", "endless.toml: over the limit of 4.00 MiB for a TOML file");
}
