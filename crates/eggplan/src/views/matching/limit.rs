//! Takes a query's first rows from a view that holds more of them.
//!
//! ```text
//! before: Limit[10, order](input)
//! after:  Limit[10, order](Limit[100, order](input))
//! ```
//!
//! Valid because the first 10 rows are among the first 100. The inner limit is then the view's.

use super::{BaseTables, rewrite};
use crate::ir::{Columns, Limit, Op, Rel};
use crate::views::block::Block;
use crate::views::view::{Variant, View};

pub(super) fn from_longer(
    query: &Block,
    view: (&View, &Variant),
    columns: &mut Columns,
) -> Option<Rel> {
    let [own] = &view.1.pattern.block.sources[..] else { return None };
    let Op::Limit(held) = own.rel.op() else { return None };
    let count = held.known_count().filter(|_| held.known_offset() == Some(0))?;
    query.sources.iter().enumerate().find_map(|(position, source)| {
        let (Op::Limit(wanted), [input]) = source.rel.parts() else { return None };
        (wanted.known_end()? <= count && wanted.known_count()? < count).then_some(())?;
        let longer = Limit::new(wanted.order.clone(), held.count.clone(), held.offset.clone());
        let longer = Block::of(&input.clone().limit(longer), columns)?;
        let stored = rewrite(&longer, view, BaseTables::Never, columns).ok()?;
        Some(query.to_rel_with(position, stored.limit(wanted.clone())))
    })
}
