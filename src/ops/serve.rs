//! Serves the repository.

use std::net::SocketAddr;

use super::context::GlobalContext;
use crate::model::{Error, Result};
use crate::repo::state::Repository;
use crate::site::server;

pub fn serve(
    context: &GlobalContext<'_>,
    address: SocketAddr,
    on_ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let storage = context.storage()?;
    let root = storage
        .local_path("")
        .ok_or_else(|| Error::input("only a folder can be served").help("a bucket serves itself"))?;
    // A slip in `--out` must not put a workspace or a home folder on the web.
    if !["state/repository", ".mirror.json"].iter().any(|sign| root.join(sign).exists()) {
        return Err(Repository::absent(&*storage));
    }
    server::serve(&root, address, context.base_url.clone(), on_ready)
}
