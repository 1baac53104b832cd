mod archive;
mod build;
mod inspect;
mod model;
mod pack;
mod plan;
mod repo;
mod sign;
mod split;
mod store;
mod workspace;
fn main() {}
