//! The credentials that `podman login`, `skopeo login` or `docker login` saved.

use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::Reference;
use oci_client::secrets::RegistryAuth;

use crate::model::{Error, Result, path};
use crate::sys::{atomic, env};

/// In the order of containers-auth.json(5).
fn files() -> Vec<PathBuf> {
    let variable = |name: &str| env::var_os(name).map(PathBuf::from);
    let or_in_home = |name: &str, folder: &str| variable(name).or_else(|| Some(variable("HOME")?.join(folder)));
    if let Some(named) = variable("REGISTRY_AUTH_FILE") {
        return vec![named];
    }
    let without_session = || format!("/run/containers/{}/auth.json", rustix::process::getuid().as_raw()).into();
    [
        Some(variable("XDG_RUNTIME_DIR").map_or_else(without_session, |folder| folder.join("containers/auth.json"))),
        or_in_home("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("containers/auth.json")),
        or_in_home("DOCKER_CONFIG", ".docker").map(|folder| folder.join("config.json")),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub fn find(reference: &Reference) -> Result<RegistryAuth> {
    // An entry may be for one repository, or for a namespace above it.
    let whole = format!("{}/{}", reference.registry(), reference.repository());
    let scopes: Vec<&str> = path::folders_above(&whole).chain([whole.as_str()]).collect();
    for file in files() {
        let Ok(Some(bytes)) = atomic::if_present(fs_err::read(&file)) else { continue };
        for scope in scopes.iter().rev() {
            match docker_credential::get_credential_from_reader(&bytes[..], scope) {
                Ok(DockerCredential::UsernamePassword(user, password)) => {
                    return Ok(RegistryAuth::Basic(user, password));
                }
                Err(CredentialRetrievalError::ConfigReadError | CredentialRetrievalError::CredentialDecodingError) => {
                    return Err(Error::input(format!("the credentials in {} cannot be read", file.display()))
                        .help("remove the file, and log in again"));
                }
                // A credential helper fails for a registry that it knows nothing of.
                Ok(DockerCredential::IdentityToken(_)) | Err(_) => {}
            }
        }
    }
    Ok(RegistryAuth::Anonymous)
}
