//! What packages need and forbid on a machine of one architecture, as apt or libsolv has it.
//!
//! Each package is a variable. So is each part of a rich dependency, and each *assumption*: something that upstream
//! lacks, and that the base distro is trusted to have.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::pool::{Package, Pool};
use super::sat::{Choice, Clauses, Variable};
use crate::model::CpuArch;
use crate::repo::{Capability, Expression, MultiArch, Operator};

/// The ways for an expression to hold, and for it to fail.
struct Outcomes {
    holds: Choice,
    fails: Choice,
}

impl Outcomes {
    fn negated(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

pub struct Machine<'a> {
    pub pool: &'a Pool<'a>,
    arch: &'a str,
    /// For each package, the newest of those that it cannot be installed beside for having the same name.
    newest: Vec<Package>,
    clauses: RefCell<HashMap<Variable, Rc<Clauses>>>,
    next_variable: Cell<Variable>,
    assumptions: RefCell<HashMap<Capability<'a>, Variable>>,
    denials: RefCell<HashMap<Variable, Variable>>,
    /// For a condition that is taken to be false, the assumption that would make it true.
    contraries: RefCell<HashMap<Variable, Variable>>,
    /// What a package needs only under a condition.
    branches: RefCell<HashMap<Package, Vec<Choice>>>,
}

impl<'a> Machine<'a> {
    pub fn new(pool: &'a Pool<'a>, arch: &'a str) -> Self {
        let mut machine = Self {
            pool,
            arch,
            newest: Vec::new(),
            clauses: RefCell::default(),
            next_variable: Cell::new(pool.packages.len()),
            assumptions: RefCell::default(),
            denials: RefCell::default(),
            contraries: RefCell::default(),
            branches: RefCell::default(),
        };
        for of_name in pool.packages.chunk_by(|a, b| a.identity.name == b.identity.name) {
            let first = machine.newest.len();
            for package in first..first + of_name.len() {
                let newer = (first..package).find(|&other| machine.arch_of(other) == machine.arch_of(package));
                machine.newest.push(newer.unwrap_or(package));
            }
        }
        machine
    }

    fn arch_of(&self, package: Package) -> &'a str {
        let package = &self.pool.packages[package].identity;
        if package.fits_every_arch() { self.arch } else { &package.arch }
    }

    pub fn is_native(&self, package: Package) -> bool {
        self.arch_of(package) == self.arch
    }

    /// Whether it can be installed with no further architecture switched on.
    pub fn takes(&self, package: Package) -> bool {
        self.is_native(package) || self.pool.is_rpm() && CpuArch::is_multilib(self.arch, self.arch_of(package))
    }

    pub fn is_package(&self, variable: Variable) -> bool {
        variable < self.newest.len()
    }

    pub fn newest(&self, variable: Variable) -> Variable {
        self.newest.get(variable).copied().unwrap_or(variable)
    }

    /// The variable that denies this one, if it is an assumption.
    pub fn denial(&self, variable: Variable) -> Option<Variable> {
        self.denials.borrow().get(&variable).copied()
    }

    /// If this variable says what the base distro has or lacks, one that says the opposite.
    pub fn opposite(&self, variable: Variable) -> Option<Variable> {
        self.denial(variable).or_else(|| self.contraries.borrow().get(&variable).copied())
    }

    pub fn clauses(&self, variable: Variable) -> Rc<Clauses> {
        let known = self.clauses.borrow().get(&variable).cloned();
        known.unwrap_or_else(|| {
            let clauses = Rc::new(if self.pool.is_rpm() { self.of_rpm(variable) } else { self.of_deb(variable) });
            self.clauses.borrow_mut().insert(variable, clauses.clone());
            clauses
        })
    }

    /// What a chosen package needs on some machines only: the branches of its conditions, and what it recommends.
    pub fn wishes(&self, package: Package, with_recommends: bool) -> Vec<Choice> {
        let recommends = self.pool.packages[package].recommends(self.pool.order).filter(|_| with_recommends);
        let mut wishes: Vec<Choice> = recommends.map(|wanted| self.meeting(package, &wanted)).collect();
        wishes.extend(self.branches.borrow_mut().remove(&package).unwrap_or_default());
        wishes
    }

    fn needs(&self, package: Package) -> Vec<Choice> {
        let needs = self.pool.packages[package].requires(self.pool.order).map(|wanted| self.meeting(package, &wanted));
        needs.filter(|choice| !choice.contains(&package)).collect()
    }

    fn of_deb(&self, package: Package) -> Clauses {
        let (own, mut needs) = (self.pool.packages[package], self.needs(package));
        if !self.is_native(package) {
            // As after `dpkg --add-architecture`.
            needs.push(vec![self.takes_architecture_of(package)]);
        }
        let mut forbids = BTreeSet::new();
        for conflict in own.conflicts(self.pool.order) {
            conflict.for_each_capability(&mut |other| {
                let is_meant =
                    |&found: &Package| other.arch.is_none_or(|arch| ["any", self.arch_of(found)].contains(&arch));
                let found = self.pool.providing(other).into_iter().filter(is_meant);
                forbids.extend(found.filter(|&found| self.pool.packages[found].identity.name != own.identity.name));
            });
        }
        forbids.extend(self.pool.named(&own.identity.name).filter(|&sibling| {
            let other = self.pool.packages[sibling];
            let is_shared = [own.multi_arch, other.multi_arch] == [MultiArch::Same; 2]
                && own.identity.version == other.identity.version;
            self.arch_of(sibling) != self.arch_of(package) && !is_shared
        }));
        Clauses { needs, forbids: Vec::from_iter(forbids) }
    }

    fn of_rpm(&self, package: Package) -> Clauses {
        let (mut needs, mut forbids) = (Vec::new(), BTreeSet::from_iter(self.pool.obsoleted_by(package)));
        for conflict in self.pool.packages[package].conflicts(self.pool.order) {
            match self.providers(package, &conflict) {
                Some(providers) => forbids.extend(providers.into_iter().filter(|&other| other != package)),
                None => needs.push(distinct(self.outcomes(package, &conflict).fails)),
            }
        }
        needs.retain(|choice| !choice.contains(&package));
        // Nothing is to be kept for the branches of a conflict.
        self.branches.borrow_mut().remove(&package);
        needs.extend(self.needs(package));
        let own = &self.pool.packages[package].identity;
        let native = Vec::from_iter(self.pool.named(&own.name).filter(|&sibling| self.is_native(sibling)));
        if !self.is_native(package) && !native.is_empty() {
            // zypper refuses such an rpm, and dnf keeps it in step with the native one.
            needs.push(vec![self.takes_architecture_of(package)]);
            forbids
                .extend(native.into_iter().filter(|&other| self.pool.packages[other].identity.version != own.version));
        }
        Clauses { needs, forbids: Vec::from_iter(forbids) }
    }

    /// The assumption that the client takes packages of this one's architecture.
    fn takes_architecture_of(&self, package: Package) -> Variable {
        self.assumption(Capability { arch: Some(self.arch_of(package)), ..Capability::named("") })
    }

    fn variable(&self, clauses: Clauses) -> Variable {
        let variable = self.next_variable.replace(self.next_variable.get() + 1);
        self.clauses.borrow_mut().insert(variable, Rc::new(clauses));
        variable
    }

    fn assumption(&self, wanted: Capability<'a>) -> Variable {
        *self.assumptions.borrow_mut().entry(wanted).or_insert_with(|| self.new_assumption())
    }

    fn new_assumption(&self) -> Variable {
        let assumption = self.variable(Clauses::default());
        self.denials.borrow_mut().insert(assumption, self.none_of(vec![assumption]));
        assumption
    }

    fn all_of(&self, needs: impl IntoIterator<Item = Choice>) -> Variable {
        self.variable(Clauses { needs: needs.into_iter().map(distinct).collect(), forbids: Vec::new() })
    }

    pub fn none_of(&self, forbids: Vec<Variable>) -> Variable {
        self.variable(Clauses { needs: Vec::new(), forbids })
    }

    /// Whether a package that has the name is of an architecture that will do.
    fn serves(&self, package: Package, user: Package, wanted: Capability<'a>) -> bool {
        let multi_arch = self.pool.packages[package].multi_arch;
        match wanted.arch {
            _ if self.pool.is_rpm() => self.takes(package),
            None => multi_arch == MultiArch::Foreign || self.arch_of(package) == self.arch_of(user),
            Some("any") => multi_arch == MultiArch::Allowed,
            Some("native") => self.is_native(package),
            Some(arch) => self.arch_of(package) == arch,
        }
    }

    /// The packages that each meet the expression alone, the client's favourite first. `None` if it is about several.
    fn providers(&self, user: Package, expression: &Expression<'a>) -> Option<Vec<Package>> {
        let (operator, operands) = match expression {
            Expression::Plain(wanted) => {
                let mut found = Vec::from_iter(self.pool.providing(*wanted));
                found.retain(|&package| self.serves(package, user, *wanted));
                let obsoleted: HashSet<Package> = found.iter().flat_map(|&new| self.pool.obsoleted_by(new)).collect();
                found.sort_by_key(|&package| {
                    let (own, is_old) = (self.pool.packages[package], self.newest[package] != package);
                    (
                        !self.is_native(package),
                        obsoleted.contains(&package),
                        own.identity.name != wanted.name,
                        is_old,
                        own.priority,
                    )
                });
                return Some(found);
            }
            Expression::Joined(Operator::And | Operator::If | Operator::Unless, _) => return None,
            Expression::Joined(operator, operands) => (*operator, operands),
        };
        let mut lists = operands.iter().map(|operand| self.providers(user, operand));
        let first = lists.next()??;
        lists.try_fold(first, |mut found, other| {
            if operator == Operator::Or {
                found.extend(other?);
            } else {
                let other: HashSet<Package> = other?.into_iter().collect();
                found.retain(|package| other.contains(package) == (operator == Operator::With));
            }
            Some(found)
        })
    }

    /// The ways to meet a dependency. The base distro comes last.
    pub fn meeting(&self, user: Package, expression: &Expression<'a>) -> Choice {
        let mut choice = match expression {
            Expression::Joined(Operator::And | Operator::If | Operator::Unless, _) => {
                self.outcomes(user, expression).holds
            }
            Expression::Joined(Operator::Or, operands) => {
                distinct(operands.iter().flat_map(|operand| self.meeting(user, operand)).collect())
            }
            _ => match (self.providers(user, expression).filter(|found| !found.is_empty()), expression) {
                // zypper reads no file lists, and so takes another way if there is one.
                (Some(found), Expression::Plain(wanted)) if wanted.is_only_in_file_lists() => {
                    vec![self.all_of([found, vec![self.assumption(*wanted)]])]
                }
                (Some(found), _) => distinct(found),
                (None, Expression::Plain(wanted)) => vec![self.assumption(*wanted)],
                (None, Expression::Joined(..)) => vec![self.new_assumption()],
            },
        };
        choice.sort_by_key(|&variable| self.denial(variable).is_some());
        choice
    }

    fn outcomes(&self, user: Package, expression: &Expression<'a>) -> Outcomes {
        let Expression::Joined(operator @ (Operator::And | Operator::Or | Operator::If | Operator::Unless), operands) =
            expression
        else {
            let (holds, providers) = (self.meeting(user, expression), self.providers(user, expression));
            let fails = self.none_of(distinct([providers.unwrap_or_default(), holds.clone()].concat()));
            let assumed = holds.iter().find(|&&variable| self.denial(variable).is_some());
            self.contraries.borrow_mut().extend(assumed.map(|&assumption| (fails, assumption)));
            return Outcomes { holds, fails: vec![fails] };
        };
        let mut operands = operands.iter().map(|operand| self.outcomes(user, operand));
        match operator {
            Operator::Or => self.either(operands),
            Operator::And => self.either(operands.map(Outcomes::negated)).negated(),
            _ => {
                let [first, condition, other] = [(); 3].map(|()| operands.next());
                let (first, condition) = first.zip(condition).expect("an operator has two operands");
                let branches = [&first].into_iter().chain(&other).map(|branch| distinct(branch.holds.clone()));
                self.branches.borrow_mut().entry(user).or_default().extend(branches);
                let always = Outcomes { holds: vec![self.all_of([])], fails: Vec::new() };
                let (then, otherwise) = match operator {
                    Operator::If => (first, other.unwrap_or(always)),
                    _ => (other.unwrap_or(always.negated()), first),
                };
                // Leaving the condition false is tried first, so that nothing is installed to make it true.
                let by_condition = |then: Choice, otherwise: Choice| {
                    vec![
                        self.all_of([condition.fails.clone(), otherwise]),
                        self.all_of([condition.holds.clone(), then]),
                    ]
                };
                Outcomes {
                    holds: by_condition(then.holds, otherwise.holds),
                    fails: by_condition(then.fails, otherwise.fails),
                }
            }
        }
    }

    fn either(&self, operands: impl Iterator<Item = Outcomes>) -> Outcomes {
        let (holds, fails): (Vec<Choice>, Vec<Choice>) = operands.map(|operand| (operand.holds, operand.fails)).unzip();
        let mut holds = holds.concat();
        holds.sort_by_key(|&variable| self.denial(variable).is_some());
        Outcomes { holds, fails: vec![self.all_of(fails)] }
    }
}

pub fn distinct(mut choice: Choice) -> Choice {
    if choice.len() > 1 {
        let mut seen = HashSet::new();
        choice.retain(|variable| seen.insert(*variable));
    }
    choice
}
