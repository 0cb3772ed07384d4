//! Reads of tables, and rows that are written out.

use std::mem::take;

use eggplan::ir::{DataType, Expr, Scan, Table, TableName, Values};
use substrait::proto::expression::mask_expression::{StructItem, StructSelect};
use substrait::proto::expression::{MaskExpression, nested};
use substrait::proto::read_rel::{NamedTable, ReadType, VirtualTable};
use substrait::proto::rel::RelType;
use substrait::proto::r#type::{self as kinds, Kind, Nullability};
use substrait::proto::{NamedStruct, ReadRel};

use super::{Exporter, Written};
use crate::Writer;
use crate::carried::{Carried, Read};
use crate::error::{Result, unsupported};
use crate::types::{Class, Type};

impl Exporter<'_> {
    /// A table that the imported plan read is named and typed as it was there.
    pub(super) fn scan(&mut self, scan: &Scan) -> Result<Written> {
        self.count(scan.table.columns.len())?;
        let wanted = |(position, _): &(usize, Type)| scan.columns.contains(scan.id(*position));
        let mut given = self.carried.reads.get(&scan.table.name).into_iter().flatten();
        let described;
        let read = match given
            .find(|it| it.fields.iter().filter(|it| wanted(it)).count() == scan.columns.len())
        {
            Some(read) => read,
            None => {
                described = self.describe(scan)?;
                &described
            }
        };
        let chosen = read.fields.iter().zip(0..).filter(|(field, _)| wanted(field));
        let (fields, struct_items) = chosen
            .map(|((at, own), field)| {
                ((scan.id(*at), own.clone()), StructItem { field, child: None })
            })
            .unzip();
        let select = Some(StructSelect { struct_items });
        let read = ReadRel {
            base_schema: Some(read.schema.clone()),
            projection: Some(MaskExpression { select, maintain_singular_struct: true }),
            read_type: Some(ReadType::NamedTable(read.table.clone())),
            ..Default::default()
        };
        Ok(Written::new(RelType::Read(read.into()), fields))
    }

    /// The table without gaps, for consumers that go by position. Every column is said to be nullable:
    /// an engine that does not record a `NOT NULL` would refuse a plan that states it.
    fn describe(&mut self, scan: &Scan) -> Result<Read> {
        let (table, mut fields) = (&scan.table, Vec::new());
        if table.pin.is_some() {
            return Err(unsupported("a read of rows to write or lock"));
        }
        let is_read = |position: &usize| scan.columns.contains(scan.id(*position));
        let last_read = (0..table.columns.len()).rfind(is_read).unwrap_or(0);
        for (position, column) in table.columns.iter().enumerate() {
            let own = match Class::of(&column.data_type) {
                Some(class) => Some(class),
                None if column.data_type == DataType::NUMERIC => {
                    self.computed_class(table, position)
                }
                None => None,
            };
            if own.is_none() && is_read(&position) {
                let (table, name, data_type) = (&table.name, &column.name, &column.data_type);
                let why = if *data_type == DataType::NUMERIC { " without a precision" } else { "" };
                return Err(unsupported(format_args!("{table}.{name}, of type {data_type}{why},")));
            }
            // DataFusion refuses a type that it does not know, even if nothing reads it.
            if own.is_none() && !self.writer.strict && position > last_read {
                break;
            }
            let own = own.unwrap_or_else(|| {
                let type_reference = self.declarations.sql_type(column.data_type.to_string());
                Class::other(Kind::UserDefined(kinds::UserDefined {
                    type_reference,
                    ..Default::default()
                }))
            });
            fields.push((position, self.encoded(own).null_if(true)));
        }
        let names = fields.iter().map(|(at, _)| table.columns[*at].name.to_string()).collect();
        let schema = named_struct(names, fields.iter().map(|(_, own)| own))?;
        let TableName { schema: owner, name, .. } = &table.name;
        let names = owner.iter().chain([name]).map(ToString::to_string).collect();
        Ok(Read { table: NamedTable { names, advanced_extension: None }, schema, fields })
    }

    /// The type that a materialized view's definition gives one of its columns.
    fn computed_class(&mut self, table: &Table, position: usize) -> Option<Class> {
        if !self.views.contains_key(&table.name) {
            self.views.insert(table.name.clone(), Vec::new());
            let all = self
                .writer
                .views
                .iter()
                .rev()
                .cloned()
                .chain(self.writer.catalog.materialized_views());
            let view = all.into_iter().find(|view| view.table.name == table.name)?;
            let (writer, nothing) =
                (Writer { carried: None, ..self.writer.clone() }, Carried::default());
            let mut inner = Exporter::new(&view.query, &writer, &nothing);
            inner.views = take(&mut self.views);
            let fields = inner.result(&view.query).map(|it| it.fields);
            self.views = inner.views;
            self.views
                .insert(table.name.clone(), fields.ok()?.into_iter().map(|(_, own)| own).collect());
        }
        Some(self.views[&table.name].get(position)?.class.clone())
    }

    pub(super) fn values(&mut self, values: &Values) -> Result<Written> {
        if values.columns.is_empty() {
            // Not every consumer takes a relation without fields.
            let column = self.columns.add("row", DataType::Boolean);
            let rows = vec![vec![Expr::literal(true)]; values.rows.len()];
            return self.values(&Values::new(vec![column], rows));
        }
        let mut rows: Vec<_> =
            self.over(&Vec::new(), |this| values.rows.iter().map(|row| this.exprs(row)).collect())?;
        let fields = self.stack(&values.columns, &mut rows)?;
        let names = fields.iter().flat_map(|(id, own)| {
            let inner = (0..own.inner_names()).map(|at| format!("field_{at}"));
            std::iter::once(format!("column_{}", id.index())).chain(inner)
        });
        let rows = rows.into_iter().map(|row| row.into_iter().map(|value| value.expr).collect());
        let expressions = rows.map(|fields| nested::Struct { fields }).collect();
        let read = ReadRel {
            base_schema: Some(named_struct(names.collect(), fields.iter().map(|(_, own)| own))?),
            read_type: Some(ReadType::VirtualTable(VirtualTable { expressions })),
            ..Default::default()
        };
        Ok(Written::new(RelType::Read(read.into()), fields))
    }
}

fn named_struct<'t>(
    names: Vec<String>,
    types: impl Iterator<Item = &'t Type>,
) -> Result<NamedStruct> {
    let (types, nullability) =
        (types.map(Type::stated).collect::<Result<_>>()?, Nullability::Required.into());
    Ok(NamedStruct {
        names,
        r#struct: Some(kinds::Struct { types, nullability, ..Default::default() }),
    })
}
