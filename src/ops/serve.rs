//! Serves the repository.

use std::net::SocketAddr;

use super::context::GlobalContext;
use crate::model::Result;
use crate::site::server;

pub fn serve(
    context: &GlobalContext<'_>,
    address: SocketAddr,
    on_ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    server::serve(&server::root_of(&*context.storage()?)?, address, context.base_url.clone(), on_ready)
}
