//! The keys of the file of upstreams. They are derived from the flags, and clap reads their values, so that a key
//! means what its flag means.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::error::Error as _;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use serde_json::{Value, json};

use super::flags::Flags;
use crate::cli::flags::Global;
use crate::model::{Error, Result, Span, wording};
use crate::repo::Query;

/// Global flags that concern the process or only builds.
const NOT_KEYS: [&str; 6] = ["cache", "jobs", "json", "locked", "offline", "verbose"];

/// The values of each key, with their places if the file gave them. A switch is `true` or `false`.
pub type Settings = BTreeMap<String, Vec<(OsString, Option<Span>)>>;

pub struct Keys(Command);

fn key_of(arg: &Arg) -> &str {
    arg.get_long().unwrap_or(if arg.get_id() == "names" { "packages" } else { "url" })
}

fn is_switch(arg: &Arg) -> bool {
    !arg.get_action().takes_values()
}

fn bare_command() -> Command {
    Command::new("mirror").no_binary_name(true).disable_help_flag(true)
}

impl Keys {
    pub fn new() -> Self {
        let mut command = Global::augment_args(Flags::augment_args(bare_command())).mut_args(|arg| arg.env(None));
        command.build();
        Self(command)
    }

    pub fn get(&self, key: &str) -> Option<&Arg> {
        self.0.get_arguments().find(|arg| key_of(arg) == key)
    }

    pub fn is_path(&self, key: &str) -> bool {
        self.get(key).is_some_and(|arg| arg.get_value_parser().type_id() == TypeId::of::<PathBuf>())
    }

    /// The schema of each key.
    pub fn schemas(&self) -> Value {
        let schema = |arg: &Arg| {
            let text = json!({ "type": ["string", "number"] });
            let mut schema = match arg.get_action() {
                ArgAction::Append => json!({ "type": "array", "items": text }),
                _ if is_switch(arg) => json!({ "type": "boolean" }),
                _ => text,
            };
            schema["description"] = match key_of(arg) {
                "out" => "The mirror's folder or bucket. In [defaults], the one that holds a folder for each".into(),
                "base-url" => "Where clients will find `out`".into(),
                "workspace" => "The folder with the matrix and the stored keys [default: this file's]".into(),
                _ => arg.get_help().map(ToString::to_string).into(),
            };
            (key_of(arg).to_owned(), schema)
        };
        self.0.get_arguments().filter(|arg| !NOT_KEYS.contains(&key_of(arg))).map(schema).collect()
    }

    /// The flags that the command line or the environment gave.
    pub fn given(&self, matches: &ArgMatches) -> Settings {
        let setting = |arg: &Arg| {
            let id = arg.get_id().as_str();
            matches.value_source(id).filter(|source| *source != ValueSource::DefaultValue)?;
            let values = match is_switch(arg) {
                true => vec![(matches.get_flag(id).to_string().into(), None)],
                false => matches.get_raw(id)?.map(|value| (value.into(), None)).collect(),
            };
            Some((arg.get_long()?.into(), values))
        };
        self.0.get_arguments().filter_map(setting).collect()
    }

    pub fn check_value(&self, key: &str, value: &str) -> Result<()> {
        if value.is_empty() {
            return Err(Error::input(format!("`{key}` is empty")).help("give it a value, or leave the key out"));
        }
        let only = |wanted: &str| Vec::from_iter((key == wanted).then(|| value.to_owned()));
        Query::new(&only("gfx"), &only("gpu"), &only("distro"), &only("packages"), None)?;
        let Some(arg) = self.get(key).filter(|arg| !is_switch(arg)) else { return Ok(()) };
        let alone = bare_command().arg(Arg::new("value").value_parser(arg.get_value_parser().clone()));
        alone.try_get_matches_from(["--", value]).map(drop).map_err(|error| {
            // clap's own message quotes the value, which may be a secret.
            let cause = error.source().map_or_else(|| error.kind().to_string(), ToString::to_string);
            let about = arg.get_help().map(ToString::to_string).unwrap_or_default();
            let (message, help) = cause.split_once("\n  help: ").unwrap_or((&cause, &about));
            Error::input(format!("`{key}`: {message}")).help(help)
        })
    }

    /// Each value has been checked, so only their combination can be wrong.
    pub fn parse(&self, settings: &Settings) -> Result<(Global, Flags)> {
        let values = |key: &str| settings.get(key).into_iter().flatten().map(|(value, _)| value.clone());
        let mut words = Vec::new();
        for (arg, key) in self.0.get_arguments().filter_map(|arg| Some((arg, arg.get_long()?))) {
            words.extend(values(key).filter_map(|value| match is_switch(arg) {
                true => (value == "true").then(|| format!("--{key}").into()),
                false => Some(OsString::from_iter([format!("--{key}=").into(), value])),
            }));
        }
        words.extend(["--".into()].into_iter().chain(values("url")).chain(values("packages")));
        let parse = |matches| Ok((Global::from_arg_matches(&matches)?, Flags::from_arg_matches(&matches)?));
        self.0.clone().try_get_matches_from(words).and_then(parse).map_err(|error| self.reworded(&error))
    }

    fn reworded(&self, error: &clap::Error) -> Error {
        let shown = [ContextKind::InvalidArg, ContextKind::PriorArg].map(|kind| match error.get(kind) {
            Some(ContextValue::String(one)) => std::slice::from_ref(one),
            Some(ContextValue::Strings(many)) => many.as_slice(),
            _ => &[],
        });
        let args = self.0.get_arguments().filter(|arg| shown.concat().contains(&arg.to_string()));
        let keys = wording::quoted_list(args.map(key_of));
        match error.kind() {
            ErrorKind::MissingRequiredArgument => {
                Error::input(format!("it lacks {keys}")).help("add that to its table, or to [defaults]")
            }
            ErrorKind::ArgumentConflict => Error::input(format!("{keys} exclude each other"))
                .help("keep one; `[]` or `false` in its table undoes a default"),
            kind => Error::input(format!("{keys}: {kind}")),
        }
    }
}
