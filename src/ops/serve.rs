//! Serves the repository.

use std::net::SocketAddr;

use super::Setup;
use crate::model::{Error, Result};

pub fn serve(setup: &Setup<'_>, address: SocketAddr, on_ready: impl FnOnce(SocketAddr) -> Result<()>) -> Result<()> {
    let site = setup.site()?;
    let root = site
        .local_path("")
        .ok_or_else(|| Error::input("only a folder can be served").help("a bucket serves itself"))?;
    // A slip in `--out` must not put a workspace or a home folder on the web.
    if !["state/repository", ".mirror.json"].iter().any(|sign| root.join(sign).exists()) {
        return Err(crate::repo::Repository::absent(&*site));
    }
    crate::repo::server::serve(&root, address, setup.base_url.clone(), on_ready)
}
