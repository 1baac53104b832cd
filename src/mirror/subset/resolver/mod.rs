//! Finds what a part must hold for a client to install each chosen package from it.
//!
//! Chosen packages may conflict with each other, so each is resolved by itself and the part holds every solution.
//! We do not know what the base distro has: where a solution relies on it, the solutions that rely on less come too.

mod circles;
mod machine;
mod pool;
mod sat;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use machine::Machine;
pub use pool::{Package, Pool};
use sat::{Choice, Clauses, Formula, Variable};

/// How many solutions with different assumptions are tried for one package.
const MOST_BASES: usize = 16;

/// Says which packages a solution may hold.
pub type Allowed<'a> = &'a dyn Fn(Package) -> bool;

#[derive(Clone, Copy, PartialEq)]
enum Rules {
    /// apt looks at no other versions, unless it is told to.
    NewestVersions,
    AllVersions,
    /// For a package that upstream's packages alone cannot install. The base distro's may.
    NoConflicts,
}

#[derive(Clone, Copy)]
struct Attempt<'a, 'p> {
    machine: &'a Machine<'p>,
    rules: Rules,
    /// These are allowed whatever their version.
    roots: &'a BTreeSet<Package>,
    allowed: Allowed<'a>,
}

impl Formula for Attempt<'_, '_> {
    fn clauses(&self, variable: Variable) -> Rc<Clauses> {
        let clauses = self.machine.clauses(variable);
        match self.rules {
            Rules::NoConflicts => Rc::new(Clauses { needs: clauses.needs.clone(), forbids: Vec::new() }),
            _ => clauses,
        }
    }

    fn group(&self, variable: Variable) -> Variable {
        if self.rules == Rules::NoConflicts { variable } else { self.machine.newest(variable) }
    }

    fn is_allowed(&self, variable: Variable) -> bool {
        let is_in_sight = self.rules != Rules::NewestVersions || self.machine.newest(variable) == variable;
        !self.machine.is_package(variable) || self.roots.contains(&variable) || is_in_sight && (self.allowed)(variable)
    }
}

impl Attempt<'_, '_> {
    /// The variables of the client's favourite solution. With `avoid_assumptions`, also those of the solutions that it
    /// would go on to if the base distro lacked what they assume.
    fn solutions(&self, wish: Option<&Choice>, avoid_assumptions: bool) -> Option<BTreeSet<Variable>> {
        let needs: Vec<Choice> = self.roots.iter().map(|&root| vec![root]).chain(wish.cloned()).collect();
        let favourite = self.in_order(&mut needs.clone())?;
        let mut chosen = BTreeSet::from_iter(favourite.iter().copied());
        if avoid_assumptions {
            self.add_for_each_base(needs, favourite, &mut chosen);
        }
        Some(chosen)
    }

    /// Adds solutions until one holds on every base distro that has any: each differs from every earlier one in
    /// something that it assumes.
    fn add_for_each_base(&self, needs: Vec<Choice>, mut solution: Vec<Variable>, chosen: &mut BTreeSet<Variable>) {
        let mut narrowed = needs.clone();
        for _ in 0..MOST_BASES {
            let opposites = BTreeSet::from_iter(solution.iter().filter_map(|&it| self.machine.opposite(it)));
            if opposites.is_empty() {
                return;
            }
            narrowed.push(Vec::from_iter(opposites));
            let Some(next) = self.in_order(&mut narrowed) else { return };
            chosen.extend(&next);
            solution = next;
        }
        // Their number can double with each dependency, so not all are tried.
        self.add_for_barest_base(needs, chosen);
    }

    /// Adds solutions that do without as many assumptions as they can.
    fn add_for_barest_base(&self, mut needs: Vec<Choice>, chosen: &mut BTreeSet<Variable>) {
        let (mut avoided, mut new) = (HashSet::new(), Vec::from_iter(chosen.iter().copied()));
        loop {
            let avoidances = new.into_iter().filter(|&variable| avoided.insert(variable));
            let avoidances = Vec::from_iter(avoidances.filter_map(|it| Some(vec![self.machine.denial(it)?, it])));
            if avoidances.is_empty() {
                return;
            }
            // They go before the wish, which has a favourite of its own.
            needs.splice(self.roots.len()..self.roots.len(), avoidances);
            new = self.in_order(&mut needs).unwrap_or_default();
            chosen.extend(&new);
        }
    }

    /// A solution that dpkg can put in order, if there is one. What rules out the others is added to the needs.
    fn in_order(&self, needs: &mut Vec<Choice>) -> Option<Vec<Variable>> {
        let mut solution = sat::solve(self, needs)?;
        while let Some(choice) = self.machine.against_circle(&solution).filter(|_| self.rules != Rules::NoConflicts) {
            needs.push(choice);
            let Some(other) = sat::solve(self, needs) else {
                needs.pop();
                break;
            };
            solution = other;
        }
        Some(solution)
    }

    fn solve(self, wish: Option<&Choice>) -> Option<BTreeSet<Variable>> {
        if self.rules != Rules::NewestVersions {
            return self.solutions(wish, true);
        }
        let with_older = Self { rules: Rules::AllVersions, ..self };
        let Some(mut chosen) = self.solutions(wish, true) else { return with_older.solve(wish) };
        // An older version of upstream's may meet what was left to the base distro.
        if chosen.iter().any(|&variable| self.machine.denial(variable).is_some()) {
            chosen.extend(with_older.solutions(wish, false)?);
        }
        Some(chosen)
    }
}

pub struct Resolver<'a> {
    pool: &'a Pool<'a>,
    /// Each with the packages that its solutions have held.
    machines: Vec<(Machine<'a>, HashSet<Package>)>,
    /// The rules to try first.
    rules: Rules,
    with_recommends: bool,
    pub kept: BTreeSet<Package>,
}

impl<'a> Resolver<'a> {
    pub fn new(pool: &'a Pool<'a>, with_recommends: bool) -> Self {
        let machines = pool.machines().into_iter().map(|arch| (Machine::new(pool, arch), HashSet::new())).collect();
        let rules = if pool.is_rpm() { Rules::AllVersions } else { Rules::NewestVersions };
        Self { pool, machines, rules, with_recommends, kept: BTreeSet::new() }
    }

    /// Keeps the package and what it needs, for each machine that takes it. Returns false if one of them cannot
    /// install it, and then keeps nothing for that one.
    pub fn add(&mut self, package: Package, allowed: Allowed<'_>) -> bool {
        self.add_under(self.rules, package, allowed)
    }

    /// Like `add`, as if no package conflicted with another.
    pub fn add_regardless(&mut self, package: Package, allowed: Allowed<'_>) -> bool {
        self.add_under(Rules::NoConflicts, package, allowed)
    }

    /// Keeps what it takes to install the newest of these all at once, if that can be done.
    pub fn add_together(&mut self, packages: &BTreeSet<Package>, allowed: Allowed<'_>) {
        for index in 0..self.machines.len() {
            let machine = &self.machines[index].0;
            let is_taken = |&package: &Package| machine.is_native(package) && machine.newest(package) == package;
            let roots: BTreeSet<Package> = packages.iter().copied().filter(is_taken).collect();
            if roots.len() > 1 {
                self.keep(index, self.rules, &roots, allowed);
            }
        }
    }

    fn add_under(&mut self, rules: Rules, package: Package, allowed: Allowed<'_>) -> bool {
        // Nothing is installed for a source package.
        if self.pool.packages[package].is_source() {
            self.kept.insert(package);
        }
        let mut is_installable = true;
        for index in 0..self.machines.len() {
            if self.machines[index].0.takes(package) {
                is_installable &= self.keep(index, rules, &[package].into(), allowed);
            }
        }
        is_installable
    }

    /// Keeps a solution for one machine, and then one for each wish of the packages that are new to it.
    fn keep(&mut self, index: usize, rules: Rules, roots: &BTreeSet<Package>, allowed: Allowed<'_>) -> bool {
        let (machine, seen) = &mut self.machines[index];
        let machine = &*machine;
        let Some(solution) = Attempt { machine, rules, roots, allowed }.solve(None) else { return false };
        let mut left = Vec::from_iter(solution);
        while let Some(package) = left.pop() {
            if machine.is_package(package) && seen.insert(package) {
                self.kept.insert(package);
                for wish in machine.wishes(package, self.with_recommends) {
                    let attempt = Attempt { machine, rules: self.rules, roots: &[package].into(), allowed };
                    left.extend(attempt.solve(Some(&wish)).unwrap_or_default());
                }
            }
        }
        true
    }
}
