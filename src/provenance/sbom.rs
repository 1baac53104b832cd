//! A run's packages, their sources and what they depend on, as SPDX 2.3.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::materials::SourceDescriptor;
use super::run::{PublishedFile, Run};
use crate::build::{Base, layer_materials};
use crate::model::{Digest, Format, path, purl};
use crate::pack;
use crate::workspace::{PinnedPackage, Root};

const TOOL: &str = concat!("rockpkg-", env!("CARGO_PKG_VERSION"));
const UNKNOWN: &str = "NOASSERTION";
const DOCUMENT: &str = "SPDXRef-DOCUMENT";

#[derive(Default)]
struct Sbom {
    packages: BTreeMap<String, Value>,
    relationships: BTreeSet<(String, &'static str, String)>,
    /// Licences that are not on SPDX's list, by their `LicenseRef` ids.
    other_licenses: BTreeMap<String, String>,
}

pub fn document(run: &Run<'_>, name: &str, files: &[PublishedFile<'_>], now: Timestamp) -> Value {
    let mut sbom = Sbom::default();
    let matrix = run.plan.matrix;
    let maker = matrix.vendor.as_deref().or(matrix.maintainer.split('<').next()).unwrap_or_default();
    // In SPDX, brackets after a name hold its address.
    let maker = format!("Organization: {}", maker.replace(['(', ')'], "").trim());
    let mut sources: Vec<_> =
        run.built().map(|(task, staged)| (task, sbom.add_source(run, &SourceDescriptor::of(task, staged)))).collect();
    for (task, _) in run.built() {
        let packages = SourceDescriptor::of_python_packages(task, &task.build.python.dependencies);
        sources.extend(packages.iter().map(|package| (task, sbom.add_python_dependency(package))));
    }
    let ids: BTreeMap<(&String, &String), String> = files
        .iter()
        .map(|file| ((&file.artifact.subrepo, &file.artifact.package.name), sbom.add_package(run, file, &maker)))
        .collect();

    let mut bases = BTreeMap::new();
    for PublishedFile { artifact, .. } in files {
        let (package, id) = (&artifact.package, &ids[&(&artifact.subrepo, &artifact.package.name)]);
        sbom.relate(DOCUMENT, "DESCRIBES", id);
        for dependency in package.exact_depends.iter().filter_map(|name| ids.get(&(&artifact.subrepo, name))) {
            sbom.relate(id, "DEPENDS_ON", dependency);
        }
        // An rpm dependency on a path or a soname names no package.
        for other in package.depends.iter().filter(|other| !other.name.contains(['(', '/'])) {
            let outside = sbom.add("Outside", &other.name, Digest::of(&other.name), json!({}));
            sbom.relate(id, "DEPENDS_ON", &outside);
        }
        for (task, source) in sources.iter().filter(|_| !artifact.is_meta) {
            let fits_target = artifact.target.is_none() || task.target.is_none() || artifact.target == task.target;
            let is_held = match &package.image {
                Some(image) => image.packages.iter().any(|name| name.recipe == task.recipe),
                None => artifact.recipe.as_ref().is_none_or(|recipe| *recipe == task.recipe),
            };
            if fits_target && is_held {
                sbom.relate(id, "GENERATED_FROM", source);
            }
        }
        if let Some((image, base)) = package.image.as_ref().and_then(|image| Some((image, image.base.as_ref()?))) {
            let base = bases.entry(&image.name).or_insert_with(|| sbom.add_base(base, run.base_of(image)));
            sbom.relate(id, "DESCENDANT_OF", base);
        }
    }
    let relationship =
        |(from, kind, to)| json!({ "spdxElementId": from, "relationshipType": kind, "relatedSpdxElement": to });
    let license = |(id, text): (String, String)| json!({ "licenseId": id, "name": text, "extractedText": format!("The recipe names it \"{text}\".") });
    json!({
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": DOCUMENT,
        "name": name,
        "documentNamespace": format!("urn:rockpkg:spdx:{name}:{}", Digest::of_value(&(&sbom.packages, now)).short()),
        "creationInfo": { "created": format!("{now:.0}"), "creators": [format!("Tool: {TOOL}"), maker] },
        "packages": sbom.packages.into_values().collect::<Vec<_>>(),
        "relationships": sbom.relationships.into_iter().map(relationship).collect::<Vec<_>>(),
        "hasExtractedLicensingInfos": sbom.other_licenses.into_iter().map(license).collect::<Vec<_>>(),
    })
}

fn sha256(digest: impl ToString) -> Value {
    json!([{ "algorithm": "SHA256", "checksumValue": digest.to_string() }])
}

fn package_url(url: &str) -> Value {
    json!([{ "referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": url }])
}

fn image_url(name: &str, manifest: Digest, qualifiers: &[(&str, &str)]) -> Value {
    let url = purl("oci", &format!("{}=sha256:{manifest}", name.to_lowercase()), qualifiers);
    url.as_deref().map_or(json!([]), package_url)
}

impl Sbom {
    /// Returns its id. Distros that share a file share its entry.
    fn add(&mut self, kind: &str, name: &str, digest: Digest, mut fields: Value) -> String {
        let plain: String = name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' }).collect();
        let id = format!("SPDXRef-{kind}-{plain}-{}", digest.short());
        (fields["SPDXID"], fields["name"], fields["filesAnalyzed"]) = (id.as_str().into(), name.into(), false.into());
        if fields["downloadLocation"].is_null() {
            fields["downloadLocation"] = UNKNOWN.into();
        }
        self.packages.entry(id.clone()).or_insert(fields);
        id
    }

    fn relate(&mut self, from: &str, kind: &'static str, to: &str) {
        self.relationships.insert((from.into(), kind, to.into()));
    }

    fn add_package(&mut self, run: &Run<'_>, file: &PublishedFile<'_>, maker: &str) -> String {
        let (package, format) = (&file.artifact.package, pack::package_format(file.artifact.package.format));
        let (kind, version) = (format.purl_type(&run.plan.matrix.name), format.version(package.version));
        let arch = (!package.format.is_portable()).then_some(("arch", format.architecture()));
        let mut fields = json!({
            "versionInfo": version,
            "packageFileName": path::name(&file.path),
            "summary": package.about.summary,
            "supplier": maker,
            "licenseDeclared": self.license(&package.about.license),
            "checksums": sha256(file.sha256),
            "externalRefs": purl(&kind, &format!("{}={version}", package.name), arch.as_slice()).as_deref().map(package_url),
            "primaryPackagePurpose": if package.format == Format::Tarball { "ARCHIVE" } else { "INSTALL" },
        });
        if let Some(image) = &package.image {
            fields["primaryPackagePurpose"] = "CONTAINER".into();
            fields["externalRefs"] = image_url(&image.name, file.sha256, &[("tag", path::name(&file.path))]);
        }
        if let Some((recipe, version)) = file.artifact.recipe.as_ref().zip(package.about.recipe_version.as_ref()) {
            fields["sourceInfo"] = format!("{recipe} {version}").into();
        }
        self.add("Package", &package.name, file.sha256, fields)
    }

    /// It holds the packages that its root's pins list, and those that its dpkg does.
    fn add_base(&mut self, base: &Base, root: Option<&Root>) -> String {
        let mut fields = json!({ "licenseDeclared": UNKNOWN, "primaryPackagePurpose": "OPERATING-SYSTEM" });
        if let Some(manifest) = base.manifest() {
            let name = path::name(base.name.trim_start_matches("oci:").trim_start_matches("oci-archive:"));
            fields["primaryPackagePurpose"] = "CONTAINER".into();
            fields["checksums"] = sha256(manifest);
            fields["externalRefs"] = image_url(name.split([':', '@']).next().unwrap_or(name), manifest, &[]);
        }
        let id = self.add("Base", &base.name, base.digest, fields);
        let (mut debs, family, mut held) = (base.debs(), base.family(), Vec::new());
        for layer in root.iter().flat_map(|root| root.layers()) {
            let pinned = layer.pin.iter().flat_map(|pin| &pin.packages);
            for (PinnedPackage { name, version, .. }, material) in pinned.zip(layer_materials(layer)) {
                debs.retain(|other, its_version| (other, &*its_version) != (name, version));
                held.push((name.clone(), version.clone(), material.uri, Some(material.sha256)));
            }
        }
        let kind = format!("deb/{}", if family.is_empty() { "debian" } else { &family });
        held.extend(debs.into_iter().map(|(name, version)| {
            let url = purl(&kind, &format!("{name}={version}"), &[]);
            (name, version, url, None)
        }));
        for (name, version, url, checksum) in held {
            let mut fields = json!({ "versionInfo": version, "licenseDeclared": UNKNOWN });
            url.iter().for_each(|url| fields["externalRefs"] = package_url(url));
            checksum.iter().for_each(|digest| fields["checksums"] = sha256(digest));
            let package = self.add("Installed", &name, Digest::of_value(&(version, url, checksum)), fields);
            self.relate(&id, "CONTAINS", &package);
        }
        id
    }

    fn add_source(&mut self, run: &Run<'_>, source: &SourceDescriptor) -> String {
        let mut planned = run.plan.all_columns().flat_map(|column| &column.packages);
        let about = planned.find(|planned| planned.name.recipe == source.recipe).map(|planned| &planned.about);
        let license = about.map_or("", |about| &about.license);
        let mut fields = json!({
            "licenseDeclared": self.license(license),
            "sourceInfo": format!("{}, {} {}", source.name, source.algorithm, source.digest),
            "primaryPackagePurpose": "SOURCE",
        });
        if let Some(version) = about.and_then(|about| about.recipe_version.as_deref()) {
            fields["versionInfo"] = version.into();
        }
        match source.uri.as_deref() {
            Some(uri) if uri.starts_with("pkg:") => fields["externalRefs"] = package_url(uri),
            Some(uri) if has_public_host(uri) => fields["downloadLocation"] = uri.into(),
            Some(uri) => fields["comment"] = format!("From {uri}").into(),
            None => {}
        }
        if source.algorithm == "sha256" {
            fields["checksums"] = sha256(&source.digest);
        }
        self.add("Source", &source.recipe, Digest::of(&source.digest), fields)
    }

    /// It is shipped inside a package, under a licence of its own.
    fn add_python_dependency(&mut self, package: &SourceDescriptor) -> String {
        let fields = json!({
            "licenseDeclared": UNKNOWN,
            "checksums": sha256(&package.digest),
            "externalRefs": package.uri.as_deref().map(package_url),
            "primaryPackagePurpose": "LIBRARY",
        });
        self.add("Source", &package.name, Digest::of(&package.digest), fields)
    }

    /// One name that SPDX does not know would make the whole document invalid.
    fn license(&mut self, typed: &str) -> String {
        let is_listed = |found: &spdx::expression::ExpressionReq| {
            matches!(found.req.license, spdx::LicenseItem::Spdx { or_later: false, .. })
                && found.req.addition.as_ref().is_none_or(|addition| addition.id().is_some())
        };
        let mode = spdx::ParseMode { allow_deprecated: true, ..spdx::ParseMode::STRICT };
        match typed {
            "" | UNKNOWN => UNKNOWN.into(),
            _ if spdx::Expression::parse_mode(typed, mode).is_ok_and(|parsed| parsed.requirements().all(is_listed)) => {
                typed.into()
            }
            _ => {
                let id = format!("LicenseRef-{}", Digest::of(typed).short());
                self.other_licenses.insert(id.clone(), typed.into());
                id
            }
        }
    }
}

/// SPDX's validator takes only hosts that look like the internet's for a download location.
fn has_public_host(uri: &str) -> bool {
    let url = reqwest::Url::parse(uri.trim_start_matches("git+")).ok();
    let Some((name, ending)) = url.as_ref().and_then(|url| url.domain()?.rsplit_once('.')) else { return false };
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    name.split(['.', '-']).all(is_word)
        && (2..=5).contains(&ending.len())
        && ending.chars().all(|c| c.is_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hosts_that_the_validator_takes_are_download_locations() {
        for uri in ["https://my-lab.example.org:8443/a.tar", "git+ssh://example.com/a.git@1f"] {
            assert!(has_public_host(uri), "{uri}");
        }
        for host in ["localhost", "127.0.0.1", "git.lab.internal", "a--b.org", "a_b.org"] {
            assert!(!has_public_host(&format!("git+https://{host}/a.git@1f")), "{host}");
        }
    }
}
