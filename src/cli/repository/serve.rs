//! `rockpkg serve`

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use crate::cli::output::Output;
use crate::cli::{console, values};
use crate::model::{Error, Result};
use crate::ops;
use crate::ops::GlobalContext;
use crate::site::server::ServeOptions;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; 0.0.0.0 is every one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// The port; 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    /// Append the access log to this file, which may be rotated at any time [default: standard error]
    #[arg(long, value_name = "FILE")]
    access_log: Option<PathBuf>,
    /// Close a connection that sends no whole request, or reads nothing, for this long
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = values::checked(timeout))]
    idle_timeout: Duration,
}

fn timeout(text: &str) -> Result<Duration> {
    let too_short = || Error::input("no client could be served in that time").help("give at least 1s");
    Some(values::duration(text)?).filter(|time| !time.is_zero()).ok_or_else(too_short)
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>, as_json: bool) -> Result<Output> {
        let announce = |address| {
            let (repository, url) = (context.out(), format!("http://{address}"));
            let text = format!("Serving {repository} at {url}/\n");
            Output::new(json!({ "repository": repository, "url": url }), |_| text)?.print(as_json).map_or(Ok(()), Err)
        };
        let options = ServeOptions {
            address: (self.bind, self.port).into(),
            access_log: self.access_log,
            idle_timeout: self.idle_timeout,
            print: console::print_lines,
        };
        ops::serve::serve(context, &options, announce).map(|()| Output::nothing())
    }
}
