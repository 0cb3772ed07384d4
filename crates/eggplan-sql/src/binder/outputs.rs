//! The select list: what `*` stands for, and what each column is called.

use eggplan_ir::{DataType, Expr, Name};
use sqlparser::ast::{
    self, SelectItem, SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};
use sqlparser::tokenizer::Span;

use super::context::{Context, refuse};
use super::fields::{Composite, expanded};
use super::scope::Field;
use crate::error::Result;
use crate::names::Written;
use crate::parse::place;
use crate::{Dialect, SqlError, limits, types};

/// One column of the select list.
pub(super) struct Item<'a> {
    pub(super) name: Name,
    /// Its expression, unless it comes from `*`.
    pub(super) written: Option<&'a ast::Expr>,
    /// Its value, once it is bound.
    pub(super) value: Option<Expr>,
    star: Span,
    /// The value that it is a field of, if it comes from `(value).*`.
    whole: Option<Composite<'a>>,
}

impl Item<'_> {
    pub(super) fn bound(name: Name, value: Expr, star: Span) -> Self {
        Self { name, written: None, value: Some(value), star, whole: None }
    }

    pub(super) fn place(&self) -> Span {
        self.written.map_or(self.star, place)
    }
}

impl<'a> Context<'a> {
    /// The select list with its stars expanded. Other items are named but not yet bound.
    pub(super) fn items(&self, select: &'a ast::Select) -> Result<Vec<Item<'a>>> {
        let star = select.projection.iter().find_map(|item| match item {
            SelectItem::Wildcard(options) => Some(options.wildcard_token.0.span),
            _ => None,
        });
        match star.filter(|_| select.from.is_empty()) {
            Some(place) => Err(SqlError::invalid("* needs FROM").at(place)),
            None => self.listed(&select.projection, &self.item_texts(select)),
        }
    }

    /// The same for any list, whose items SQLite names by these `texts`.
    pub(super) fn listed(&self, list: &'a [SelectItem], texts: &[&str]) -> Result<Vec<Item<'a>>> {
        let mut items = Vec::with_capacity(list.len());
        for (position, item) in list.iter().enumerate() {
            let unbound = |name, expr| Item {
                name,
                written: Some(expr),
                value: None,
                star: Span::empty(),
                whole: None,
            };
            match item {
                SelectItem::ExprWithAlias { expr, alias } => {
                    items.push(unbound(self.written(alias).name, expr))
                }
                SelectItem::UnnamedExpr(expr) if let Some(value) = expanded(expr) => {
                    if let Some(table @ [_]) = column_parts(value)
                        && self.find_column(table)?.is_none()
                    {
                        let table = table.to_vec().into();
                        self.star(self.fields_named(&table)?, &Default::default(), &mut items)?;
                        continue;
                    }
                    let (whole, names) =
                        self.fields(value).map_err(|error| error.at(place(value)))?;
                    let field = |name| Item { whole: Some(whole.clone()), ..unbound(name, expr) };
                    items.extend(names.into_iter().map(field));
                }
                SelectItem::UnnamedExpr(expr) => {
                    let name = match texts.get(position) {
                        Some(text) if column_parts(expr).is_none() => Name::new(text),
                        _ => self.name_of(expr),
                    };
                    items.push(unbound(name, expr));
                }
                SelectItem::Wildcard(options) => {
                    self.star(self.frame.scope.visible(), options, &mut items)?
                }
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(name),
                    options,
                ) => {
                    self.star(self.fields_named(name)?, options, &mut items)?;
                }
                _ => return Err(SqlError::unsupported("this form of select item")),
            }
            limits::check(items.len(), limits::COLUMNS, "columns")?;
        }
        Ok(items)
    }

    pub(super) fn bind_item(&mut self, item: &mut Item<'a>) -> Result<Expr> {
        if let (None, Some(written)) = (&item.value, item.written) {
            item.value = Some(match &item.whole {
                Some(whole) => self.field(whole, &item.name)?,
                None => self.expr(written)?,
            });
        }
        Ok(item.value.clone().unwrap_or_else(|| Expr::null(DataType::Unknown)))
    }

    fn star<'f>(
        &self,
        fields: impl Iterator<Item = &'f Field>,
        options: &WildcardAdditionalOptions,
        items: &mut Vec<Item<'a>>,
    ) -> Result<()> {
        let place = options.wildcard_token.0.span;
        refuse(&[(*options != WildcardAdditionalOptions::default(), "an option after *")])
            .map_err(|e| e.at(place))?;
        items.extend(
            fields.map(|field| Item::bound(field.name.clone(), self.columns.expr(field.id), place)),
        );
        Ok(())
    }

    pub(super) fn fields_named(
        &self,
        name: &ast::ObjectName,
    ) -> Result<impl Iterator<Item = &Field>> {
        let parts: Vec<_> = name.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
        let (schema, table) = self.qualifier(&parts).ok_or_else(|| SqlError::unsupported(name))?;
        for loose in [false, true] {
            for frame in self.frames() {
                match frame.scope.sources_named(schema.as_ref(), &table, loose)[..] {
                    [] => {}
                    [source] => return Ok(frame.scope.fields_of(source)),
                    _ => return Err(table.ambiguous("table")),
                }
            }
        }
        Err(self.unknown_source(&table))
    }

    /// What PostgreSQL calls a column that has no alias.
    fn name_of(&self, mut expr: &ast::Expr) -> Name {
        use ast::Expr::*;
        let (mut weak, mut is_inner) = (None, false);
        let name = loop {
            expr = match expr {
                Identifier(_) | CompoundIdentifier(_) => {
                    let parts = column_parts(expr).unwrap_or_default();
                    match (self.find_column(parts), parts.last()) {
                        (Ok(Some((_, name))), _) if !is_inner => return name.clone(),
                        (_, Some(last)) => return self.written(last).name,
                        _ => break None,
                    }
                }
                Function(call) => {
                    let last = call.name.0.last().and_then(|part| part.as_ident());
                    return last.map_or_else(Name::default, |name| {
                        Written::new(name, Dialect::Postgres).name
                    });
                }
                Nested(inner) | Collate { expr: inner, .. } => inner,
                Cast { expr: inner, data_type, .. } => {
                    weak.get_or_insert_with(|| type_name(data_type));
                    inner
                }
                Case { else_result, .. } => {
                    weak.get_or_insert(Name::new_static("case"));
                    let Some(otherwise) = else_result else { break None };
                    otherwise
                }
                Subquery(query) if matches!(*query.body, ast::SetExpr::Values(_)) => {
                    break Some("column1");
                }
                Subquery(query) => match first_item(&query.body) {
                    Some(SelectItem::ExprWithAlias { alias, .. }) => {
                        return self.written(alias).name;
                    }
                    Some(SelectItem::UnnamedExpr(inner)) => {
                        is_inner = true;
                        inner
                    }
                    _ => break None,
                },
                TypedString(typed) => return weak.unwrap_or_else(|| type_name(&typed.data_type)),
                Interval(_) => return weak.unwrap_or(Name::new_static("interval")),
                Exists { negated: false, .. } => break Some("exists"),
                Extract { .. } => break Some("extract"),
                Substring { shorthand, .. } => {
                    break Some(if *shorthand { "substr" } else { "substring" });
                }
                Position { .. } => break Some("position"),
                Overlay { .. } => break Some("overlay"),
                Array(_) => break Some("array"),
                Tuple(_) => break Some("row"),
                AtTimeZone { .. } => break Some("timezone"),
                IsNormalized { negated: false, .. } => break Some("is_normalized"),
                BinaryOp { op: ast::BinaryOperator::Overlaps, .. } => break Some("overlaps"),
                QualifiedWildcard(name, _) => {
                    return types::schema_and_name(name).unwrap_or_default().1;
                }
                CompoundFieldAccess { root, access_chain } => {
                    match access_chain.iter().rev().find_map(super::array::field_name) {
                        Some(field) => return self.written(field).name,
                        None => root,
                    }
                }
                Ceil { .. } => break Some("ceil"),
                Floor { .. } => break Some("floor"),
                Trim { trim_where, .. } => break Some(super::call::trim_name(trim_where.as_ref())),
                _ => break None,
            };
        };
        name.map(Name::new_static).or(weak).unwrap_or(Name::new_static("?column?"))
    }
}

/// The parts of the name, if the expression is only a name.
pub(super) fn column_parts(expr: &ast::Expr) -> Option<&[ast::Ident]> {
    match unnested(expr) {
        ast::Expr::Identifier(name) => Some(std::slice::from_ref(name)),
        ast::Expr::CompoundIdentifier(parts) => Some(parts),
        _ => None,
    }
}

/// The expression without the brackets around it.
pub(super) fn unnested(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

fn first_item(mut body: &ast::SetExpr) -> Option<&SelectItem> {
    loop {
        body = match body {
            ast::SetExpr::Select(select) => return select.projection.first(),
            ast::SetExpr::Query(query) => &query.body,
            ast::SetExpr::SetOperation { left, .. } => left,
            _ => return None,
        };
    }
}

/// A type's name in PostgreSQL's own catalog.
fn type_name(written: &ast::DataType) -> Name {
    use ast::ArrayElemTypeDef::{AngleBracket, Parenthesis, SquareBracket};
    use ast::DataType as Written;
    Name::new(match (types::data_type(written), written) {
        (_, Written::Array(SquareBracket(item, _) | AngleBracket(item) | Parenthesis(item))) => {
            return type_name(item);
        }
        (_, Written::Custom(name, _)) => return types::schema_and_name(name).unwrap_or_default().1,
        (_, Written::Varchar(_) | Written::CharacterVarying(_) | Written::CharVarying(_)) => {
            "varchar"
        }
        (_, Written::Char(_) | Written::Character(_)) => "bpchar",
        (_, Written::Bit(_)) => "bit",
        (_, Written::BitVarying(_) | Written::VarBit(_)) => "varbit",
        (Ok(DataType::Other(_)), Written::Time(..)) => "timetz",
        (Ok(DataType::Boolean), _) => "bool",
        (Ok(DataType::Int16), _) => "int2",
        (Ok(DataType::Int32), _) => "int4",
        (Ok(DataType::Int64), _) => "int8",
        (Ok(DataType::Float32), _) => "float4",
        (Ok(DataType::Float64), _) => "float8",
        (Ok(DataType::Decimal(_)) | Err(_), _) => "numeric",
        (Ok(other), _) => return other.to_string().into(),
    })
}
