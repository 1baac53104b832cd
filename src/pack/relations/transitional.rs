//! apt installs no package because it replaces another. So a deb that has a successor lives on, empty, and needs that.

use std::collections::BTreeMap;

use crate::model::{About, FileList, Format, Takeover, wording};
use crate::pack::artifact::Artifact;
use crate::pack::package::Package;

/// Adds a transitional deb for each name that these artifacts obsolete, after the others of its subrepo.
pub fn add_transitional(artifacts: &mut Vec<Artifact>) {
    let mut places = Vec::new();
    let mut end = 0;
    for of_subrepo in artifacts.chunk_by(|a, b| a.subrepo == b.subrepo) {
        let mut successors = BTreeMap::<&String, Vec<&Artifact>>::new();
        for artifact in of_subrepo.iter().filter(|artifact| artifact.package.format == Format::Deb) {
            artifact
                .package
                .takeover
                .obsoletes
                .iter()
                .for_each(|old| successors.entry(old).or_default().push(artifact));
        }
        end += of_subrepo.len();
        places.push((end, Vec::from_iter(successors.into_iter().map(|(old, all)| transitional(old, &all)))));
    }
    for (place, more) in places.into_iter().rev() {
        artifacts.splice(place..place, more);
    }
}

fn transitional(name: &str, successors: &[&Artifact]) -> Artifact {
    let (first, names) = (successors[0], successors.iter().map(|artifact| &artifact.package.name));
    let about = About {
        summary: "Transitional package".into(),
        description: format!(
            "This empty package installs {}, which took its place. It can be removed.",
            wording::list(names.clone(), " and ")
        ),
        ..first.package.about.clone()
    };
    let emptied = successors.iter().filter_map(|artifact| artifact.package.takeover.emptied.get(name));
    let emptied = emptied.map(|alternatives| (name.into(), alternatives.clone()));
    let package = Package {
        prefix: first.package.prefix.clone(),
        exact_depends: names.cloned().collect(),
        takeover: Takeover { is_transitional: true, emptied: emptied.take(1).collect(), ..Takeover::default() },
        file_time: first.package.file_time,
        ..Package::plain(Format::Deb, name.into(), first.package.version, about, FileList::default())
    };
    Artifact {
        subrepo: first.subrepo.clone(),
        manager: first.manager,
        package,
        recipe: None,
        target: first.target.filter(|_| successors.iter().all(|other| other.target == first.target)),
        is_meta: true,
        is_for_every_target: false,
    }
}
