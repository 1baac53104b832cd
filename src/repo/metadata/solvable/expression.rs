//! One dependency as a client's resolver reads it, with its alternatives or, for rpm, its boolean operators.

use crate::inspect::rpm::is_in_primary;
use crate::model::{Relation, VersionOrder};

/// A name that is asked for or provided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capability<'a> {
    pub name: &'a str,
    /// What follows the colon in a deb's `name:any`.
    pub arch: Option<&'a str>,
    pub version: Option<(Relation, &'a str)>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Operator {
    And,
    Or,
    If,
    Unless,
    With,
    Without,
}

#[derive(Debug, PartialEq)]
pub enum Expression<'a> {
    Plain(Capability<'a>),
    /// The third operand of `if` or `unless` is its `else`.
    Joined(Operator, Vec<Expression<'a>>),
}

fn relation(sign: &str) -> Option<Relation> {
    match sign {
        "<" | "<<" => Some(Relation::Below),
        "<=" | "=<" => Some(Relation::AtMost),
        "=" | "==" => Some(Relation::Exactly),
        ">=" | "=>" => Some(Relation::AtLeast),
        ">" | ">>" => Some(Relation::Above),
        _ => None,
    }
}

/// A leading `<`, `>=` or the like, and the rest.
fn split_sign(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c| !"<=>".contains(c)).unwrap_or(text.len()))
}

impl<'a> Capability<'a> {
    pub fn named(name: &'a str) -> Self {
        Self { name, arch: None, version: None }
    }

    /// `name:any (>= 1.2)`
    pub(super) fn deb(text: &'a str) -> Self {
        let (name, constraint) =
            text.split_once('(').map_or((text, None), |(name, rest)| (name, rest.split(')').next()));
        let name = name.split_whitespace().next().unwrap_or_default();
        let (name, arch) = name.split_once(':').map_or((name, None), |(name, arch)| (name, Some(arch)));
        let version = constraint.map(split_sign).map(|(sign, version)| match sign {
            // dpkg reads these as `<=` and `>=`, and a missing sign as `=`.
            "<" => (Relation::AtMost, version.trim()),
            ">" => (Relation::AtLeast, version.trim()),
            sign => (relation(sign).unwrap_or(Relation::Exactly), version.trim()),
        });
        Self { name, arch, version }
    }

    /// A name, which may hold spaces, and perhaps a tab and `>=1.2`.
    pub(super) fn rpm(text: &'a str) -> Self {
        let (name, constraint) = text.split_once('\t').unwrap_or((text, ""));
        let (sign, version) = split_sign(constraint);
        Self { name, arch: None, version: relation(sign).zip(Some(version)) }
    }

    /// Whether it is a path of the kind that `primary.xml` leaves to the file lists.
    pub fn is_only_in_file_lists(&self) -> bool {
        self.name.starts_with('/') && !is_in_primary(self.name)
    }

    /// Whether something that is provided under this name, at these versions, will do.
    pub fn admits(&self, order: VersionOrder, provided: Option<(Relation, &str)>) -> bool {
        use std::cmp::Ordering::{Equal, Greater, Less};
        let (Some((relation, wanted)), Some((range, provided))) = (self.version, provided) else {
            // To rpm, what is provided with no version is provided at every version.
            return self.version.is_none() || order == VersionOrder::Rpm;
        };
        if order == VersionOrder::Dpkg {
            return range == Relation::Exactly && relation.admits(order.compare(provided, wanted));
        }
        let both = |side| relation.admits(side) && range.admits(side);
        // A version with no release stands for all its releases.
        let (ordering, meet_there) = match (provided.rsplit_once('-'), wanted.rsplit_once('-')) {
            (Some((provided, _)), None) => (order.compare(provided, wanted), relation.admits(Equal)),
            (None, Some((wanted, _))) => (order.compare(provided, wanted), range.admits(Equal)),
            _ => (order.compare(provided, wanted), both(Equal)),
        };
        match ordering {
            Less => relation.admits(Less) || range.admits(Greater),
            Equal => meet_there || both(Less) || both(Greater),
            Greater => relation.admits(Greater) || range.admits(Less),
        }
    }
}

impl<'a> Expression<'a> {
    pub(super) fn deb(text: &'a str) -> Self {
        let plain = |text| Self::Plain(Capability::deb(text));
        if text.contains('|') { Self::Joined(Operator::Or, text.split('|').map(plain).collect()) } else { plain(text) }
    }

    /// A rich dependency that cannot be read is a name that nothing provides, as it is to libsolv.
    pub(super) fn rpm(text: &'a str) -> Self {
        let mut rest = text;
        let rich = text.starts_with('(').then(|| operand(&mut rest)).flatten();
        rich.filter(|_| rest.trim().is_empty()).unwrap_or(Self::Plain(Capability::rpm(text)))
    }

    pub fn for_each_capability(&self, visit: &mut impl FnMut(Capability<'a>)) {
        match self {
            Self::Plain(capability) => visit(*capability),
            Self::Joined(_, operands) => operands.iter().for_each(|operand| operand.for_each_capability(visit)),
        }
    }
}

/// Takes text up to a space, or to a bracket that it did not open: `libc.so.6()(64bit)` is one word.
fn word<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (text, mut open) = (rest.trim_start(), 0);
    let end = text.find(|c: char| {
        open += i32::from(c == '(') - i32::from(c == ')');
        c.is_whitespace() || open < 0
    });
    let word;
    (word, *rest) = text.split_at(end.unwrap_or(text.len()));
    Some(word).filter(|word| !word.is_empty())
}

fn operand<'a>(rest: &mut &'a str) -> Option<Expression<'a>> {
    let Some(inside) = rest.trim_start().strip_prefix('(') else {
        let (name, (sign, after)) = (word(rest)?, split_sign(rest));
        *rest = after;
        let version = if sign.is_empty() { None } else { Some((relation(sign)?, word(rest)?)) };
        return Some(Expression::Plain(Capability { name, arch: None, version }));
    };
    *rest = inside;
    let (mut operands, mut operator) = (vec![operand(rest)?], None);
    while let Some(next) = word(rest) {
        match operator {
            None => operator = Some(next.parse().ok()?),
            Some(Operator::If | Operator::Unless) if next == "else" && operands.len() == 2 => {}
            Some(chained @ (Operator::And | Operator::Or | Operator::With)) if next.parse() == Ok(chained) => {}
            Some(_) => return None,
        }
        operands.push(operand(rest)?);
    }
    *rest = rest.strip_prefix(')')?;
    match operator {
        Some(operator) => Some(Expression::Joined(operator, operands)),
        None => operands.pop(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(expression: &Expression<'_>) -> String {
        match expression {
            Expression::Plain(Capability { name, version: None, .. }) => name.to_string(),
            Expression::Plain(Capability { name, version: Some((relation, version)), .. }) => {
                format!("{name} {relation:?} {version}")
            }
            Expression::Joined(operator, operands) => {
                format!("{operator:?}[{}]", operands.iter().map(shown).collect::<Vec<_>>().join(", "))
            }
        }
    }

    #[test]
    fn rich_dependencies_are_read_or_taken_for_names() {
        for (text, expected) in [
            ("(a or b()(64bit) or (c >= 1:2-3 with c < 3))", "Or[a, b()(64bit), With[c AtLeast 1:2-3, c Below 3]]"),
            ("( a if (b and c(x)) else /bin/d )", "If[a, And[b, c(x)], /bin/d]"),
            ("((a) without a = 1)", "Without[a, a Exactly 1]"),
            ("font(a b)\t>=1", "font(a b) AtLeast 1"),
        ] {
            assert_eq!(shown(&Expression::rpm(text)), expected);
        }
        for text in ["(a or b and c)", "(a or", "(a else b)", "(a if b if c)", "(a) b", "()", "(a <> 1)", "(a >)"] {
            assert_eq!(shown(&Expression::rpm(text)), text);
        }
    }

    #[test]
    fn ranges_meet_as_rpm_has_them() {
        for (wanted, provided, expected) in [
            ("=1", "=1-2", true),
            (">1", "=1-2", false),
            (">1-3", "=1", true),
            (">=2", "=1:1", true),
            ("<2", ">=1", true),
            ("<1", ">=1", false),
            (">5", ">1", true),
            ("<=1-1", ">1-1", false),
            ("=3", "", true),
        ] {
            let [wanted, provided] = [wanted, provided].map(|constraint| format!("a\t{constraint}"));
            let admitted = Capability::rpm(&wanted).admits(VersionOrder::Rpm, Capability::rpm(&provided).version);
            assert_eq!(admitted, expected, "{wanted} by {provided}");
        }
    }
}
