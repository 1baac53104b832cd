use std::os::unix::process::CommandExt;

use crate::harness::{Execute, Workspace, binary, copy_program, key, require, sh, tree};

const NOBODY: u32 = 65534;

/// The starter, with a prebuilt recipe that has a file of several compressed pieces, and many small ones.
const BUILD: &str = r#"
"$1" init "$3" && cd "$3"
mkdir -p recipes/starter/data/share/many
(cd recipes/starter/data/share && seq 1500000 >large.txt && for name in a B ı I é _ 10 9; do echo "$name" >"many/$name"; done)
printf 'summary = "Data"\nlicense = "MIT"\n[source]\npath = "data"\n[build]\nsystem = "prebuilt"\n' >recipes/starter/data.toml
$CLOCK "$1" --key "$2" build --gfx gfx942 --distro debian12,rhel9 --jobs "$CORES"
"#;

#[test]
fn another_folder_user_umask_locale_time_zone_hour_and_number_of_jobs_give_the_same_packages() {
    require!("root", "clang", "cmake", "faketime");
    let (here, there) = (Workspace::empty(), Workspace::empty());
    sh(BUILD).arg(binary()).arg(key()).arg(here.path("w")).envs([("CLOCK", ""), ("CORES", "1")]).run().ok();

    // The checkout may lie where another user cannot read.
    copy_program(binary(), there.path("rockpkg"));
    there.file("key.asc", fs_err::read(key()).unwrap()).chmod("key.asc", 0o644);
    std::os::unix::fs::chown(there.root(), Some(NOBODY), Some(NOBODY)).unwrap();
    let folder = there.path("a much/longer pàth");
    let mut other = sh(&format!("umask 077\n{BUILD}"));
    other.arg(there.path("rockpkg")).arg(there.path("key.asc")).arg(&folder).current_dir(there.root());
    other.uid(NOBODY).gid(NOBODY).envs([("USER", "nobody"), ("LOGNAME", "nobody"), ("HOME", "/nonexistent")]);
    other.envs([("LC_ALL", "tr_TR.ISO-8859-9"), ("TZ", "XXX-13:45"), ("CLOCK", "faketime -f +31h"), ("CORES", "5")]);
    other.run().ok();

    let packages = tree::packages(&here.path("w/repo-out"));
    assert_eq!(packages, tree::packages(&folder.join("repo-out")));
    for ending in ["deb", "rpm", "whl", "gz"] {
        assert!(packages.keys().any(|path| path.extension().unwrap() == ending));
    }
    // The clock did differ.
    let day = |out: &std::path::Path| {
        let release = fs_err::read_to_string(out.join("stable/debian12/dists/stable/Release")).unwrap();
        release.lines().find(|line| line.starts_with("Date:")).unwrap()[..13].to_owned()
    };
    assert_ne!(day(&here.path("w/repo-out")), day(&folder.join("repo-out")));
}

#[test]
fn a_static_librarys_times_and_the_order_of_a_python_set_reach_no_package() {
    require!("cc", "ar", "python3", "dpkg-deb");
    let built = || {
        let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
        workspace.file("recipes/stamped/a_name_of_over_sixteen_letters.c", "int answer(void) { return 42; }").recipe(
            "stamped",
            r#"summary = "Stamped"
license = "MIT"
source = { path = "stamped" }
[build]
system = "script"
run = '''
out=$DESTDIR$PREFIX; mkdir "$out/lib"
cc -c *.c; touch -d "@$(($$ + 1))" *.o; ar rcsU "$out/lib/libanswer.a" *.o; chmod 444 "$out/lib/libanswer.a"
echo 'INPUT(-lanswer)' >"$out/lib/libscript.a"
python3 -c 'print(set("abcdefghijklmnop"))' >"$out/generated.txt"
'''"#,
        );
        workspace.build(&[]);
        workspace
    };
    let (first, second) = (built(), built());
    assert_eq!(tree::packages(&first.out()), tree::packages(&second.out()));
    let link = r#"for deb; do dpkg-deb -x "$deb" .; done
        echo 'int answer(void); int main(void) { return answer(); }' | cc -x c - -L opt/rocm/*/lib -lscript; ./a.out"#;
    sh(link).args(tree::find(&first.out(), "*.deb")).current_dir(first.root()).run().exits(42);
}
