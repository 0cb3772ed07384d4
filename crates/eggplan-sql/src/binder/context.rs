//! The binder's state: one frame for each enclosing `SELECT`, and the lookup of columns in them.

use eggplan_ir::{
    Catalog, ColumnId, ColumnSet, Columns, Expr, Name, Output, Query, Rel, SortKey, Table,
};
use sqlparser::ast::{self, Ident};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Span;

use super::aggregate::Aggregates;
use super::cte::Cte;
use super::lock::Locking;
use super::parameters::Parameters;
use super::row::Marks;
use super::scope::{Scope, Source};
use super::subquery::Step;
use super::system::Inspected;
use super::window::Windows;
use crate::dialect::postgres::read::Spellings;
use crate::dialect::{Reader, Syntax};
use crate::error::{self, Result};
use crate::names::Written;
use crate::{Dialect, SqlError, limits};

pub(crate) struct Context<'a> {
    pub(crate) catalog: &'a dyn Catalog,
    pub(super) dialect: Dialect,
    pub(super) reader: &'static dyn Reader,
    pub(super) syntax: &'static Syntax,
    pub(super) parameters: Parameters,
    pub(crate) spellings: Spellings,
    /// The `n` of each `char(n)` column that is not a stored one.
    pub(crate) paddings: hashbrown::HashMap<ColumnId, u64>,
    pub(crate) columns: Columns,
    /// The columns that hold neither a stored value nor a cast, to which SQLite gives no affinity.
    pub(crate) computed: ColumnSet,
    /// The innermost frame, and the enclosing ones from the outside in.
    pub(crate) frame: Frame<'a>,
    pub(super) outer: Vec<Frame<'a>>,
    pub(super) ctes: Vec<Cte>,
    /// The statement's text and tokens, from which SQLite names its results.
    pub(crate) text: Option<(&'a error::Source<'a>, &'a Parser<'a>)>,
    /// Whether the rows go to the user, and so are not those of a view.
    pub(super) is_result: bool,
    pub(super) expr_binder: Option<&'a super::ExprBinder<'a>>,
    pub(super) marks: Marks,
    /// The whole statement, which alone may write, with the definitions of its `WITH`.
    pub(super) root: Option<&'a ast::Query>,
    pub(super) locking: Locking,
    pub(super) inspected: Inspected,
    /// The place and the column of each function in `FROM` that gives plain values.
    pub(super) scalar_functions: Vec<(Span, ColumnId)>,
    /// The `value` and the `type` of each of SQLite's `json_each`.
    pub(crate) json_values: Vec<(ColumnId, ColumnId)>,
    tables: usize,
}

/// A bound query. Its plan gives at least the columns of `outputs` and `order`.
pub(super) struct Bound {
    pub(super) rel: Rel,
    pub(super) outputs: Vec<Output>,
    pub(super) order: Vec<SortKey>,
}

#[derive(Default)]
pub(crate) struct Frame<'a> {
    pub(crate) scope: Scope,
    pub(super) clause: Clause,
    /// What must be added to the plan before the expressions bound so far can be evaluated.
    pub(super) steps: Vec<Step>,
    /// The conditions under which the expression being bound is evaluated, outermost first.
    pub(super) guards: Vec<Expr>,
    pub(super) aggregates: Aggregates,
    pub(super) windows: Windows<'a>,
    /// The select list, whose aliases SQLite lets other clauses use.
    pub(crate) aliases: &'a [ast::SelectItem],
    /// How many uses of parameters had given a type when it began.
    pub(super) parameter_uses: usize,
}

/// Where an expression stands, which decides what it may hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Clause {
    #[default]
    From,
    Select,
    Having,
    WindowCall,
    /// Any place that takes neither aggregates nor window functions, by its name.
    Plain(&'static str),
}

impl Clause {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::From => "FROM",
            Self::Select => "SELECT",
            Self::Having => "HAVING",
            Self::WindowCall => "a window function",
            Self::Plain(name) => name,
        }
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(catalog: &'a dyn Catalog, dialect: Dialect) -> Self {
        Self {
            catalog,
            dialect,
            reader: dialect.reader(),
            syntax: dialect.reader().syntax(),
            parameters: Parameters::default(),
            spellings: Spellings::default(),
            paddings: hashbrown::HashMap::new(),
            columns: Columns::new(),
            computed: ColumnSet::new(),
            frame: Frame::default(),
            outer: Vec::new(),
            ctes: Vec::new(),
            text: None,
            is_result: false,
            expr_binder: None,
            marks: Marks::Off,
            root: None,
            locking: Locking::default(),
            inspected: Inspected::default(),
            scalar_functions: Vec::new(),
            json_values: Vec::new(),
            tables: 0,
        }
    }

    pub(crate) fn with_text(
        self,
        source: Option<&'a error::Source<'a>>,
        parser: &'a Parser<'a>,
    ) -> Self {
        Self { text: source.map(|source| (source, parser)), ..self }
    }

    pub(crate) fn whole_query(mut self, query: &'a ast::Query) -> Result<Query> {
        self.root = Some(query);
        let bound = self.query(query);
        if std::mem::take(&mut self.inspected.has_grown) {
            return self.afresh().whole_query(query);
        }
        if self.marks == Marks::Wanted {
            return Self { marks: Marks::On, ..self.afresh() }.whole_query(query);
        }
        let Bound { mut rel, mut outputs, order } = bound?;
        if !self.syntax.dynamic_types && !self.parameters.conclude(&rel) {
            let fresh = self.afresh();
            return Self { parameters: self.parameters, ..fresh }.whole_query(query);
        }
        if self.is_result {
            rel = self.show_padding(rel, &mut outputs)?;
        }
        let rel = self.reader.finish(&self, rel);
        Ok(Query::new(rel, outputs, self.columns)
            .ordered_by(order)
            .taking(self.parameters.declared()))
    }

    /// A context in which to bind the same statement again.
    fn afresh(&self) -> Self {
        let Self { text, is_result, expr_binder, marks, .. } = *self;
        let inspected = self.inspected.clone();
        Self {
            text,
            is_result,
            expr_binder,
            marks,
            inspected,
            ..Self::new(self.catalog, self.dialect)
        }
    }

    /// Binds an expression in which a column's id is its position in `table`.
    pub(crate) fn table_expr(mut self, table: &Table, expr: &'a ast::Expr) -> Result<Expr> {
        let ids = table.columns.iter().map(|column| {
            (column.name.clone(), self.columns.add(column.name.clone(), column.data_type.clone()))
        });
        let name = Some(table.name.name.clone());
        self.frame.scope =
            Scope::of(Source { name, place: Span::empty(), scan: None, aliased: true }, ids);
        self.standalone("a table's definition", expr)
    }

    pub(crate) fn written(&self, ident: &Ident) -> Written {
        Written::new(ident, self.dialect)
    }

    /// Counts further inputs of the plan against the limit.
    pub(super) fn count_tables(&mut self, more: usize) -> Result<()> {
        self.tables += more;
        limits::check(self.tables, limits::TABLES, "tables and subqueries")
    }

    /// Runs `bind` in a new frame over `scope`, and gives the frame back. An error ends all binding.
    pub(super) fn within<T>(
        &mut self,
        scope: Scope,
        clause: Clause,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Frame<'a>)> {
        let inner =
            Frame { scope, clause, parameter_uses: self.parameters.uses(), ..Frame::default() };
        self.outer.push(std::mem::replace(&mut self.frame, inner));
        let bound = bind(self)?;
        let enclosing = self.outer.pop().unwrap_or_default();
        Ok((bound, std::mem::replace(&mut self.frame, enclosing)))
    }

    /// Runs `bind` for a clause that is evaluated apart, and gives the steps that it needs.
    pub(super) fn apart<T>(
        &mut self,
        clause: Clause,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<Step>)> {
        let clause = std::mem::replace(&mut self.frame.clause, clause);
        let guards = std::mem::take(&mut self.frame.guards);
        let steps = std::mem::take(&mut self.frame.steps);
        let bound = bind(self)?;
        (self.frame.clause, self.frame.guards) = (clause, guards);
        Ok((bound, std::mem::replace(&mut self.frame.steps, steps)))
    }

    /// Binds an expression that may hold no subquery.
    pub(super) fn standalone(&mut self, place: &'static str, expr: &'a ast::Expr) -> Result<Expr> {
        let (bound, steps) = self.apart(Clause::Plain(place), |this| this.expr(expr))?;
        if steps.is_empty() {
            return Ok(bound);
        }
        Err(SqlError::unsupported(format_args!("a subquery in {place}"))
            .at(crate::parse::place(expr)))
    }

    /// The frames from the inside out.
    pub(crate) fn frames(&self) -> impl Iterator<Item = &Frame<'a>> + Clone {
        std::iter::once(&self.frame).chain(self.outer.iter().rev())
    }

    /// The column that `parts` names, with its name as its table has it.
    pub(crate) fn find_column(&self, parts: &[Ident]) -> Result<Option<(ColumnId, &Name)>> {
        let Some((name, qualifier)) = parts.split_last() else { return Ok(None) };
        let name = self.written(name);
        let table = self.qualifier(qualifier);
        for loose in [false, true] {
            for Frame { scope, .. } in self.frames() {
                let sources = match &table {
                    Some((schema, table)) => scope.sources_named(schema.as_ref(), table, loose),
                    None => Default::default(),
                };
                if table.is_some() && sources.is_empty() {
                    continue;
                }
                match scope.find(&sources, &name, loose)?.map(|at| scope.field(at)) {
                    Some(field) => return Ok(Some((field.id, &field.name))),
                    None if table.is_some() && !self.syntax.looks_past_tables => break,
                    None => {}
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn qualifier(&self, parts: &[Ident]) -> Option<(Option<Written>, Written)> {
        let (table, rest) = parts.split_last()?;
        Some((rest.last().map(|schema| self.written(schema)), self.written(table)))
    }

    pub(crate) fn unknown_column(&self, parts: &[Ident]) -> SqlError {
        let Some((name, qualifier)) = parts.split_last() else {
            return SqlError::invalid("a name is empty");
        };
        let name = self.written(name);
        let Some((schema, table)) = self.qualifier(qualifier) else {
            let fields = self.frames().flat_map(|frame| frame.scope.visible());
            return name.unknown("column", fields.map(|field| field.name.as_str()));
        };
        for Frame { scope, .. } in self.frames() {
            if let Some(&source) = scope.sources_named(schema.as_ref(), &table, true).first() {
                return name
                    .unknown("column", scope.fields_of(source).map(|field| field.name.as_str()));
            }
        }
        self.unknown_source(&table)
    }

    pub(super) fn unknown_source(&self, table: &Written) -> SqlError {
        let sources = self.frames().flat_map(|frame| &frame.scope.sources);
        let error =
            table.unknown("table or alias", sources.clone().filter_map(|s| s.name.as_deref()));
        let mut hiding = sources.filter(|source| {
            source.scan.as_ref().is_some_and(|scan| table.matches(&scan.table.name.name, true))
        });
        match hiding.find_map(|source| source.name.as_ref()) {
            Some(alias) => error.with_help(format!("here it is called {alias:?}")),
            None => error,
        }
    }

    /// The result of an aggregate or a window function.
    pub(super) fn result_in(&mut self, column: ColumnId) -> Expr {
        self.reader.note_column(self, column, None);
        self.reader.passed_on(self.columns.expr(column))
    }

    /// A column of `rel` that holds `expr`. Unless `rel` has it, it is added to `computed`.
    pub(crate) fn column_for(
        &mut self,
        expr: Expr,
        name: &Name,
        rel: &Rel,
        computed: &mut Vec<(ColumnId, Expr)>,
    ) -> ColumnId {
        expr.as_column().filter(|column| rel.columns().contains(*column)).unwrap_or_else(|| {
            let column = self.columns.add(name.clone(), expr.data_type().clone());
            self.reader.note_column(self, column, Some(&expr));
            computed.push((column, expr));
            column
        })
    }
}

/// Refuses a plan that has grown too deep.
pub(super) fn shallow(rel: Rel) -> Result<Rel> {
    limits::check(rel.depth(), limits::PLAN_DEPTH, "joins and other operators in a row")?;
    Ok(rel)
}

/// Refuses the first of some features that is present.
pub(super) fn refuse(features: &[(bool, &str)]) -> Result<()> {
    let present = features.iter().find(|(present, _)| *present);
    present.map_or(Ok(()), |(_, name)| Err(SqlError::unsupported(name)))
}

#[doc(hidden)]
impl From<eggplan_ir::TypeError> for SqlError {
    fn from(error: eggplan_ir::TypeError) -> Self {
        Self::mistyped(error.to_string())
    }
}
