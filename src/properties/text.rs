//! What people type: TOML, versions and dependencies.

use super::mutation::survives;
use crate::model::{Constraint, Error, Glibc, ProductVersion, Result, Target, Version, VersionOrder};
use crate::workspace::{MATRIX_FILE, Variables, Workspace};

const MATRIX: &str = r#"vars = { rocm = 7.14 }
output = { formats = "deb", level = "fast" }
matrix = { targets = ["gfx90a", "gfx942"], exclude = { target = "gfx90a", distro = "rhel" } }
distros.rhel9 = { family = "rhel", glibc = 2.34, root = "old" }
roots.old = { debian = "trixie", repositories = [{ url = "file:/a", suite = "b", key = "c" }] }
gpus.mi300x = { name = "MI300X", family = "instinct", target = "gfx942" }
[product]
name = "amdrocm"
version = "7.14.0"
prefix = "/opt/{{ series }}"
maintainer = "Zoë"
"#;

const RECIPE: &str = r#"summary = "For {{ gfx }}"
license = "MIT"
source = { path = "a", subdir = "./b/", patches = "c" }
build = { system = "script", per_target = "true", skip-targets = "gfx90a", run = "{{ '{{' }}", env = { A = 1 } }
module.env = { A = "{{ prefix }}" }
[package]
depends = ["other:dev"]
external = ["a{{ rocm }}", { deb = "libb", rpm = "b(c)", version = ">= 1:2" }]
config = ["etc/**/{a,b}[0-9]*.conf"]
modes = { "bin/a" = "0o4755" }
"#;

#[test]
fn no_altered_matrix_or_recipe_causes_a_panic() {
    let folder = tempfile::tempdir().unwrap();
    fs_err::create_dir(folder.path().join("recipes")).unwrap();
    let load = |matrix: &[u8], recipe: &[u8]| {
        fs_err::write(folder.path().join(MATRIX_FILE), matrix)?;
        fs_err::write(folder.path().join("recipes/a.toml"), recipe)?;
        let Workspace { matrix, recipes } = Workspace::load(folder.path(), None)?;
        let variables = Variables::default().with("rocm", "7.14").with("series", "7.14").with("prefix", "/opt");
        let recipe = &recipes["a"];
        matrix.prefix(&variables)?;
        recipe.depends()?;
        recipe.skipped_targets(&matrix)?;
        recipe.resolve(&variables, Target::all().next(), &matrix)
    };
    survives(MATRIX.as_bytes(), 200, |matrix| load(matrix, RECIPE.as_bytes()));
    survives(RECIPE.as_bytes(), 200, |recipe| load(MATRIX.as_bytes(), recipe));
}

#[test]
fn no_altered_version_or_constraint_causes_a_panic() {
    fn as_text<T>(sound: &str, parse: impl Fn(&str) -> Result<T>) {
        survives(sound.as_bytes(), 400, |bytes| parse(&String::from_utf8_lossy(bytes)));
    }
    as_text("v7.14.0", str::parse::<ProductVersion>);
    as_text("2.34", str::parse::<Glibc>);
    as_text("gfx90a", |text| text.parse().map(Target::driver_version));
    as_text(">= 1:2.0~rc1-3", str::parse::<Constraint>);
    for sound in ["7.14.0~~dev20261225103000-1", "7.14.0~a20261225-2", "7.14.0~rc1-1"] {
        as_text(sound, |text| {
            for order in [VersionOrder::Dpkg, VersionOrder::Rpm] {
                assert_eq!(order.compare(text, sound), order.compare(sound, text).reverse());
            }
            let version = Version::from_native(text).ok_or_else(|| Error::input("not ours"))?;
            Ok((version.file_time(), version.portable(), Version::flags_for(text)))
        });
    }
}
