//! A recipe's `[wheel]` and `[module]`, checked.

use std::collections::BTreeMap;

use super::interpolator::Interpolator;
use super::schema;
use crate::model::Result;
use crate::workspace::names::python_name;
use crate::workspace::toml::Text;

#[derive(Clone, Debug)]
pub struct WheelNames {
    pub name: String,
    pub extra: Option<String>,
    /// A target's wheel and extra are these, then `-<gfx>`.
    pub target_name: String,
    pub target_extra: Option<String>,
}

impl Interpolator<'_> {
    /// Names are the same for every target, so they take no variables.
    pub fn wheel_names(&self, wheel: &schema::Wheel, product: &str) -> Result<WheelNames> {
        let checked =
            |text: &Option<Text>| text.as_ref().map(|text| self.document().check(text, python_name)).transpose();
        let name = checked(&wheel.name)?.map_or_else(|| python_name(&format!("{product}-{}", self.recipe_name)), Ok)?;
        Ok(WheelNames {
            extra: checked(&wheel.extra)?,
            target_name: checked(&wheel.target_name)?.unwrap_or(name.clone()),
            target_extra: checked(&wheel.target_extra)?,
            name,
        })
    }

    pub fn module_variables(&self, module: &schema::Module) -> Result<BTreeMap<String, String>> {
        let variable = |(name, value): (&Text, &Text)| {
            let is_plain = name.as_str().chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            match is_plain && name.as_str().starts_with(|c: char| !c.is_ascii_digit()) {
                true => Ok((name.to_string(), self.text(value)?)),
                false => Err(self
                    .document()
                    .error(name, format!("`{name}` cannot name an environment variable"))
                    .help("use letters, digits and `_`")),
            }
        };
        module.env.iter().map(variable).collect()
    }
}
