//! Skipping partitions by values that are known only when a scan starts.

use std::cmp::Ordering;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use crate::{CompareOp, Expr, ExprKind, PartitionBound, Partitioning, Scan, Value, with_stack};

/// The conditions by which a scan may skip further partitions each time that it starts, such as
/// `day = $1`. The plan tests them again, so heeding them only saves time.
///
/// Each compares the partitioning column with values that read only parameters and outer columns,
/// by `=`, `<`, `<=`, `>`, `>=`, `IN`, `= ANY` or `IS NULL`, perhaps under `AND` and `OR`.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Pruning {
    /// Every row that is wanted satisfies them all.
    pub conditions: Vec<Expr>,
}

impl Pruning {
    /// By those of `conjuncts` that can serve. It has none if they hold only constants.
    pub fn new<'e>(scan: &Scan, conjuncts: impl IntoIterator<Item = &'e Expr>) -> Self {
        let Some(key) = PartitionKey::of(scan) else { return Self::default() };
        let conditions: Vec<_> = conjuncts.into_iter().filter_map(|it| key.test(it)).collect();
        let mut is_late = |part: &Expr| key.is_known(part) && part.as_literal().is_none();
        match conditions.iter().any(|condition| condition.contains(&mut is_late)) {
            true => Self { conditions },
            false => Self::default(),
        }
    }

    /// Those of the `planned` partitions of `scan` that may hold a wanted row, in the same order.
    ///
    /// `evaluate` gives the value of an expression such as `$1 + 7`. Where it gives none, that
    /// comparison skips nothing.
    pub fn partitions(
        &self,
        scan: &Scan,
        planned: &[usize],
        evaluate: &dyn Fn(&Expr) -> Option<Value>,
    ) -> Vec<usize> {
        let Some(key) = PartitionKey::of(scan).filter(|_| !self.conditions.is_empty()) else {
            return planned.to_vec();
        };
        let each = self.conditions.iter().map(|it| key.allowed(it, evaluate));
        let wanted = each.fold(KeyValues::all(), KeyValues::and);
        let may_match = |&position: &usize| {
            let partition = key.split.partitions.get(position);
            partition.is_none_or(|it| wanted.meet(&it.bound, key.split))
        };
        planned.iter().copied().filter(may_match).collect()
    }
}

/// The partitioning column in one use of a table.
struct PartitionKey<'s> {
    scan: &'s Scan,
    split: &'s Partitioning,
    column: Expr,
}

impl<'s> PartitionKey<'s> {
    fn of(scan: &'s Scan) -> Option<Self> {
        let split = scan.table.partitioning.as_ref()?;
        let column = scan.expr(split.column)?;
        let has_ranges =
            || split.partitions.iter().any(|it| matches!(it.bound, PartitionBound::Range(..)));
        let is_understood = column.data_type().has_known_order()
            || (column.data_type().has_known_equality() && !has_ranges());
        is_understood.then_some(Self { scan, split, column })
    }

    fn is_known(&self, value: &Expr) -> bool {
        !value.is_volatile() && value.columns().iter().all(|id| self.scan.position(id).is_none())
    }

    /// What `condition` implies of the column, with the column on the left.
    fn test(&self, condition: &Expr) -> Option<Expr> {
        use CompareOp::*;
        let compares = |op, value: &Expr| {
            let is_ordered =
                [value, &self.column].iter().all(|it| it.data_type().has_known_order());
            self.is_known(value)
                && value.data_type().has_known_equality()
                && (op == Eq || (is_ordered && matches!(op, Lt | LtEq | Gt | GtEq)))
        };
        let serves = match condition.kind() {
            ExprKind::Compare(op, a, b) if *b == self.column && compares(*op, a) => {
                return Some(b.clone().compare(op.flipped(), a.clone()));
            }
            ExprKind::Compare(op, a, b) => *a == self.column && compares(*op, b),
            ExprKind::InList(a, items) => {
                *a == self.column && items.iter().all(|item| compares(Eq, item))
            }
            ExprKind::InArray(a, array) => *a == self.column && self.is_known(array),
            ExprKind::IsNull(a) => *a == self.column,
            ExprKind::And(parts) => {
                let tests: Vec<_> =
                    with_stack(|| parts.iter().filter_map(|it| self.test(it)).collect());
                return (!tests.is_empty()).then(|| Expr::all(tests));
            }
            ExprKind::Or(parts) => {
                let tests = with_stack(|| parts.iter().map(|it| self.test(it)).collect());
                return Option::<Vec<_>>::map(tests, Expr::any);
            }
            _ => false,
        };
        serves.then(|| condition.clone())
    }

    /// At least the values that satisfy a [`test`](Self::test).
    fn allowed(&self, test: &Expr, evaluate: &dyn Fn(&Expr) -> Option<Value>) -> KeyValues {
        let allowed = |part| with_stack(|| self.allowed(part, evaluate));
        let any =
            |each: &mut dyn Iterator<Item = KeyValues>| each.fold(KeyValues::NONE, KeyValues::or);
        let equal = |value| self.compared(CompareOp::Eq, value);
        match test.kind() {
            ExprKind::And(parts) => {
                parts.iter().map(allowed).fold(KeyValues::all(), KeyValues::and)
            }
            ExprKind::Or(parts) => any(&mut parts.iter().map(allowed)),
            ExprKind::Compare(op, _, value) => self.compared(*op, evaluate(value)),
            ExprKind::InList(_, items) => any(&mut items.iter().map(evaluate).map(equal)),
            ExprKind::InArray(_, array) => match evaluate(array) {
                Some(Value::Null) => KeyValues::NONE,
                array => {
                    array.and_then(|it| it.array_items()).map_or_else(KeyValues::all, |items| {
                        let own = self.column.data_type();
                        let own =
                            if own.is_exact_number() { &crate::DataType::NUMERIC } else { own };
                        // A `real[]` and a `double precision[]` round the same text apart.
                        let read = |item: &Value| item.cast(own).ok().filter(|_| !own.is_float());
                        any(&mut items.iter().map(read).map(equal))
                    })
                }
            },
            ExprKind::IsNull(_) => KeyValues { null: true, ..KeyValues::NONE },
            _ => KeyValues::all(),
        }
    }

    fn compared(&self, op: CompareOp, value: Option<Value>) -> KeyValues {
        let range = match (op, value) {
            (_, Some(Value::Null)) => return KeyValues::NONE,
            (_, Some(value)) if !self.is_like(&value) => return KeyValues::all(),
            (CompareOp::Eq, Some(value)) => (Included(value.clone()), Included(value)),
            (CompareOp::Lt, Some(value)) => (Unbounded, Excluded(value)),
            (CompareOp::LtEq, Some(value)) => (Unbounded, Included(value)),
            (CompareOp::Gt, Some(value)) => (Excluded(value), Unbounded),
            (CompareOp::GtEq, Some(value)) => (Included(value), Unbounded),
            _ => return KeyValues::all(),
        };
        KeyValues { ranges: vec![range], null: false }
    }

    fn is_like(&self, value: &Value) -> bool {
        value.data_type().common(self.column.data_type()).is_some()
    }
}

/// Some values of the column.
struct KeyValues {
    ranges: Vec<(Bound<Value>, Bound<Value>)>,
    null: bool,
}

impl KeyValues {
    const NONE: Self = Self { ranges: Vec::new(), null: false };

    fn all() -> Self {
        Self { ranges: vec![(Unbounded, Unbounded)], null: true }
    }

    fn or(mut self, other: Self) -> Self {
        self.ranges.extend(other.ranges);
        Self { null: self.null || other.null, ..self }
    }

    /// Of two lists it takes the shorter, so that the work stays linear.
    fn and(self, other: Self) -> Self {
        let null = self.null && other.null;
        let [mut few, mut many] = [self.ranges, other.ranges];
        if few.len() > many.len() {
            std::mem::swap(&mut few, &mut many);
        }
        let [(from, to)] = &few[..] else { return Self { ranges: few, null } };
        let narrowed = many.into_iter().map(|(low, high)| {
            (tighter(low, from, Ordering::Greater), tighter(high, to, Ordering::Less))
        });
        let ranges = narrowed.filter(|(low, high)| may_span(low.as_ref(), high.as_ref())).collect();
        Self { ranges, null }
    }

    /// Whether the partition may hold one of them.
    fn meet(&self, bound: &PartitionBound, split: &Partitioning) -> bool {
        let overlap = |from, to| {
            let mut ranges = self.ranges.iter();
            ranges.any(|(low, high)| may_span(low.as_ref(), to) && may_span(from, high.as_ref()))
        };
        match bound {
            PartitionBound::Range(from, to) => overlap(
                from.as_ref().map_or(Unbounded, Included),
                to.as_ref().map_or(Unbounded, Excluded),
            ),
            PartitionBound::List(values) => values.iter().any(|value| match value {
                Value::Null => self.null,
                value => overlap(Included(value), Included(value)),
            }),
            PartitionBound::Default => !self.are_held(split),
        }
    }

    /// Whether the partitions other than the default one are sure to hold them all.
    fn are_held(&self, split: &Partitioning) -> bool {
        let (mut listed, mut spans) = (Vec::new(), Vec::new());
        for partition in &split.partitions {
            match &partition.bound {
                PartitionBound::List(values) => listed.extend(values),
                PartitionBound::Range(from, to) => spans.push((from, to)),
                PartitionBound::Default => {}
            }
        }
        spans.sort();
        let is_equal = |a: &Value, b| a.compare(b).is_some_and(Ordering::is_eq);
        let is_held = |(low, high): &(Bound<Value>, Bound<Value>)| {
            if let (Included(a), Included(b)) = (low, high)
                && a == b
                && listed.iter().any(|&value| is_equal(a, value))
            {
                return true;
            }
            // Each span that starts in time holds the values up to its end.
            let mut rest = low.as_ref();
            for (from, to) in &spans {
                if from.as_ref().is_some_and(|from| may_span(rest, Excluded(from))) {
                    return false;
                }
                let Some(to) = to else { return true };
                if may_span(rest, Excluded(to)) {
                    rest = Included(to);
                }
                if !may_span(rest, high.as_ref()) {
                    return true;
                }
            }
            false
        };
        (!self.null || listed.contains(&&Value::Null)) && self.ranges.iter().all(is_held)
    }
}

/// Whether some value may lie between the two.
fn may_span(low: Bound<&Value>, high: Bound<&Value>) -> bool {
    match (low, high) {
        (Unbounded, _) | (_, Unbounded) => true,
        (Included(a), Included(b)) => a.compare(b).is_none_or(Ordering::is_le),
        (Included(a) | Excluded(a), Included(b) | Excluded(b)) => {
            a.compare(b).is_none_or(Ordering::is_lt)
        }
    }
}

/// The bound that lies further `inward`.
fn tighter(own: Bound<Value>, other: &Bound<Value>, inward: Ordering) -> Bound<Value> {
    match (&own, other) {
        (Unbounded, _) => other.clone(),
        (Included(a) | Excluded(a), Included(b) | Excluded(b)) => match b.compare(a) {
            Some(Ordering::Equal) if matches!(other, Excluded(_)) => other.clone(),
            found if found == Some(inward) => other.clone(),
            _ => own,
        },
        _ => own,
    }
}
