//! Serves a repository's folder, or the mirrors in a folder, over HTTP.

mod access_log;
mod connections;
mod exchange;
mod log;
mod metrics;
mod routes;
mod status;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select;
use tokio::signal::unix::{SignalKind, signal};

use self::connections::Connections;
use self::log::{Log, LogFile};
use self::metrics::Traffic;
use self::routes::Routes;
use super::public_files::PublicFiles;
use crate::model::{Error, Result};
use crate::store::Storage;
use crate::workspace::path_from;

pub struct ServeOptions {
    pub address: SocketAddr,
    /// Without one, the access log goes to `print`.
    pub access_log: Option<PathBuf>,
    pub idle_timeout: Duration,
    /// Writes whole lines to standard error. It may block for ever.
    pub print: fn(&str) -> std::io::Result<()>,
}

/// Returns once it is told to stop by SIGINT or SIGTERM.
pub fn serve(
    storage: &dyn Storage,
    options: &ServeOptions,
    base_url: Option<String>,
    on_ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let files = PublicFiles::of(storage)?;
    let (access_log, warnings) = (open_access_log(options, &files)?, Log::start(options.print));
    let traffic = Arc::new(Traffic::new(access_log.clone(), connections::make_room()));
    let routes = Arc::new(Routes::new(files, base_url, traffic.clone(), warnings.clone()));
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let connections = Connections::listen(options.address, options.idle_timeout, traffic, routes)?;
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        // Whoever rotates a log may send SIGHUP, which must not end the server.
        let _hangup = options.access_log.as_ref().map(|_| signal(SignalKind::hangup())).transpose()?;
        on_ready(connections.address()?)?;
        connections.serve_until(select(Box::pin(interrupt.recv()), Box::pin(terminate.recv()))).await;
        Ok(())
    });
    // This ends the downloads that are left, which are then logged too.
    runtime.shutdown_timeout(Duration::from_secs(1));
    access_log.flush();
    warnings.flush();
    served
}

fn open_access_log(options: &ServeOptions, files: &PublicFiles) -> Result<Log> {
    let Some(path) = &options.access_log else { return Ok(Log::start(options.print)) };
    if path_from(&files.root, path).is_some() {
        return Err(Error::input(format!("{} lies inside the folder that is served", path.display()))
            .help("keep the access log outside the folder that `--out` names"));
    }
    let mut file = LogFile::open(path).map_err(|error| Error::from(error).blame_input())?;
    Ok(Log::start(move |lines| file.append(lines)))
}
