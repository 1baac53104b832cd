//! Cargo does not see what `include_dir!` embeds, so name those folders here.

#![allow(clippy::disallowed_macros, reason = "a build script talks to Cargo by printing")]

fn main() {
    for folder in [
        "templates",
        "recipes/starter",
        "examples/therock-artifacts/recipes",
        "examples/rocm-portable/recipes",
        "examples/rocm-portable/root",
    ] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
