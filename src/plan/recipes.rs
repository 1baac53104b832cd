//! The recipes that a command names, and those that come with them.

use std::collections::BTreeSet;

use super::graph::Graph;
use crate::model::{Error, Result, Target, path, wording};
use crate::workspace::Workspace;

/// The recipe that a typed word means: its name or its file, in any letter case and with `_` for `-`.
pub fn recipe_named(workspace: &Workspace, typed: &str) -> Result<String> {
    let word = path::name(typed.trim().trim_end_matches('/')).to_lowercase().replace('_', "-");
    let stem = word.strip_suffix(".toml").unwrap_or(&word);
    if let Some(name) = [&word, stem].into_iter().find(|name| workspace.recipes.contains_key(*name)) {
        return Ok(name.into());
    }
    let help = match stem.parse::<Target>() {
        Ok(target) => format!("select a target with `--gfx {target}`, and several with commas"),
        Err(_) => wording::suggest(stem, workspace.recipes.keys()),
    };
    Err(Error::input(format!("there is no recipe `{}`", wording::one_line(typed))).help(help))
}

/// An empty value is refused: it is probably an unset shell variable, and must not mean "all".
pub fn named(workspace: &Workspace, values: &[String]) -> Result<BTreeSet<String>> {
    let is_blank = |text: &str| text.chars().all(|c| c == ',' || c.is_whitespace());
    if values.iter().any(|value| is_blank(value)) {
        return Err(Error::input("a recipe's name is empty").help("name a recipe, or name none for all of them"));
    }
    let words = values.iter().flat_map(|value| value.split(',')).filter(|word| !is_blank(word));
    words.map(|word| recipe_named(workspace, word)).collect()
}

/// The recipes that the named ones do not reach through `needs` and `depends`, their tests' included.
/// With no names there are none.
pub fn left_out(graph: &Graph<'_>, named: &BTreeSet<String>) -> BTreeSet<String> {
    let mut left_out: BTreeSet<&str> = graph.nodes.keys().copied().filter(|_| !named.is_empty()).collect();
    let mut reached: Vec<&str> = named.iter().map(String::as_str).collect();
    while let Some(name) = reached.pop() {
        if left_out.remove(name) {
            let node = &graph.nodes[name];
            reached.extend(
                node.needs
                    .iter()
                    .chain(&node.depends)
                    .chain(&node.test_depends)
                    .map(|reference| reference.recipe.as_str()),
            );
        }
    }
    left_out.into_iter().map(String::from).collect()
}
