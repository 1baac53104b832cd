//! The modules, advisories and groups of a part of an rpm-md repository.

mod clients;
mod editing;
mod following;
mod refusals;
mod support;
