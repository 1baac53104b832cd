//! Modulefiles under the real Lmod and Environment Modules, and a tarball's `env.sh`.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::starter;
use crate::harness::tools;
use crate::harness::{
    Client, Execute, Manager, PREFIX, Run, TARGETS, Workspace, available, require, scratch, sh, write,
};

/// Compiles `./which-target` from what the environment offers. Its RUNPATH leads to the usual link.
const COMPILE: &str = r#"printf '#include <krylov.h>\n#include <stdio.h>\nint main(void) { puts(krylov_kernels_target()); }' |
    cc -x c - -lkrylov_kernels -Wl,--enable-new-dtags,-rpath,"$prefix/lib" -o which-target"#;

/// For each of the two programs, shell text that defines `module`. They are unpacked, as their packages conflict.
fn module_commands() -> Option<[String; 2]> {
    let [lmod, modules] = ["usr/share/lmod/lmod/libexec/lmod", "usr/lib/modulecmd.tcl"]
        .map(|path| tools::unpacked(&format!("modules/{path}")));
    let define = |program: String| {
        format!("module() {{ local code; code=$({program} bash \"$@\") || return; eval \"$code\"; }}")
    };
    available(&[&lmod, &modules, "tclsh"]).then(|| {
        [format!("LMOD_FAST_TCL_INTERP=no LMOD_IGNORE_CACHE=1 '{lmod}'"), format!("tclsh '{modules}'")].map(define)
    })
}

struct Unpacked {
    home: TempDir,
    prefix: PathBuf,
}

impl Unpacked {
    fn new(repository: &Path, name: &str) -> Self {
        Self::of(&repository.join(format!("stable/tarball/amdrocm-7.14.0-{name}.tar.gz")))
    }

    fn of(tarball: &Path) -> Self {
        let home = scratch();
        let prefix = home.path().join("my software/rocm (new)");
        sh(r#"mkdir -p "$2"; tar -xf "$1" -C "$2""#).arg(tarball).arg(&prefix).run().ok();
        Self { home, prefix }
    }

    /// In a clean environment that has `$prefix`.
    fn run(&self, shell: &str, script: &str) -> Run {
        let mut command = Command::new(shell);
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.home.path()).env("prefix", &self.prefix);
        command.env("MODULEPATH", self.prefix.join("share/modulefiles"));
        command.current_dir(self.home.path()).args(["-ec", script]).run()
    }
}

#[test]
fn a_module_picks_its_target_wherever_a_tarball_is_unpacked() {
    let Some(commands) = module_commands().filter(|_| starter::can_be_built()) else { return };
    let unpacked = Unpacked::new(&starter::repository(), "multiarch");
    for define in commands {
        let script = format!(
            r#"{define}
            settings() {{ env | grep -E '^(PATH|CPATH|(LD_)?LIBRARY_PATH|CMAKE_PREFIX_PATH|PKG_CONFIG_PATH|ROCPROF)='; }}
            before=$(settings)
            module load amdrocm-hpc-sdk/7.14-gfx942
            {COMPILE}
            ./which-target
            module load amdrocm-profiler
            ./which-target
            echo "$ROCPROF"
            kernel-report --help >/dev/null
            module switch amdrocm-hpc-sdk amdrocm-hpc-sdk/7.14-gfx90a
            ./which-target
            module purge
            test "$(settings)" = "$before"

            mkdir -p site; ln -sfn "$prefix/share/modulefiles/amdrocm-krylov" site/krylov
            MODULEPATH=$PWD/site
            module load krylov/7.14-gfx942
            ./which-target"#
        );
        let profiler = unpacked.prefix.join("bin/kernel-report");
        let expected = format!("gfx942\ngfx942\n{}\ngfx90a\ngfx942", profiler.display());
        unpacked.run("bash", &script).ok().prints(&expected);
    }
}

#[test]
fn a_module_from_the_packages_overrules_the_systems_link() {
    require!("root", "apt-get");
    let Some(commands) = module_commands().filter(|_| starter::can_be_built()) else { return };
    let client = Client::new(Manager::Apt).with(&starter::repository(), "stable");
    client.share(tools::unpacked("modules").as_ref());
    let names = ["amdrocm-hpc-sdk7.14", "amdrocm-core-sdk"];
    client.install(&names).ok();
    let start = format!("cd /root; prefix={PREFIX}; export MODULEPATH=$prefix/share/modulefiles");
    client.sh(&format!("{start}; export CPATH=$prefix/include LIBRARY_PATH=$prefix/lib; {COMPILE}")).ok();
    let linked = client.run(&["/root/which-target"]).ok().stdout;
    let other = TARGETS.into_iter().find(|target| *target != linked.trim()).unwrap();
    for define in commands {
        let script = format!(
            "{define}; {start}; module load amdrocm-hpc/7.14-{other} amdrocm-core-sdk; ./which-target; echo $ROCPROF
            module purge; ./which-target"
        );
        client.run(&["bash", "-ec", &script]).ok().prints(&format!("{other}\n{PREFIX}/bin/kernel-report\n{linked}"));
    }
    client.remove(&names).ok();
    client.assert_clean();
}

#[test]
fn the_script_sets_up_a_tarball_in_each_shell() {
    require!("dash", "zsh");
    if !starter::can_be_built() {
        return;
    }
    let unpacked = Unpacked::new(&starter::repository(), "multiarch");
    let (anywhere, there) = (r#". "$prefix/env.sh""#, r#"cd "$prefix"; . ./env.sh; cd"#);
    for (shell, source) in [("bash", anywhere), ("zsh", anywhere), ("dash", there)] {
        let script = format!(
            "set -u; ROCKPKG_GFX=gfx942; {source}\n{COMPILE}\n./which-target; command -v kernel-report; echo \"$ROCPROF\""
        );
        let profiler = unpacked.prefix.join("bin/kernel-report").display().to_string();
        unpacked.run(shell, &script).ok().prints(&format!("gfx942\n{profiler}\n{profiler}"));
    }
    unpacked.run("bash", &format!("{anywhere}; ./which-target")).ok().prints("gfx90a");
    unpacked.run("bash", &format!("ROCKPKG_GFX=gfx908; {anywhere}")).fails().says("no target gfx908");
    unpacked.run("dash", anywhere).fails().says("change to the folder");
}

#[test]
fn a_recipes_text_stays_text_and_a_targets_program_stays_first() {
    let Some(commands) = module_commands() else { return };
    const TEXT: &str = r#"a "b" 'c' $HOME ${root} [pwd] `pwd` $(pwd) {d \n \ ]] ; # é & * !"#;
    let workspace = Workspace::with_matrix(&TARGETS, &["debian12"]);
    workspace.replace("arch-matrix.toml", "modulefiles = false\n", "").matrix("[output]\nformats = [\"tarball\"]");
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]);
    workspace.replace("recipes/notes.toml", "\"The notes of a test\"", &format!("'''{TEXT}'''"));
    let variables = format!("NOTE = '''{TEXT}'''\nPLACES = '{{{{ prefix }}}}/a:{{{{ prefix }}}}'\nEMPTY = ''");
    workspace.append("recipes/notes.toml", &format!("[module.env]\n{variables}"));
    workspace.per_target("tuner").append("recipes/tuner.toml", "[package.target]\nfiles = [\"bin/tune\"]");
    let program = r#"printf '#!/bin/sh\necho %s\n' $GFX >tune; install -D tune "$DESTDIR$PREFIX/bin/tune""#;
    workspace.replace("recipes/tuner.toml", "echo host", &format!("{program}\necho host")).build(&[]);

    let unpacked = Unpacked::new(&workspace.out(), "multiarch");
    let (show, prefix) = ("printenv NOTE PLACES; tune", unpacked.prefix.display());
    let expected = format!("{TEXT}\n{prefix}/a:{prefix}\ngfx942");
    unpacked.run("bash", &format!("ROCKPKG_GFX=gfx942; . \"$prefix/env.sh\"; {show}")).ok().prints(&expected);
    let load = format!("module load amdrocm-tuner/7.14-gfx942; module load amdrocm-notes; {show}");
    for define in &commands {
        unpacked.run("bash", &format!("{define}; {load}")).ok().prints(&expected);
        unpacked.run("bash", &format!("{define}; module whatis amdrocm-notes")).ok().says(TEXT);
    }
    // Packages have the Tcl files alone.
    let as_packaged =
        r#"cp -a "$prefix" plain; find plain -name '*.lua' -delete; MODULEPATH=$PWD/plain/share/modulefiles"#;
    let expected = expected.replace(&prefix.to_string(), &format!("{}/plain", unpacked.home.path().display()));
    unpacked.run("bash", &format!("{as_packaged}; {}; {load}", commands[0])).ok().prints(&expected);

    write(workspace.path("recipes/notes.toml"), workspace.read("recipes/notes.toml").replace("NOTE =", "'A B' ="));
    workspace.run(["plan"]).exits(2).says("`A B` cannot name an environment variable");
}

/// A tarball of one series, whose library, program, Python module and manual page each tell the series.
fn series(version: &str) -> Unpacked {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.replace("arch-matrix.toml", "modulefiles = false\n", "").matrix("[output]\nformats = [\"tarball\"]");
    let (module, page) = (format!("print('{version}')"), format!(".TH series 1\n{version}\n"));
    workspace.prebuilt("tool", &[("lib/python/series.py", &module), ("share/man/man1/series.1", &page)]);
    let compile = r#"mkdir bin
        echo "const char *series(void) { return \"$1\"; }" | cc -x c - -shared -fPIC -o lib/libseries.so
        echo 'const char *series(void); int puts(const char *); int main(void) { puts(series()); }' |
            cc -x c - -Llib -lseries -Wl,--enable-new-dtags,-rpath,'$ORIGIN/../lib' -o bin/series"#;
    sh(compile).arg(version).current_dir(workspace.path("recipes/tool")).run().ok();
    workspace.prebuilt("notes", &[("share/notes.txt", "hello")]);
    workspace.replace("arch-matrix.toml", "7.14.0", &format!("{version}.0")).build(&[]);
    Unpacked::of(&workspace.published("stable/tarball", "*.tar.gz"))
}

#[test]
fn a_module_wins_over_another_series_and_offers_python_modules_and_manual_pages() {
    require!("cc", "man");
    let Some(commands) = module_commands() else { return };
    let (old, new) = (series("7.13"), series("7.14"));
    // Packages have the Tcl files alone.
    new.run("bash", r#"cp -a "$prefix" plain; find plain -name '*.lua' -delete"#).ok();
    let start = format!(
        r#"old='{}'
        show() {{ series; python3 -Bc 'import series'; tail -n 1 "$(man -w series)"; }}
        settings() {{ env | grep -E '^(PATH|LD_LIBRARY_PATH|PYTHONPATH|MANPATH)=.*[^:]' | sort; }}"#,
        old.prefix.display()
    );
    let tcl = "prefix=$PWD/plain; MODULEPATH=$prefix/share/modulefiles";
    for (define, place) in [(&commands[0], ":"), (&commands[0], tcl), (&commands[1], ":")] {
        let script = format!(
            r#"{start}; {define}; {place}
            before=$(settings)
            module load amdrocm-tool amdrocm-notes; show
            module unload amdrocm-notes; show
            manpath | grep -o /usr/share/man
            module unload amdrocm-tool; diff <(echo "$before") <(settings)
            . "$old/env.sh"; module load amdrocm-tool; show
            module unload amdrocm-tool; show
            export LD_LIBRARY_PATH=$old/lib:$prefix/lib; module load amdrocm-tool; series"#
        );
        let [old, new_series] = ["7.13\n", "7.14\n"].map(|line| line.repeat(3));
        new.run("bash", &script).ok().prints(&format!("{new_series}{new_series}/usr/share/man\n{new_series}{old}7.14"));
    }
}

#[test]
fn a_prefix_without_python_modules_or_manual_pages_sets_no_path_for_them() {
    let Some(commands) = module_commands() else { return };
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    workspace.replace("arch-matrix.toml", "modulefiles = false\n", "").matrix("[output]\nformats = [\"tarball\"]");
    // The modules of an interpreter in the prefix are not for another.
    let own = [("lib/python3.9/os.py", ""), ("lib/python3.9/site-packages/own.py", "")];
    workspace.prebuilt("tool", &own).build(&[]);
    let bare = Unpacked::of(&workspace.published("stable/tarball", "*.tar.gz"));
    workspace.file("recipes/tool/lib64/python3.11/site-packages/binding.py", "").build(&["--out", "other"]);
    let bound = Unpacked::new(&workspace.path("other"), "gfx942");
    let loads = commands.map(|define| format!("{define}; module load amdrocm-tool"));
    for load in loads.iter().map(String::as_str).chain([r#". "$prefix/env.sh""#]) {
        let script = format!(r#"{load}; echo "${{PYTHONPATH-none}} ${{MANPATH-none}}""#);
        bare.run("bash", &script).ok().prints("none none");
        bound
            .run("bash", &script)
            .ok()
            .prints(&format!("{}/lib64/python3.11/site-packages none", bound.prefix.display()));
    }
}
