//! What a release recorded runs only if the user gives the same.

use crate::harness::{Execute, Run, Workspace, binary, scratch, sh};

fn with_flavour() -> Workspace {
    let workspace = Workspace::with_matrix(&["gfx942"], &["debian12"]);
    let build = "system = \"script\"\nrun = 'echo >$DESTDIR$PREFIX/flavour.txt {{ flavour }}'";
    workspace.local_recipe("tool", build).matrix("[vars]\nflavour = \"plain\"\n[output]\nformats = [\"deb\"]");
    workspace
}

/// Adds the flags that a refusal printed, through a shell.
fn paste(workspace: &Workspace, refusal: &Run) -> Run {
    let flags = refusal.stderr.lines().last().unwrap();
    sh(&format!("\"$1\" verify --rebuild --json {flags}")).arg(binary()).current_dir(workspace.root()).run()
}

#[test]
fn a_recorded_variable_reaches_no_shell_until_the_user_gives_it_too() {
    let (publisher, reader, outside) = (with_flavour(), with_flavour(), scratch());
    let marker = outside.path().join("marker");
    let value = format!("x; touch '{}'", marker.display());
    publisher.build(&["--var", &format!("flavour={value}")]);
    fs_err::remove_file(&marker).unwrap();
    crate::harness::tree::copy(&publisher.out(), &reader.out());

    let refusal = reader.keyless().args(["verify", "--rebuild"]).run();
    assert!(!marker.exists(), "{refusal}");
    let refusal = refusal.exits(2).says("7.14.0-1 was built with variables or recipes that neither");
    reader.run(["verify", "--rebuild", "--var", "flavour=x"]).exits(2).says("--var 'flavour=x; touch");
    assert!(!marker.exists());

    let run = paste(&reader, &refusal).ok().stderr_has("7.14.0-1 was built with --var 'flavour=x; touch");
    run.json_is("/rebuild/recorded/0/vars/flavour", &*value).json_is("/rebuild/packages/0/result", "identical");
    assert!(marker.exists());
    reader.replace("arch-matrix.toml", "\"plain\"", &format!("{value:?}"));
    reader.run(["verify", "--rebuild"]).ok().says("2 identical");
}

#[test]
fn a_recorded_folder_of_recipes_is_the_publishers_choice_too_and_each_channel_gets_its_own() {
    let workspace = with_flavour();
    crate::harness::tree::copy(&workspace.path("recipes"), &workspace.path("other recipes"));
    workspace.replace("other recipes/tool.toml", "flavour.txt", "other.txt");
    workspace.build(&["--recipes", "other recipes"]);
    workspace.run(["verify", "--rebuild"]).exits(2).says("--recipes './other recipes'");

    workspace.build(&["--channel", "nightly", "--var", "flavour=hot"]);
    workspace.build(&["--rc", "1", "--var", "flavour=mild"]);
    let refusal = workspace.run(["verify", "--rebuild", "--var", "flavour=hot"]).exits(2);
    paste(&workspace, &refusal).ok().json_is("/rebuild/packages/5/result", "identical");
}
