//! What a user writes stays text, in every file that a package manager or pip reads.

use crate::harness::{Client, Execute, Manager, Workspace, require, scratch, sh, with_each_manager};

with_each_manager!(words_a_prefix_and_a_folder_of_odd_signs_arrive_as_written);

const TEXT: &str = r#"a "b" 'c' $HOME $(pwd) `pwd` %{name} %% <b>&amp; ]]> \n # é"#;
const PREFIX: &str = r#"/opt/it's "a" $HOME `pwd` %s [é]* & \n"#;
const FILE: &str = r#"a b's $(pwd) "c" * %s \t"#;

fn workspace(distro: &str, formats: &str) -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], &[distro]);
    let product = format!("prefix = '''{PREFIX}'''\nvendor = '''{TEXT}'''\nmaintainer = '''{TEXT} <a@example.org>'''");
    let usual = "prefix = \"/opt/rocm/core-{{ series }}\"\nmaintainer = \"Test <test@example.org>\"";
    workspace.replace("arch-matrix.toml", usual, &product).matrix(&format!("[output]\nformats = [{formats}]"));
    let head = format!(
        "summary = '''{TEXT}'''\nlicense = '''{TEXT}'''\n\
         description = '''{TEXT}\n.\n\nRequires-Dist: absent\u{2028}Depends: absent\n%post'''"
    );
    let rules =
        "[package]\nconfig = [\"etc/*\"]\n[package.target]\nfiles = [\"own/*\"]\n[audit]\nallow = [\"gpu-code\"]";
    let build = "[source]\npath = \"odd\"\n[build]\nsystem = \"prebuilt\"\nper-target = true";
    workspace.recipe("odd", &format!("{head}\n{build}\n{rules}"));
    workspace.file(format!("recipes/odd/own/{FILE}"), "switched").file(format!("recipes/odd/etc/{FILE}"), "setting");
    workspace.symlink(format!("recipes/odd/{FILE}"), "etc");
    workspace
}

fn words_a_prefix_and_a_folder_of_odd_signs_arrive_as_written(manager: Manager) {
    let workspace = workspace(manager.distro(), "\"deb\", \"rpm\"");
    let out = workspace.path("it's $releasever #1; 100% é");
    workspace.build(&["--out", out.to_str().unwrap()]);

    let client = Client::new(manager).with(&out, "stable");
    // Before the install, these come from the index.
    let name = "amdrocm-odd7.14-gfx942";
    let shown = match manager {
        Manager::Apt => client.run(&["apt-cache", "show", name]).says(&format!("Maintainer: {TEXT}")),
        Manager::Dnf => client.manage(&["repoquery", "--qf", "Vendor: %{vendor} %{description}", name]),
        Manager::Zypper => client.run(&["env", "LC_ALL=C.UTF-8", "zypper", "info", name]),
    };
    shown.ok().says(&format!("{TEXT} ."));
    client.install(&[name]).ok();
    let paths = [format!("{PREFIX}/own/{FILE}"), format!("{PREFIX}/{FILE}/{FILE}")];
    client.run(&["cat", &paths[0], &paths[1]]).ok().prints("switchedsetting");
    if manager == Manager::Apt {
        client.manage(&["autoremove", "--purge", name]).ok();
    } else {
        client.run(&["rpm", "-q", "--qf", "%{LICENSE}|%{VENDOR}", name]).prints(&format!("{TEXT}|{TEXT}"));
        client.remove(&[name]).ok();
    }
    client.assert_clean();
}

#[test]
fn pip_and_yaml_read_the_words_and_the_prefix_as_written() {
    require!("/usr/bin/pip3");
    let (workspace, folder) = (workspace("debian12", "\"wheel\", \"tarball\""), scratch());
    workspace.build(&[]);
    let script = r#"/usr/bin/pip3 --isolated install --quiet --no-compile --target . --index-url "file://$1/whl" amdrocm-odd
        /usr/bin/python3 -c "$2""#;
    let show = "import importlib.metadata as m; d = m.distribution('amdrocm-odd')\n\
        print(d.metadata['Summary'], d.metadata['License'], d.requires, all(f.locate().is_file() for f in d.files), sep='|')";
    let run = sh(script).arg(workspace.out().join("stable")).arg(show).current_dir(folder.path()).run().ok();
    run.says(TEXT).says(&format!("|{TEXT}|['amdrocm==7.14.0']|True"));

    let externals = workspace.read("repo-out/stable/spack/gfx942/packages.yaml");
    // A JSON string is one in YAML too.
    assert_eq!(serde_json::from_str::<String>(externals.split_once("prefix:").unwrap().1).unwrap(), PREFIX);
}
