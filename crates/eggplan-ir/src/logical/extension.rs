//! Operators of the embedder's own.

use std::any::Any;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{ColumnId, ColumnSet, Expr};

/// The meaning of an [`Extension`]. Every default is the cautious one.
///
/// It holds no column ids: those are in the `Extension`, where the optimizer can rename them.
pub trait Operator: Any + Debug + Send + Sync {
    /// Its name in plans. Operators with the same name and `Debug` text are the same.
    fn name(&self) -> &str;

    /// Whether a filter on columns that it passes through may be applied to its input instead.
    fn commutes_with_filters(&self) -> bool {
        false
    }

    /// Whether the same input may give other rows on another run.
    fn is_volatile(&self) -> bool {
        true
    }

    /// Whether it reads all of its input before it gives a row.
    fn is_blocking(&self) -> bool {
        true
    }

    /// What to store of it in a saved plan, for a `Registry` to make it from. Without this, that is
    /// its `Debug` text.
    fn save(&self) -> Option<String> {
        None
    }

    /// An estimate of its rows, from those of its inputs.
    fn rows(&self, inputs: &[f64]) -> f64 {
        inputs.iter().copied().reduce(f64::max).unwrap_or(1000.0)
    }
}

/// A use of an [`Operator`], logical or physical, with any number of inputs.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Extension {
    /// What it does.
    #[cfg_attr(feature = "serde", serde(with = "crate::serialize::operator"))]
    pub operator: Arc<dyn Operator>,
    /// Everything that it reads from its inputs, apart from `passed`.
    pub arguments: Vec<Expr>,
    /// The input columns that it passes through.
    pub passed: ColumnSet,
    /// The columns that it makes.
    pub produced: Vec<ColumnId>,
}

impl Extension {
    /// A use of `operator` that so far reads and gives no columns.
    pub fn new(operator: impl Operator) -> Self {
        let operator = Arc::new(operator);
        Self { operator, arguments: Vec::new(), passed: ColumnSet::new(), produced: Vec::new() }
    }

    /// The operator, if it is a `T`.
    pub fn downcast<T: Operator>(&self) -> Option<&T> {
        (&*self.operator as &dyn Any).downcast_ref()
    }
}

impl PartialEq for Extension {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.operator, &other.operator);
        (&self.arguments, &self.passed, &self.produced)
            == (&other.arguments, &other.passed, &other.produced)
            && (Arc::ptr_eq(a, b) || (a.name() == b.name() && format!("{a:?}") == format!("{b:?}")))
    }
}

impl Eq for Extension {}

impl Hash for Extension {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.operator.name(), &self.arguments, &self.passed, &self.produced).hash(state);
    }
}
