//! Kinds of index: which conditions and orders each serves, and at what cost.
//!
//! The search asks a kind about every index of it, for a table's filter and for a join's conditions
//! alike. So one [`IndexKind`] serves scans, lookups, unions, intersections and the order of joins.

mod btree;
mod hash;
mod paging;
mod postgres;
mod prefix;
mod restriction;
mod usage;

pub use btree::BTree;
pub use hash::Hash;
pub use postgres::{Brin, Gin, Gist};
pub(crate) use restriction::{is_fixed, is_known, is_never_null};
pub use usage::IndexUse;

use crate::cost::{CostModel, IndexRead};
use crate::ir::{Direction, Expr, Index, Name, Seek};

/// What the indexes of one kind can do. Its answers are trusted, so a false one gives wrong rows.
///
/// ```
/// use eggplan::index::{IndexKind, IndexSearch, IndexUse};
/// use eggplan::ir::{CompareOp, Expr, ExprKind};
///
/// /// Answers `key = value` on any key, with some false positives.
/// struct Bloom;
///
/// impl IndexKind for Bloom {
///     fn search(&self, index: &IndexUse<'_>) -> IndexSearch {
///         let serves = |conjunct: &&Expr| {
///             matches!(conjunct.kind(), ExprKind::Compare(CompareOp::Eq, a, b)
///                 if index.key_and_value(a, b).is_some())
///         };
///         IndexSearch::lossy(index.conjuncts().iter().filter(serves).cloned())
///     }
/// }
///
/// let mut catalog = eggplan::ir::MemoryCatalog::new();
/// let ddl = "CREATE TABLE t (a int, b int); CREATE INDEX t_bloom ON t USING bloom (a, b)";
/// eggplan::sql::load_schema(ddl, &mut catalog)?;
/// let optimizer = eggplan::Optimizer::builder(catalog).index_kind("bloom", Bloom).build()?;
/// assert_eq!(optimizer.plan_sql("SELECT * FROM t WHERE b = 7")?.indexes(), ["t_bloom"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait IndexKind: Send + Sync {
    /// How the conjuncts narrow a read of the index. It must find every row that satisfies them.
    /// By default none does.
    fn search(&self, _index: &IndexUse<'_>) -> IndexSearch {
        IndexSearch::default()
    }

    /// Which way to read the index for all the rows of its search to come in `order`, if they can.
    /// The order has no key that the conjuncts fix.
    fn order(&self, _index: &IndexUse<'_>, _order: &[(Expr, Direction)]) -> Option<ScanDirection> {
        None
    }

    /// Whether it has an entry for every row, with the values of its keys. It can then stand in for
    /// the table. Otherwise it is read only for a condition or an order, and each row is fetched.
    fn can_cover(&self) -> bool {
        false
    }

    /// The cost of one read, by the optimizer's `model`.
    fn cost(&self, read: &IndexRead<'_>, model: &dyn CostModel) -> f64 {
        model.index_scan(read)
    }
}

/// Which way an index is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScanDirection {
    /// From its start.
    Forward,
    /// From its end, which takes [`Method::BackwardScan`](crate::Method::BackwardScan).
    Backward,
}

/// How some conjuncts narrow a read of an index. The default narrows nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IndexSearch {
    /// The part of the index to read, as the plan will have it.
    pub seek: Seek,
    /// The conjuncts that are true of every row that it finds. The others are tested afterwards.
    pub enforced: Vec<Expr>,
    /// Further conditions that it makes true, without which an engine that takes SQL would not seek.
    pub(crate) implied: Vec<Expr>,
    /// What the entries at the start satisfy, of which about half are read in vain.
    pub(crate) ties: Option<Expr>,
}

impl IndexSearch {
    /// A search that finds just the rows that satisfy all these conjuncts.
    pub fn exact(conjuncts: impl IntoIterator<Item = Expr>) -> Self {
        let search = Self::lossy(conjuncts);
        Self { enforced: search.seek.conditions.clone(), ..search }
    }

    /// A search that finds those rows and perhaps a few more, so that each is tested again.
    pub fn lossy(conjuncts: impl IntoIterator<Item = Expr>) -> Self {
        let mut search = Self::default();
        search.seek.conditions.extend(conjuncts);
        search
    }
}

/// The kinds that an optimizer knows, by name.
pub(crate) struct IndexKinds(Vec<(Name, Box<dyn IndexKind>)>);

impl IndexKinds {
    pub(crate) fn builtin() -> Self {
        Self(vec![
            (Index::BTREE.into(), Box::new(BTree)),
            ("hash".into(), Box::new(Hash)),
            ("gin".into(), Box::new(Gin)),
            ("gist".into(), Box::new(Gist)),
            ("brin".into(), Box::new(Brin)),
        ])
    }

    pub(crate) fn add(&mut self, name: Name, kind: impl IndexKind + 'static) {
        self.0.retain(|(known, _)| *known != name);
        self.0.push((name, Box::new(kind)));
    }

    pub(crate) fn of(&self, index: &Index) -> Option<&dyn IndexKind> {
        self.0.iter().find(|(name, _)| *name == index.kind).map(|(_, kind)| &**kind)
    }
}
