//! Turns each table of the file of upstreams into the options of one run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches};
use serde_json::Value;

use super::keys::{Keys, Settings};
use crate::model::{Error, Progress, Result, Span};
use crate::ops::upstreams::{Listed, place_of, refuse_collisions};
use crate::repo::Publication;
use crate::sign::key_id;
use crate::store::http::UNSAFE_IN_PATHS;
use crate::workspace::{Table, UpstreamsFile, real_path};

/// On the command line, these override the file. The other global flags only take the place of `[defaults]`.
const FOR_ONE_RUN: [&str; 6] = ["dry-run", "allow-older", "allow-expired", "grace", "limit-rate", "retry-for"];
/// Their values, or the files that they name, are secret.
const SECRET: [&str; 6] = ["credentials", "client-cert", "client-key", "key", "passphrase-file", "sign-command"];

pub fn schema() -> Value {
    UpstreamsFile::schema(Keys::new().schemas())
}

/// Every upstream of the file, checked.
pub fn read(path: &Path, matches: &ArgMatches, progress: &'static dyn Progress) -> Result<Vec<Listed<'static>>> {
    let keys = Keys::new();
    let (overrides, globals): (Settings, Settings) =
        keys.given(matches).into_iter().partition(|(key, _)| FOR_ONE_RUN.contains(&key.as_str()));
    if let Some(key) = globals.keys().find(|key| !keys.get(key).is_some_and(Arg::is_global_set)) {
        return Err(Error::input(format!("`--{key}` cannot be used with `--config`"))
            .help(format!("write `{key}` in the upstream's table")));
    }
    let file = UpstreamsFile::read(path, keys.schemas(), |key| keys.get(key).is_some() && !SECRET.contains(&key))?;
    let folder = real_path(std::path::absolute(path)?.parent().unwrap_or(path));
    let workspace = Settings::from([("workspace".into(), vec![(folder.clone().into(), None)])]);
    let mut reader = Reader { keys, folder, defaults: workspace, overrides, progress };
    let defaults = reader.settings(file.defaults)?;
    reader.defaults.extend(defaults.into_iter().chain(globals));

    let mut upstreams = Vec::new();
    for (name, span, table) in file.mirrors {
        Publication::checked_name(&name).map_err(|error| {
            Error::input(format!("`{name}` cannot name an upstream"))
                .help(error.help.clone().unwrap_or_default())
                .at(&span)
        })?;
        let upstream = reader.settings(table).and_then(|own| reader.upstream(&name, &span, own));
        upstreams.push(upstream.map_err(|error| error.within(format!("[mirrors.{name}]")).at(&span))?);
    }
    refuse_collisions(&upstreams, path).map(|()| upstreams)
}

struct Reader {
    keys: Keys,
    /// The file's.
    folder: PathBuf,
    defaults: Settings,
    overrides: Settings,
    progress: &'static dyn Progress,
}

fn text_of(settings: &Settings, key: &str) -> Option<String> {
    Some(settings.get(key)?.first()?.0.to_string_lossy().into_owned())
}

impl Reader {
    fn settings(&self, table: Table) -> Result<Settings> {
        let mut settings = Settings::new();
        for (key, values) in table {
            let checked = values.into_iter().map(|(value, span)| {
                self.keys.check_value(&key, &value).map_err(|error| error.at(&span))?;
                Ok((self.anchored(&key, value), Some(span)))
            });
            settings.insert(key.clone(), checked.collect::<Result<_>>()?);
        }
        Ok(settings)
    }

    /// A relative path starts at the file's folder.
    fn anchored(&self, key: &str, value: String) -> OsString {
        let path: PathBuf = self.folder.join(&value).components().collect();
        let is_path = match key {
            "url" | "out" => !value.contains("://"),
            "key" => key_id(&value).is_none() || path.exists(),
            _ => self.keys.is_path(key),
        };
        if is_path { path.into() } else { value.into() }
    }

    fn upstream(&self, name: &str, span: &Span, own: Settings) -> Result<Listed<'static>> {
        let placed = self.place(name, &own)?;
        let settings: Settings =
            [self.defaults.clone(), own, placed, self.overrides.clone()].into_iter().flatten().collect();
        if !settings.contains_key("url") {
            return Err(Error::input("it lacks `url`").help("add the address or folder of the repository to copy"));
        }
        let (global, flags) = self.keys.parse(&settings)?;
        let context = global.context(true, self.progress)?;
        let paths = settings.iter().filter(|(key, _)| self.keys.is_path(key));
        let paths = paths.flat_map(|(key, values)| values.iter().map(move |(path, span)| (key, Path::new(path), span)));
        // The value is not repeated, since it may be the secret itself.
        let missing_file = paths.clone().find_map(|(key, path, span)| {
            let span = span.as_ref().filter(|_| path.is_absolute() && !path.exists())?;
            let help = format!("give the path of a file, absolute or from {}", self.folder.display());
            Some(Error::input(format!("`{key}` names no file that can be reached")).help(help).at(span))
        });
        let secrets =
            paths.filter(|(key, ..)| SECRET.contains(&key.as_str())).map(|(_, path, _)| path.into()).collect();
        let options = flags.options(&context)?;
        Ok(Listed { name: name.into(), span: span.clone(), context, options, secrets, missing_file })
    }

    /// The default `out` holds a folder for each upstream, and the default `base-url` is its address.
    fn place(&self, name: &str, own: &Settings) -> Result<Settings> {
        let top = text_of(&self.defaults, "out");
        let out = text_of(own, "out").or(top.as_ref().map(|top| format!("{}/{name}", top.trim_end_matches('/'))));
        let out = out.ok_or_else(|| {
            Error::input("it lacks `out`")
                .help("name its folder, or in [defaults] one that holds a folder for each upstream")
        })?;
        let mut placed = vec![("out", out.clone())];
        if let Some(url) = text_of(&self.defaults, "base-url").filter(|_| !own.contains_key("base-url")) {
            let below = top.and_then(|top| Some(place_of(&out).strip_prefix(place_of(&top)).ok()?.to_owned()));
            let below = below.ok_or_else(|| {
                Error::input("the default `base-url` is that of the default `out`, and its folder is not in that")
                    .help("give it a `base-url` of its own")
            })?;
            let below = percent_encoding::percent_encode(below.as_os_str().as_encoded_bytes(), UNSAFE_IN_PATHS);
            placed.push(("base-url", format!("{}/{below}", url.trim_end_matches('/'))));
        }
        Ok(placed.into_iter().map(|(key, value)| (key.into(), vec![(value.into(), None)])).collect())
    }
}
