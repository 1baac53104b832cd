//! `completions`, `man` and `schema`.

use std::path::Path;
use std::process::Command;

use super::python;
use crate::harness::{Execute, require, rockpkg, scratch, sh, tree, write};

const VALIDATE: &str = r#"
import json, jsonschema, sys, tomllib
schema = json.loads(sys.argv[1])
validator = jsonschema.validators.validator_for(schema)
validator.check_schema(schema)
for path in sys.argv[2:]:
    for error in validator(schema).iter_errors(tomllib.load(open(path, "rb"))):
        sys.exit(f"{path}: {error.json_path}: {error.message}")
"#;

#[test]
fn bash_completes_commands_and_flags() {
    let script = rockpkg().args(["completions", "bash"]).run().ok().stdout;
    let complete = |line: &str| {
        let ask = r#"COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _rockpkg rockpkg "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
        let folder = scratch();
        write(folder.path().join("script"), format!("{script}\n{ask}"));
        Command::new("bash").arg(folder.path().join("script")).args(line.split(' ')).run().ok()
    };
    complete("rockpkg repo prom").prints("promote");
    complete("rockpkg build --gf").prints("--gfx");
}

#[test]
fn each_command_has_a_page_that_groff_takes_without_a_warning() {
    require!("groff");
    let folder = scratch();
    rockpkg().args(["man", "--output"]).arg(folder.path()).run().ok();
    rockpkg().arg("man").run().ok().stdout_has(".TH rockpkg 1").stdout_has("Exit codes");
    let render = sh("groff -man -ww -Tascii -P-cbou rockpkg.1 rockpkg-repo-prune.1").current_dir(folder.path()).run();
    assert_eq!(render.ok().stdout_has("rockpkg-build(1)").stdout_has("--keep-days").stderr, "");
}

#[test]
fn the_schemas_accept_our_own_files_and_refuse_a_misspelt_key() {
    if !python::is_available() {
        return;
    }
    let (checkout, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), scratch());
    let files = ["recipes", "examples"].into_iter().flat_map(|folder| tree::find(&checkout.join(folder), "*.toml"));
    let files = files.filter(|file| !file.strip_prefix(checkout).unwrap().iter().any(|part| part == ".rockpkg"));
    let (matrices, recipes): (Vec<_>, Vec<_>) =
        files.chain([checkout.join("arch-matrix.toml")]).partition(|file| file.ends_with("arch-matrix.toml"));
    let (mirrors, recipes): (Vec<_>, Vec<_>) = recipes.into_iter().partition(|file| file.ends_with("mirrors.toml"));
    for (kind, files) in [("matrix", matrices), ("recipe", recipes), ("mirrors", mirrors)] {
        let schema = rockpkg().args(["schema", kind]).run().ok().stdout;
        python::script(VALIDATE).arg(&schema).args(&files).run().ok();
        let misspelt = folder.path().join("misspelt.toml");
        write(&misspelt, format!("sumary = 'x'\n{}", fs_err::read_to_string(&files[0]).unwrap()));
        python::script(VALIDATE).arg(&schema).arg(misspelt).run().fails().says("'sumary' was unexpected");
    }
}
