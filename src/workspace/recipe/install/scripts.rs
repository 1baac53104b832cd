//! A recipe's `[package.scripts]`, checked.

use crate::model::{Error, Result, ScriptEvent, Span, limits};
use crate::workspace::recipe::interpolator::Interpolator;
use crate::workspace::recipe::schema;
use crate::workspace::toml::Text;
use crate::workspace::variables::Variables;

#[derive(Clone, Debug)]
pub struct Script {
    pub event: ScriptEvent,
    pub text: String,
    /// It uses `{{ gfx }}`, and so belongs to each target's package.
    pub per_target: bool,
    pub span: Span,
}

impl schema::Scripts {
    fn given(&self) -> impl Iterator<Item = (ScriptEvent, &Text)> {
        let all = [
            (ScriptEvent::AfterInstall, &self.after_install),
            (ScriptEvent::AfterUpgrade, &self.after_upgrade),
            (ScriptEvent::BeforeRemove, &self.before_remove),
            (ScriptEvent::AfterRemove, &self.after_remove),
        ];
        all.into_iter()
            .filter_map(|(event, text)| Some((event, text.as_ref().filter(|text| !text.as_str().is_empty())?)))
    }

    pub fn names_a_target(&self) -> bool {
        self.given().any(|(_, text)| Variables::uses(text, "gfx"))
    }
}

impl Interpolator<'_> {
    pub fn scripts(&self, scripts: &schema::Scripts) -> Result<Vec<Script>> {
        let script = |(event, text): (ScriptEvent, &Text)| {
            let (per_target, span) = (Variables::uses(text, "gfx"), self.document().span(text));
            Ok(Script { event, text: self.checked(text, shell_text)?, per_target, span })
        };
        scripts.given().map(script).collect()
    }
}

fn shell_text(text: &str) -> Result<String> {
    limits::SCRIPT.check(text.len() as u64)?;
    let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    match interpreter.filter(|line| !line.split(['/', ' ']).any(|word| word == "sh")) {
        Some(other) => Err(Error::input(format!("`sh` runs this script, and not `{}`", other.trim()))
            .help("install the script into the prefix, and call it from here: \"$PREFIX/libexec/setup\"")),
        None => Ok(text.into()),
    }
}
