//! A test as written. The doc comments here are the schema's descriptions.

use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde_json::json;

use crate::workspace::toml::Text;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestTable {
    /// Run by `sh -e` against the finished files, with what they depend on, and with $PREFIX, $GFX and $JOBS.
    pub run: Text,
    /// Whether it needs a GPU of the target. Where there is none, or if it exits with 77, it is reported as not run. Default: false.
    #[serde(default)]
    pub gpu: bool,
    /// Files and folders, relative to the recipe, that are copied into the folder that it runs in.
    #[serde(default)]
    pub files: Vec<Text>,
    /// More packages that it needs, such as the recipe's own "krylov:dev". No package depends on them for that.
    #[serde(default)]
    pub depends: Vec<Text>,
    /// Programs, or absolute paths, that it needs in the root. A change in one runs it again.
    #[serde(default)]
    pub tools: Vec<Text>,
    /// Tells it from the recipe's other tests. Default: "test", or "gpu" if it needs one.
    pub name: Option<Text>,
}

/// Lets editors take `[test]` as well as `[[test]]`.
pub fn one_or_several(list: &mut Schema) {
    let table = list.get("items").cloned().unwrap_or_default();
    list.insert("type".into(), json!(["array", "object"]));
    list.insert("if".into(), json!({ "type": "object" }));
    list.insert("then".into(), table);
}
