//! What a cache key is a digest of, and how two sets of inputs differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Target, wording};

/// Raise it when the same inputs start to give a different staged tree or record.
const BUILD_FORMAT: u32 = 1;

/// Its JSON form is hashed into the key, so the order of the fields counts too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    #[serde(rename = "recipe")]
    pub recipe: String,
    #[serde(rename = "source")]
    pub source: String,
    #[serde(rename = "patches")]
    pub patches: Vec<Digest>,
    #[serde(rename = "toolchain")]
    pub toolchain: BTreeMap<String, Digest>,
    #[serde(rename = "target")]
    pub target: Option<Target>,
    #[serde(rename = "needs")]
    pub needs: BTreeMap<String, Digest>,
}

impl Inputs {
    pub fn key(&self) -> Digest {
        Digest::of_value(&(BUILD_FORMAT, self))
    }

    pub fn changes_since(&self, last: &Self) -> Vec<String> {
        let differing = |now: &BTreeMap<String, Digest>, then: &BTreeMap<String, Digest>| {
            let names: BTreeSet<&String> =
                now.keys().chain(then.keys()).filter(|name| now.get(*name) != then.get(*name)).collect();
            wording::list(names, ", ")
        };
        let changes = [
            (self.recipe != last.recipe, "the recipe changed".into()),
            (self.source != last.source, "the source changed".into()),
            (self.patches != last.patches, "the patches changed".into()),
            (
                self.toolchain != last.toolchain,
                format!("the toolchain changed ({})", differing(&self.toolchain, &last.toolchain)),
            ),
            (self.needs != last.needs, format!("a needed build changed ({})", differing(&self.needs, &last.needs))),
        ];
        changes.into_iter().filter_map(|(changed, words)| changed.then_some(words)).collect()
    }
}
