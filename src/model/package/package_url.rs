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
    // Published documents spell a name as it was written, and `:` as `%3A`. The crate would normalise
    // the names of most types, so it is given the generic one.
    let encode = || -> packageurl::Result<String> {
        let mut url = PackageUrl::new("generic", name.trim())?;
        version.into_iter().try_for_each(|version| url.with_version(version.trim()).map(drop))?;
        qualifiers.iter().try_for_each(|&(key, value)| url.add_qualifier(key, value).map(drop))?;
        Ok(url.to_string().trim_start_matches("pkg:generic/").replace(':', "%3A"))
    };
    format!("pkg:{kind}/{}", encode().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_versions_keep_their_published_spelling() {
        assert_eq!(purl("deb/debian", "g++=4:14.2~rc1+b1", &[]), "pkg:deb/debian/g%2B%2B@4%3A14.2~rc1%2Bb1");
        assert_eq!(purl("pypi", "Py_YAML == 6.0", &[]), "pkg:pypi/Py_YAML@6.0");
        assert_eq!(purl("pypi", "numpy>=2", &[]), "pkg:pypi/numpy");
        assert_eq!(
            purl("conda", "x=1!2", &[("build", "h_0"), ("channel", "c")]),
            "pkg:conda/x@1!2?build=h_0&channel=c"
        );
    }
}
