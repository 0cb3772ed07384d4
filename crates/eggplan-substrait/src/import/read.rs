//! Reads of tables, views and rows that are written out.

use std::collections::HashMap;

use eggplan::ir::{DataType, Expr, Name, Op, Rel, TableName, Values};
use substrait::proto::expression::MaskExpression;
use substrait::proto::read_rel::{NamedTable, ReadType, VirtualTable};
use substrait::proto::rel::RelType;
use substrait::proto::{NamedStruct, ReadRel};

use super::{Importer, Relation, Typed, field_at};
use crate::carried::Read;
use crate::error::{Error, ErrorKind, Result, Within, at_most, invalid, required, unsupported};
use crate::limits;
use crate::types::Type;

type Schema = Vec<(String, Type)>;
type Named = Vec<(Name, Expr)>;

impl Importer<'_> {
    /// The filter sees the whole schema, and the projection comes after it. A best-effort filter
    /// may be left out, and is.
    pub(super) fn read(&mut self, read: ReadRel) -> Result<Relation> {
        self.count_table()?;
        let ReadRel { base_schema, filter, projection, read_type, advanced_extension, .. } = read;
        let written = required(base_schema, "base_schema")?;
        let schema = self.schema(&written).within("base_schema")?;
        let source = match required(read_type, "the table of a read")? {
            ReadType::NamedTable(table) => self.named(table, written, schema)?,
            ReadType::VirtualTable(table) => self.values(table, schema).within("virtual_table")?,
            other => {
                let (base_schema, read_type) = (Some(written), Some(other));
                let read =
                    ReadRel { base_schema, read_type, advanced_extension, ..Default::default() };
                self.carry_rel(RelType::Read(read.into()), Vec::new(), schema)
            }
        };
        let rows = self.filter(source, filter, "filter")?;
        let Some(MaskExpression { select: Some(select), .. }) = projection else { return Ok(rows) };
        let fields = select.struct_items.iter().map(|item| match item.child {
            Some(_) => Err(unsupported("a projection of nested fields")),
            None => field_at(&rows.fields, item.field),
        });
        Ok(Relation { fields: fields.collect::<Result<_>>().within("projection")?, ..rows })
    }

    /// The names come depth first, with those of nested fields among them.
    fn schema(&self, written: &NamedStruct) -> Result<Schema> {
        let types = written.r#struct.as_ref().map_or(&[][..], |all| &all.types);
        at_most(types.len(), limits::COLUMNS, "columns")?;
        let (mut schema, mut next) = (Vec::new(), 0);
        for own in types {
            let own = self.types.read(own)?;
            let name = required(written.names.get(next), "the name of a field")?;
            next += 1 + own.inner_names();
            schema.push((name.clone(), own));
        }
        Ok(schema)
    }

    fn named(
        &mut self,
        table: NamedTable,
        written: NamedStruct,
        schema: Schema,
    ) -> Result<Relation> {
        let (rel, columns, stored) = self.look_up(&table.names)?;
        let (mut exact, mut folded) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (position, (name, _)) in columns.iter().enumerate() {
            exact.entry(name.as_str()).or_insert(position);
            folded.entry(name.to_lowercase()).or_default().push(position);
        }
        let (mut fields, mut positions) = (Vec::new(), Vec::new());
        for (name, own) in schema {
            let place = format_args!("{}.{name}", table.names.join("."));
            let position = match (exact.get(&*name), folded.get(&name.to_lowercase())) {
                (Some(position), _) => *position,
                (None, Some(found)) if found.len() == 1 => found[0],
                _ => return Err(unknown(format_args!("the column {place}"))),
            };
            let expr = columns[position].1.clone();
            let declared = expr.data_type();
            if !own.data_type().is_none_or(|stated| agree(&stated, declared)) {
                let message = format_args!("{place} is {own} here, and {declared} in the catalog");
                return Err(invalid(message));
            }
            if declared.is_other() {
                self.carried.types.entry(declared.clone()).or_insert_with(|| own.clone());
            }
            positions.push((position, own.clone()));
            fields.push(Typed { expr, own });
        }
        if let Some(name) = stored {
            let read = Read { table, schema: written, fields: positions };
            let known = self.carried.reads.entry(name).or_default();
            // Such as `east.public.t` and `west.public.t`, which the catalog cannot tell apart.
            let longest = known.iter().map(|it| &it.table.names).max_by_key(|names| names.len());
            if let Some(other) = longest
                && !other.ends_with(&read.table.names)
                && !read.table.names.ends_with(other)
            {
                let (one, other) = (read.table.names.join("."), other.join("."));
                return Err(invalid(format_args!(
                    "{one} and {other} are one table in the catalog"
                )));
            }
            known.extend((known.last() != Some(&read)).then_some(read));
        }
        Ok(Relation::new(rel, fields))
    }

    /// The rows and columns of a table or a view, and the name of a table.
    /// Calcite writes names in upper case, so lower case is tried second. A table without a schema
    /// is in the default one.
    fn look_up(&mut self, names: &[String]) -> Result<(Rel, Named, Option<TableName>)> {
        let spell = |fold: fn(&str) -> String| match names {
            [] => None,
            [name] => Some(TableName::from(fold(name).as_str())),
            [.., schema, name] => Some(TableName::in_schema(fold(schema), fold(name))),
        };
        let written = [spell(str::to_owned), spell(str::to_lowercase)].into_iter().flatten();
        let is_default =
            |name: &TableName| matches!(name.schema.as_deref(), Some("public" | "main"));
        let bare =
            written.clone().filter(is_default).map(|name| (TableName::from(name.name), true));
        for (name, needs_no_schema) in written.map(|name| (name, false)).chain(bare) {
            let fits = |found: &TableName| !needs_no_schema || found.schema.is_none();
            if let Some(view) = self.catalog.view(&name).filter(|it| fits(&it.name)) {
                let (rel, renaming) = view.query.import_into(&mut self.columns);
                self.tables += rel.walk().filter(|part| part.inputs().is_empty()).count();
                let outputs = view.query.outputs.iter();
                let columns = outputs
                    .map(|it| (it.name.clone(), self.columns.expr(renaming.column(it.column))));
                return Ok((rel, columns.collect(), None));
            }
            if let Some(table) = self.catalog.table(&name).filter(|it| fits(&it.name)) {
                let scan = self.columns.add_scan(table.clone(), name.name);
                let columns = table.columns.iter().zip(scan.columns.iter());
                let columns = columns.map(|(it, id)| (it.name.clone(), self.columns.expr(id)));
                let columns = columns.collect();
                return Ok((Rel::scan(scan), columns, Some(table.name.clone())));
            }
        }
        Err(unknown(format_args!("the table {}", names.join("."))))
    }

    fn values(&mut self, table: VirtualTable, schema: Schema) -> Result<Relation> {
        let (mut ids, mut fields, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for (name, own) in schema {
            let data_type = match self.data_type(&own) {
                // A constant keeps the digits that it was written with.
                DataType::Decimal(_) => DataType::NUMERIC,
                other => other,
            };
            let (id, field) = self.add_column(&name, data_type, own);
            ids.push(id);
            fields.push(field);
        }
        for row in table.expressions {
            if row.fields.len() != fields.len() {
                let (found, expected) = (row.fields.len(), fields.len());
                return Err(invalid(format_args!(
                    "a row has {found} values for {expected} fields"
                )));
            }
            let values = row.fields.into_iter().zip(&fields).map(|(value, field)| {
                let value = self.constant(value)?.expr;
                match field.expr.data_type() {
                    DataType::Other(_) => Ok(value),
                    data_type => value.convert(data_type).map_err(invalid),
                }
            });
            rows.push(values.collect::<Result<_>>()?);
        }
        Ok(Relation::new(Rel::new(Op::Values(Values::new(ids, rows)), []), fields))
    }
}

/// Whether two types may describe the same stored values. Widths may differ.
fn agree(stated: &DataType, declared: &DataType) -> bool {
    let both = |test: fn(&DataType) -> bool| test(stated) && test(declared);
    stated == declared
        || declared.is_other()
        || both(DataType::is_exact_number)
        || both(DataType::is_text)
        || both(DataType::is_float)
}

fn unknown(what: std::fmt::Arguments<'_>) -> Error {
    Error::new(ErrorKind::UnknownName, format_args!("{what} is not in the catalog"))
}
