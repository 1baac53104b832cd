//! The structure of a JSON value, without the values that differ from run to run.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// Keys whose value is one of a few fixed words, which the outline lists.
const ENUMS: [&str; 12] = [
    "arch",
    "buildType",
    "channel",
    "format",
    "kind",
    "listing",
    "manager",
    "relationshipType",
    "release",
    "result",
    "role",
    "status",
];
/// Objects whose keys are too many to list, or depend on the machine.
const MAPS: [&str; 4] = ["files", "root_packages", "settings", "toolchain"];

/// For the path of each object: its keys, each with the words or types that it had.
type Objects = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;

/// A line for each path that holds objects, such as `.tasks[]: id needs[] seconds=number status=built|cached`.
pub fn outline<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    let mut objects = Objects::new();
    values.into_iter().for_each(|value| collect(value, "", &mut objects));
    let field = |(key, words): (String, BTreeSet<String>)| match words.is_empty() {
        true => format!(" {key}"),
        false => format!(" {key}={}", Vec::from_iter(words).join("|")),
    };
    let line = |(path, fields): (String, BTreeMap<_, _>)| {
        format!(".{}:{}\n", path.trim_start_matches('.'), String::from_iter(fields.into_iter().map(field)))
    };
    objects.into_iter().map(line).collect()
}

fn collect(value: &Value, path: &str, objects: &mut Objects) {
    value.as_array().into_iter().flatten().for_each(|item| collect(item, &format!("{path}[]"), objects));
    let name = path.rsplit('.').next().unwrap_or_default();
    for (key, value) in value.as_object().into_iter().flatten() {
        let key = if MAPS.contains(&name) { "*" } else { key };
        let shown = if value.is_array() { format!("{key}[]") } else { key.into() };
        objects.entry(path.into()).or_default().entry(shown).or_default().extend(match value {
            Value::String(word) if ENUMS.contains(&key) => Some(word.clone()),
            Value::Number(_) => Some("number".into()),
            Value::Bool(_) => Some("bool".into()),
            _ => None,
        });
        // Of a JSON Schema, the names of the properties are enough.
        if name != "properties" {
            collect(value, &format!("{path}.{key}"), objects);
        }
    }
}
