//! `rockpkg verify`

use std::path::PathBuf;

use crate::cli::flags::{AptSection, Cells, Connection};
use crate::cli::output::{Output, table};
use crate::cli::values;
use crate::cli::values::checked;
use crate::model::{Channel, Result, wording};
use crate::ops;
use crate::ops::GlobalContext;
use crate::verify::against::Overlap;
use crate::verify::install::{InstallResult, InstallTest};
use crate::verify::rebuild::{RebuildFlags, Rebuilt, Verdict};
use crate::verify::{Verified, VerifyOptions};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("uses_recipes").args(["rebuild", "repair"]).multiple(true))]
pub struct Args {
    /// Only this channel [default: every channel and named snapshot]
    #[arg(long, value_name = "C", value_parser = checked(str::parse::<Channel>))]
    channel: Option<Channel>,
    #[command(flatten)]
    cells: Cells,
    /// Public keys, one of which must have signed the repository [default: its own]
    #[arg(long, value_name = "KEYFILE")]
    trust: Option<PathBuf>,
    /// For another tool's repository: check its checksums alone
    #[arg(long, conflicts_with = "trust")]
    unsigned: bool,
    /// First mend what follows from the state, is in the cache, or is at a mirror's upstream
    #[arg(long)]
    repair: bool,
    /// For --repair: a mirror's upstream with its token or password, which the mirror does not remember
    #[arg(long = "upstream", value_name = "URL", requires = "repair")]
    upstreams: Vec<String>,
    /// Also install, upgrade and remove each cell's packages with the real clients, in throwaway roots; needs root
    #[arg(long)]
    install: bool,
    /// Also build each channel's newest version again from the workspace, without the cache, and name the files that differ
    #[arg(long)]
    rebuild: bool,
    /// For --rebuild: only these packages and those that they need; `*` stands for any text
    #[arg(value_name = "NAME", requires = "rebuild", conflicts_with = "install")]
    names: Vec<String>,
    /// For --rebuild: this version
    #[arg(long, value_name = "V", requires = "rebuild", conflicts_with = "install")]
    version: Option<String>,
    /// For --rebuild and --repair: a variable for recipes; one that a release recorded is used only if you or the workspace give it too
    #[arg(long = "var", value_name = "KEY=VALUE", requires = "uses_recipes", value_parser = checked(values::variable))]
    vars: Vec<(String, String)>,
    /// For --rebuild and --repair: a folder of recipes, likewise [default: the workspace's]
    #[arg(long, value_name = "DIR", requires = "uses_recipes")]
    recipes: Vec<PathBuf>,
    /// Also list the names and paths that are shared with another repository
    #[arg(long, value_name = "URL")]
    against: Option<String>,
    #[command(flatten)]
    section: AptSection,
    #[command(flatten)]
    connection: Connection,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        let Self { channel, cells, trust, repair, install, rebuild, names, version, vars, recipes, against, .. } = self;
        let checks = VerifyOptions {
            channel,
            query: cells.query(&names, version)?,
            trust,
            unsigned: self.unsigned,
            repair,
            install,
            rebuild,
            flags: RebuildFlags { vars, recipes },
            against,
            section: self.section.into(),
            upstreams: self.upstreams,
            web: self.connection.options(context.retry),
        };
        let verified = ops::verify::verify(context, &checks)?;
        let failure = verified.failure();
        Ok(Output::new(verified, text)?.with_failure(failure))
    }
}

fn text(verified: &Verified) -> String {
    let findings = &verified.findings;
    let verdict = if findings.problems.is_empty() {
        "no problems".into()
    } else {
        wording::count(findings.problems.len(), "problem")
    };
    let files = wording::count(findings.files, "file");
    let mut text =
        format!("{}: {verdict} in {files} ({})\n", verified.repository, wording::some_of(&findings.publications, 8));
    text.extend(verified.signer.iter().map(|signer| format!("Signed by {signer}.\n")));
    for repaired in verified.repaired.iter().filter(|repaired| !repaired.is_empty()) {
        text += &format!("Restored {}.\n", wording::some_of(repaired, 12));
    }
    text.extend(findings.interrupted.iter().map(|what| format!("Interrupted: {what}.\n")));
    let provenance = &findings.provenance;
    if provenance.statements + provenance.unattested > 0 {
        let (attested, all) = (provenance.attested, provenance.attested + provenance.unattested);
        text +=
            &format!("Signed provenance and an SBOM cover {attested} of {}.\n", wording::count(all, "built package"));
    }
    if !findings.outside.is_empty() {
        text += &format!("Left to other repositories: {}.\n", wording::some_of(&findings.outside, 6));
    }
    text.extend(verified.rebuild.as_ref().map(rebuilt));
    text.extend(verified.install.as_deref().map(trials));
    text.extend(verified.against.as_ref().map(shared));
    text
}

fn rebuilt(rebuilt: &Rebuilt) -> String {
    let verdicts = [
        (Verdict::Identical, "identical"),
        (Verdict::SameFiles, "with the same files in another archive"),
        (Verdict::Different, "DIFFERENT"),
        (Verdict::NotRebuilt, "NOT MADE by this workspace"),
    ];
    let counts = verdicts
        .map(|(verdict, words)| (rebuilt.packages.iter().filter(|package| package.result == verdict).count(), words));
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}"));
    let others = wording::some_of(&rebuilt.not_compared, 6);
    let others =
        if others.is_empty() { others } else { format!("Not compared, though clients can install them: {others}.\n") };
    format!("Built again: {}.\n{others}", wording::list(counts, ", "))
}

fn trials(cells: &[InstallTest]) -> String {
    let alike = cells.chunk_by(|a, b| {
        (&a.channel, &a.distro, a.result, &a.why, &a.upgraded_from)
            == (&b.channel, &b.distro, b.result, &b.why, &b.upgraded_from)
    });
    let rows = alike.map(|cells| {
        let first = &cells[0];
        let result = match first.result {
            InstallResult::Passed => "passed".into(),
            InstallResult::Failed => "FAILED".into(),
            InstallResult::NotTried => format!("not tried: {}", first.why.as_deref().unwrap_or_default()),
        };
        let same_as = first
            .same_as
            .as_ref()
            .filter(|_| first.result != InstallResult::NotTried)
            .map(|other| format!(" (as {other})"));
        let from = first.upgraded_from.clone().unwrap_or("no earlier release".into());
        let from = if first.result == InstallResult::NotTried { String::new() } else { from };
        let targets = wording::some_of(cells.iter().filter_map(|cell| cell.target), 4);
        [format!("{}/{}", first.channel, first.distro), targets, result + &same_as.unwrap_or_default(), from]
    });
    format!(
        "\n{}The clients were this machine's, not each distro's own.\n",
        table(["distro", "targets", "install and removal", "upgrade from"], rows)
    )
}

fn shared(shared: &Overlap) -> String {
    let (names, paths) = (wording::count(shared.names.len(), "name"), wording::count(shared.paths.len(), "path"));
    let mut text = format!("\nShared with {}: {names} and {paths}.\n", shared.repository);
    text.extend(shared.names.iter().map(|name| format!("  name {name}\n")));
    text.extend(
        shared.paths.iter().map(|both| format!("  path {} (our {}, their {})\n", both.path, both.ours, both.theirs)),
    );
    if !shared.all_paths_compared {
        text += "Its paths were not all compared: it has no index of them, and its packages are too large to fetch.\n";
    }
    text
}
