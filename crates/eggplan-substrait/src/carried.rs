//! What a plan holds that a query cannot, kept for the way out.
//!
//! To eggplan an expression that it does not know is a call of a function such as `divide#2`. The
//! name leads back to a [`Template`]: the expression as it came, with holes for its operands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use eggplan::ir::{
    DataType, Direction, Expr, ExprKind, Name, Op, Operator, Rel, TableName, WindowFunction,
};
use substrait::proto::expression::RexType;
use substrait::proto::read_rel::NamedTable;
use substrait::proto::{self, NamedStruct};

use crate::types::Type;

#[derive(Debug, Default)]
pub(crate) struct Carried {
    /// The plan without its relations: its declarations, type aliases and parameter bindings.
    pub(crate) shell: proto::Plan,
    pub(crate) templates: HashMap<Name, Template>,
    /// The type behind each that eggplan knows only by a name.
    pub(crate) types: HashMap<DataType, Type>,
    pub(crate) parameters: BTreeMap<u32, Type>,
    pub(crate) reads: HashMap<TableName, Vec<Read>>,
    /// The result's types, and its names with those of nested fields.
    pub(crate) outputs: Vec<Type>,
    pub(crate) names: Vec<String>,
    /// The options, such as `overflow`, by which some call that eggplan knows asks for an error.
    pub(crate) errors: BTreeSet<String>,
    /// Whether it has the standard `extract`, which its consumer must then know.
    pub(crate) extracts: bool,
}

impl Carried {
    /// DataFusion departs from the specification, and reads its own plans accordingly.
    pub(crate) fn is_datafusion(&self) -> bool {
        self.shell.version.as_ref().is_some_and(|version| version.producer == "datafusion")
    }

    /// The name of some carried function or relation in the plan.
    pub(crate) fn first_in(&self, plan: &Rel) -> Option<String> {
        plan.walk().find_map(|rel| {
            let mut names = Vec::new();
            match rel.op() {
                Op::Extension(extension) => return Some(extension.operator.name().to_owned()),
                Op::Aggregate(groups) => {
                    names.extend(groups.calls.iter().map(|(_, it)| Name::from(it.function.name())));
                }
                Op::Window(window) => {
                    let functions = window.calls.iter().map(|(_, call)| &call.function);
                    names.extend(functions.map(WindowFunction::name).map(Name::from));
                }
                _ => {}
            }
            rel.op().for_each_expr(|expr| {
                expr.contains(&mut |part: &Expr| {
                    if let ExprKind::Call(function, _) = part.kind() {
                        names.push(function.name().into());
                    }
                    false
                });
            });
            let name = names.into_iter().find(|name| self.templates.contains_key(name))?;
            Some(format!("`{}`", name.rsplit_once('#')?.0))
        })
    }
}

/// An expression without its operands. An aggregate or a window function is kept as a scalar call.
#[derive(Debug)]
pub(crate) struct Template {
    pub(crate) shape: RexType,
    /// The exact type that each hole takes.
    pub(crate) operands: Vec<Type>,
    pub(crate) result: Type,
}

/// How the plan names a table and its columns.
#[derive(Debug, PartialEq)]
pub(crate) struct Read {
    pub(crate) table: NamedTable,
    pub(crate) schema: NamedStruct,
    /// For each field of the schema, its position in the catalog's table and its type.
    pub(crate) fields: Vec<(usize, Type)>,
}

/// A relation that eggplan does not know. Its operator's arguments are the fields of each input in
/// turn, each followed by that input's sort keys.
pub(crate) struct Relation {
    /// Its place among the plan's carried relations.
    pub(crate) number: usize,
    pub(crate) name: &'static str,
    /// The relation, with an empty one for each input.
    pub(crate) shape: proto::Rel,
    pub(crate) inputs: Vec<(Vec<Type>, Vec<Direction>)>,
    pub(crate) outputs: Vec<Type>,
}

/// Operators are told apart by this text.
impl std::fmt::Debug for Relation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}#{}", self.name, self.number)
    }
}

impl Operator for Relation {
    fn name(&self) -> &str {
        self.name
    }
}
