//! The README's and the tutorial's commands, run as they stand in the Markdown.

use crate::harness::{Client, Manager, Run, binary, checkout, require};

/// Each fenced block's language and content, after the text that leads up to it.
fn blocks(document: &str) -> Vec<[String; 3]> {
    let text = fs_err::read_to_string(checkout(document)).unwrap();
    let parts: Vec<&str> = text.split("```").collect();
    let block = |pair: &[&str]| pair[1].split_once('\n').map(|(kind, body)| [pair[0], kind, body].map(String::from));
    parts.chunks_exact(2).filter_map(block).collect()
}

/// In one shell on a throwaway machine that has `rockpkg`. The reader is root there already, and says yes.
fn types(client: &Client, script: &str) -> Run {
    let (program, reader) =
        (binary(), r#"sudo() { yes | "$@"; }; PATH=$1:$PATH; mkdir -p /tmp/reader; cd /tmp/reader"#);
    let folder = program.parent().unwrap();
    client.share(folder);
    client.run(&["sh", "-ec", &format!("{reader}\n{script}"), "sh", folder.to_str().unwrap()])
}

#[test]
fn the_readmes_walk_through_ends_with_a_stable_release_that_installs() {
    require!("root", "apt-get", "clang", "cmake", "cc");
    let (client, blocks) = (Client::new(Manager::Apt), blocks("README.md"));
    let block = |start: &str| blocks.iter().map(|[.., body]| body).find(|body| body.starts_with(start)).unwrap();
    let built = types(&client, block("rockpkg init")).ok().says("not AMD's libraries");

    let printed = built.stdout.split_once("Install on debian12:\n").unwrap().1;
    let add = printed.split_once("sudo apt install amdrocm").unwrap().0.replace("staging", "stable");
    types(&client, &format!("{add}{}", block("sudo apt install"))).ok();
    assert_eq!(client.installed("amdrocm")["amdrocm-hpc-sdk7.14-gfx942"], "7.14.0-1");
}

#[test]
fn the_tutorial_packages_installs_mends_upgrades_and_removes_a_library() {
    require!("root", "apt-get", "clang", "cmake", "cc");
    let step = |[lead, kind, body]: &[String; 3]| match lead.trim_end().strip_suffix("`:") {
        _ if kind == "sh" => Some(body.replace("    # fails\n", " 2>&1 && exit 9\n")),
        Some(lead) => Some(format!("cat >{} <<'END'\n{body}END\n", lead.rsplit('`').next().unwrap())),
        None => None,
    };
    let script: String = blocks("docs/tutorial.md").iter().filter_map(step).collect();
    let client = Client::new(Manager::Apt);
    let run = types(&client, &script).ok().never_says("development key");
    for promised in script.lines().filter_map(|line| Some(line.split_once("  # ")?.1)) {
        assert!(run.lines().iter().any(|line| line.ends_with(promised)), "expected {promised:?}\n{run}");
    }
    // The failure that the page shows is the one that the reader gets.
    let blocks = blocks("docs/tutorial.md");
    let shown = blocks.iter().find(|[_, kind, _]| kind == "text").unwrap()[2].split(['\n', '…']);
    let run = shown.fold(run, |run, part| run.stdout_has(part));
    run.says("y = 7").says("1.0.0-2");
    assert!(client.installed("acme").is_empty());
    client.assert_clean();
}
