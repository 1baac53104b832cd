//! `rockpkg serve`

use std::net::IpAddr;

use serde_json::json;

use crate::cli::output::Output;
use crate::model::Result;
use crate::ops;
use crate::ops::GlobalContext;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; 0.0.0.0 is every one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    bind: IpAddr,
    /// The port; 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
}

impl Args {
    pub fn run(self, context: &GlobalContext<'_>, as_json: bool) -> Result<Output> {
        let announce = |address| {
            let (repository, url) = (context.out(), format!("http://{address}"));
            let text = format!("Serving {repository} at {url}/\n");
            Output::new(json!({ "repository": repository, "url": url }), |_| text)?.print(as_json).map_or(Ok(()), Err)
        };
        ops::serve::serve(context, (self.bind, self.port).into(), announce).map(|()| Output::nothing())
    }
}
