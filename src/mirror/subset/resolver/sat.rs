//! Has resolvo choose among variables, each of which needs some others and forbids some.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;
use std::rc::Rc;

use resolvo::{
    Candidates, Condition, ConditionId, ConditionalRequirement, Dependencies, DependencyProvider,
    HintDependenciesAvailable, Interner, KnownDependencies, NameTag, Problem, SolvableTag, Solver, SolverCache,
    SparseId, StringId, VersionSetId, VersionSetUnionId,
};

/// A package, or a part of a dependency.
pub type Variable = usize;

/// One of these must be chosen, the first if possible. None is there twice.
pub type Choice = Vec<Variable>;

/// What follows from choosing a variable.
#[derive(Default)]
pub struct Clauses {
    pub needs: Vec<Choice>,
    pub forbids: Vec<Variable>,
}

pub trait Formula {
    /// Asked only of the variables that the search reaches.
    fn clauses(&self, variable: Variable) -> Rc<Clauses>;

    /// At most one variable of each group is chosen.
    fn group(&self, variable: Variable) -> Variable;

    fn is_allowed(&self, variable: Variable) -> bool;
}

/// The chosen variables, or `None` if the needs cannot all be met. The earlier needs get their way first.
pub fn solve(formula: &dyn Formula, needs: &[Choice]) -> Option<Vec<Variable>> {
    let provider =
        Provider { formula, sets: RefCell::default(), unions: RefCell::default(), forced: RefCell::default() };
    let problem = Problem::new().requirements(needs.iter().map(|choice| provider.requirement(choice)).collect());
    Some(Solver::new(provider).solve(problem).ok()?.into_iter().map(SolvableId::into_raw).collect())
}

type NameId = SparseId<NameTag, Variable>;
type SolvableId = SparseId<SolvableTag, Variable>;

/// A version set is a list of variables, so resolvo is never given a name's other versions to filter.
struct Provider<'a> {
    formula: &'a dyn Formula,
    sets: RefCell<Vec<Vec<Variable>>>,
    unions: RefCell<Vec<Range<u32>>>,
    /// By group, a variable that some need leaves no choice about.
    forced: RefCell<HashMap<Variable, Variable>>,
}

impl Provider<'_> {
    fn set(&self, variables: &[Variable]) -> VersionSetId {
        let mut sets = self.sets.borrow_mut();
        sets.push(variables.to_vec());
        VersionSetId(sets.len() as u32 - 1)
    }

    fn requirement(&self, choice: &Choice) -> ConditionalRequirement {
        let allowed: Choice = choice.iter().copied().filter(|&variable| self.formula.is_allowed(variable)).collect();
        if let [only] = allowed[..] {
            self.forced.borrow_mut().insert(self.formula.group(only), only);
        }
        let groups = allowed.chunk_by(|&a, &b| self.formula.group(a) == self.formula.group(b));
        match groups.map(|group| self.set(group)).collect::<Vec<_>>()[..] {
            [] => self.set(&[]).into(),
            [only] => only.into(),
            [first, .., last] => {
                let mut unions = self.unions.borrow_mut();
                unions.push(first.0..last.0 + 1);
                VersionSetUnionId(unions.len() as u32 - 1).into()
            }
        }
    }
}

/// Only resolvo's own messages show these texts, and we print none.
impl Interner for Provider<'_> {
    type NameId = NameId;
    type SolvableId = SolvableId;

    fn display_solvable(&self, solvable: SolvableId) -> impl Display + '_ {
        solvable.into_raw()
    }

    fn display_name(&self, name: NameId) -> impl Display + '_ {
        name.into_raw()
    }

    fn display_version_set(&self, set: VersionSetId) -> impl Display + '_ {
        set.0
    }

    fn display_string(&self, string: StringId) -> impl Display + '_ {
        string.0
    }

    fn version_set_name(&self, set: VersionSetId) -> NameId {
        let first = self.sets.borrow()[set.0 as usize].first().copied();
        NameId::from_raw(first.map_or(Variable::MAX, |first| self.formula.group(first)))
    }

    fn solvable_name(&self, solvable: SolvableId) -> NameId {
        NameId::from_raw(self.formula.group(solvable.into_raw()))
    }

    fn version_sets_in_union(&self, union: VersionSetUnionId) -> impl Iterator<Item = VersionSetId> {
        self.unions.borrow()[union.0 as usize].clone().map(VersionSetId)
    }

    fn resolve_condition(&self, _: ConditionId) -> Condition {
        unreachable!("no requirement has a condition")
    }
}

impl DependencyProvider for Provider<'_> {
    /// resolvo asks for the inverse of exactly the sets that list what is forbidden.
    async fn filter_candidates(&self, _: &[SolvableId], set: VersionSetId, _inverse: bool) -> Vec<SolvableId> {
        self.sets.borrow()[set.0 as usize].iter().copied().map(SolvableId::from_raw).collect()
    }

    /// The hint has resolvo follow what is certain before it chooses, and not in a round for each link of a chain.
    async fn get_candidates(&self, name: NameId) -> Option<Candidates<SolvableId>> {
        let forced = Vec::from_iter(self.forced.borrow().get(&name.into_raw()).copied().map(SolvableId::from_raw));
        Some(Candidates {
            hint_dependencies_available: HintDependenciesAvailable::Some(forced),
            ..Candidates::default()
        })
    }

    async fn sort_candidates(&self, _: &SolverCache<Self>, _: &mut [SolvableId]) {}

    async fn get_dependencies(&self, solvable: SolvableId) -> Dependencies {
        let Clauses { needs, forbids } = &*self.formula.clauses(solvable.into_raw());
        Dependencies::Known(KnownDependencies {
            requirements: needs.iter().map(|choice| self.requirement(choice)).collect(),
            constrains: Vec::from_iter((!forbids.is_empty()).then(|| self.set(forbids))),
        })
    }
}
