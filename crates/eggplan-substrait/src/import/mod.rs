//! Substrait's plans as eggplan's queries.
//!
//! Substrait names a column by its position, and eggplan by an id. So each relation is read into a
//! [`Relation`], which lists the column behind each field. `emit` only rearranges that list.

mod aggregate;
mod call;
mod cast;
mod expr;
mod extension;
mod join;
mod read;
mod set;
mod subquery;
mod window;

use std::collections::HashMap;
use std::mem::{replace, take};

use eggplan::ir::{
    Catalog, ColumnId, Columns, CteId, CteScan, DataType, Direction, Expr, Limit, Name, Op, Output,
    Parameter, Query, Rel, SortKey, Value, With, with_stack,
};
use substrait::proto::exchange_rel::ExchangeKind;
use substrait::proto::rel::RelType;
use substrait::proto::rel_common::EmitKind;
use substrait::proto::sort_field::{SortDirection, SortKind};
use substrait::proto::{self, Expression, FetchMode, SortField, plan_rel};

use crate::carried::Carried;
use crate::error::{Result, Within, at_most, invalid, required, unsupported};
use crate::extensions::{Function, functions_of};
use crate::types::{Class, Type, Types};
use crate::wire::Pieces;
use crate::{limits, shape};

/// The first version in which a fetch without a count gives all rows. Before, it gave none.
const OPTIONAL_COUNT: u32 = 65;

pub(crate) fn import(
    mut plan: proto::Plan,
    pieces: Pieces,
    catalog: &dyn Catalog,
) -> Result<(Query, Carried)> {
    let (mut trees, mut roots) = (Vec::new(), Vec::new());
    for (ordinal, tree) in take(&mut plan.relations).into_iter().enumerate() {
        trees.push(Tree::Unread(Box::new(
            match required(tree.rel_type, "rel_type").within("relations")? {
                plan_rel::RelType::Rel(rel) => rel,
                plan_rel::RelType::Root(root) => {
                    roots.push((ordinal, root.names));
                    required(root.input, "input").within("root")?
                }
            },
        )));
    }
    let (ordinal, names) = match (roots.pop(), trees.len()) {
        (Some(root), _) if roots.is_empty() => root,
        (Some(_), _) => return Err(unsupported("a plan with several roots")),
        (None, 1) => (0, Vec::new()),
        (None, _) => return Err(invalid("the plan has no root")),
    };
    let importer = Importer {
        catalog,
        functions: functions_of(&plan)?,
        types: Types::new(&plan)?,
        is_one_piece: pieces.is_empty() && trees.len() == 1,
        pieces,
        trees,
        carried: Carried { shell: plan, ..Carried::default() },
        columns: Columns::new(),
        names: HashMap::new(),
        shared: Vec::new(),
        outer: Vec::new(),
        anchored: HashMap::new(),
        guards: Vec::new(),
        name_bytes: 0,
        divide: None,
        tables: 0,
    };
    importer.root(ordinal, names).within("root")
}

struct Importer<'a> {
    catalog: &'a dyn Catalog,
    functions: HashMap<u32, Function>,
    types: Types,
    pieces: Pieces,
    /// Whether nothing in the plan stands for another part of it.
    is_one_piece: bool,
    trees: Vec<Tree>,
    carried: Carried,
    columns: Columns,
    /// The name of each template and carried type, by its `Debug` text.
    names: HashMap<String, Name>,
    /// The trees that references read, each after those that it reads.
    shared: Vec<(With, Rel)>,
    /// The row of each enclosing subquery, the innermost last.
    outer: Vec<Vec<Typed>>,
    /// The row of each relation that has an anchor.
    anchored: HashMap<u32, Vec<Typed>>,
    /// The conditions under which the current expression is evaluated.
    guards: Vec<Expr>,
    /// The length of all the texts that `names` was asked for.
    name_bytes: usize,
    divide: Option<u32>,
    tables: usize,
}

/// One of the plan's `relations`.
enum Tree {
    Unread(Box<proto::Rel>),
    Reading,
    Shared(CteId, Vec<Typed>, Vec<SortKey>),
}

/// An expression, with the type that it has in Substrait.
#[derive(Clone)]
struct Typed {
    expr: Expr,
    own: Type,
}

struct Relation {
    /// It may give more columns than the fields show.
    rel: Rel,
    fields: Vec<Typed>,
    /// The order that a sort below gave the rows.
    order: Vec<SortKey>,
}

impl Relation {
    fn new(rel: Rel, fields: Vec<Typed>) -> Self {
        Self { rel, fields, order: Vec::new() }
    }

    fn wrap(&mut self, above: impl FnOnce(Rel) -> Rel) {
        self.rel = above(self.rel.clone());
    }
}

fn field_at(fields: &[Typed], position: i32) -> Result<Typed> {
    let found = usize::try_from(position).ok().and_then(|position| fields.get(position));
    let width = fields.len();
    found
        .cloned()
        .ok_or_else(|| invalid(format_args!("there is no field {position} among {width}")))
}

impl Importer<'_> {
    fn root(mut self, ordinal: usize, mut names: Vec<String>) -> Result<(Query, Carried)> {
        let root = self.tree(ordinal, Some(names.len()).filter(|count| *count > 0))?;
        let Relation { mut rel, fields, order } = root;
        let (mut outputs, mut next) = (Vec::new(), 0);
        for field in &fields {
            let column = required(field.expr.as_column(), "a column")?;
            let name = names.get(next).map_or(self.columns.get(column).name.clone(), Name::from);
            outputs.push(Output::new(name, column));
            next += 1 + field.own.inner_names();
        }
        if names.is_empty() && next == fields.len() {
            names = outputs.iter().map(|output| output.name.to_string()).collect();
        }
        let is_open = fields.iter().any(|field| field.own.class == Class::Unknown);
        if next != names.len() && !(is_open && next < names.len()) {
            return Err(invalid(format_args!("{} names are given for {next} fields", names.len())));
        }
        for (with, definition) in take(&mut self.shared).into_iter().rev() {
            rel = Rel::new(Op::With(with), [definition, rel]);
        }
        at_most(rel.depth(), limits::PLAN_DEPTH, "relations in a row")?;
        let count = self.carried.parameters.keys().next_back().copied().unwrap_or(0);
        let parameters = (1..=count).map(|number| {
            let own = self.carried.parameters.get(&number).cloned();
            Parameter::new(None, own.map_or(DataType::Unknown, |own| self.data_type(&own)))
        });
        let parameters = parameters.collect();
        let query = Query::new(rel, outputs, self.columns).ordered_by(order).taking(parameters);
        query.validate().map_err(invalid)?;
        let outputs = fields.into_iter().map(|field| field.own).collect();
        Ok((query, Carried { names, outputs, ..self.carried }))
    }

    fn tree(&mut self, ordinal: usize, width: Option<usize>) -> Result<Relation> {
        match replace(&mut self.trees[ordinal], Tree::Reading) {
            Tree::Unread(rel) => self.rel(*rel, width).within("input"),
            _ => Err(invalid(format_args!("the relation {ordinal} refers to itself"))),
        }
    }

    /// A shared tree is read once, as a common table expression.
    fn reference(&mut self, ordinal: usize) -> Result<Relation> {
        self.count_table()?;
        let missing = || invalid(format_args!("the plan has no relation {ordinal}"));
        let Tree::Shared(cte, fields, order) = self.trees.get(ordinal).ok_or_else(missing)? else {
            let enclosing = (take(&mut self.outer), take(&mut self.anchored));
            let tree = self.tree(ordinal, None).within(format_args!("relations[{ordinal}]"))?;
            (self.outer, self.anchored) = enclosing;
            let cte = self.columns.add_cte();
            self.shared.push((With::new(cte, format!("relation_{ordinal}")), tree.rel));
            self.trees[ordinal] = Tree::Shared(cte, tree.fields, tree.order);
            return self.reference(ordinal);
        };
        let mut pairs = Vec::new();
        let mut copy = |old| {
            let new = self.columns.add_like(old);
            pairs.push((new, old));
            new
        };
        let fields =
            fields.iter().map(|it| Typed { expr: it.expr.rename(&mut copy), ..it.clone() });
        let fields = fields.collect();
        let order = order.iter().map(|key| SortKey { column: copy(key.column), ..*key }).collect();
        Ok(Relation { rel: Rel::new(Op::CteScan(CteScan::new(*cte, pairs)), []), fields, order })
    }

    fn input(&mut self, rel: Option<Box<proto::Rel>>, name: &str) -> Result<Relation> {
        self.input_of(rel, name, None)
    }

    fn input_of(
        &mut self,
        rel: Option<Box<proto::Rel>>,
        name: &str,
        width: Option<usize>,
    ) -> Result<Relation> {
        self.rel(*required(rel, name)?, width).within(name)
    }

    /// `width` is the number of fields, if the place shows it. An extension does not state its own.
    fn rel(&mut self, rel: proto::Rel, width: Option<usize>) -> Result<Relation> {
        let mut kind = required(self.pieces.rel(rel).rel_type, "rel_type")?;
        let name = shape::parts(&mut kind).name;
        with_stack(|| self.emitted(kind, width)).within(name)
    }

    fn emitted(&mut self, mut kind: RelType, width: Option<usize>) -> Result<Relation> {
        let common = shape::parts(&mut kind).common.map(|it| it.clone()).unwrap_or_default();
        let is_lateral = matches!(kind, RelType::LateralJoin(_));
        let relation = match common.emit_kind {
            _ if extension::must_be_carried(&mut kind) => self.extension(kind, width)?,
            Some(EmitKind::Emit(emit)) => {
                let direct = self.direct(kind, None)?;
                let fields = emit.output_mapping.iter().map(|at| field_at(&direct.fields, *at));
                Relation { fields: fields.collect::<Result<_>>().within("emit")?, ..direct }
            }
            _ => self.direct(kind, width)?,
        };
        at_most(relation.fields.len(), limits::COLUMNS, "columns")?;
        self.check_size(&relation)?;
        if let Some(anchor) = common.rel_anchor.filter(|_| !is_lateral) {
            self.anchor(anchor, &relation)?;
        }
        Ok(relation)
    }

    fn direct(&mut self, kind: RelType, width: Option<usize>) -> Result<Relation> {
        match kind {
            RelType::Read(read) => self.read(*read),
            RelType::Filter(filter) => {
                let input = self.input_of(filter.input, "input", width)?;
                self.filter(input, Some(required(filter.condition, "condition")?), "condition")
            }
            RelType::Project(project) => {
                let mut input = self.input(project.input, "input")?;
                let values = self.exprs(project.expressions, &mut input).within("expressions")?;
                let values = self.as_columns(values, &mut input);
                input.fields.extend(values);
                Ok(input)
            }
            RelType::Sort(sort) => {
                let input = self.input_of(sort.input, "input", width)?;
                self.sort(input, sort.sorts)
            }
            RelType::Fetch(fetch) => {
                if fetch.count_expr.is_none() && self.is_older_than(OPTIONAL_COUNT) {
                    return Err(unsupported("a fetch without a count, in a plan of this version,"));
                }
                let input = self.input_of(fetch.input, "input", width)?;
                self.fetch(input, fetch.count_expr, fetch.offset_expr)
            }
            RelType::TopN(top) if top.mode() != FetchMode::RowsOnly => {
                Err(unsupported(top.mode().as_str_name()))
            }
            RelType::TopN(top) => {
                let input = self.input(top.input, "input")?;
                let sorted = self.sort(input, top.sorts)?;
                self.fetch(sorted, top.count, top.offset)
            }
            RelType::Exchange(exchange) => match exchange.exchange_kind {
                Some(ExchangeKind::ScatterByFields(_) | ExchangeKind::RoundRobin(_))
                    if exchange.targets.is_empty() =>
                {
                    Ok(Relation { order: Vec::new(), ..self.input(exchange.input, "input")? })
                }
                _ => Err(unsupported("an exchange that copies rows or has targets")),
            },
            RelType::Aggregate(aggregate) => self.aggregate(*aggregate),
            RelType::Window(window) => self.window_rel(*window),
            RelType::Set(set) => self.set(set),
            RelType::Reference(reference) => self.reference(reference.subtree_ordinal as usize),
            other => self.any_join(other),
        }
    }

    fn filter(
        &mut self,
        mut input: Relation,
        condition: Option<Box<Expression>>,
        name: &str,
    ) -> Result<Relation> {
        let conjuncts = self.conjuncts(condition, &mut input).within(name)?;
        input.wrap(|rel| rel.filter(conjuncts));
        Ok(input)
    }

    fn sort(&mut self, mut input: Relation, sorts: Vec<SortField>) -> Result<Relation> {
        let keys = self.sort_keys(sorts, &mut input)?;
        if !keys.is_empty() {
            input.order = self.sorted_by(keys, &mut input);
        }
        Ok(input)
    }

    fn sort_keys(
        &mut self,
        sorts: Vec<SortField>,
        input: &mut Relation,
    ) -> Result<Vec<(Typed, Direction)>> {
        let keys = sorts.into_iter().map(|SortField { expr, sort_kind }| {
            let SortKind::Direction(direction) = required(sort_kind, "direction")? else {
                return Err(unsupported("sorting by a comparison function"));
            };
            let (descending, nulls_first) = match direction.try_into().unwrap_or_default() {
                SortDirection::AscNullsFirst => (false, true),
                SortDirection::AscNullsLast => (false, false),
                SortDirection::DescNullsFirst => (true, true),
                SortDirection::DescNullsLast => (true, false),
                other => return Err(unsupported(other.as_str_name())),
            };
            Ok((self.expr(required(expr, "expr")?, input)?, Direction { descending, nulls_first }))
        });
        keys.collect::<Result<_>>().within("sorts")
    }

    fn sorted_by(&mut self, keys: Vec<(Typed, Direction)>, input: &mut Relation) -> Vec<SortKey> {
        let (values, directions): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let keys = self.as_ids(values, input).into_iter().zip(directions);
        keys.map(|(column, direction)| SortKey { column, direction }).collect()
    }

    fn fetch(
        &mut self,
        mut input: Relation,
        count: Option<Box<Expression>>,
        offset: Option<Box<Expression>>,
    ) -> Result<Relation> {
        let mut rows = |written: Option<Box<Expression>>| {
            let rows = written.map(|it| self.constant(*it)).transpose()?.map(Typed::whole);
            match rows.as_ref().and_then(Expr::as_literal) {
                Some(Value::Null) => Ok(None),
                Some(Value::Integer(n @ ..0)) => Err(invalid(format_args!("{n} is negative"))),
                _ => Ok(rows),
            }
        };
        let (count, offset) = (rows(count).within("count")?, rows(offset).within("offset")?);
        if count.is_some() || offset.is_some() {
            input.rel = input.rel.limit(Limit::new(input.order.clone(), count, offset));
        }
        Ok(input)
    }

    /// The values as columns of `input`, which computes those that it lacks.
    fn as_columns(&mut self, mut values: Vec<Typed>, input: &mut Relation) -> Vec<Typed> {
        let mut computed = Vec::new();
        for Typed { expr, .. } in &mut values {
            if !expr.as_column().is_some_and(|column| input.rel.columns().contains(column)) {
                let column = self.columns.add("value", expr.data_type().clone());
                computed.push((column, replace(expr, self.columns.expr(column))));
            }
        }
        input.wrap(|rel| rel.extend(computed));
        values
    }

    fn as_ids(&mut self, values: Vec<Typed>, input: &mut Relation) -> Vec<ColumnId> {
        self.as_columns(values, input).iter().filter_map(|it| it.expr.as_column()).collect()
    }

    fn add_column(&mut self, name: &str, data_type: DataType, own: Type) -> (ColumnId, Typed) {
        let column = self.columns.add(name, data_type);
        (column, Typed { expr: self.columns.expr(column), own })
    }

    /// eggplan's type for the same values, or else a name that leads back to this one.
    fn data_type(&mut self, own: &Type) -> DataType {
        own.data_type().unwrap_or_else(|| {
            if own.class == Class::Unknown {
                return DataType::opaque();
            }
            let named = DataType::other(self.name("type", format!("{:?}", own.class)));
            self.carried.types.insert(named.clone(), own.clone());
            named
        })
    }

    /// The one name for whatever has this `key`.
    fn name(&mut self, label: &str, key: String) -> Name {
        let number = self.names.len() + 1;
        self.name_bytes += key.len();
        self.names.entry(key).or_insert_with(|| format!("{label}#{number}").into()).clone()
    }

    fn anchor(&mut self, anchor: u32, relation: &Relation) -> Result<()> {
        // Each anchor keeps a copy of its row.
        self.count_table()?;
        match self.anchored.insert(anchor, relation.fields.clone()) {
            Some(_) => Err(invalid(format_args!("two relations have the anchor {anchor}"))),
            None => Ok(()),
        }
    }

    /// Whether the plan says that it follows a version before `0.minor`.
    fn is_older_than(&self, minor: u32) -> bool {
        let version = self.carried.shell.version.as_ref();
        version.is_some_and(|it| it.major_number == 0 && (1..minor).contains(&it.minor_number))
    }

    fn count_table(&mut self) -> Result<()> {
        self.tables += 1;
        at_most(self.tables, limits::TABLES, "tables, references and subqueries")
    }

    fn check_size(&self, relation: &Relation) -> Result<()> {
        at_most(self.columns.len(), limits::ALL_COLUMNS, "columns in all")?;
        at_most(relation.rel.depth(), limits::PLAN_DEPTH, "relations in a row")
    }
}
