//! `rockpkg why`

use std::collections::BTreeSet;

use crate::cli::flags::Selection;
use crate::cli::output::Output;
use crate::model::{Format, Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::ops::recipe::Explanation;
use crate::pack::ExplainedRelation;

/// `--json` has them all.
const MOST_REASONS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A package, a recipe, a dependency or a soname; or a path, whole or only its end
    #[arg(value_name = "PACKAGE-OR-PATH")]
    word: String,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        Output::new(ops::recipe::why(context, &self.selection.request()?, &self.word)?, text)
    }
}

/// Nothing for all the selected distros, and the format for all that have it.
fn only_on(distros: &BTreeSet<String>, found: &Explanation) -> String {
    let are_all_of = |format: &Format| found.distros.iter().all(|(id, own)| distros.contains(id) == (own == format));
    match [Format::Deb, Format::Rpm].into_iter().find(are_all_of) {
        _ if distros.is_empty() || distros.len() == found.distros.len() => String::new(),
        Some(format) => format!(" [{}]", format.name()),
        None => format!(" [{}]", wording::some_of(distros, 4)),
    }
}

/// Relations that differ only in the other package share a paragraph.
fn paragraph(alike: &[ExplainedRelation], found: &Explanation) -> String {
    let (first, reasons) = (&alike[0], &alike[0].relation.reasons);
    let verb = match first.relation.field {
        "depends" => "depends on",
        "conflicts" => "conflicts with",
        field => field,
    };
    let others = wording::list(alike.iter().map(|related| &related.relation.relation), ", ");
    let mut text = format!("{} {verb} {others}{}\n", first.package, only_on(&first.distros, found));
    for because in reasons.iter().take(MOST_REASONS) {
        text += &format!("    {}\n", wording::list(because.file.iter().chain([&because.reason]), " "));
    }
    if reasons.len() > MOST_REASONS {
        text += &format!("    and {} more, which `--json` lists\n", reasons.len() - MOST_REASONS);
    }
    text
}

fn text(found: &Explanation) -> String {
    let mut text = String::new();
    for file in &found.files {
        let owner = file.package.clone().unwrap_or_else(|| format!("no package of `{}`", file.recipe));
        text += &format!("{} is in {owner}{}\n", file.path, only_on(&file.distros, found));
        let config = file.config.then_some("it keeps the user's edits across upgrades");
        let lines = [file.placement.reason.as_str()].into_iter().chain(config).chain(file.debug);
        text.extend(lines.map(|line| format!("    {line}\n")));
    }
    for name in found.packages.iter().filter(|name| found.relations.iter().all(|other| other.package != **name)) {
        text += &format!("{name} depends on nothing\n");
    }
    let are_alike = |a: &ExplainedRelation, b: &ExplainedRelation| {
        (&a.package, &a.distros, a.relation.field, &a.relation.reasons)
            == (&b.package, &b.distros, b.relation.field, &b.relation.reasons)
    };
    text.extend(found.relations.chunk_by(are_alike).map(|alike| paragraph(alike, found)));
    text
}
