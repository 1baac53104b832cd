//! Random packages with every kind of dependency. Each seed's names are its own, so one repository can hold many seeds.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::upstream::Package;

const NAMES: usize = 12;
/// The first so many names of each seed are the ones to mirror.
pub const CHOSEN: usize = 2;
const VERSIONS: [&str; 6] = ["1-1", "1-2", "2.0.0~rc1-1", "2.0.0-1", "3-1", "1:1-1"];

pub fn name(seed: u64, number: usize) -> String {
    format!("seed{seed}-p{number}")
}

struct Generator {
    random: StdRng,
    seed: u64,
    is_rpm: bool,
    /// Of each name.
    versions: Vec<Vec<&'static str>>,
    /// The number of the name whose package is being made.
    own: usize,
}

pub fn generate(seed: u64, is_rpm: bool) -> Vec<Package> {
    let mut random = StdRng::seed_from_u64(seed);
    let mut some_versions = || {
        let count = *[1, 1, 2, 3].choose(&mut random).unwrap();
        VERSIONS.choose_multiple(&mut random, count).copied().collect()
    };
    let versions: Vec<Vec<&str>> = (0..NAMES).map(|_| some_versions()).collect();
    let mut generator = Generator { random, seed, is_rpm, versions: versions.clone(), own: 0 };
    let mut packages = Vec::new();
    for (own, versions) in versions.into_iter().enumerate() {
        generator.own = own;
        let (everywhere, second) = if is_rpm { ("noarch", "i686") } else { ("all", "i386") };
        let choices: [&[Option<&str>]; 4] = [&[None], &[None], &[Some(everywhere)], &[None, Some(second)]];
        let arches = generator.pick(&choices);
        let multi_arch = generator.pick(&["no", "foreign", "allowed", if arches.len() > 1 { "same" } else { "no" }]);
        for version in versions {
            let fields = if is_rpm { generator.rpm_fields() } else { generator.deb_fields(multi_arch) };
            packages.extend(arches.iter().map(|arch| Package {
                name: name(seed, own),
                version: version.into(),
                arch: arch.map(String::from),
                fields: fields.clone(),
            }));
        }
    }
    packages
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        *items.choose(&mut self.random).unwrap()
    }

    fn percent(&mut self, chance: u32) -> bool {
        self.random.gen_ratio(chance, 100)
    }

    /// Mostly a later name, so that chains are long and circles few.
    fn other(&mut self) -> usize {
        let first = if self.own + 1 == NAMES || self.percent(5) { 0 } else { self.own + 1 };
        self.random.gen_range(first..NAMES)
    }

    fn shared(&mut self, kind: &str) -> String {
        format!("seed{}-{kind}{}", self.seed, self.random.gen_range(0..3))
    }

    fn path(&mut self) -> String {
        format!("/opt/{}/{}", self.pick(&["bin", "libexec"]), self.shared("f"))
    }

    fn versioned(&mut self, name: &str, versions: &[&str]) -> String {
        let (sign, version) = (self.pick(&["<", "<=", "=", "=", ">=", ">=", ">"]), self.pick(versions));
        let has_no_release = self.percent(30);
        match self.is_rpm {
            true if has_no_release => format!("{name} {sign} {}", version.split('-').next().unwrap()),
            true => format!("{name} {sign} {version}"),
            false => {
                format!("{name} ({} {version})", if ["<", ">"].contains(&sign) { sign.repeat(2) } else { sign.into() })
            }
        }
    }

    fn real(&mut self, suffix: &str) -> String {
        let other = self.other();
        let (name, versions) = (name(self.seed, other) + suffix, self.versions[other].clone());
        if self.percent(45) { self.versioned(&name, &versions) } else { name }
    }

    fn provided(&mut self) -> String {
        let name = self.shared("v");
        if self.percent(40) { self.versioned(&name, &VERSIONS) } else { name }
    }

    fn excluded(&mut self) -> String {
        if self.percent(80) { self.real("") } else { self.provided() }
    }

    fn plain(&mut self) -> String {
        match (self.random.gen_range(0..100), self.is_rpm) {
            (0..15, _) => self.provided(),
            // The client's distro has the first two, and nobody has the third.
            (15..22, true) => "glibc".into(),
            (15..22, false) => "libc6".into(),
            (22..26, _) => self.shared("missing"),
            (26..36, true) => self.path(),
            (36..41, true) => self.real("(x86-32)"),
            (26..32, false) => self.real(":any"),
            (32..35, false) => self.real(":i386"),
            _ => self.real(""),
        }
    }

    fn some(&mut self, most: usize, make: impl Fn(&mut Self) -> String) -> Vec<String> {
        (0..self.random.gen_range(0..=most)).map(|_| make(self)).collect()
    }

    /// Later names need less, or little could be installed.
    fn requirements(&mut self, make: impl Fn(&mut Self) -> String) -> Vec<String> {
        let mut all = self.some(if self.own < NAMES / 2 { 2 } else { 1 }, &make);
        all.extend((self.own < CHOSEN).then(|| make(self)));
        all
    }

    fn deb_fields(&mut self, multi_arch: &str) -> Vec<String> {
        let choices = |it: &mut Self| [vec![it.plain()], it.some(2, Self::plain)].concat().join(" | ");
        let provide = |it: &mut Self| match (it.shared("v"), it.percent(50)) {
            (name, true) => format!("{name} (= {})", it.pick(&VERSIONS)),
            (name, false) => name,
        };
        let lists = [
            ("Depends", self.requirements(choices)),
            ("Pre-Depends", Vec::from_iter(self.percent(10).then(|| choices(self)))),
            ("Recommends", self.some(1, choices)),
            ("Provides", self.some(1, provide)),
            ("Conflicts", Vec::from_iter(self.percent(20).then(|| self.excluded()))),
            ("Breaks", Vec::from_iter(self.percent(20).then(|| self.excluded()))),
            ("Multi-Arch", vec![multi_arch.into()]),
        ];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        lists.map(|(field, list)| format!("{field}: {}", list.join(", "))).collect()
    }

    /// rpm takes `if` only where all operands must hold, and `unless` only where one must.
    fn rich(&mut self, depth: usize, is_choice: bool) -> String {
        let conditional = if is_choice { "unless" } else { "if" };
        let operator = self.pick(&["", "", "", "or", "or", "and", conditional, conditional, "with", "without"]);
        let operand = |it: &mut Self, is_choice| it.rich(depth.saturating_sub(1), is_choice);
        match operator {
            _ if depth == 0 => self.plain(),
            "" => self.plain(),
            "or" | "and" => {
                format!("({} {operator} {})", operand(self, operator == "or"), operand(self, operator == "or"))
            }
            "with" | "without" if self.percent(50) => format!("({} {operator} {})", self.provided(), self.real("")),
            "with" | "without" => {
                let other = self.other();
                let (name, versions) = (name(self.seed, other), self.versions[other].clone());
                format!("({} {operator} {})", self.versioned(&name, &versions), self.versioned(&name, &VERSIONS))
            }
            _ => {
                let otherwise = if self.percent(50) { format!(" else {}", self.plain()) } else { String::new() };
                format!("({} {operator} {}{otherwise})", operand(self, is_choice), self.plain())
            }
        }
    }

    fn rpm_fields(&mut self) -> Vec<String> {
        let conflict = |it: &mut Self| match it.pick(&["", "", "and", "unless"]) {
            "" => it.excluded(),
            operator => format!("({} {operator} {})", it.excluded(), it.excluded()),
        };
        let lists = [
            ("Requires", self.requirements(|it| it.rich(2, false))),
            ("Requires(pre)", Vec::from_iter(self.percent(10).then(|| self.plain()))),
            ("Recommends", self.some(1, Self::plain)),
            ("Provides", self.some(1, Self::provided)),
            ("File", self.some(1, Self::path)),
            ("Conflicts", Vec::from_iter(self.percent(25).then(|| conflict(self)))),
            ("Obsoletes", Vec::from_iter(self.percent(12).then(|| self.real("")))),
        ];
        lists
            .into_iter()
            .flat_map(|(field, list)| list.into_iter().map(move |item| format!("{field}: {item}")))
            .collect()
    }
}
