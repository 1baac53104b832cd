//! Package URLs (purls), which name packages in SBOMs and provenance.

use packageurl::PackageUrl;

/// `kind` is the type and any namespace, such as `deb/debian`. `spec` is `name`, `name=version`,
/// `name==version`, or a name with a range of versions, which is left out. A spec with no name has no URL.
pub fn purl(kind: &str, spec: &str, qualifiers: &[(&str, &str)]) -> Option<String> {
    const RANGE_OPERATORS: [char; 4] = ['<', '>', '~', '!'];
    let (name, version) = match spec.split_once('=') {
        Some((name, version)) if !name.contains(RANGE_OPERATORS) => (name, Some(version.trim_start_matches('='))),
        _ => (spec.split(RANGE_OPERATORS).next().unwrap_or_default(), None),
    };
    let (kind, namespace) = kind.split_once('/').map_or((kind, None), |(kind, namespace)| (kind, Some(namespace)));
    let mut url = PackageUrl::new(kind, name.trim()).ok()?;
    if let Some(namespace) = namespace {
        url.with_namespace(namespace).ok()?;
    }
    if let Some(version) = version {
        url.with_version(version.trim()).ok()?;
    }
    for &(key, value) in qualifiers {
        url.add_qualifier(key, value).ok()?;
    }
    Some(url.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_versions_are_spelled_as_the_specification_wants() {
        assert_eq!(purl("deb/debian", "g++=4:14.2~rc1+b1", &[]).unwrap(), "pkg:deb/debian/g%2B%2B@4:14.2~rc1%2Bb1");
        assert_eq!(purl("pypi", "Py_YAML == 6.0", &[]).unwrap(), "pkg:pypi/py-yaml@6.0");
        assert_eq!(purl("pypi", "numpy>=2", &[]).unwrap(), "pkg:pypi/numpy");
        assert_eq!(
            purl("conda", "x=1!2", &[("build", "h_0"), ("channel", "c")]).unwrap(),
            "pkg:conda/x@1!2?build=h_0&channel=c"
        );
        assert_eq!(purl("deb/debian", "=1.0", &[]), None);
    }
}
