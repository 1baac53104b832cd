//! `rockpkg mirror`

mod file;
mod flags;
mod keys;

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, FromArgMatches};
use serde_json::{Value, json};

use self::flags::Flags;
use crate::cli::output::{Output, table};
use crate::cli::{changes, errors};
use crate::mirror::Copied;
use crate::model::{Error, Result, wording};
use crate::ops;
use crate::ops::GlobalContext;

pub use file::schema;

pub enum Args {
    One(Box<Flags>),
    /// The matches tell the flags that were given from those that have their default.
    Listed(PathBuf, ArgMatches),
}

impl clap::Args for Args {
    fn augment_args(command: Command) -> Command {
        let config = Arg::new("config")
            .long("config")
            .value_name("FILE")
            .value_parser(clap::value_parser!(PathBuf))
            .help("Update every upstream that this TOML file lists, or those that are named");
        let unless_config = |arg: Arg| match arg.get_id().as_str() {
            "url" | "trust" => arg.required(false).required_unless_present("config"),
            _ => arg,
        };
        Flags::augment_args(command.arg(config)).mut_args(unless_config).override_usage(
            "rockpkg mirror [OPTIONS] --trust <KEYFILE> <URL> [NAME]...\n       \
             rockpkg mirror [OPTIONS] --config <FILE> [UPSTREAM]...",
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Args {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        match matches.get_one::<PathBuf>("config") {
            Some(file) => Ok(Self::Listed(file.clone(), matches.clone())),
            None => Ok(Self::One(Flags::from_arg_matches(matches)?.into())),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|args| *self = args)
    }
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>) -> Result<Output> {
        match self {
            Self::One(flags) => {
                changes::copied(context, ops::upstreams::update(context, &flags.options(context)?, None)?)
            }
            Self::Listed(path, matches) => {
                // Without an address, the first word is a name too.
                let words = ["url", "names"].into_iter().flat_map(|id| matches.get_many::<String>(id)).flatten();
                let upstreams = file::read(&path, &matches, context.retry.progress)?;
                report(context, ops::upstreams::update_listed(&upstreams, &Vec::from_iter(words))?)
            }
        }
    }
}

fn report(context: &GlobalContext<'_>, results: Vec<(&str, Result<Copied>)>) -> Result<Output> {
    let (mut text, mut rows, mut entries, mut failures) = (String::new(), Vec::new(), Vec::new(), Vec::new());
    for (name, result) in results {
        let (mut entry, outcome): (Value, _) = match result {
            Ok(copied) => {
                let outcome = if copied.dry_run { "ok (dry run)" } else { "ok" };
                let (entry, lines) = changes::copied(context, copied)?.into_parts()?;
                text += &format!("[{name}]\n{lines}\n");
                (entry, outcome)
            }
            Err(error) => {
                failures.push(error.clone().within(name));
                (json!({ "error": errors::json(&error) }), "failed")
            }
        };
        (entry["name"], entry["ok"]) = (name.into(), entry.get("error").is_none().into());
        rows.push([name.into(), outcome.into()]);
        entries.push(entry);
    }
    let summary = format!("{} of {} failed", failures.len(), wording::count(entries.len(), "upstream"));
    let failure = (!failures.is_empty()).then(|| Error::many(summary, failures).blame_job());
    text += &table(["upstream", "result"], rows);
    Ok(Output::new(json!({ "mirrors": entries }), |_| text)?.with_failure(failure))
}
