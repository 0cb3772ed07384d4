//! Casts and collations, and the one type that several values are given.

use eggplan_ir::{DataType, Expr, ExprKind, NullBehavior, Op, OwnType, Rel, Volatility};
use hashbrown::HashMap;
use sqlparser::ast;

use super::overloads::alike;
use crate::binder::Context;
use crate::binder::{form, interval_to};
use crate::error::Result;
use crate::types;

/// What the casts to a type of text said, by the identity of their results.
///
/// To eggplan `'a'`, `'a'::text` and `'a'::varchar` are one constant. To the server they are three:
/// a `char(n)` ignores trailing blanks in the first and the last, and not in the second.
#[derive(Default)]
pub(crate) struct Spellings(HashMap<*const ExprKind, (Expr, Spelling)>);

#[derive(Clone, Copy)]
pub(super) enum Spelling {
    Text,
    Varchar,
    Padded(u64),
}

impl Spellings {
    fn note(&mut self, value: &Expr, spelling: Spelling) -> Expr {
        let copy = Expr::new(value.kind().clone(), value.data_type().clone());
        self.0.insert(copy.kind(), (copy.clone(), spelling));
        copy
    }

    pub(super) fn of(&self, value: &Expr) -> Option<Spelling> {
        self.0.get(&std::ptr::from_ref(value.kind())).map(|(_, spelling)| *spelling)
    }
}

/// The same value, of which the optimizer knows nothing.
fn hidden(value: Expr) -> Expr {
    value.cast(DataType::opaque())
}

/// An output of `operand` that states its `COLLATE` again, to outrank a set operation's other inputs.
pub(crate) fn with_stated_collation(value: Expr, operand: &Rel) -> Expr {
    let (Some(column), Op::Project(project)) = (value.as_column(), operand.op()) else {
        return value;
    };
    if !value.data_type().is_text() || value.data_type().is_default_text() {
        return value;
    }
    match project.definition(column).filter(|definition| definition.states_collation()) {
        Some(constant) if constant.children().all(Expr::is_untyped) => constant.clone(),
        Some(_) => Expr::new(ExprKind::Cast(value.clone()), value.data_type().clone()),
        None => value,
    }
}

fn varchar() -> DataType {
    DataType::other("varchar")
}

impl Context<'_> {
    /// A use of a parameter as a value. One that is a `varchar` is text to eggplan.
    pub(crate) fn parameter_value(&mut self, parameter: Expr) -> Expr {
        if *parameter.data_type() != varchar() {
            return parameter;
        }
        self.spellings.note(&parameter.cast(DataType::Text), Spelling::Varchar)
    }

    pub(crate) fn postgres_cast(&mut self, value: Expr, written: &ast::DataType) -> Result<Expr> {
        match written {
            ast::DataType::Interval { fields: Some(field), precision: None }
                if value.is_untyped()
                    && value.as_literal().is_some()
                    && !field.to_string().contains(' ') =>
            {
                return interval_to(value, &field.to_string());
            }
            ast::DataType::Time(Some(..6), _)
            | ast::DataType::Timestamp(Some(..6), _)
            | ast::DataType::Interval { fields: Some(_), .. }
            | ast::DataType::Interval { precision: Some(..6), .. } => {
                let target = types::stored(written, self.server())?;
                let rounds = form(format!("CAST({{0}} AS {written})"), target);
                return self.carry_form(rounds.with_volatility(Volatility::Stable), &[value]);
            }
            _ => {}
        }
        let (target, limit) =
            (types::stored(written, self.server())?, types::length_limit(written));
        let is_domain = matches!(types::own_type(written, self.server()), Some(OwnType::Domain(_)));
        if target.is_opaque() || is_domain {
            return Ok(hidden(self.as_written(&value).convert(&types::other(written))?));
        }
        if target == types::padded() {
            let keeps_collation = value.data_type().is_opaque()
                || (value.data_type().is_text() && !value.data_type().is_default_text());
            let value = if value.data_type() == &DataType::Unknown {
                value.convert(&target)?
            } else {
                value
            };
            let cut = value.convert(&if limit.is_some() {
                types::other(written)
            } else {
                target.clone()
            })?;
            return Ok(if keeps_collation { hidden(cut) } else { cut.cast(target) });
        }
        if !target.is_text() {
            return self.own_constant(self.convert(value, &target)?);
        }
        let is_new_parameter = matches!(value.kind(), ExprKind::Parameter(_)) && value.is_untyped();
        let mut text = match self.is_padded(&value) {
            // The value itself would get its padding back in the result.
            true => self.builtin("rtrim", vec![value])?,
            false
                if is_new_parameter
                    && *written != ast::DataType::Text
                    && self.server().text.is_some() =>
            {
                self.as_text(value.convert(&varchar())?)?
            }
            false => self.as_text(value)?,
        };
        if let Some((length, _)) = limit {
            text = self.own_call("left", vec![text, Expr::literal(length.min(1 << 30) as i64)])?;
        }
        let spelling = match written {
            _ if types::is_padded(written) => {
                text = self.builtin("rtrim", vec![text])?;
                Spelling::Padded(limit.map_or(0, |(length, _)| length))
            }
            ast::DataType::Text => Spelling::Text,
            _ => Spelling::Varchar,
        };
        Ok(self.spellings.note(&text, spelling))
    }

    /// `value::text`, which keeps the collation that the value has.
    pub(super) fn as_text(&self, value: Expr) -> Result<Expr> {
        match (value.data_type(), &self.server().text) {
            (text, _) if text.is_text() => Ok(value),
            (unknown, _) if unknown.is_opaque() => Ok(value.cast(DataType::derived_text())),
            (_, Some(text)) if !value.columns().is_empty() => self.convert(value, text),
            _ => self.convert(value, &DataType::Text),
        }
    }

    /// A cast that is never worked out here if a setting or a cast of the user's has a say in it.
    pub(super) fn convert(&self, value: Expr, target: &DataType) -> Result<Expr> {
        use DataType::*;
        let source = value.data_type();
        let has_style = |each: &DataType| {
            matches!(each, Date | Timestamp | Interval | Bytes) || each.is_float()
        };
        let reads_settings = self.server().text.is_some()
            && ((has_style(source) && target.is_text())
                || (source.is_text() && matches!(target, Date | Timestamp | Interval)));
        let mut casts = self.server().casts().iter();
        if !value.is_untyped()
            && (reads_settings || casts.any(|(from, to)| alike(from, source) && alike(to, target)))
        {
            return Ok(hidden(value).cast(target.clone()));
        }
        Ok(value.convert(target)?)
    }

    /// The value with the type that its cast named, for the server to choose an overload by.
    pub(crate) fn as_written(&self, value: &Expr) -> Expr {
        let named = match (self.spellings.of(value), value.kind()) {
            (Some(Spelling::Text), _) => value.clone().cast(DataType::other("text")),
            (Some(Spelling::Varchar), _) => value.clone().cast(varchar()),
            // In `email = 'a' COLLATE "C"` the constant is still to be given a type.
            (None, ExprKind::Cast(constant))
                if self.is_bare(constant) && value.states_collation() =>
            {
                return self.collate_on_server(constant, value.data_type());
            }
            // The normalizer drops a `COLLATE` that changes no type, but to the server it outranks others.
            (None, _) if value.states_collation() && !value.data_type().is_default_text() => {
                return self.collate_on_server(&hidden(value.clone()), value.data_type());
            }
            _ => return value.clone(),
        };
        if value.data_type().is_default_text() { named } else { hidden(named) }
    }

    /// `value COLLATE …` where only the server knows the value's type.
    fn collate_on_server(&self, value: &Expr, text: &DataType) -> Expr {
        let name = match text {
            DataType::Collated(collation) if collation.name.starts_with('"') => {
                collation.name.to_string()
            }
            DataType::Collated(collation) => {
                ast::Ident::with_quote('"', &*collation.name).to_string()
            }
            _ => "\"default\"".to_owned(),
        };
        let (sql, operand) = (format!("COLLATE {name}"), std::slice::from_ref(value));
        self.carried_syntax(&sql, operand, DataType::opaque(), NullBehavior::Propagates, false)
    }

    /// Whether it takes its type from its place.
    pub(crate) fn is_bare(&self, value: &Expr) -> bool {
        value.is_untyped() && self.spellings.of(value).is_none()
    }

    /// Makes `value` a cast to text, as the items of `ARRAY['a', 'b']` are.
    pub(crate) fn spell_as_text(&mut self, value: &Expr) -> Expr {
        self.spellings.note(value, Spelling::Text)
    }

    pub(crate) fn postgres_unify(&self, values: &mut [Expr]) -> Result<DataType> {
        if !values.iter().any(|value| value.data_type().is_other()) {
            return Ok(Expr::unify(values)?);
        }
        let typed: Vec<_> =
            values.iter().filter(|value| !self.is_bare(value)).map(Expr::data_type).collect();
        let all = |test: &dyn Fn(&DataType) -> bool| typed.iter().all(|each| test(each));
        let target = match typed.first() {
            Some(&first) if all(&|each| each == first) => first.clone(),
            _ if all(&|each| {
                each.is_zoned() || matches!(each, DataType::Date | DataType::Timestamp)
            }) =>
            {
                DataType::timestamp_with_zone()
            }
            _ => DataType::opaque(),
        };
        for value in values {
            *value = match target.is_opaque() {
                true => hidden(self.left_to_server(&[self.as_written(value)]).swap_remove(0)),
                false => value.clone().convert(&target)?,
            };
        }
        Ok(target)
    }

    pub(crate) fn postgres_collate(&self, value: Expr, name: &ast::ObjectName) -> Result<Expr> {
        if (value.data_type().is_other() || value == Expr::null(DataType::Unknown))
            && self.server().text.is_some()
        {
            return Ok(self
                .collate_on_server(&value, &types::under(&DataType::Text, name, self.server())?));
        }
        let target = types::under(value.data_type(), name, self.server())?;
        let value =
            if value.data_type().is_text() { value } else { value.convert(&DataType::Text)? };
        // The cast stays even where it changes no type, since it outranks another operand's collation.
        Ok(Expr::new(ExprKind::Cast(value), target))
    }

    /// Puts plain text under the server's locale, before an operation that depends on that.
    pub(super) fn in_locale(&self, operands: &mut [Expr]) -> Result<()> {
        let is_plain =
            |operand: &Expr| *operand.data_type() == DataType::Text || operand.is_untyped();
        if let Some(text) = self.server().text.as_ref().filter(|_| operands.iter().all(is_plain)) {
            for operand in operands {
                *operand = operand.clone().convert(text)?;
            }
        }
        Ok(())
    }
}
