//! A Spack package repository that installs our tarballs, and settings that declare installed packages as externals.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use crate::model::{CpuArch, Digest, Result, Target, Version, VersionOrder, template};
use crate::pack::tarball;
use crate::repo::{Publication, RepoSettings, Repository, Snapshot};

#[derive(Serialize)]
struct Tarball<'a> {
    version: String,
    target: Target,
    url: String,
    sha256: Digest,
    prefix: &'a str,
    series: &'a str,
}

/// What Spack calls the product.
pub struct Names {
    pub package: String,
    /// Also the namespace of its repository.
    pub module: String,
    class: String,
}

impl Names {
    pub fn of(settings: &RepoSettings) -> Self {
        let name = settings.name.replace('.', "-");
        let starts_with_digit = name.starts_with(|c: char| c.is_ascii_digit());
        let module = format!("{}{}", if starts_with_digit { "_" } else { "" }, name.replace('-', "_"));
        let capitalized = |word: &str| {
            word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
        };
        let class = format!(
            "{}{}",
            if starts_with_digit { "_" } else { "" },
            name.split('-').map(capitalized).collect::<String>()
        );
        Self { package: name, module, class }
    }
}

/// The text of each file, with its path below the publication's `spack` folder.
pub fn files(
    repository: &Repository<'_>,
    base_url: &str,
    publication: &Publication,
    snapshot: &Snapshot,
) -> Result<Vec<(String, String)>> {
    let Some(stored) = snapshot.subrepos.get(tarball::SUBREPO) else { return Ok(Vec::new()) };
    let subrepo = repository.subrepo(publication, stored)?;
    let mut records: Vec<_> = subrepo.indexed().collect();
    records.sort_by(|a, b| VersionOrder::Dpkg.compare(&b.identity.version, &a.identity.version));
    let tarballs = records.iter().filter_map(|record| {
        let (built, version) = (record.built.as_ref()?, Version::from_native(&record.identity.version)?.portable());
        let url = format!("{base_url}/{publication}/{}/{}", tarball::SUBREPO, record.path);
        Some(Tarball {
            version,
            target: built.target?,
            url,
            sha256: record.sha256,
            prefix: &built.prefix,
            series: &built.series,
        })
    });
    let tarballs: Vec<Tarball<'_>> = tarballs.collect();

    let Names { package: name, module, class } = Names::of(&repository.settings);
    // Spack wants one source for each version, whatever its variants. Ours is a line of text.
    let stamp = format!("{name}\n");
    let targets: BTreeSet<Target> = tarballs.iter().map(|tarball| tarball.target).collect();
    let values = context!(
        name => &name, class, base_url, stamp_url => format!("{base_url}/{publication}/spack/stamp.txt"), stamp_sha256 => Digest::of(&stamp).to_string(),
        machine => CpuArch::NATIVE.machine, targets => Serde(&targets), tarballs => Serde(&tarballs),
    );
    let mut files = vec![
        ("stamp.txt".into(), stamp),
        (format!("spack_repo/{module}/repo.yaml"), format!("repo:\n  namespace: {module}\n  api: v2.0\n")),
        (format!("spack_repo/{module}/packages/{module}/package.py"), template::render("spack/package", &values)?),
    ];
    for target in targets {
        let newest_last = tarballs.iter().rev().filter(|tarball| tarball.target == target);
        let by_series: BTreeMap<&str, &Tarball<'_>> = newest_last.map(|tarball| (tarball.series, tarball)).collect();
        let values = context!(name => &name, target => target.name(), installed => Serde(by_series.into_values().collect::<Vec<_>>()));
        files.push((format!("{target}/packages.yaml"), template::render("spack/externals", &values)?));
    }
    Ok(files)
}
