//! The parts of a DataFusion plan that eggplan carries without looking inside.
//!
//! To eggplan an unknown expression is a call of a named function. The name leads back to a
//! [`Template`]: the DataFusion expression, with numbered holes for its arguments.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{self as df, LogicalPlan};
use eggplan::ir::{Name, Operator};

use crate::error::{Error, Result};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Template {
    pub(crate) expr: df::Expr,
    /// The exact type that each hole takes.
    pub(crate) arguments: Vec<Arrow>,
    pub(crate) result: Arrow,
}

impl Template {
    pub(crate) fn hole(position: usize) -> df::Expr {
        df::ident(position.to_string())
    }

    pub(crate) fn fill(&self, arguments: &[df::Expr]) -> Result<df::Expr> {
        let filled = self.expr.clone().transform_up(|part| {
            let argument = |hole: &str| arguments.get(hole.parse::<usize>().ok()?);
            Ok(match part.try_as_col().and_then(|hole| argument(&hole.name)) {
                Some(argument) => Transformed::yes(argument.clone()),
                None => Transformed::no(part),
            })
        })?;
        Ok(filled.data)
    }
}

/// One name for each template. A query starts from the names of the views, so that the same
/// expression is the same function in both.
#[derive(Clone, Default)]
pub(crate) struct Templates {
    names: HashMap<Arc<Template>, Name>,
    by_name: HashMap<Name, Arc<Template>>,
}

impl Templates {
    pub(crate) fn name(&mut self, label: &str, template: Template) -> Name {
        if let Some(name) = self.names.get(&template) {
            return name.clone();
        }
        let name = Name::from(format!("{label}#{}", self.names.len()));
        let template = Arc::new(template);
        self.names.insert(template.clone(), name.clone());
        self.by_name.insert(name.clone(), template);
        name
    }

    pub(crate) fn get(&self, name: &str) -> Result<&Template> {
        let found = self.by_name.get(name).map(Arc::as_ref);
        found.ok_or_else(|| Error::unsupported(format_args!("the function {name}")))
    }
}

/// A node that eggplan does not know, with everything below it, which is already optimized.
pub(crate) struct Subplan {
    /// Its place among the query's subplans.
    pub(crate) number: usize,
    pub(crate) plan: LogicalPlan,
    pub(crate) rows: f64,
    pub(crate) volatile: bool,
}

/// Operators are told apart by this text.
impl fmt::Debug for Subplan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {}", self.number, self.plan.display())
    }
}

impl Operator for Subplan {
    fn name(&self) -> &str {
        "DataFusion"
    }

    fn is_volatile(&self) -> bool {
        self.volatile
    }

    fn rows(&self, _inputs: &[f64]) -> f64 {
        self.rows
    }
}

/// Window functions, by their templates. The extension has the arguments of one after the other.
#[derive(Debug)]
pub(crate) struct Windows {
    pub(crate) calls: Vec<Name>,
    pub(crate) volatile: bool,
}

impl Operator for Windows {
    fn name(&self) -> &str {
        "Window"
    }

    fn is_volatile(&self) -> bool {
        self.volatile
    }

    fn rows(&self, inputs: &[f64]) -> f64 {
        inputs.iter().sum()
    }
}
