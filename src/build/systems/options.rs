//! A recipe's `options` as the arguments of `configure` or `meson setup`.

use std::collections::BTreeMap;

use crate::workspace::{Build, System};

/// The variable that an option's compiler flags go into. As an argument, it would replace the flags that we set.
fn flags_variable<'a>(system: System, name: &'a str, value: &str) -> Option<&'a str> {
    match (system, name) {
        (System::Autotools, "CFLAGS" | "CXXFLAGS" | "CPPFLAGS" | "FFLAGS" | "FCFLAGS" | "LDFLAGS") => Some(name),
        // Meson's own spelling of a list.
        _ if value.starts_with('[') => None,
        (System::Meson, "c_args") => Some("CFLAGS"),
        (System::Meson, "cpp_args") => Some("CXXFLAGS"),
        (System::Meson, "c_link_args" | "cpp_link_args") => Some("LDFLAGS"),
        _ => None,
    }
}

pub fn add_flag_options(build: &Build, needs: &str, environment: &mut BTreeMap<String, String>) {
    for (name, value) in &build.options {
        if let Some(variable) = flags_variable(build.system, name, value) {
            let flags = environment.entry(variable.into()).or_default();
            *flags = format!("{flags} {}", with_needs(value, needs)).trim_start().into();
        }
    }
}

fn with_needs(value: &str, needs: &str) -> String {
    value.replace("${NEEDS}", needs).replace("$NEEDS", needs)
}

/// `needs` is the folder that `$NEEDS` in a value stands for. Nothing else in a value is expanded.
pub fn arguments(build: &Build, needs: &str) -> Vec<String> {
    let argument = |(name, value): (&String, &String)| {
        let value = with_needs(value, needs);
        match build.system {
            system if flags_variable(system, name, &value).is_some() => None,
            System::Autotools => for_configure(name, &value),
            System::Meson => Some(for_meson(name, &value)),
            _ => None,
        }
    };
    build.options.iter().filter_map(argument).collect()
}

fn for_meson(name: &str, value: &str) -> String {
    match name.starts_with("--") {
        true if value.is_empty() => name.into(),
        true => format!("{name}={value}"),
        false => format!("-D{}={value}", name.strip_prefix("-D").unwrap_or(name)),
    }
}

fn for_configure(name: &str, value: &str) -> Option<String> {
    let starts_with = |words: &[&str]| {
        let first = name.trim_start_matches('-').split_once(['-', '_']).map(|(first, _)| first);
        first.is_some_and(|first| words.contains(&first))
    };
    let is_folder = name.ends_with("dir") && name.chars().all(|c| c.is_ascii_lowercase());
    let flag = match name {
        _ if name.starts_with('-') => name.into(),
        _ if name.contains('-') || is_folder => format!("--{name}"),
        _ if starts_with(&["enable", "disable", "with", "without"]) => format!("--{}", name.replacen('_', "-", 1)),
        _ => return Some(format!("{name}={value}")),
    };
    match value.to_lowercase().as_str() {
        "" | "true" => Some(flag),
        "false" => starts_with(&["enable", "with"]).then(|| format!("{flag}=no")),
        // configure refuses a value for these.
        "yes" if starts_with(&["disable", "without"]) => Some(flag),
        _ => Some(format!("{flag}={value}")),
    }
}
