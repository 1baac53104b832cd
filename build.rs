//! Cargo does not see what `include_dir!` embeds, so name those folders here.

fn main() {
    println!("cargo::rerun-if-changed=recipes/starter");
    println!("cargo::rerun-if-changed=templates");
}
