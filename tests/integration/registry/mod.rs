//! Getting images to clients: `serve` and nginx as registries, `repo push docker://`, and signatures.

mod clients;
mod logins;
mod protocol;
mod pushing;
mod signatures;
pub mod support;
