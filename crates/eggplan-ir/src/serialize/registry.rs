//! What gives a saved plan back its code.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::{Functions, Name, Operator};

type Restore = dyn Fn(&str) -> Result<Arc<dyn Operator>, String> + Send + Sync;

thread_local! {
    /// Serde hands a derived `Deserialize` no context.
    static CURRENT: RefCell<Option<Registry>> = const { RefCell::new(None) };
}

/// The embedder's functions and operators, with which to read a saved query or plan.
///
/// Without one, they come back as what was declared about them: enough to print or plan, but with no
/// code to run and no type to downcast to.
///
/// ```
/// use eggplan_ir::{Functions, Operator, Registry};
///
/// #[derive(Debug)]
/// struct Sample(u32);
///
/// impl Operator for Sample {
///     fn name(&self) -> &str {
///         "Sample"
///     }
///
///     fn save(&self) -> Option<String> {
///         Some(self.0.to_string())
///     }
/// }
///
/// let registry =
///     Registry::new(Functions::builtin()).with_operator("Sample", |saved| saved.parse().map(Sample));
/// // let plan: PhysicalPlan = registry.read(|| serde_json::from_str(text))?;
/// ```
#[derive(Clone)]
#[must_use]
pub struct Registry {
    pub(super) functions: Arc<Functions>,
    pub(super) operators: Arc<BTreeMap<Name, Arc<Restore>>>,
}

impl Registry {
    /// A registry of these functions, as a [`Catalog`](crate::Catalog) has them.
    pub fn new(functions: &Functions) -> Self {
        Self { functions: Arc::new(functions.clone()), operators: Arc::default() }
    }

    /// Adds the [`Operator`] of this name, which `restore` makes from what it [saved](Operator::save).
    pub fn with_operator<T: Operator, E: fmt::Display>(
        mut self,
        name: impl Into<Name>,
        restore: impl Fn(&str) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        let restore = move |saved: &str| match restore(saved) {
            Ok(operator) => Ok(Arc::new(operator) as Arc<dyn Operator>),
            Err(why) => Err(why.to_string()),
        };
        Arc::make_mut(&mut self.operators).insert(name.into(), Arc::new(restore));
        self
    }

    /// Runs `deserialize`, which may use any format of serde's on this thread.
    ///
    /// Deserializing fails if the registry lacks an operator, or a function that had an evaluation.
    /// It also fails if one is no longer declared as it was, since the plan may rely on that.
    pub fn read<T>(&self, deserialize: impl FnOnce() -> T) -> T {
        struct Outer(Option<Registry>);

        impl Drop for Outer {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }

        let _outer = Outer(CURRENT.replace(Some(self.clone())));
        deserialize()
    }

    /// The one that is being read with.
    pub(super) fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("operators", &self.operators.keys())
            .finish_non_exhaustive()
    }
}

pub(super) fn missing(kind: &str, name: &str) -> String {
    format!("the registry has no {kind} {name}")
}

pub(super) fn changed(kind: &str, name: &str) -> String {
    format!("the {kind} {name} is not declared as it was when the plan was saved")
}
