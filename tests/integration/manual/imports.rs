//! The source is layered as `docs/architecture.md` says.

use std::collections::BTreeSet;

use crate::checkout;
use crate::harness::tree;

#[test]
fn each_module_imports_only_those_above_it_in_the_table() {
    let table = fs_err::read_to_string(checkout("docs/architecture.md")).unwrap();
    let rows = table.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once("/` |")?.0));
    let order: Vec<&str> = rows.filter(|name| *name != "src").collect();
    let main = fs_err::read_to_string(checkout("src/main.rs")).unwrap().replace("#[cfg(test)]\nmod", "");
    let declared = main.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    assert_eq!(declared.collect::<BTreeSet<_>>(), order.iter().copied().collect());

    for (rank, module) in order.iter().enumerate() {
        let folder = checkout("src").join(module);
        for file in tree::find(&folder, "*.rs") {
            let text = fs_err::read_to_string(&file).unwrap();
            let depth = file.strip_prefix(&folder).unwrap().iter().count() + usize::from(!file.ends_with("mod.rs"));
            // A `super` in an inline module of tests climbs one step less.
            let outside_tests = text.split("#[cfg(test)]").next().unwrap();
            assert!(!outside_tests.contains(&"super::".repeat(depth)), "{file:?} leaves its module by `super`");
            for rest in text.split("crate::").skip(1) {
                let name = rest.split(|c: char| !c.is_ascii_lowercase()).next().unwrap();
                assert!(order[..=rank].contains(&name), "{file:?} imports crate::{}", rest.lines().next().unwrap());
            }
        }
    }
}
