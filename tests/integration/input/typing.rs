//! A file gives the same packages however it was saved and typed, or an error that names the cause.

use super::{MATRIX, RECIPE, demo, refused};
use crate::harness::{Execute, Workspace, key, rockpkg, tree};

const CLEAN_MATRIX: &str = r#"[product]
name = "amdrocm"
version = "7.10.0"
release = "2"
prefix = "/opt/rocm/core-{{ series }}"
maintainer = "Zoë <zoe@example.org>"

[vars]
rocm_series = "7.10"

[output]
formats = ["deb"]

[matrix]
targets = ["gfx90a", "gfx942", "gfx1100"]
exclude = [{ target = ["gfx90a"], distro = ["ubuntu"] }]

[distros.ubuntu2204]
family = "ubuntu"
glibc = "2.30"
"#;

const CLEAN_RECIPE: &str = r#"summary = "Démo for {{ gfx }}"
description = """
One paragraph.

And another.
"""
license = "MIT"

[source]
path = "demo"

[build]
system = "script"
per-target = true
skip-targets = ["gfx1100"]
run = '''
cd "$DESTDIR$PREFIX"
echo {{ rocm_series }} >"tuning-$GFX"
echo '{{ '{{' }} shared }} ${#x} {%s}' >notes
'''

[package]
external = ["amdrocm-runtime{{ rocm_series }}"]

[audit]
allow = ["gpu-code"]
"#;

fn saved(matrix: impl AsRef<[u8]>, recipe: impl AsRef<[u8]>) -> Workspace {
    let workspace = Workspace::empty();
    workspace.file(MATRIX, matrix).file(RECIPE, recipe).file("recipes/demo/README", "");
    workspace
}

/// The name and hash of each deb.
fn packages(out: &std::path::Path) -> Vec<String> {
    let describe =
        |path: &std::path::PathBuf| format!("{} {}", path.strip_prefix(out).unwrap().display(), tree::sha256(path));
    tree::find(out, "*.deb").iter().map(describe).collect()
}

fn built(workspace: &Workspace) -> Vec<String> {
    workspace.build(&[]);
    packages(&workspace.out())
}

fn clean() -> Vec<String> {
    let workspace = saved(CLEAN_MATRIX, CLEAN_RECIPE);
    let clean = built(&workspace);
    let mut host =
        debpkg::DebPkg::parse(fs_err::File::open(workspace.published("stable", "*-host*.deb")).unwrap()).unwrap();
    let mut data = host.data().unwrap();
    let notes = data.entries().unwrap().flatten().find(|entry| entry.path_bytes().ends_with(b"/notes")).unwrap();
    assert_eq!(std::io::read_to_string(notes).unwrap(), "{{ shared }} ${#x} {%s}\n");
    let names = clean.join("\n");
    assert!(names.contains("amdrocm-demo7.10-gfx942_7.10.0-2_amd64.deb"), "{names}");
    assert!(!names.contains("gfx90a") && !names.contains("gfx1100"), "{names}");
    clean
}

#[test]
fn encodings_and_line_endings_change_no_byte_of_the_packages() {
    type Save = fn(&str) -> Vec<u8>;
    let ways: [(&str, Save); 5] = [
        ("a BOM and CRLF", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
        ("CR", |text| text.replace('\n', "\r").into()),
        ("no last newline", |text| text.trim_end().into()),
        ("UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big-endian UTF-16, with a one-byte line break appended", |text| {
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).chain(*b"\n").collect()
        }),
    ];
    let clean = clean();
    for (way, save) in ways {
        assert_eq!(built(&saved(save(CLEAN_MATRIX), save(CLEAN_RECIPE))), clean, "saved with {way}");
    }
}

#[test]
fn case_spaces_bare_numbers_single_items_and_underscores_change_no_byte_of_the_packages() {
    let workspace = saved(CLEAN_MATRIX, CLEAN_RECIPE);
    for (file, tidy, typed) in [
        (MATRIX, "[product]", "  [ Product ]  "),
        (MATRIX, "\"amdrocm\"", "\" AMDROCm \""),
        (MATRIX, "\"7.10.0\"", "7.10"),
        (MATRIX, "\"2\"", "2"),
        (MATRIX, "}}\"", "}}/\""),
        (MATRIX, "rocm_series = \"7.10\"", "rocm-series\t= 7.10"),
        (MATRIX, "[\"deb\"]", "\"DEB\""),
        (MATRIX, "\"gfx942\", ", "\"GFX942 \", \"gfx942\", "),
        (MATRIX, "[{ target = [\"gfx90a\"], distro = [\"ubuntu\"] }]", "{ target = \"GFX90A\", distro = \"Ubuntu\" }"),
        (MATRIX, "ubuntu2204", "Ubuntu2204"),
        (MATRIX, "\"ubuntu\"", "'Ubuntu'"),
        (MATRIX, "\"2.30\"", "2.30"),
        (RECIPE, "summary", "Summary"),
        (RECIPE, "\"script\"", "\"Script\""),
        (RECIPE, "per-target = true", "per_target = \"True\""),
        (RECIPE, "skip-targets = [\"gfx1100\"]", "skip_targets = \" GFX1100\""),
        (RECIPE, "[\"amdrocm-runtime{{ rocm_series }}\"]", "\"amdrocm-runtime{{rocm-series}}\""),
        (RECIPE, "[\"gpu-code\"]", "\"GPU_code\""),
    ] {
        workspace.replace(file, tidy, typed);
    }
    assert_eq!(built(&workspace), clean());
}

#[test]
fn a_workspace_path_with_spaces_and_accents_changes_no_byte_of_the_packages() {
    let outer = Workspace::empty();
    let folder = outer.path("Zoë's déjà vu (1)");
    tree::copy(saved(CLEAN_MATRIX, CLEAN_RECIPE).root(), &folder);
    rockpkg().arg("-C").arg(&folder).arg("--key").arg(key()).arg("build").run().ok();
    assert_eq!(packages(&folder.join("repo-out")), clean());
}

#[test]
fn what_is_ambiguous_or_not_toml_is_refused_with_its_cause() {
    for (file, tidy, typed, cause) in [
        (MATRIX, "\"7.14.0\"", "7.14.0", "versions go in quotes"),
        (MATRIX, "\"amdrocm\"", "“amdrocm”", "use straight quotes"),
        (MATRIX, "[\"gfx90a\", \"gfx942\"]", "\"gfx90a, gfx942\"", "write [\"gfx90a\", \"gfx942\"]"),
        (MATRIX, "\"gfx942\"", "\"gfx942:xnack+\"", "write `gfx942` alone"),
        (MATRIX, "\"2.34\"", "\"2,34\"", "`2,34` is not a glibc version"),
        (MATRIX, "[distros.sles15]", "[distros.RHEL9]", "`rhel9` is given twice"),
        (MATRIX, "[distros.sles15]", "[distros.sles15.6]", "put a name with a dot in quotes"),
        (MATRIX, "[matrix]", "[libraries]\nlibz.so.1 = \"zlib1g\"\n[matrix]", "put a name with a dot in quotes"),
        (MATRIX, "name =", "name\u{a0}=", "no-break or zero-width space"),
        (MATRIX, "[matrix]", "[[matrix]]", "`matrix` must be a table"),
        (MATRIX, "\"/opt/rocm", "\"opt/rocm", "give an absolute folder"),
        (RECIPE, "[build]", "[build]\nper-target = true\nper_target = false", "`per-target` is given twice"),
        (RECIPE, "[build]", "[build]\nper-target = \"no\"", "must be true or false"),
        (RECIPE, "\"prebuilt\"", "\"prebuilt\"\nhomepage = \"https://example.org\"", "belongs at the top of the file"),
        (RECIPE, "\"prebuilt\"", "\"prebuilt\"\ndepends = []", "belongs in [package]"),
        (RECIPE, "\"The demo of a test\"", "\" \"", "has an empty `summary`"),
        (RECIPE, "a test", "{{ 'on' if series else 'off' }}", "only a variable's name"),
        (RECIPE, "a test", "{{ series }", "never closed"),
        (RECIPE, "\"demo\"", "\"\"", "this path is empty"),
        (RECIPE, "\"demo\"", "\".\\demo\"", "use single quotes"),
        (MATRIX, "[matrix]", "[vars]\nrocm = \"{{ series }}\"\n[matrix]", "cannot use variables"),
    ] {
        refused(demo().replace(file, tidy, typed), &[]).says(cause).says(file);
    }
    let latin_1 = b"license = \"MIT\"\nsummary = \"D\xe9mo\"\n";
    refused(demo().file(RECIPE, latin_1), &[]).says("recipes/demo.toml: line 2 is not UTF-8");
}
