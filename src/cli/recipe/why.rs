//! `rockpkg why`

use std::collections::BTreeSet;

use crate::cli::flags::TaskSelection;
use crate::cli::output::Output;
use crate::model::{Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::ops::recipe::Explanation;

/// `--json` has them all.
const MOST_REASONS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A package, a recipe, a dependency or a soname; or a path, whole or only its end
    #[arg(value_name = "PACKAGE-OR-PATH")]
    word: String,
    #[command(flatten)]
    selection: TaskSelection,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        Output::new(ops::recipe::why(context, &self.selection.request()?, &self.word)?, text)
    }
}

fn text(found: &Explanation) -> String {
    let only_on = |distros: &BTreeSet<String>| match distros.is_empty() || *distros == found.distros {
        true => String::new(),
        false => format!(" [{}]", wording::some_of(distros, 4)),
    };
    let mut text = String::new();
    for file in &found.files {
        let owner = file.package.clone().unwrap_or_else(|| format!("no package of `{}`", file.recipe));
        text += &format!("{} is in {owner}{}\n    {}\n", file.path, only_on(&file.distros), file.placement.reason);
        text.extend(file.config.then_some("    it keeps the user's edits across upgrades\n"));
    }
    for name in found.packages.iter().filter(|name| found.relations.iter().all(|other| other.package != **name)) {
        text += &format!("{name} depends on nothing\n");
    }
    for related in &found.relations {
        let (relation, reasons) = (&related.relation, &related.relation.reasons);
        let verb = if relation.field == "depends" { "depends on" } else { relation.field };
        text += &format!("{} {verb} {}{}\n", related.package, relation.relation, only_on(&related.distros));
        for because in reasons.iter().take(MOST_REASONS) {
            text += &format!("    {}\n", wording::list(because.file.iter().chain([&because.reason]), " "));
        }
        if reasons.len() > MOST_REASONS {
            text += &format!("    and {} more, which `--json` lists\n", reasons.len() - MOST_REASONS);
        }
    }
    text
}
