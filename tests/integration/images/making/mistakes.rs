//! Mistakes in `[images.NAME]`.

use super::support::workspace;
use crate::harness::{TARGETS, Workspace};

#[test]
fn each_mistake_is_underlined_and_has_its_mend() {
    #[rustfmt::skip]
    let mistakes = [
        ("[images.my_sdk]\nbase = 'scratch'", "[images.my_sdk]", "such as `my-sdk`"),
        ("[images.'sdk..2']\nbase = 'scratch'", "sdk..2", "must stand between letters or digits"),
        ("[images.blobs]\nbase = 'scratch'", "[images.blobs]", "pick another"),
        ("[images.sdk]\ndistro = 'rhel9'", "[images.sdk]", "`base`"),
        ("[images]\nbase = 'scratch'", "base = 'scratch'", "such as [images.sdk]"),
        ("[[images.sdk]]\nbase = 'scratch'", "[[images.sdk]]", "a table with a name"),
        ("[images.sdk]\nroot = 'runtime'", "root = 'runtime'", "the keys here are audit, base,"),
        ("[images.sdk]\nbase = 'scrach'", "base = 'scrach'", "did you mean `scratch`?"),
        ("[images.sdk]\nbase = 'host'", "base = 'host'", "this machine cannot be"),
        ("[images.sdk]\nbase = 'docker-archive:old.tar'", "docker-archive:old.tar", "skopeo copy"),
        ("[images.sdk]\nbase = 'scratch'\ndistro = 'rhel'", "distro = 'rhel'", "rhel8, rhel9"),
        ("[images.sdk]\nbase = 'scratch'\ndistro = 'rehl9'", "distro = 'rehl9'", "did you mean `rhel9`?"),
        ("[images.sdk]\nbase = 'scratch'\nrecipes = ['slover']", "recipes = ['slover']", "did you mean `solver`?"),
        ("[images.sdk]\nbase = 'scratch'\nrecipes = ['solver:docs']", "solver:docs", "`solver:dev`"),
        ("[images.sdk]\nbase = 'scratch'\nrecipes = []", "[images.sdk]", "leave that key out"),
        ("[images.sdk]\nbase = 'scratch'\ncompression = 'xz'", "compression = 'xz'", "`gz`"),
        ("[images.sdk]\nbase = 'oci:x'\n[roots.'images.sdk']\npath = 'x'", "[roots.'images.sdk']", "another name"),
        ("[output]\nformats = ['image']", "formats = ['image']", "add a table such as [images.sdk]"),
    ];
    for (tables, line, mend) in mistakes {
        let workspace = Workspace::with_matrix(&TARGETS, &["rhel8", "rhel9"]);
        workspace.per_target("solver").matrix(tables);
        workspace.run(["plan"]).exits(2).says("arch-matrix.toml:").says(line).says(mend);
    }
}

#[test]
fn an_image_of_no_file_is_refused() {
    let workspace = workspace("base = \"scratch\"\nrecipes = [\"empty\"]");
    workspace.per_target("solver").recipe("empty", "summary = \"Nothing\"\n[package]\nexternal = [\"libnuma1\"]");
    workspace.run(["build"]).exits(2).says("its recipes install no file").says("[images.sdk]");
}
