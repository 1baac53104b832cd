//! Package URLs (purls), which name packages in SBOMs and provenance.

use packageurl::PackageUrl;

/// `kind` is the type and any namespace, such as `deb/debian`. `spec` is `name`, `name=version`,
/// `name==version`, or a name with a range of versions, which is left out.
pub fn purl(kind: &str, spec: &str, qualifiers: &[(&str, &str)]) -> String {
    const RANGE_OPERATORS: [char; 4] = ['<', '>', '~', '!'];
    let (name, version) = match spec.split_once('=') {
        Some((name, version)) if !name.contains(RANGE_OPERATORS) => (name, Some(version.trim_start_matches('='))),
        _ => (spec.split(RANGE_OPERATORS).next().unwrap_or_default(), None),
    };
    let (kind, namespace) = kind.split_once('/').map_or((kind, None), |(kind, namespace)| (kind, Some(namespace)));
    let build = || -> packageurl::Result<String> {
        let mut url = PackageUrl::new(kind, name.trim())?;
        namespace.into_iter().try_for_each(|namespace| url.with_namespace(namespace).map(drop))?;
        version.into_iter().try_for_each(|version| url.with_version(version.trim()).map(drop))?;
        qualifiers.iter().try_for_each(|&(key, value)| url.add_qualifier(key, value).map(drop))?;
        Ok(url.to_string())
    };
    build().expect("only a type or a qualifier's key can be refused, and those are constants")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_versions_are_spelled_as_the_specification_wants() {
        assert_eq!(purl("deb/debian", "g++=4:14.2~rc1+b1", &[]), "pkg:deb/debian/g%2B%2B@4:14.2~rc1%2Bb1");
        assert_eq!(purl("pypi", "Py_YAML == 6.0", &[]), "pkg:pypi/py-yaml@6.0");
        assert_eq!(purl("pypi", "numpy>=2", &[]), "pkg:pypi/numpy");
        assert_eq!(
            purl("conda", "x=1!2", &[("build", "h_0"), ("channel", "c")]),
            "pkg:conda/x@1!2?build=h_0&channel=c"
        );
    }
}
