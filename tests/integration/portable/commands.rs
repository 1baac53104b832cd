//! The programs of `bin` as commands of a virtual environment.

use std::os::unix::fs::symlink;

use super::python::{self, Installer, Venv, stable, wheels_only};
use crate::harness::{Execute, Workspace, scratch, sh};

/// Builds a wheel of programs that print their names and arguments.
fn with_programs(names: &[&str]) -> Workspace {
    let workspace = wheels_only();
    let make = r#"mkdir -p recipes/kit/bin; cd recipes/kit/bin
        for name; do printf '#!/bin/sh\necho "${0##*/} <$1> $#"; exit 7\n' >"$name"; chmod +x "$name"; done"#;
    sh(make).args(names).current_dir(workspace.root()).run().ok();
    workspace.prebuilt("kit", &[]).build(&[]);
    workspace
}

#[test]
fn a_name_that_no_entry_point_can_have_is_a_command_too() {
    if !python::is_available() {
        return;
    }
    let names = ["plain", "amdclang++", "g++-14", "wrf.exe", "run-script.pyw"];
    let workspace = with_programs(&names);
    for installer in [Installer::Pip, Installer::Uv] {
        let venv = Venv::named(installer, "my env");
        let empty = venv.listing();
        venv.install(&stable(&workspace), &["amdrocm-kit"]).ok();
        let elsewhere = scratch();
        for name in names {
            venv.program(name).args(["a  b", ""]).run().exits(7).prints(&format!("{name} <a  b> 2"));
            // As pipx and `uv tool` link commands.
            symlink(venv.program(name).get_program(), elsewhere.path().join(name)).unwrap();
            sh(r#"PATH=$PWD; "$1" c"#)
                .arg(name)
                .current_dir(elsewhere.path())
                .run()
                .exits(7)
                .prints(&format!("{name} <c> 1"));
        }
        venv.uninstall(&["amdrocm-kit", "amdrocm"]);
        venv.assert_is(&empty);
    }
}

#[test]
fn the_environments_own_commands_stay_its_own() {
    if !python::is_available() {
        return;
    }
    let reserved = [
        "python",
        "Python",
        "python3",
        "python3.11",
        "python3.13t",
        "python.exe",
        "python.py",
        "pythonw",
        "pypy3",
        "graalpy",
        "pip",
        "pip3",
        "activate",
        "activate.csh",
        "activate_this.py",
    ];
    let ordinary = ["python3-config", "python3.11-config", "pip2pi", "pipeline", "activated"];
    let workspace = with_programs(&[&reserved[..], &ordinary].concat());
    for installer in [Installer::Pip, Installer::Uv] {
        let venv = Venv::new(installer);
        let commands = || reserved.map(|name| fs_err::read(venv.program(name).get_program()).ok());
        let before = commands();
        venv.install(&stable(&workspace), &["amdrocm-kit"]).ok();
        assert!(commands() == before, "one of {reserved:?} was made or replaced");
        let bin = venv.prefix("amdrocm_sdk").join("bin");
        assert!(reserved.iter().all(|name| bin.join(name).is_file()));
        for name in ordinary {
            venv.program(name).run().exits(7).prints(&format!("{name} <> 0"));
        }
    }
}
