//! What packages replace, exclude, provide and recommend, and upgrades in which paths change their package.

mod declared;
mod dropped;
mod moves;
mod random;
mod stored;
mod support;
