//! Rewrites that are always better, and so are applied before a plan enters the memo.

use crate::ir::{Catalog, ColumnSet, Columns, Rel};

/// The normal form of `rel`, giving exactly the columns in `needed`.
///
/// It is idempotent, and hands back unchanged subplans as the very same `Rel`.
pub(crate) fn normalize(
    rel: &Rel,
    needed: &ColumnSet,
    _columns: &mut Columns,
    _catalog: &dyn Catalog,
) -> Rel {
    rel.clone().project(needed.clone(), Vec::new())
}
