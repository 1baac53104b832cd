//! A recipe's scripts must be `sh`. A client could never remove a package whose `before-remove` is not.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Error, Fault, Progress, Result, wording};
use crate::plan::Plan;
use crate::sys::process;
use crate::workspace::{ResolvedRecipe, Script};

fn recipes<'p>(plan: &'p Plan<'_>) -> BTreeMap<&'p str, &'p ResolvedRecipe> {
    let names = plan.all_columns().flat_map(|column| &column.packages).map(|planned| planned.name.recipe.as_str());
    names.map(|name| (name, plan.any_recipe(name))).collect()
}

/// `sh -n` reads a script and runs none of it.
pub fn check_scripts(plan: &Plan<'_>) -> Result<()> {
    let check = |Script { text, span, .. }: &Script| match process::output(
        process::command_with_empty_env("/bin/sh").arg("-n"),
        text.as_bytes(),
    ) {
        Err(error) if error.fault != Fault::Interrupted => Err(Error::input("this script is not valid `sh`")
            .at(span)
            .quote(error.quote.clone().unwrap_or_else(|| error.to_string()))
            .help("mend it; a client's `sh` may be dash, which lacks bash's additions")),
        other => other.map(drop),
    };
    recipes(plan).into_values().flat_map(|recipe| &recipe.scripts).try_for_each(check)
}

pub fn note_portable(plan: &Plan<'_>, progress: &dyn Progress) {
    let has_either = |recipe: &ResolvedRecipe| !(recipe.system_files.is_empty() && recipe.scripts.is_empty());
    let names: BTreeSet<&str> =
        recipes(plan).into_iter().filter_map(|(name, recipe)| has_either(recipe).then_some(name)).collect();
    if plan.portable.is_some() && !names.is_empty() {
        progress.note(&format!(
            "tarballs and wheels hold only the prefix, and go without the system files and scripts of {}",
            wording::some_of(names, 6)
        ));
    }
}
