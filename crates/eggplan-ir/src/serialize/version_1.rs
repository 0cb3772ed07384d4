//! A query of format version 1, which could not say that a text constant has no type yet.
//!
//! Every text constant in a call of the engine's own function was such a one: `'english'` in
//! `to_tsvector('english', body)` is not text.

use crate::{AggregateCall, DataType, Expr, ExprKind, Op, Rel, WindowFunction, with_stack};

pub(super) fn migrate(rel: &Rel) -> Rel {
    let mut op = rel.op().map_exprs(expr);
    match &mut op {
        Op::Aggregate(aggregate) => {
            for (_, AggregateCall { function, arguments, .. }) in &mut aggregate.calls {
                if function.builtin().is_none() {
                    *arguments = arguments.iter().map(untyped).collect();
                }
            }
        }
        Op::Window(window) => {
            for (_, call) in &mut window.calls {
                if matches!(&call.function, WindowFunction::Aggregate(f) if f.builtin().is_none()) {
                    call.arguments = call.arguments.iter().map(untyped).collect();
                }
            }
        }
        _ => {}
    }
    with_stack(|| Rel::new(op, rel.inputs().iter().map(migrate)))
}

fn expr(old: &Expr) -> Expr {
    let new = old.map_children(expr);
    match new.kind() {
        ExprKind::Call(function, _) if function.builtin_name().is_none() => {
            new.map_children(untyped)
        }
        _ => new,
    }
}

fn untyped(argument: &Expr) -> Expr {
    match argument.is_untyped() {
        true => Expr::new(argument.kind().clone(), DataType::Unknown),
        false => argument.clone(),
    }
}
