//! The `-dbgsym` and `-debuginfo` packages.
//!
//! One only recommends the package that it describes. A dependency would stop upgrades once a release has no debug
//! package of that name, and a debugger matches files by build id anyway.

use std::collections::BTreeSet;

use minijinja::context;
use minijinja::value::Serde;

use super::artifact::{Artifact, BuildOutput};
use super::package::Package;
use crate::model::{
    About, BUILD_ID_FOLDER, DEBUG_SOURCE_FOLDER, DebugContents, Dependency, DevSuffix, Entry, Error, Executable,
    FileList, Format, Relation, Relations, Result, Scripts, template,
};
use crate::plan::{Column, Plan, PlannedPackage};
use crate::split::DebugPayload;

/// The debug packages of each distro that takes `format`.
pub fn debug_artifacts(output: &BuildOutput<'_>, format: Format, dev: DevSuffix) -> Result<Vec<Artifact>> {
    let (plan, mut artifacts) = (output.plan, Vec::new());
    for column in plan.columns.iter().filter(|column| column.distro.manager.format() == format) {
        for planned in column.packages.iter().filter(|planned| plan.matrix.output.debug && !planned.is_meta) {
            let Some(payload) = output.split_of(column).debug_payload(&planned.name, &plan.prefix) else { continue };
            let package = package(plan, planned, &payload, format, dev)?;
            check_name(plan, column, &package.name, dev)?;
            artifacts.push(Artifact {
                subrepo: column.distro.id.clone(),
                manager: Some(column.distro.manager),
                package,
                recipe: Some(planned.name.recipe.clone()),
                target: planned.name.part.target(),
                is_meta: false,
                is_for_every_target: false,
            });
        }
    }
    Ok(artifacts)
}

fn check_name(plan: &Plan<'_>, column: &Column, name: &str, dev: DevSuffix) -> Result<()> {
    let Some(other) = column.packages.iter().find(|other| plan.package_name(&other.name, dev) == name) else {
        return Ok(());
    };
    Err(Error::input(format!("the recipe `{}` makes `{name}`, which is a debug package's name", other.name.recipe))
        .at(&plan.any_recipe(&other.name.recipe).span)
        .help("rename the recipe's file"))
}

fn package(
    plan: &Plan<'_>,
    planned: &PlannedPackage,
    payload: &DebugPayload<'_>,
    format: Format,
    dev: DevSuffix,
) -> Result<Package> {
    let executables = payload.files.iter().map(|(build_id, file)| {
        (build_id.to_string(), Executable { package: plan.package_name(file.package, dev), paths: file.paths.clone() })
    });
    let contents = DebugContents {
        of: plan.package_name(&planned.name, dev),
        executables: executables.collect(),
        named_sources: payload.source_folder.named(),
        packed_sources: payload.source_folder.packed(planned.name.part.target()),
    };
    let debug_files = payload.files.iter().map(|(build_id, file)| (contents.debug_file(build_id), file.entry));
    let sources = payload.sources.iter().map(|(path, entry)| (format!("{}/{path}", contents.packed_sources), *entry));
    let placed = |(path, entry): (String, &Entry)| Entry {
        mode: if entry.is_folder() { 0o755 } else { 0o644 },
        ..entry.moved_to(&path[1..])
    };
    let files = FileList::new(debug_files.chain(sources).map(placed))?;
    let about = About {
        summary: format!("Debug symbols for {}", contents.of),
        description: format!("The debug information and the source files of the host code in {}.", contents.of),
        ..planned.about.clone()
    };
    let name = format!("{}{}", contents.of, DebugContents::ending(format));
    Ok(Package {
        relations: relations(&contents, format),
        scripts: scripts(&contents, payload)?,
        file_time: plan.file_time(),
        debug: Some(contents),
        ..Package::plain(format, name, plan.version, about, files)
    })
}

fn relations(contents: &DebugContents, format: Format) -> Relations {
    // A deb has these in a field of its own.
    let build_ids = contents.executables.keys().filter(|_| format == Format::Rpm);
    Relations {
        recommends: [Dependency::on(&contents.of)].into(),
        provides: build_ids.map(|id| Dependency::versioned("debuginfo(build-id)", Relation::Exactly, id)).collect(),
        ..Relations::default()
    }
}

fn scripts(contents: &DebugContents, payload: &DebugPayload<'_>) -> Result<Scripts> {
    let build_ids: BTreeSet<String> = payload.files.keys().map(|id| format!("{}/{}", &id[..2], &id[2..])).collect();
    let folder = &payload.source_folder;
    let script = |is_leaving: bool| {
        let values = context!(
            is_leaving, folder => BUILD_ID_FOLDER, package => &contents.of, build_ids => Serde(&build_ids),
            links_sources => folder.is_linked, sources => &folder.top, all_sources => DEBUG_SOURCE_FOLDER,
            named_sources => &contents.named_sources, packed_sources => &contents.packed_sources,
        );
        template::render("scripts/debug.sh", &values).map(Some)
    };
    // Before a removal the links go first, so that their folders can. An upgrade runs only the script after it.
    Ok(Scripts { after_install: script(false)?, before_removal: script(true)?, after_removal: script(true)? })
}
