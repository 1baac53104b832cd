//! The source keeps the layout rules of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::checkout;
use crate::harness::tree;

/// The segments of a Rust path. A module's are counted from the crate's root.
type Segments = Vec<String>;

struct Module {
    file: PathBuf,
    /// The code before and in its inline tests, without comment lines.
    code: String,
    tests: String,
}

struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    fn read() -> Self {
        let module = |file: PathBuf| {
            let text = fs_err::read_to_string(&file).unwrap();
            let text: String = text.split_inclusive('\n').filter(|line| !line.trim().starts_with("//")).collect();
            let text = text.replace("pub(in crate::", "pub(in ");
            let (code, tests) = text.split_once("#[cfg(test)]\nmod tests").unwrap_or((&text, ""));
            let stem = file.strip_prefix(checkout("src")).unwrap().with_extension("");
            let name = stem.iter().map(|part| part.to_str().unwrap().to_owned());
            let name = name.filter(|part| part != "mod" && part != "main").collect();
            (name, Module { file: relative(&file), code: code.into(), tests: tests.into() })
        };
        Self(tree::find(&checkout("src"), "*.rs").into_iter().map(module).collect())
    }

    /// The module that defines what `path` names in the module `from`.
    fn resolve(&self, from: &[String], path: &[String]) -> Segments {
        let mut at = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            let is_child = self.0.contains_key(&child);
            match name.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                // A re-exported function may have the name of its module.
                _ if is_child && index + 1 < path.len() => at = child,
                _ => match self.re_export(&at, name) {
                    Some(original) => at = self.resolve(&at, &original),
                    None if is_child => at = child,
                    None => break,
                },
            }
        }
        at
    }

    fn re_export(&self, module: &[String], name: &String) -> Option<Segments> {
        let statements = self.0.get(module)?.code.split("pub use ").skip(1);
        statements.flat_map(|mut rest| use_tree(&mut rest)).find(|path| path.last() == Some(name))
    }

    /// The other modules that `code` names, in `use` lines or inline.
    fn named_in(&self, module: &[String], code: &str) -> BTreeSet<Segments> {
        let starts = ["crate::", "super::", "self::"].into_iter().flat_map(|word| code.match_indices(word));
        let starts = starts.filter(|(at, _)| !code[..*at].ends_with(|c| is_in_name(c) || c == ':'));
        let paths = starts.flat_map(|(at, _)| use_tree(&mut &code[at..]));
        paths.map(|path| self.resolve(module, &path)).filter(|other| other != module).collect()
    }

    /// What a module imports outside its tests. A `mod` line counts as an import.
    fn imports(&self, module: &Segments) -> BTreeSet<Segments> {
        let children = self.0.keys().filter(|other| other.split_last().is_some_and(|(_, parent)| parent == module));
        self.named_in(module, &self.0[module].code).into_iter().chain(children.cloned()).collect()
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Takes `a::{b, c::d}` from the start of `rest`, and returns `a::b` and `a::c::d`.
fn use_tree(rest: &mut &str) -> Vec<Segments> {
    if let Some(inside) = rest.strip_prefix('{') {
        let mut paths = Vec::new();
        *rest = inside.trim_start();
        while !rest.starts_with('}') {
            paths.extend(use_tree(rest));
            *rest = rest[rest.find([',', '}']).unwrap()..].trim_start_matches(',').trim_start();
        }
        *rest = &rest[1..];
        return paths;
    }
    let (name, after) = rest.split_at(rest.find(|c| !is_in_name(c)).unwrap_or(rest.len()));
    *rest = after.strip_prefix("::").unwrap_or(after);
    let tails = if after.starts_with("::") { use_tree(rest) } else { vec![Vec::new()] };
    tails.into_iter().map(|tail| [vec![name.to_owned()], tail].concat()).collect()
}

fn relative(file: &Path) -> PathBuf {
    file.strip_prefix(checkout("")).unwrap().into()
}

#[track_caller]
fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems = Vec::from_iter(problems);
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn each_module_imports_only_those_above_it_in_the_table() {
    let table = fs_err::read_to_string(checkout("docs/architecture.md")).unwrap();
    let rows = table.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once("/` |")?.0));
    let order: Vec<&str> = rows.filter(|name| *name != "src").chain(["properties"]).collect();
    let source = Crate::read();
    let layers: BTreeSet<&str> = source.0.keys().filter_map(|name| name.first()).map(String::as_str).collect();
    assert_eq!(layers, order.iter().copied().collect());

    let rank = |module: &Segments| order.iter().position(|layer| module.first().is_some_and(|top| top == layer));
    let mut upward = Vec::new();
    for (name, module) in source.0.iter().filter(|(name, _)| !name.is_empty()) {
        let of_tests = source.named_in(&[&name[..], &["tests".into()]].concat(), &module.tests);
        for other in source.imports(name).union(&of_tests).filter(|other| rank(other) > rank(name)) {
            upward.push(format!("{} imports {}", module.file.display(), other.join("::")));
        }
    }
    assert_none(upward);
}

#[test]
fn no_files_import_each_other() {
    let source = Crate::read();
    let imports: BTreeMap<_, _> = source.0.keys().map(|name| (name, source.imports(name))).collect();
    let reachable = |start| {
        let (mut seen, mut left) = (BTreeSet::new(), vec![start]);
        while let Some(next) = left.pop() {
            left.extend(imports[next].iter().filter(|other| seen.insert(*other)));
        }
        (start, seen)
    };
    let reachable: BTreeMap<&Segments, _> = source.0.keys().map(reachable).collect();
    let circles = reachable.iter().map(|(name, others)| {
        let circle = others.iter().filter(|other| reachable[**other].contains(name));
        circle.map(|other| source.0[*other].file.to_str().unwrap()).collect::<Vec<_>>().join(", ")
    });
    assert_none(circles.filter(|circle| !circle.is_empty()).collect::<BTreeSet<_>>());
}

#[test]
fn no_folder_has_more_than_12_source_files() {
    let mut counts = BTreeMap::<PathBuf, usize>::new();
    for file in ["src", "tests"].into_iter().flat_map(|top| tree::find(&checkout(top), "*.rs")) {
        *counts.entry(relative(file.parent().unwrap())).or_default() += 1;
    }
    let crowded = counts.iter().filter(|(_, count)| **count > 12);
    assert_none(crowded.map(|(folder, count)| format!("{} has {count}", folder.display())));
}

#[test]
fn only_one_file_spells_the_cpu_architecture() {
    let files = ["src", "templates"].into_iter().flat_map(|top| tree::find(&checkout(top), "*"));
    let mut spelled = Vec::new();
    for file in files.filter(|file| file.is_file()) {
        let (name, text) = (relative(&file), String::from_utf8_lossy(&fs_err::read(&file).unwrap()).to_lowercase());
        if !name.ends_with("cpu_arch.rs") && !name.starts_with("src/properties") {
            let words = ["x86_64", "x86-64", "amd64", "linux-64"].into_iter().filter(|word| text.contains(word));
            spelled.extend(words.map(|word| format!("{} spells {word}; use `CpuArch::NATIVE`", name.display())));
        }
    }
    assert_none(spelled);
}
