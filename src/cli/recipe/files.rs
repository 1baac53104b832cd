//! `rockpkg files`

use crate::cli::flags::TaskSelection;
use crate::cli::output::Output;
use crate::model::{Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::ops::recipe::Listing;
use crate::pack::listing::ListedFile;

#[derive(clap::Args)]
pub struct Args {
    /// The recipe. Nothing is built for it
    recipe: String,
    #[command(flatten)]
    selection: TaskSelection,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        Output::new(ops::recipe::files(context, &self.selection.request()?, &self.recipe)?, text)
    }
}

fn line(file: &ListedFile) -> String {
    let size = if file.kind == "file" { wording::size(file.size) } else { file.kind.into() };
    let hard_link = file.hard_link.as_ref().map(|first| format!(" (hard link to {first})"));
    let link = file.link.as_ref().map(|to| format!(" -> {to}")).or(hard_link).unwrap_or_default();
    let path = wording::one_line(&format!("{}{link}", file.path));
    format!("  {:>4} {size:>11}  {path}{}\n", file.mode, if file.config { " (config)" } else { "" })
}

fn text(listing: &Listing) -> String {
    let mut sections = Vec::<String>::new();
    let (empty, filled): (Vec<_>, Vec<_>) = listing.packages.iter().partition(|package| package.files.is_empty());
    for package in filled {
        let rpm_name = package.rpm_name.as_ref().map(|name| format!(" or {name}")).unwrap_or_default();
        let files: String = package.files.iter().map(line).collect();
        sections.push(format!("{}{rpm_name} ({})\n{files}", package.name, wording::some_of(&package.distros, 4)));
    }
    if !listing.dropped.is_empty() {
        let files = listing.dropped.iter().map(|file| format!("  {}: {}\n", file.path, file.placement.reason));
        sections.push(format!("In no package:\n{}", String::from_iter(files)));
    }
    if !empty.is_empty() && listing.staged.is_empty() {
        sections.push(format!("With no files: {}\n", wording::list(empty.iter().map(|package| &package.name), ", ")));
    }
    for staged in &listing.staged {
        let files: String = staged.files.iter().map(line).collect();
        let lead = if files.is_empty() { "It installed nothing." } else { "It installed:" };
        sections.push(format!("{}: {}. {lead}\n{files}", staged.task, staged.reason));
    }
    sections.join("\n")
}
