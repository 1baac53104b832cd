//! The commands that a message offers, with each flag that they need to find the same build.

use std::collections::BTreeSet;
use std::path::Path;

use crate::model::{Distro, Error, Fault, Step, Subject, wording};
use crate::ops::context::GlobalContext;
use crate::plan::{BuildRequest, Plan};
use crate::workspace;
use crate::workspace::{Matrix, real_path};

/// Of more failed recipes, the first few stand for the rest.
const MOST_RECIPES: usize = 3;

pub struct Commands<'a> {
    pub context: &'a GlobalContext<'a>,
    pub matrix: &'a Matrix,
    pub build: &'a BuildRequest,
}

impl Commands<'_> {
    /// `rockpkg WORDS`, for all that the user selected.
    pub fn for_selection(&self, words: &str) -> String {
        let request = &self.build.request;
        let lists = [("--gfx", &request.gfx), ("--gpu", &request.gpus), ("--distro", &request.distros)];
        let cells = lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(flag, list)| (flag, list.join(",")));
        self.line(words, cells.collect())
    }

    /// `rockpkg COMMAND RECIPE`, for one target and root.
    pub fn for_subject(&self, command: &str, subject: &Subject) -> String {
        let matrix = self.matrix;
        let has_target = |distro: &&Distro| {
            subject.target.is_none_or(|name| matrix.targets_of(distro).iter().any(|target| target.name() == name))
        };
        let distros = matrix.distros.iter().filter(|distro| distro.root == subject.root).filter(has_target);
        let distro = distros.min_by_key(|distro| !matrix.output.formats.contains(&distro.manager.format()));
        let has_other_roots = matrix.distros.iter().any(|distro| distro.root != subject.root);
        let cells = [
            ("--gfx", subject.target.map(String::from)),
            ("--distro", distro.filter(|_| has_other_roots).map(|distro| distro.id.clone())),
        ];
        let cells = cells.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
        self.line(&format!("{command} {}", subject.recipe), cells.collect())
    }

    fn line(&self, words: &str, mut flags: Vec<(&str, String)>) -> String {
        let (context, request) = (self.context, &self.build.request);
        let text = |path: &Path| path.display().to_string();
        let nearest = std::env::current_dir().ok().and_then(|here| workspace::find(&here));
        let is_nearest = nearest.is_some_and(|nearest| real_path(&nearest) == real_path(&context.folder));
        // These are left out of a local source, and so out of its cache key.
        let in_workspace =
            |path: Option<&Path>| path.filter(|path| path.exists() && context.in_workspace(path).is_some()).map(text);
        let given = [
            ("--recipes", self.build.recipes.as_deref().map(text)),
            ("--version", request.version.map(|version| version.to_string())),
            ("-C", (!is_nearest).then(|| text(&context.folder))),
            ("--cache", context.cache.as_deref().map(text).or(context.cache_bucket.clone())),
            ("--out", context.out.clone()),
            ("--key", in_workspace(context.key.as_deref())),
            ("--passphrase-file", in_workspace(context.access.passphrase_file.as_deref())),
        ];
        flags.extend(request.vars.iter().map(|(name, value)| ("--var", format!("{name}={value}"))));
        flags.extend(given.into_iter().filter_map(|(flag, value)| Some((flag, value?))));
        let flags = flags.iter().map(|(flag, value)| {
            format!(" {flag}{}{}", if value.starts_with('-') { "=" } else { " " }, wording::shell_word(value))
        });
        format!("rockpkg {words}{}{}", String::from_iter(flags), if context.offline { " --offline" } else { "" })
    }

    fn offers(&self, subject: &Subject) -> Vec<String> {
        let offers: &[(&str, &str)] = match subject.step {
            Step::Build => {
                &[("all that it printed:", "log"), ("look around in it:", "shell"), ("what it installed:", "files")]
            }
            Step::Split => &[("its packages' files:", "files"), ("what they depend on:", "why")],
            Step::Test => {
                &[("all that it printed:", "log"), ("look around in it:", "shell --test"), ("run it again:", "test")]
            }
            Step::RecordedTest => &[("run it again:", "test")],
        };
        offers.iter().map(|(purpose, command)| format!("{purpose:<21}{}", self.for_subject(command, subject))).collect()
    }
}

fn subjects(error: &Error) -> Vec<&Subject> {
    error.subject.iter().chain(error.parts.iter().flat_map(subjects)).collect()
}

/// Ends an error's help with the commands that look inside what failed.
pub fn with_commands(error: Error, context: &GlobalContext<'_>, build: &BuildRequest) -> Error {
    let Ok(Some(matrix)) = context.matrix() else { return error };
    let (commands, mut recipes) = (Commands { context, matrix: &matrix, build }, BTreeSet::new());
    let first_of_each = subjects(&error).into_iter().filter(|subject| recipes.insert(subject.recipe.clone()));
    let offers: Vec<String> = first_of_each.take(MOST_RECIPES).flat_map(|subject| commands.offers(subject)).collect();
    if offers.is_empty() || error.fault == Fault::Interrupted {
        return error;
    }
    let help = wording::list(error.help.iter().chain(&offers), "\n");
    error.help(help)
}

/// For an error of the split: its subject is the recipe that it points into.
pub fn about_its_recipe(error: Error, plan: &Plan<'_>) -> Error {
    let file = error.span.as_ref().map(|span| &span.file.name);
    match plan.tasks.iter().find(|task| Some(&task.build.span.file.name) == file) {
        Some(task) => error.about(Subject { target: None, ..task.subject(Step::Split) }),
        None => error,
    }
}
