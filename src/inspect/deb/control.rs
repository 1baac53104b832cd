//! Checks a deb's control file as apt and dpkg read it. One entry that apt cannot parse makes it refuse the whole index.

use std::collections::HashSet;

use super::parse::{Deb, field, paragraph};
use crate::model::{Context, Error, Result, limits};

/// Each field that lists packages, and whether it may offer a choice.
const RELATIONS: [(&str, bool); 10] = [
    ("Pre-Depends", true),
    ("Depends", true),
    ("Recommends", true),
    ("Suggests", true),
    ("Optional", true),
    ("Enhances", true),
    ("Breaks", false),
    ("Conflicts", false),
    ("Replaces", false),
    ("Provides", false),
];

const CHOICES: [(&str, &[&str]); 3] = [
    ("Essential", &["yes", "no"]),
    ("Protected", &["yes", "no"]),
    ("Multi-Arch", &["no", "same", "foreign", "allowed"]),
];

fn refusal(message: String) -> Error {
    Error::input(message).help("mend its control file and build it again with `dpkg-deb`, which checks these fields")
}

pub fn check(deb: &Deb) -> Result<()> {
    check_field_names(&deb.control)?;
    let (fields, identity) = (paragraph(&deb.control)?, &deb.identity);
    let value = |name| field(&fields, name).filter(|value| !value.is_empty());
    for (name, text, is_valid) in [
        ("Package", &identity.name, is_name(&identity.name)),
        ("Version", &identity.version, is_version(&identity.version)),
        ("Architecture", &identity.arch, is_architecture(&identity.arch)),
    ] {
        if !is_valid {
            return Err(refusal(format!("dpkg does not take its `{name}`, `{text}`")));
        }
    }
    for (name, choices) in CHOICES {
        let is_valid = |text: &str| {
            choices.contains(&text.to_lowercase().as_str())
                && !(identity.arch == "all" && text.eq_ignore_ascii_case("same"))
        };
        if let Some(text) = value(name).filter(|text| !is_valid(text)) {
            return Err(refusal(format!("dpkg does not take its `{name}`, `{}`", text.escape_debug())));
        }
    }
    for name in ["Section", "Source"] {
        limits::APT_WORD.check(value(name).map_or(0, str::len) as u64).context(|| format!("its `{name}`"))?;
    }
    for (name, has_choices) in RELATIONS {
        for item in value(name).into_iter().flat_map(|list| list.split(',')) {
            let longest = item.split('|').map(str::len).max().unwrap_or(0);
            limits::APT_WORD.check(longest as u64).context(|| format!("its `{name}`"))?;
            if !item.split('|').all(is_relation) || !has_choices && item.contains('|') {
                return Err(refusal(match item.trim_ascii() {
                    "" => format!("its `{name}` has a comma too many"),
                    item => format!("its `{name}` has `{}`, which apt or dpkg cannot read", item.escape_debug()),
                }));
            }
        }
    }
    Ok(())
}

fn check_field_names(control: &str) -> Result<()> {
    // dpkg takes it for the end of the file.
    if control.contains('\x1a') {
        return Err(refusal("its control file holds the character Ctrl-Z".into()));
    }
    let mut seen = HashSet::new();
    for line in control.lines().filter(|line| !line.starts_with([' ', '\t'])) {
        let name = line.split_once(':').map_or("", |(name, _)| name.trim_ascii_end());
        if name.is_empty() || name.starts_with(['-', '#']) || name.contains(|c: char| c == ' ' || c.is_control()) {
            return Err(refusal(format!("the line `{}` of its control file is no field", line.escape_debug())));
        } else if !seen.insert(name.to_ascii_lowercase()) {
            return Err(refusal(format!("its control file has `{name}` twice")));
        } else if ["Status", "Config-Version"].iter().any(|own| own.eq_ignore_ascii_case(name)) {
            return Err(refusal(format!("its control file has `{name}`, which only dpkg's own database may")));
        }
    }
    Ok(())
}

fn is_made_of(text: &str, signs: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_made_of(text, "+-._")
}

fn is_architecture(text: &str) -> bool {
    !text.starts_with('-') && is_made_of(text, "-")
}

fn is_version(text: &str) -> bool {
    let (epoch, rest) = text.split_once(':').unwrap_or(("0", text));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, "0"));
    epoch.parse::<i32>().is_ok_and(|number| number >= 0)
        && upstream.starts_with(|c: char| c.is_ascii_digit())
        && is_made_of(upstream, ".+~-:")
        && is_made_of(revision, ".+~")
}

/// `name:any (>= 1.2)`, where all but the name may be left out.
fn is_relation(text: &str) -> bool {
    let (package, constraint) = text.split_once('(').map_or((text, None), |(name, rest)| (name, Some(rest)));
    let (name, arch) = package.trim_ascii().split_once(':').unwrap_or((package.trim_ascii(), "any"));
    let is_constraint = |text: &str| {
        let text = text.trim_ascii();
        let sign = ["<<", "<=", ">=", ">>", "<", ">", "="].iter().find_map(|sign| text.strip_prefix(sign));
        sign.unwrap_or(text).strip_suffix(')').is_some_and(|version| is_version(version.trim_ascii()))
    };
    is_name(name) && is_architecture(arch) && constraint.is_none_or(is_constraint)
}
