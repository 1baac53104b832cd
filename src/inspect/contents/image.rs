//! The settings in an image's manifest and configuration.

use serde_json::Value;

use super::member::{Contents, Member, Role};
use crate::model::Result;

/// Times, and what follows from the layers. Those are compared by their files.
const LEFT_OUT: [&str; 6] = [
    "manifest.config.digest",
    "manifest.config.size",
    "configuration.created",
    "configuration.history",
    "configuration.rootfs.diff_ids",
    "manifest.layers",
];

/// `document` is "manifest" or "configuration".
pub fn add(document: &str, bytes: &[u8], found: &mut Contents) -> Result<()> {
    let mut whole: Value = serde_json::from_slice(bytes)?;
    // Anything else beside a layer, such as an address, may make a client take other bytes.
    for (index, layer) in whole.get_mut("layers").and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
        if let Some(fields) = layer.as_object_mut() {
            fields.retain(|name, _| !["mediaType", "digest", "size"].contains(&name.as_str()));
        }
        found.add(format!("{document}.layer {}", index + 1), Member::of(Role::Field, layer))?;
    }
    add_value(document.into(), &whole, found)
}

fn add_value(path: String, value: &Value, found: &mut Contents) -> Result<()> {
    match value.as_object() {
        _ if LEFT_OUT.contains(&path.as_str()) => Ok(()),
        Some(fields) if !fields.is_empty() => {
            fields.iter().try_for_each(|(name, value)| add_value(format!("{path}.{name}"), value, found))
        }
        _ => found.add(path, Member::of(Role::Field, value)),
    }
}
