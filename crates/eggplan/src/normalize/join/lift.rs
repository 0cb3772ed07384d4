//! Moves a projection from an input to above the join, so that it does not split a tree of joins.

use super::Joining;
use crate::ir::{ColumnSet, Join, JoinKind, Op, Rel};
use crate::normalize::definitions::Definitions;

impl Joining {
    /// The join under the projection that was at the top of one of its normal inputs.
    ///
    /// A subquery keeps a column that can fail if it is `tested`, since an engine would move that test
    /// from above the join to the subquery's table.
    pub(super) fn lift(&self, tested: &ColumnSet) -> Option<Rel> {
        let is_guard = self.is_lateral()
            && matches!(self.right.op(), Op::Project(project)
                if project.computed.iter().any(|(id, expr)| expr.can_fail() && tested.contains(*id)));
        self.lift_from(Side::Left).or_else(|| self.lift_from(Side::Right).filter(|_| !is_guard))
    }

    fn lift_from(&self, side: Side) -> Option<Rel> {
        let input = if side == Side::Left { &self.left } else { &self.right };
        let (Op::Project(project), [source]) = input.parts() else { return None };
        let definitions = Definitions::new(&project.computed);
        let is_padded = match self.kind {
            JoinKind::Full => true,
            JoinKind::Left | JoinKind::Single => side == Side::Right,
            _ => false,
        };
        let must_stay = project.computed.iter().any(|(column, expr)| {
            expr.is_volatile()
                || (is_padded && !expr.is_null_on(source.columns()))
                || (expr.can_fail()
                    && self.conditions().any(|part| part.columns().contains(*column)))
        });
        if must_stay
            || self.right.outer_columns().intersects(&definitions.defined)
            || !self.conditions().all(|part| definitions.can_expand(part))
        {
            return None;
        }
        let join = Join::new(self.kind.clone(), self.on.clone())
            .map_exprs(|part| definitions.expand(part));
        let (left, right) = match side {
            Side::Left => (source.clone(), self.right.clone()),
            Side::Right => (self.left.clone(), source.clone()),
        };
        let joined =
            Joining { kind: join.kind, left, right, on: join.on, above: Vec::new() }.build();
        let is_visible = side == Side::Left || self.kind.outputs_right();
        Some(if is_visible { joined.extend(project.computed.clone()) } else { joined })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}
