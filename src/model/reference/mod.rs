//! The names by which clients of a registry know a repository's images.

/// For a repository with no web address: where `rockpkg serve` listens unless it is told otherwise.
pub const LOCAL_IMAGE_PREFIX: &str = "127.0.0.1:8080";

/// Whether the text may follow the host in an image's name, by the OCI distribution spec.
pub fn is_image_path(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |run: &str| [".", "_", "__"].contains(&run) || run.chars().all(|c| c == '-');
    text.split('/')
        .all(|part| part.starts_with(is_plain) && part.ends_with(is_plain) && part.split(is_plain).all(is_separator))
}

/// What comes before `/<publication>/<image>` in the names of the images at a base URL: its host, and its path if a
/// name can hold that.
pub fn image_prefix(base_url: &str) -> String {
    let Some((scheme @ ("http" | "https"), rest)) = base_url.split_once("://") else {
        return LOCAL_IMAGE_PREFIX.into();
    };
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    // Clients take a plain word for a user of Docker Hub.
    let port = match scheme {
        _ if host == "localhost" || host.contains(['.', ':']) => "",
        "http" => ":80",
        _ => ":443",
    };
    if is_image_path(path) { format!("{host}{port}/{path}") } else { format!("{host}{port}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_is_always_the_start_of_a_valid_name_on_that_host() {
        for (base_url, prefix) in [
            ("https://repo.example.org", "repo.example.org"),
            ("https://repo.example.org:8443/hpc/rocm-7.x", "repo.example.org:8443/hpc/rocm-7.x"),
            ("https://repo.example.org/~me/ROCm", "repo.example.org"),
            ("https://repo.example.org/a..b", "repo.example.org"),
            ("http://head/a__b--c", "head:80/a__b--c"),
            ("https://head", "head:443"),
            ("http://localhost", "localhost"),
            ("file:///srv/rocm", LOCAL_IMAGE_PREFIX),
        ] {
            assert_eq!(image_prefix(base_url), prefix);
            let name: oci_client::Reference = format!("{prefix}/stable/sdk:1").parse().unwrap();
            assert_eq!(name.registry(), prefix.split('/').next().unwrap());
        }
    }
}
