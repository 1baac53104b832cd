//! What a run was asked for and what it used, as a predicate of SLSA provenance 1.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::materials::SourceDescriptor;
use super::run::{PublishedFile, Run};
use super::statement::Parameters;
use crate::build::{beside_recipe, layer_materials};
use crate::model::{Digest, Span, path, purl};
use crate::workspace::{PinnedPackage, Root};

pub fn predicate(run: &Run<'_>, files: &[PublishedFile<'_>], now: Timestamp) -> Value {
    let plan = run.plan;
    let parameters = Parameters {
        product: plan.matrix.name.clone(),
        version: plan.version.native(),
        targets: plan.targets(),
        distros: plan.columns.iter().map(|column| column.distro.id.clone()).collect(),
        vars: run.request.vars.iter().cloned().collect(),
        recipes: run.recipes.clone(),
        source_date_epoch: run.request.source_date,
        only: plan.named.iter().filter(|_| plan.is_partial()).cloned().collect(),
    };
    let tasks: BTreeMap<&String, Value> = run
        .built()
        .map(|(task, staged)| {
            let (recipe, target, root, inputs) = (&task.recipe, task.target, &task.root.name, &staged.info.inputs);
            (
                &task.id,
                json!({ "recipe": recipe, "target": target, "root": root, "key": inputs.key(), "inputs": inputs }),
            )
        })
        .collect();
    json!({
        "buildDefinition": {
            "buildType": "urn:rockpkg:build:v1",
            "externalParameters": parameters,
            "internalParameters": { "tasks": tasks },
            "resolvedDependencies": dependencies(run, files),
        },
        "runDetails": {
            "builder": { "id": "urn:rockpkg:builder", "version": { "rockpkg": env!("CARGO_PKG_VERSION") } },
            "metadata": { "finishedOn": format!("{now:.0}") },
        },
    })
}

/// Lists each dependency once. An annotation gives its kind, and the recipe or root that it belongs to.
fn dependencies(run: &Run<'_>, files: &[PublishedFile<'_>]) -> Vec<Value> {
    let mut all = BTreeMap::<String, Value>::new();
    let mut add = |annotations: Value, name: &str, uri: Option<String>, digest: Option<(&str, String)>| {
        let mut descriptor = json!({ "name": name, "annotations": annotations });
        uri.into_iter().for_each(|uri| descriptor["uri"] = uri.into());
        digest.into_iter().for_each(|(algorithm, value)| descriptor["digest"] = json!({ algorithm: value }));
        all.insert(descriptor.to_string(), descriptor);
    };
    let sha256 = |digest: &Digest| Some(("sha256", digest.to_string()));

    let planned = run.plan.all_columns().flat_map(|column| &column.packages).map(|planned| &planned.name.recipe);
    let recipes: BTreeMap<&String, &Span> = planned
        .chain(run.built().map(|(task, _)| &task.recipe))
        .map(|name| (name, &run.plan.any_recipe(name).span))
        .collect();
    let matrix = run.plan.matrix.targets.values().take(1).map(|span| ("matrix", span));
    for (kind, span) in matrix.chain(recipes.into_values().map(|span| ("recipe", span))) {
        add(json!({ "kind": kind }), path::name(&span.file.name), None, sha256(&Digest::of(&span.file.text)));
    }
    let mut root_packages = BTreeSet::new();
    for (task, staged) in run.built() {
        let (inputs, source) = (&staged.info.inputs, SourceDescriptor::of(task, staged));
        let of_recipe = |kind: &str| json!({ "kind": kind, "recipe": task.recipe });
        add(of_recipe("source"), &source.name, source.uri, Some((source.algorithm, source.digest)));
        let python = &task.build.python;
        for (kind, packages) in
            [("python-dependency", &python.dependencies), ("python-build-dependency", &python.build_dependencies)]
        {
            for package in SourceDescriptor::of_python_packages(task, packages) {
                add(of_recipe(kind), &package.name, package.uri, Some((package.algorithm, package.digest)));
            }
        }
        for ((patch, _), digest) in task.build.source.patches.iter().zip(&inputs.patches) {
            add(of_recipe("patch"), &beside_recipe(task, patch), None, sha256(digest));
        }
        for (program, digest) in &inputs.toolchain {
            add(json!({ "kind": "toolchain", "root": task.root.name }), program, None, sha256(digest));
        }
        root_packages.extend(staged.info.root_packages.iter().map(|package| (&task.root.name, package)));
    }
    let mut roots: BTreeMap<&String, &Root> = run.built().map(|(task, _)| (&task.root.name, &task.root)).collect();
    for image in files.iter().filter_map(|file| file.artifact.package.image.as_deref()) {
        if let Some((base, root)) = image.base.as_ref().zip(run.base_of(image)) {
            add(json!({ "kind": "image-base", "image": image.name }), &base.name, None, sha256(&base.digest));
            roots.extend(root.base_of.is_none().then_some((&root.name, root)));
        }
    }
    for (root, layer) in roots.into_iter().flat_map(|(name, root)| root.layers().iter().map(move |layer| (name, layer)))
    {
        for material in layer_materials(layer) {
            add(json!({ "kind": material.kind, "root": root }), &material.name, material.uri, sha256(&material.sha256));
        }
        for PinnedPackage { name, version, .. } in layer.pin.iter().flat_map(|pin| &pin.packages) {
            root_packages.remove(&(root, (name, version)));
        }
    }
    // These packages are in no lock file. Only the root's dpkg database lists them.
    for (root, (name, version)) in root_packages {
        let uri = purl("deb/debian", &format!("{name}={version}"), &[]);
        add(json!({ "kind": "root-package", "root": root }), name, uri, None);
    }
    all.into_values().collect()
}
