//! The words of `--gfx`, `--gpu` and `--distro`, which mean the same in every command.

use std::collections::BTreeMap;

use crate::model::{Error, Result, Target, wording};
use crate::workspace::Gpu;

/// The words of one flag, in lower case.
#[derive(Clone, Default)]
pub struct Words {
    /// Without `all`.
    pub named: Vec<String>,
    pub has_all: bool,
}

impl Words {
    /// Ignores stray commas. An empty value is refused: it is probably an unset shell variable, and must not mean
    /// "all".
    pub fn parse(flag: &str, values: &[String]) -> Result<Self> {
        let mut words = Self::default();
        for value in values {
            let mut found = value.split(',').map(str::trim).filter(|word| !word.is_empty()).peekable();
            if found.peek().is_none() {
                return Err(
                    Error::input(format!("`{flag}` names nothing")).help("give a name or `all`, or leave the flag out")
                );
            }
            words.named.extend(found.map(str::to_lowercase));
        }
        words.has_all = words.named.iter().any(|word| word == "all");
        words.named.retain(|word| word != "all");
        Ok(words)
    }

    pub fn is_absent(&self) -> bool {
        self.named.is_empty() && !self.has_all
    }

    pub fn takes_all(&self) -> bool {
        self.named.is_empty() || self.has_all
    }
}

/// A word of `--gfx` or `--gpu`, with what it stands for.
#[derive(Clone)]
pub enum TargetWord {
    /// A target, on every distro.
    Gfx(Target),
    /// A word of `--gpu` and the GPUs that it names. It selects their targets on the distros that support them.
    Gpu(String, Vec<Gpu>),
}

impl TargetWord {
    /// A distro of `None` stands for tarballs and wheels, which are for no one distro.
    pub fn takes(&self, distro: Option<&str>, target: Target) -> bool {
        match self {
            Self::Gfx(own) => *own == target,
            Self::Gpu(_, gpus) => gpus.iter().any(|gpu| gpu.target == target && supports(gpu, distro)),
        }
    }
}

fn supports(gpu: &Gpu, distro: Option<&str>) -> bool {
    distro.is_none_or(|id| gpu.distros.contains(id))
}

impl std::fmt::Display for TargetWord {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Gfx(target) => target.fmt(f),
            Self::Gpu(word, _) => write!(f, "`--gpu {word}`"),
        }
    }
}

/// What `--gfx` and `--gpu` select together.
#[derive(Clone)]
pub struct Targets {
    pub words: Vec<TargetWord>,
    pub takes_all: bool,
}

impl Targets {
    /// `unknown_gpu` makes the error for a word that names none of the `known`.
    pub fn new(
        gfx: &Words,
        gpus: &Words,
        known: &BTreeMap<String, Gpu>,
        target: impl Fn(&str) -> Result<Target>,
        unknown_gpu: impl Fn(&str) -> Error,
    ) -> Result<Self> {
        let mut words = gfx.named.iter().map(|word| target(word).map(TargetWord::Gfx)).collect::<Result<Vec<_>>>()?;
        for word in gpus.named.iter().map(String::as_str).chain(gpus.has_all.then_some("all")) {
            let fitting = known.iter().filter(|(id, gpu)| word == "all" || *id == word || gpu.family == word);
            let fitting: Vec<Gpu> = fitting.map(|(_, gpu)| gpu.clone()).collect();
            if fitting.is_empty() {
                return Err(unknown_gpu(word));
            }
            words.push(TargetWord::Gpu(word.into(), fitting));
        }
        Ok(Self { takes_all: gfx.has_all || words.is_empty(), words })
    }

    pub fn takes(&self, distro: Option<&str>, target: Target) -> bool {
        self.takes_all || self.words.iter().any(|word| word.takes(distro, target))
    }

    /// Whether any target is selected on this distro.
    pub fn reaches(&self, distro: Option<&str>) -> bool {
        let reaches = |word: &TargetWord| match word {
            TargetWord::Gfx(_) => true,
            TargetWord::Gpu(_, gpus) => gpus.iter().any(|gpu| supports(gpu, distro)),
        };
        self.takes_all || self.words.iter().any(reaches)
    }
}

/// For an empty selection: a hint that names the distros that support the first selected GPU.
pub fn support_hint<'a>(words: impl IntoIterator<Item = &'a TargetWord>) -> Option<String> {
    words.into_iter().find_map(|word| {
        let TargetWord::Gpu(_, gpus) = word else { return None };
        let Gpu { name, distros, target, .. } = gpus.first()?;
        let distros = wording::list(distros, ", ");
        Some(format!("{name} is supported on {distros}; `--gfx {target}` selects its target on any distro"))
    })
}
