//! Parts of other tools' repositories: what they hold, and that clients can install it.

mod dependencies;
mod generate;
mod random;
mod updates;
mod upstream;
