//! An image's configuration: the base's, with our environment, labels and layers.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::image::Image;
use crate::model::{CpuArch, Digest, wording};
use crate::pack::package::Package;

const STANDARD: &str = "org.opencontainers.image.";

pub fn config(package: &Package, image: &Image, diff_ids: impl Iterator<Item = Digest>) -> Value {
    let of_base = image.base.as_ref().map_or(&Value::Null, |base| &base.config);
    let object = |value: &Value| value.as_object().cloned().unwrap_or_default();
    let mut settings: Map<String, Value> = object(&of_base["config"]);
    settings.retain(|_, value| !value.is_null());
    settings.insert("Env".into(), image.env.iter().map(|(name, value)| format!("{name}={value}")).collect());
    // The base's standard labels would describe this image wrongly.
    let mut all_labels = object(&of_base["config"]["Labels"]);
    all_labels.retain(|name, _| !name.starts_with(STANDARD));
    all_labels.extend(labels(package, image).into_iter().map(|(name, value)| (name, value.into())));
    settings.insert("Labels".into(), all_labels.into());
    if let Some(script) = &image.entrypoint {
        let rest = of_base["config"]["Entrypoint"].as_array().into_iter().flatten().cloned();
        settings.insert("Entrypoint".into(), [json!(script)].into_iter().chain(rest).collect());
    }

    let diff_ids = Vec::from_iter(diff_ids.map(|id| format!("sha256:{id}")));
    let created = Timestamp::from_second(package.file_time.into()).unwrap_or_default().to_string();
    let ours = image
        .written_layers()
        .map(|layer| json!({ "created": created, "created_by": format!("rockpkg: {}", layer.purpose) }));
    // Clients refuse a history that does not have an entry for each layer.
    let (mut history, stored) =
        (of_base["history"].as_array().cloned().unwrap_or_default(), diff_ids.len() - ours.clone().count());
    if history.iter().filter(|entry| entry["empty_layer"] != true).count() != stored {
        history = vec![json!({ "created": created, "created_by": "the base" }); stored];
    }
    history.extend(ours);
    let mut config = json!({
        "architecture": CpuArch::NATIVE.oci,
        "os": "linux",
        "created": created,
        "config": settings,
        "rootfs": { "type": "layers", "diff_ids": diff_ids },
        "history": history,
    });
    if of_base["variant"].is_string() {
        config["variant"] = of_base["variant"].clone();
    }
    config
}

/// The manifest has them too, as annotations.
pub fn labels(package: &Package, image: &Image) -> BTreeMap<String, String> {
    let (about, base) = (&package.about, image.base.as_ref().and_then(|base| base.manifest()));
    let standard = [
        ("title", Some(about.summary.clone())),
        ("version", Some(package.version.portable())),
        ("licenses", Some(about.license.clone())),
        ("source", image.source.clone()),
        ("authors", Some(about.maintainer.clone())),
        ("vendor", about.vendor.clone()),
        ("base.digest", base.map(|digest| format!("sha256:{digest}"))),
    ];
    let recipes = BTreeSet::from_iter(image.packages.iter().map(|name| &name.recipe));
    let own = [
        ("target", wording::list(&image.targets, ",")),
        ("distro", image.distro.id.clone()),
        ("prefix", package.prefix.clone()),
        ("recipes", wording::list(recipes, ",")),
    ];
    let standard = standard.into_iter().filter_map(|(name, value)| Some((format!("{STANDARD}{name}"), value?)));
    let all = standard.chain(own.map(|(name, value)| (format!("rockpkg.{name}"), value)));
    all.filter(|(_, value)| !value.is_empty()).collect()
}
