//! Which variables and recipes a rebuild runs with. The recorded ones are the publisher's
//! text and would reach a shell, so each must also come from the user's flags or workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::model::{Error, Result, path, wording};
use crate::workspace::{Matrix, Variables};

/// `--var` and `--recipes`. Each may be repeated, since channels can be built with different ones.
#[derive(Default)]
pub struct RebuildFlags {
    pub vars: Vec<(String, String)>,
    pub recipes: Vec<PathBuf>,
}

/// What a statement of provenance says that its run was given.
/// `--json` prints these field names.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Recorded {
    pub version: String,
    pub vars: BTreeMap<String, String>,
    /// The recipes' folder, relative to the workspace.
    pub recipes: Option<PathBuf>,
    pub source_date_epoch: Option<u32>,
    /// The recipes that were named. They need no consent, since they only choose among the user's own.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub only: BTreeSet<String>,
}

impl Recorded {
    /// The flags that give these values, quoted for a shell.
    pub fn flags(&self) -> Vec<String> {
        let vars = self.vars.iter().map(|(name, value)| ("--var", format!("{name}={value}")));
        let folder = self.recipes.iter().map(|folder| ("--recipes", Path::new(".").join(folder).display().to_string()));
        vars.chain(folder).map(|(flag, value)| format!("{flag} {}", wording::shell_word(&value))).collect()
    }

    /// Refuses values that no flag could have given, so that they are never offered for pasting.
    fn check(&self) -> Result<()> {
        let is_typable = |(name, value): &(&String, &String)| {
            Variables::checked_name(name).is_ok_and(|tidy| tidy == **name)
                && value.trim() == *value
                && !value.contains(char::is_control)
        };
        let variable = self.vars.iter().find(|pair| !is_typable(pair)).map(|(name, value)| format!("{name}={value}"));
        let folder = self.recipes.as_ref().map(|folder| folder.display().to_string());
        match variable.or(folder.filter(|folder| !folder.is_empty() && !path::stays_inside(folder))) {
            Some(text) => Err(Error::job(format!(
                "the provenance of {} records `{:.200}`, which `rockpkg build` never does",
                self.version,
                text.escape_debug().to_string()
            ))
            .help("nothing was built; tell the repository's owner")),
            None => Ok(()),
        }
    }
}

pub struct Consent<'a> {
    workspace: &'a Path,
    matrix: &'a Matrix,
    vars: &'a [(String, String)],
    /// The real path of each `--recipes`.
    pub folders: Vec<PathBuf>,
}

impl<'a> Consent<'a> {
    pub fn new(workspace: &'a Path, matrix: &'a Matrix, flags: &'a RebuildFlags) -> Self {
        let folder = |typed: &PathBuf| real(if typed.is_dir() { typed.clone() } else { workspace.join(typed) });
        Self { workspace, matrix, vars: &flags.vars, folders: flags.recipes.iter().map(folder).collect() }
    }

    fn folder_of(&self, recorded: &Recorded) -> Option<PathBuf> {
        recorded.recipes.as_ref().map(|folder| real(self.workspace.join(folder)))
    }

    /// A flag takes the place of the workspace's own value, as it does for `build`.
    fn covers(&self, recorded: &Recorded) -> bool {
        let is_given = |(name, value): (&String, &String)| {
            let flags: Vec<&String> = self.vars.iter().filter(|flag| flag.0 == *name).map(|flag| &flag.1).collect();
            flags.contains(&value) || flags.is_empty() && self.matrix.vars.get(name) == Some(value)
        };
        recorded.vars.iter().all(is_given)
            && self.folder_of(recorded).is_none_or(|folder| {
                self.folders.contains(&folder) || self.folders.is_empty() && folder == real(self.matrix.recipes.clone())
            })
    }

    /// Refuses, before anything runs, unless the user has given all that these runs recorded.
    pub fn require(&self, runs: &[&Recorded]) -> Result<()> {
        runs.iter().try_for_each(|run| run.check())?;
        let versions: BTreeSet<&String> = runs.iter().filter(|run| !self.covers(run)).map(|run| &run.version).collect();
        if versions.is_empty() {
            return Ok(());
        }
        let flags: BTreeSet<String> = runs.iter().flat_map(|run| run.flags()).collect();
        Err(Error::input(format!(
            "{} was built with variables or recipes that neither this workspace nor your flags give",
            wording::some_of(versions, 4)
        ))
        .help(format!(
            "the publisher chose them, and they would run on this machine; read them, and if you agree, add:\n{}",
            wording::list(flags, " ")
        )))
    }

    /// The variables and recipes for one of these runs. A flag that none of them recorded holds for all.
    pub fn inputs(&self, run: &Recorded, runs: &[&Recorded]) -> (Vec<(String, String)>, Option<PathBuf>) {
        let is_recorded = |(name, value): &&(String, String)| runs.iter().any(|run| run.vars.get(name) == Some(value));
        let vars = self.vars.iter().filter(|flag| !is_recorded(flag)).cloned().chain(run.vars.clone());
        let is_free = |folder: &&PathBuf| runs.iter().all(|run| self.folder_of(run).as_ref() != Some(*folder));
        (vars.collect(), self.folder_of(run).or_else(|| self.folders.iter().rfind(is_free).cloned()))
    }
}

fn real(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::Recorded;

    #[test]
    fn what_no_flag_can_give_is_refused_and_shown_escaped() {
        let with_var =
            |name: &str, value: &str| Recorded { vars: [(name.into(), value.into())].into(), ..Recorded::default() };
        let with_folder = |folder: &str| Recorded { recipes: Some(folder.into()), ..Recorded::default() };
        for odd in [with_var("version", "1"), with_var("a b", "1"), with_folder("/tmp"), with_folder("a/../..")] {
            assert!(odd.check().is_err());
        }
        assert!(with_var("a", "1\r\x1b[K").check().unwrap_err().message.contains(r"`a=1\r\u{1b}[K`"));
        assert!(with_var("a", "it's").check().and(with_folder("").check()).is_ok());
    }
}
