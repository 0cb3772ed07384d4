//! Random indexes, and queries that one of them answers or nearly answers.

use std::fmt;

use super::Dice;
use super::queries::Generator;
use super::schema::{COLUMNS, TABLES, Type};

const DIRECTIONS: [&str; 4] =
    ["ASC NULLS LAST", "DESC NULLS FIRST", "ASC NULLS FIRST", "DESC NULLS LAST"];

#[derive(Clone)]
pub(super) struct Index {
    table: usize,
    /// Each with a position in `DIRECTIONS`, whose lowest bit reverses it.
    keys: Vec<(&'static str, usize)>,
    includes: bool,
    predicate: Option<&'static str>,
}

impl Index {
    pub(super) fn new(dice: &Dice) -> Self {
        let keys = ["id", "a", "a", "a", "b", "b", "c", "s", "d", "r", "(a + b)"];
        let predicates = ["a > 0", "b IS NOT NULL", "s = 'a'", "c IN (0, 1)", "a < 2 AND b >= 1"];
        Self {
            table: dice.below(TABLES),
            keys: dice.several(1..=3, || (dice.pick(&keys), dice.pick(&[0, 0, 0, 1, 2, 3]))),
            includes: dice.chance(25),
            predicate: dice.chance(20).then(|| dice.pick(&predicates)),
        }
    }

    /// A query that restricts the first keys and sorts or groups by the rest, and whether it sorts.
    pub(super) fn query(&self, generator: &Generator<'_>) -> (String, bool) {
        let dice = generator.dice;
        let (prefix, rest) = self.keys.split_at(dice.below(self.keys.len()));
        let kind = |key| COLUMNS.iter().find(|column| column.0 == key).map_or(Type::Int, |c| c.1);
        let fix = |&(key, _): &(&'static str, usize)| match dice.chance(60) {
            true => format!("{key} = {}", generator.literal(kind(key))),
            false => generator.restriction(key, kind(key)),
        };
        let mut conjuncts: Vec<_> = prefix.iter().map(fix).collect();
        conjuncts.extend(self.predicate.filter(|_| dice.chance(85)).map(String::from));
        let (next, last) = (rest[0].0, rest[rest.len() - 1].0);
        for key in [next, next, last].into_iter().filter(|_| dice.chance(25)) {
            conjuncts.push(generator.restriction(key, kind(key)));
        }
        conjuncts.push("TRUE".into());
        let rows = format!("FROM t{} WHERE {}", self.table, conjuncts.join(" AND "));
        let keys = |keys: &[(&str, usize)]| Vec::from_iter(keys.iter().map(|key| key.0)).join(", ");
        let extremes = dice.list(1..=2, ", ", || format!("{}({last})", dice.pick(&["min", "max"])));
        match (dice.chance(50), keys(&rest[..rest.len() - 1])) {
            (true, group) if group.is_empty() => (format!("SELECT {extremes} {rows}"), false),
            (true, group) => (format!("SELECT {group}, {extremes} {rows} GROUP BY {group}"), false),
            (false, _) => {
                let backward = dice.below(2);
                let order = rest.iter().zip(1..).map(|(key, position)| {
                    let twist = if dice.chance(15) { dice.below(4) } else { backward };
                    format!("{position} {}", DIRECTIONS[key.1 ^ twist])
                });
                let order = Vec::from_iter(order).join(", ");
                let limit = dice.pick(&["", " LIMIT 1", " LIMIT 2 OFFSET 1"]);
                (format!("SELECT {} {rows} ORDER BY {order}{limit}", keys(rest)), true)
            }
        }
    }
}

/// What follows `CREATE INDEX name`.
impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = self.keys.iter().map(|(key, way)| format!("{key} {}", DIRECTIONS[*way]));
        write!(f, "ON t{} ({})", self.table, Vec::from_iter(keys).join(", "))?;
        f.write_str(if self.includes { " INCLUDE (c, s)" } else { "" })?;
        self.predicate.iter().try_for_each(|predicate| write!(f, " WHERE {predicate}"))
    }
}
