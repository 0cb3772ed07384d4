//! Joins, logical and physical. The optimizer chooses the method again.

use std::mem::swap;

use eggplan::ir::{CompareOp, DataType, Expr, JoinKind};
use substrait::proto::comparison_join_key::SimpleComparisonType;
use substrait::proto::comparison_join_key::comparison_type::InnerType;
use substrait::proto::expression::{FieldReference, RexType};
use substrait::proto::rel::RelType;
use substrait::proto::{ComparisonJoinKey, Expression, Rel};

use super::expr::compare;
use super::{Importer, Relation, Typed};
use crate::error::{Result, Within, invalid, required, unsupported};
use crate::shape;
use crate::types::Class;

/// A version that surely has `residual_expression`. Before it, producers put the rest of a hash
/// join's condition in `post_join_filter`, which differs for any but an inner join.
const RESIDUALS: u32 = 86;

/// What every kind of join relation comes to.
#[derive(Default)]
struct Written {
    left: Option<Box<Rel>>,
    right: Option<Box<Rel>>,
    /// Each relation numbers the kinds differently, but names them alike.
    kind: &'static str,
    keys: Vec<ComparisonJoinKey>,
    condition: Option<Box<Expression>>,
    after: Option<Box<Expression>>,
    /// The anchor of a lateral join, by which its right input reads the left row.
    anchor: Option<u32>,
}

impl Importer<'_> {
    pub(super) fn any_join(&mut self, kind: RelType) -> Result<Relation> {
        macro_rules! written {
            ($join:ident, $($field:ident: $value:expr),*) => {
                Written {
                    kind: $join.r#type().as_str_name(),
                    left: $join.left,
                    right: $join.right,
                    $($field: $value,)*
                    ..Written::default()
                }
            };
        }
        let written = match kind {
            RelType::Cross(it) => {
                Written { left: it.left, right: it.right, kind: "INNER", ..Written::default() }
            }
            RelType::Join(it) => written!(it, condition: it.expression, after: it.post_join_filter),
            RelType::NestedLoopJoin(it) => written!(it, condition: it.expression),
            RelType::HashJoin(it) => written!(it,
                keys: it.keys, condition: it.residual_expression, after: it.post_join_filter),
            RelType::MergeJoin(it) => written!(it,
                keys: it.keys, condition: it.residual_expression, after: it.post_join_filter),
            RelType::LateralJoin(it) => written!(it,
                condition: it.expression, after: it.post_join_filter,
                anchor: Some(required(it.common.and_then(|it| it.rel_anchor), "rel_anchor")?)),
            _ => return Err(unsupported("this kind of relation")),
        };
        self.join(written)
    }

    fn join(&mut self, written: Written) -> Result<Relation> {
        let Written { left, right, kind, keys, condition, after, anchor } = written;
        let name = kind.trim_start_matches("JOIN_TYPE_");
        let is_swapped = name.starts_with("RIGHT");
        if name != "INNER" && !keys.is_empty() && after.is_some() && self.is_older_than(RESIDUALS) {
            return Err(unsupported(
                "a `post_join_filter` on such a join, in a plan of this version,",
            ));
        }
        let mut left = self.input(left, "left")?;
        anchor.map_or(Ok(()), |anchor| self.anchor(anchor, &left))?;
        let mut right = self.input(right, "right")?;
        let keys = keys.into_iter().map(|key| self.key(key, &mut left, &mut right));
        let mut on = keys.collect::<Result<Vec<_>>>().within("keys")?;

        // The condition sees the fields of both sides, in the order written.
        let mut fields = [&left.fields[..], &right.fields].concat();
        let width = left.fields.len();
        if is_swapped {
            swap(&mut left, &mut right);
        }
        // Its subqueries are joined to the right input, where they may read the left one.
        let mut pairs = Relation::new(right.rel, fields.clone());
        on.extend(self.conjuncts(condition, &mut pairs).within("expression")?);
        let is_correlated = pairs.rel.outer_columns().intersects(left.rel.columns());

        let padded = match name {
            "OUTER" => &mut fields[..],
            "LEFT" | "LEFT_SINGLE" => &mut fields[width..],
            "RIGHT" | "RIGHT_SINGLE" => &mut fields[..width],
            _ => &mut [],
        };
        padded.iter_mut().for_each(|field| field.own.nullable = true);
        let (kind, fields) = match name {
            "OUTER" if is_correlated => {
                return Err(unsupported("a full join that reads its left row"));
            }
            _ if is_swapped && anchor.is_some() => {
                return Err(invalid(format_args!("{kind} is not lateral")));
            }
            "INNER" => (JoinKind::Inner, fields),
            "OUTER" => (JoinKind::Full, fields),
            "LEFT" | "RIGHT" => (JoinKind::Left, fields),
            "LEFT_SINGLE" | "RIGHT_SINGLE" => (JoinKind::Single, fields),
            "LEFT_SEMI" | "RIGHT_SEMI" => (JoinKind::Semi, left.fields),
            "LEFT_ANTI" | "RIGHT_ANTI" => (JoinKind::Anti, left.fields),
            "LEFT_MARK" | "RIGHT_MARK" => {
                // The mark is NULL if no pair is true and one is NULL, but never in DataFusion.
                let is_three_valued = !self.carried.is_datafusion();
                let own = Class::Boolean.required().null_if(is_three_valued);
                let (column, mark) = self.add_column("mark", DataType::Boolean, own);
                let test = is_three_valued.then(|| Expr::all(on.drain(..)));
                left.fields.push(mark);
                (JoinKind::Mark { column, test }, left.fields)
            }
            _ => return Err(invalid("the join has no type")),
        };
        let rel = match is_correlated {
            true => left.rel.apply(kind, pairs.rel, on),
            false => left.rel.join(kind, pairs.rel, on),
        };
        self.filter(Relation::new(rel, fields), after, "post_join_filter")
    }

    fn key(
        &mut self,
        key: ComparisonJoinKey,
        left: &mut Relation,
        right: &mut Relation,
    ) -> Result<Expr> {
        let mut side = |field: Option<FieldReference>, input: &mut Relation| -> Result<Typed> {
            let field = RexType::Selection(required(field, "the field of a key")?.into());
            self.expr(shape::expression(field), input)
        };
        let (left, right) = (side(key.left, left)?, side(key.right, right)?);
        let how = required(key.comparison.and_then(|it| it.inner_type), "comparison")?;
        let InnerType::Simple(how) = how else {
            return Err(unsupported("a key with a comparison function"));
        };
        match how.try_into().unwrap_or_default() {
            SimpleComparisonType::Eq => compare(&left, CompareOp::Eq, &right),
            SimpleComparisonType::IsNotDistinctFrom => {
                compare(&left, CompareOp::NotDistinct, &right)
            }
            SimpleComparisonType::MightEqual => {
                Ok(!compare(&left, CompareOp::NotEq, &right)?.is_true())
            }
            SimpleComparisonType::Unspecified => Err(invalid("a key has no comparison")),
        }
    }
}
