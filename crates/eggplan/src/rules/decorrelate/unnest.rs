//! Rewrites each operator of a subquery to work on the rows of all outer values at once.

use super::domain::Domain;
use super::total::Total;
use crate::ir::{
    Aggregate, ColumnId, ColumnSet, Columns, CompareOp, DataType, Expr, ExprKind, Facts, Join,
    JoinKind, Limit, Op, Rel, SetKind, SetOp, Values, Window, WindowCall, WindowFunction,
    with_stack,
};
use crate::rewriting::hoist;

/// Where the tags come from.
#[derive(Clone, Copy)]
pub(super) enum Tags<'a> {
    /// From what the subquery equates with the outer columns. For a NULL, it has no rows.
    Equated,
    Joined(&'a Domain),
}

pub(super) struct Unnester<'a> {
    pub(super) subquery: &'a Rel,
    pub(super) outer: &'a ColumnSet,
    pub(super) tags: Tags<'a>,
    pub(super) columns: &'a mut Columns,
}

/// The rows of a subquery for all outer values, with one tag for each outer column.
pub(super) struct Tagged {
    pub(super) rel: Rel,
    pub(super) tags: Vec<ColumnId>,
}

impl Tagged {
    fn tag_set(&self) -> ColumnSet {
        self.tags.iter().copied().collect()
    }
}

impl Unnester<'_> {
    /// `join` of `left` and the subquery `right`, for which `keys` of `left` are the outer values.
    pub(super) fn join_back(
        &mut self,
        join: &Join,
        left: Rel,
        keys: &[ColumnId],
        right: &Rel,
    ) -> Option<Rel> {
        if let Some(total) = Total::of(right) {
            return self.join_total(join, left, keys, &total);
        }
        let right = self.unnest(right)?;
        let mut on = self.same_tags(keys, &right.tags);
        on.extend_from_slice(&join.on);
        Some(left.join(join.kind.clone(), right.rel, on))
    }

    pub(super) fn unnest(&mut self, rel: &Rel) -> Option<Tagged> {
        with_stack(|| match hoist(rel, self.outer) {
            Some((plain, conjuncts)) => self.tag(plain, conjuncts),
            None => self.unnest_operator(rel),
        })
    }

    /// Tags the rows of an uncorrelated plan with the outer values that satisfy the conjuncts.
    fn tag(&mut self, plain: Rel, mut conjuncts: Vec<Expr>) -> Option<Tagged> {
        let (rel, tags) = match self.tags {
            Tags::Joined(domain) => {
                let (values, tags) = domain.copy(self.columns);
                (plain.join(JoinKind::Inner, values, Vec::new()), tags)
            }
            Tags::Equated => {
                let (mut tags, mut computed) = (Vec::new(), Vec::new());
                for outer in self.outer.iter() {
                    let (position, value) =
                        conjuncts.iter().enumerate().find_map(|(position, part)| {
                            Some((position, self.equated(part, outer, &plain)?.clone()))
                        })?;
                    conjuncts.remove(position);
                    tags.push(value.as_column().unwrap_or_else(|| {
                        let tag = self.columns.add("key", value.data_type().clone());
                        computed.push((tag, value));
                        tag
                    }));
                }
                (plain.extend(computed), tags)
            }
        };
        let conjuncts = conjuncts.iter().map(|conjunct| self.retag(conjunct, &tags)).collect();
        Some(Tagged { rel: rel.filter(conjuncts), tags })
    }

    /// The `value` of `value = outer`, if it comes from `plain` and can stand for `outer`.
    fn equated<'e>(&self, conjunct: &'e Expr, outer: ColumnId, plain: &Rel) -> Option<&'e Expr> {
        let ExprKind::Compare(CompareOp::Eq, a, b) = conjunct.kind() else { return None };
        let (column, value) = if a.as_column() == Some(outer) { (a, b) } else { (b, a) };
        let stands_in = || {
            Facts::compare_alike(value.data_type(), column.data_type())
                && (value.data_type() == column.data_type() || self.is_read_once(outer))
        };
        (column.as_column() == Some(outer)
            && value.columns().is_subset(plain.columns())
            && stands_in())
        .then_some(value)
    }

    fn is_read_once(&self, outer: ColumnId) -> bool {
        let mut readers = 0;
        for part in self.subquery.walk() {
            part.op().for_each_expr(|expr| readers += usize::from(expr.columns().contains(outer)));
        }
        readers == 1
    }

    fn unnest_operator(&mut self, rel: &Rel) -> Option<Tagged> {
        if let Some(total) = Total::of(rel) {
            let Tagged { rel: values, tags } = self.tag(Rel::unit(), Vec::new())?;
            let rel =
                self.join_total(&Join::new(JoinKind::Inner, Vec::new()), values, &tags, &total)?;
            return Some(Tagged { rel, tags });
        }
        match rel.parts() {
            (Op::Values(values), _) => self.values(values),
            (Op::Join(join), [left, right]) => self.join(join, left, right),
            // The inner Apply now reads the tags, and is decorrelated in its turn.
            (Op::Apply(join), [left, right]) => {
                let Tagged { rel: left, tags } = self.unnest(left)?;
                let Join { kind, on, .. } = join.map_exprs(|expr| self.retag(expr, &tags));
                Some(Tagged { rel: left.apply(kind, self.retag_plan(right, &tags), on), tags })
            }
            (Op::SetOp(set), inputs) => self.set_operation(set, inputs),
            (Op::With(_), [definition, body]) if !self.is_correlated(definition) => {
                let Tagged { rel: body, tags } = self.unnest(body)?;
                Some(Tagged { rel: rel.with_inputs([definition.clone(), body]), tags })
            }
            (Op::Limit(limit), _) if limit.is_fence() => None,
            (Op::Limit(limit), [input]) => {
                let input = self.unnest(input)?;
                self.limit(limit, input)
            }
            (op, [input]) => {
                let input = self.unnest(input)?;
                let op =
                    per_tag(op.map_exprs(|expr| self.retag(expr, &input.tags)), &input.tag_set())?;
                Some(Tagged { rel: Rel::new(op, [input.rel]), tags: input.tags })
            }
            _ => None,
        }
    }

    fn join(&mut self, join: &Join, left: &Rel, right: &Rel) -> Option<Tagged> {
        if join.kind == JoinKind::Inner && !self.is_correlated(left) && self.is_correlated(right) {
            return self.join(join, right, left);
        }
        let Tagged { rel: left, tags } = self.unnest(left)?;
        let Join { kind, mut on, .. } = join.map_exprs(|expr| self.retag(expr, &tags));
        if kind != JoinKind::Full && !self.is_correlated(right) {
            return Some(Tagged { rel: left.join(kind, right.clone(), on), tags });
        }
        let right = self.unnest(right)?;
        on.extend(self.same_tags(&tags, &right.tags));
        let rel = left.join(kind, right.rel, on);
        if join.kind != JoinKind::Full {
            return Some(Tagged { rel, tags });
        }
        let either = |(&left, &right)| {
            let tag = self.columns.expr(left).or_if_null(self.columns.expr(right));
            (self.columns.add_like(left), tag)
        };
        let computed: Vec<_> = tags.iter().zip(&right.tags).map(either).collect();
        let tags = computed.iter().map(|(tag, _)| *tag).collect();
        Some(Tagged { rel: rel.extend(computed), tags })
    }

    /// Numbers the rows of each tag, and keeps the numbers that the limit would.
    fn limit(&mut self, limit: &Limit, input: Tagged) -> Option<Tagged> {
        let number = self.columns.add("row_number", DataType::Int64);
        let bound = |op, rows: u64| {
            Some(self.columns.expr(number).compare(op, Expr::literal(i64::try_from(rows).ok()?)))
        };
        let mut range = Vec::new();
        if limit.offset.is_some() {
            range.push(bound(CompareOp::Gt, limit.known_offset()?)?);
        }
        if limit.count.is_some() {
            let op = if limit.known_count() == Some(1) { CompareOp::Eq } else { CompareOp::LtEq };
            range.push(bound(op, limit.known_end()?)?);
        }
        let call = WindowCall::new(WindowFunction::RowNumber, Vec::new());
        let window = Window::new(input.tag_set(), limit.order.clone(), vec![(number, call)]);
        Some(Tagged {
            rel: Rel::new(Op::Window(window), [input.rel]).filter(range),
            tags: input.tags,
        })
    }

    fn set_operation(&mut self, set: &SetOp, inputs: &[Rel]) -> Option<Tagged> {
        let tags: Vec<_> = self.outer.iter().map(|outer| self.columns.add_like(outer)).collect();
        let (mut set, mut branches) = (set.clone(), Vec::with_capacity(inputs.len()));
        set.columns.extend(&tags);
        for (input, sources) in inputs.iter().zip(&mut set.inputs) {
            let branch = self.unnest(input)?;
            let data_type = |tag: &ColumnId| self.columns.get(*tag).data_type;
            if !branch.tags.iter().map(data_type).eq(tags.iter().map(data_type)) {
                return None;
            }
            sources.extend(branch.tags);
            branches.push(branch.rel);
        }
        Some(Tagged { rel: Rel::new(Op::SetOp(set), branches), tags })
    }

    /// Several rows that read outer columns, as the union of one projection for each.
    fn values(&mut self, values: &Values) -> Option<Tagged> {
        let (mut sources, mut rows) = (Vec::new(), Vec::new());
        for row in &values.rows {
            let own: Vec<_> =
                values.columns.iter().map(|&column| self.columns.add_like(column)).collect();
            rows.push(Rel::unit().extend(own.iter().copied().zip(row.iter().cloned()).collect()));
            sources.push(own);
        }
        self.set_operation(
            &SetOp::new(SetKind::Union, true, values.columns.clone(), sources),
            &rows,
        )
    }

    fn is_correlated(&self, rel: &Rel) -> bool {
        rel.outer_columns().intersects(self.outer)
    }

    /// The conjuncts under which two rows belong to one outer value.
    pub(super) fn same_tags(&self, these: &[ColumnId], those: &[ColumnId]) -> Vec<Expr> {
        let op = match self.tags {
            Tags::Equated => CompareOp::Eq,
            Tags::Joined(_) => CompareOp::NotDistinct,
        };
        let same = |(a, b): (&_, &_)| self.columns.expr(*a).compare(op, self.columns.expr(*b));
        these.iter().zip(those).map(same).collect()
    }

    /// The expression with tags in the place of the outer columns.
    pub(super) fn retag(&self, expr: &Expr, tags: &[ColumnId]) -> Expr {
        expr.rename(|column| {
            let pair = self.outer.iter().zip(tags).find(|(outer, _)| *outer == column);
            pair.map_or(column, |(_, tag)| *tag)
        })
    }

    fn retag_plan(&self, rel: &Rel, tags: &[ColumnId]) -> Rel {
        if !self.is_correlated(rel) {
            return rel.clone();
        }
        let inputs = rel.inputs().iter().map(|input| with_stack(|| self.retag_plan(input, tags)));
        Rel::new(rel.op().map_exprs(|expr| self.retag(expr, tags)), inputs)
    }
}

/// The operator that does for each tag what `op` does for all its input, and passes the tags on.
fn per_tag(mut op: Op, tags: &ColumnSet) -> Option<Op> {
    match &mut op {
        Op::Filter(_) => {}
        Op::Project(project) => project.keep |= tags,
        Op::Window(window) => window.partition |= tags,
        Op::Aggregate(aggregate) if has_only_groups(aggregate, tags) => {
            aggregate.group |= tags;
            aggregate.sets.iter_mut().for_each(|set| *set |= tags);
        }
        _ => return None,
    }
    Some(op)
}

/// Whether no input gives no rows, and adding the tags to each grouping set leaves the sets apart.
fn has_only_groups(aggregate: &Aggregate, tags: &ColumnSet) -> bool {
    let Aggregate { group, sets, .. } = aggregate;
    !group.is_empty() && sets.iter().all(|set| !set.is_empty() && !(group - set).intersects(tags))
}
