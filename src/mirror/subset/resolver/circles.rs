//! Finds circles of dependencies that dpkg cannot put in order.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::machine::{Machine, distinct};
use super::pool::Package;
use super::sat::{Choice, Variable};

impl Machine<'_> {
    /// If a Pre-Depends of the solution leads back to its package, dpkg has no order to install it in. Returns the ways
    /// to break that circle.
    pub fn against_circle(&self, solution: &[Variable]) -> Option<Choice> {
        let chosen: HashSet<Variable> = solution.iter().copied().collect();
        let is_assumption = |variable: &Variable| self.denial(*variable).is_some();
        // What the base distro has is installed already.
        let taken = |choice: &Choice| {
            choice.iter().copied().filter(|variable| chosen.contains(variable)).min_by_key(|it| !is_assumption(it))
        };
        let ways_out = |members: Vec<Variable>| {
            let mut ways: Choice = members.iter().map(|&member| self.none_of(vec![member])).collect();
            for clauses in members.iter().map(|&member| self.clauses(member)) {
                let links = clauses.needs.iter().filter(|need| taken(need).is_some_and(|it| members.contains(&it)));
                ways.extend(links.flatten().copied().filter(is_assumption));
            }
            distinct(ways)
        };
        let circle = |&package: &Package| {
            let early = self.pool.packages[package].pre_depends().map(|wanted| self.meeting(package, &wanted));
            let early = early.filter(|choice| !choice.contains(&package));
            let mut left: Vec<_> = early.filter_map(|choice| Some((taken(&choice)?, package))).collect();
            let mut needed_by = HashMap::new();
            while let Some((variable, user)) = left.pop() {
                if variable == package {
                    let users = std::iter::successors(Some(user), |user| needed_by.get(user).copied());
                    return Some(ways_out(users.collect()));
                } else if let Entry::Vacant(entry) = needed_by.entry(variable) {
                    entry.insert(user);
                    left.extend(self.clauses(variable).needs.iter().filter_map(taken).map(|next| (next, variable)));
                }
            }
            None
        };
        solution.iter().filter(|&&variable| self.is_package(variable)).find_map(circle)
    }
}
