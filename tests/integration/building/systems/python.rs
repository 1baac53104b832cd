//! The system `python`.

use std::process::Command;

use crate::building::python_index::Index;
use crate::building::support::{assert_nothing_published, contents, materials, names, tool, workspace};
use crate::harness::{Client, Execute, Manager, PREFIX, Workspace, require, sh};

const PYTHON_PROJECT: &str = r#"[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "greeter"
version = "1.0"
scripts = { greet = "greeter:main" }
"#;

#[test]
fn python_installs_a_project_or_its_wheel_with_scripts_that_run_from_any_prefix() {
    require!("/usr/bin/pip3");
    let workspace = workspace();
    workspace.file("recipes/code/pyproject.toml", PYTHON_PROJECT);
    workspace.file("recipes/code/greeter.py", "def main():\n    print('hello')\n");
    let greets = |workspace: &Workspace, release: &str| {
        workspace.command().args(["build", "--release", release]).env("PATH", "/usr/bin:/bin").run().ok();
        Command::new(contents(workspace, "tool7.14").join("bin/greet")).env("PATH", "/usr/bin:/bin").run().ok()
    };
    tool(&workspace, "path = \"code\"", "system = \"python\"");
    greets(&workspace, "1").prints("hello");

    workspace.replace("recipes/code/greeter.py", "hello", "hello from a wheel");
    let make_wheel = "/usr/bin/python3 -m pip wheel --no-index --no-deps --no-build-isolation --no-cache-dir ./code";
    sh(make_wheel).current_dir(workspace.path("recipes")).run().ok();
    tool(&workspace, "path = \"greeter-1.0-py3-none-any.whl\"", "system = \"python\"");
    greets(&workspace, "2").prints("hello from a wheel");
}

const WITH_DATA: &str = r#"from setuptools import setup
setup(name="greeter", version="1.0", py_modules=["greeter"], python_requires=">=3.8",
    install_requires=["words[loud]>=1", "never; python_version < '3'"],
    entry_points={"console_scripts": ["greet = greeter:main"]},
    data_files=[("share/man/man1", ["greet.1"]), ("etc", ["greet.conf"])])
"#;

#[test]
fn a_tool_with_dependencies_and_data_files_runs_once_installed() {
    require!("root", "apt-get", "/usr/bin/pip3");
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12", "rhel9"]);
    workspace.matrix("[output]\nformats = [\"deb\", \"rpm\"]");
    let index = Index::start();
    let loud = "Provides-Extra: loud\nRequires-Dist: shout; extra == 'loud'";
    index.wheel("words", "1.0", loud, "WORD = 'old'");
    let words = index.wheel("words", "1.5", loud, "WORD = 'hello'");
    let shout = index.wheel("shout", "2.0", "", "shout = str.upper");
    workspace.local_recipe("tool", "system = \"python\"").file("recipes/tool/setup.py", WITH_DATA);
    workspace.file("recipes/tool/greet.1", ".TH GREET 1\n").file("recipes/tool/greet.conf", "");
    workspace.file("recipes/tool/greeter.py", "import shout, words\ndef main():\n    print(shout.shout(words.WORD))\n");

    let line = format!("{{ name = \"words[loud]==1.5\", sha256 = \"{words}\" }},");
    index.build(&workspace).exits(2).says("greeter requires `words[loud]>=1`").says(&line).never_says("never");
    assert_nothing_published(&workspace);
    workspace.append("recipes/tool.toml", &format!("[build.python]\ndependencies = [{line} \"shout\"]"));
    let line = format!("{{ name = \"shout==2.0\", sha256 = \"{shout}\" }},");
    index.build(&workspace).exits(2).says("`shout` needs `sha256`").says(&line);
    workspace.replace("recipes/tool.toml", "\"shout\"", &line);
    index.build(&workspace).ok();

    let files = names(&contents(&workspace, "tool7.14"));
    for path in ["etc/greet.conf", "share/man/man1/greet.1", "lib/python/words.py"] {
        assert!(files.iter().any(|name| name == path), "{files:?}");
    }
    assert!(materials(&workspace).contains("pkg:pypi/words@1.5"));
    let rpm = workspace.published("stable/rhel9", "amdrocm-tool7.14-7*.rpm");
    sh("rpm -qp --requires \"$1\"").arg(rpm).run().ok().stdout_has("python3 >= 3.8");

    let client = Client::new(Manager::Apt).with(&workspace.out(), "stable");
    client.install(&["amdrocm-tool"]).ok();
    let greeted = client.sh(&format!("PYTHONVERBOSE=1 {PREFIX}/bin/greet")).ok().prints("HELLO");
    greeted.stderr_has(&format!("code object from '{PREFIX}/lib/python/__pycache__/words.cpython-"));
    client.remove(&["amdrocm-tool"]).ok();
    client.assert_clean();
}

#[test]
fn a_dependency_may_come_from_another_recipe_or_from_the_distro() {
    require!("/usr/bin/pip3");
    let (workspace, index) = (workspace(), Index::start());
    let recipe = |name: &str, requires: &str, more: &str| {
        let sha256 = index.wheel(name, "1.0", requires, "");
        let head =
            format!("summary = \"A tool\"\nlicense = \"MIT\"\n[source]\npypi = \"{name}\"\nsha256 = \"{sha256}\"");
        workspace.recipe(name, &format!("{head}\n[build]\nsystem = \"python\"\n{more}\n"));
    };
    recipe("words", "", "");
    let more = "needs = [\"words\"]\n[package]\nexternal = [\"python3-yaml\"]";
    recipe("tool", "Requires-Dist: words\nRequires-Dist: PyYAML", more);
    index.build(&workspace).ok().says("write provided = [\"pyyaml\"]");
    let deb = workspace.published("stable/debian12", "amdrocm-tool7.14_*.deb");
    let depends = Command::new("dpkg-deb").arg("-f").arg(deb).arg("Depends").run().ok();
    depends.stdout_has("amdrocm-words7.14 (= 7.14.0-1)").stdout_has("python3-yaml");
    assert!(!contents(&workspace, "tool7.14").join("lib/python/words.py").exists());
}

#[test]
fn a_missing_backend_is_named_and_is_then_used_but_not_packed() {
    require!("/usr/bin/pip3");
    let (workspace, index) = (workspace(), Index::start());
    let sha256 = index.wheel("backend", "1.0", "", "from setuptools.build_meta import *");
    workspace.local_recipe("tool", "system = \"python\"").file("recipes/tool/greeter.py", "");
    let project = PYTHON_PROJECT.replace("setuptools.build_meta", "backend").replace("setuptools", "backend");
    workspace.file("recipes/tool/pyproject.toml", project);
    let line = format!("{{ name = \"backend==1.0\", sha256 = \"{sha256}\" }},");
    index.build(&workspace).exits(2).says("`build-dependencies`").says(&line);
    index.build(workspace.append("recipes/tool.toml", &format!("[build.python]\nbuild-dependencies = [{line}]"))).ok();
    let files = names(&contents(&workspace, "tool7.14"));
    assert!(files.contains(&"bin/greet".into()) && !files.iter().any(|name| name.contains("backend")), "{files:?}");
}
