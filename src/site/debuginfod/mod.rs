//! Answers debuginfod requests from the published debs and rpms. It stores nothing: the signed state says which
//! package has a build id, and the one file is streamed out of that.

mod index;
mod respond;

pub use respond::Debuginfod;
