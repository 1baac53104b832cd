//! Serves the repository.

use std::net::SocketAddr;

use super::context::GlobalContext;
use crate::model::Result;
use crate::site::server::{self, ServeOptions};

pub fn serve(
    context: &GlobalContext<'_>,
    options: &ServeOptions,
    on_ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    server::serve(&*context.storage()?, options, context.base_url.clone(), on_ready)
}
