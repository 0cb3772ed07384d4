//! The tables and columns that names can reach in one `FROM`.

use std::cell::{Cell, OnceCell};

use eggplan_ir::{ColumnId, ColumnSet, Expr, Name, Output, Scan};
use hashbrown::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;
use sqlparser::tokenizer::Span;

use crate::error::Result;
use crate::names::{Written, lower_case};
use crate::{SqlError, SqlErrorKind};

#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) sources: Vec<Source>,
    /// In the order of `*`.
    fields: Vec<Field>,
    /// The columns that `USING` computes, each over those of the sources.
    merged: Vec<(ColumnId, Expr)>,
    /// The columns of each side that an outer join pads, innermost first, perhaps with one that is
    /// NULL only in the padding.
    pub(super) padded: Vec<(ColumnSet, Option<ColumnId>)>,
    /// The fields looked at so far, by which a scope learns that an index would pay.
    searched: Cell<usize>,
    index: OnceCell<HashMap<Name, SmallVec<[u32; 2]>>>,
}

/// One item of `FROM`.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) name: Option<Name>,
    pub(super) place: Span,
    pub(crate) scan: Option<Scan>,
    /// Whether `name` is an alias, which no schema can qualify.
    pub(super) aliased: bool,
}

#[derive(Clone)]
pub(super) struct Field {
    pub(super) name: Name,
    pub(super) id: ColumnId,
    /// The name's [`sketch`].
    sketch: u16,
    /// Its position among the sources, unless `USING` made it.
    source: Option<u32>,
    /// Whether `USING` has merged it, so that only a qualified name reaches it.
    merged: bool,
}

impl Field {
    fn new(name: Name, id: ColumnId, source: Option<u32>) -> Self {
        Self { sketch: sketch(&name), name, id, source, merged: false }
    }
}

/// A number that names share if they differ only in case, and otherwise seldom do.
fn sketch(name: &str) -> u16 {
    let letter = |byte: Option<&u8>| byte.map_or(0, |byte| u16::from(byte & 31));
    (name.len() as u16) << 10
        | letter(name.as_bytes().first()) << 5
        | letter(name.as_bytes().last())
}

impl Source {
    fn schema(&self) -> Option<&Name> {
        self.scan.as_ref().filter(|_| !self.aliased)?.table.name.schema.as_ref()
    }
}

impl Scope {
    pub(super) fn of(source: Source, columns: impl Iterator<Item = (Name, ColumnId)>) -> Self {
        let fields = columns.map(|(name, id)| Field::new(name, id, Some(0)));
        Self { sources: vec![source], fields: fields.collect(), ..Self::default() }
    }

    pub(super) fn of_outputs(name: Option<Name>, place: Span, outputs: &[Output]) -> Self {
        let source = Source { name, place, scan: None, aliased: true };
        Self::of(source, outputs.iter().map(|output| (output.name.clone(), output.column)))
    }

    /// Adds the tables of `other`. SQLite lets two have one name.
    pub(super) fn append(&mut self, other: Scope, may_repeat: bool) -> Result<()> {
        let repeats = |new: &&Source| {
            let same = |old: &Source| {
                old.name == new.name && (old.schema() == new.schema() || old.aliased || new.aliased)
            };
            !may_repeat && new.name.is_some() && self.sources.iter().any(same)
        };
        if let Some(Source { name: Some(name), place, .. }) = other.sources.iter().find(repeats) {
            let message = format!("the table name {name:?} is used twice");
            let error = SqlError::new(SqlErrorKind::AmbiguousName, message);
            return Err(error.with_help("give one of them an alias").at(*place));
        }
        let shift = self.sources.len() as u32;
        self.sources.extend(other.sources);
        self.merged.extend(other.merged);
        self.padded.extend(other.padded);
        let moved = |field: Field| Field { source: field.source.map(|at| at + shift), ..field };
        self.fields.extend(other.fields.into_iter().map(moved));
        self.changed();
        Ok(())
    }

    /// The columns of `*`.
    pub(super) fn visible(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| !field.merged)
    }

    /// The columns of `source.*`.
    pub(super) fn fields_of(&self, source: usize) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.source == Some(source as u32))
    }

    pub(super) fn has(&self, column: ColumnId) -> bool {
        self.fields.iter().any(|field| field.id == column)
    }

    /// The positions of the sources that `[schema.]table` names.
    pub(super) fn sources_named(
        &self,
        schema: Option<&Written>,
        table: &Written,
        loose: bool,
    ) -> SmallVec<[usize; 2]> {
        let named = |source: &Source| {
            source.name.as_ref().is_some_and(|name| table.matches(name, loose))
                && schema.zip(source.schema()).is_none_or(|(a, b)| a.matches(b, loose))
        };
        (0..self.sources.len()).filter(|&at| named(&self.sources[at])).collect()
    }

    /// The position of the field with this name, among those of `sources` if there are any.
    pub(crate) fn find(
        &self,
        sources: &[usize],
        name: &Written,
        loose: bool,
    ) -> Result<Option<usize>> {
        let matches = |at: &usize| {
            let field = &self.fields[*at];
            let reached = match sources {
                [] => !field.merged,
                _ => field.source.is_some_and(|source| sources.contains(&(source as usize))),
            };
            reached && name.matches(&field.name, loose)
        };
        let first_two = |all: &mut dyn Iterator<Item = usize>| (all.next(), all.next());
        let found = match self.index() {
            Some(index) => {
                let candidates = index.get(&lower_case(&name.name)).into_iter().flatten();
                first_two(&mut candidates.map(|at| *at as usize).filter(matches))
            }
            None => {
                let wanted = sketch(&name.name);
                let candidates = self.fields.iter().positions(|field| field.sketch == wanted);
                first_two(&mut candidates.filter(matches))
            }
        };
        match found {
            (Some(a), Some(b)) => Err(self.ambiguity(name, [a, b])),
            (only, _) => Ok(only),
        }
    }

    pub(super) fn field(&self, position: usize) -> &Field {
        &self.fields[position]
    }

    /// Leaves the field to qualified names.
    pub(super) fn merge_away(&mut self, position: usize) {
        self.fields[position].merged = true;
    }

    /// Puts a column that `USING` made at this position of `*`.
    pub(super) fn insert_merged(&mut self, position: usize, name: Name, id: ColumnId) {
        self.fields.insert(position, Field::new(name, id, None));
        self.changed();
    }

    pub(super) fn define_merged(&mut self, column: ColumnId, value: &Expr) {
        let value = value.substitute(|column| self.merged_value(column).cloned());
        self.merged.push((column, value));
    }

    /// The value of a column that `USING` computes.
    pub(super) fn merged_value(&self, column: ColumnId) -> Option<&Expr> {
        self.merged.iter().find(|(id, _)| *id == column).map(|(_, value)| value)
    }

    /// Whether one source has all those of `columns` that any has.
    pub(super) fn is_one_source(&self, columns: &ColumnSet) -> bool {
        self.fields
            .iter()
            .filter(|field| columns.contains(field.id))
            .map(|it| it.source)
            .all_equal()
    }

    fn changed(&mut self) {
        self.index.take();
        self.searched.set(0);
    }

    fn index(&self) -> Option<&HashMap<Name, SmallVec<[u32; 2]>>> {
        self.searched.set(self.searched.get() + self.fields.len());
        (self.searched.get() > 256 * self.fields.len().max(64)).then(|| {
            self.index.get_or_init(|| {
                let mut index = HashMap::<_, SmallVec<_>>::with_capacity(self.fields.len());
                for (at, field) in self.fields.iter().enumerate() {
                    index.entry(lower_case(&field.name)).or_default().push(at as u32);
                }
                index
            })
        })
    }

    fn ambiguity(&self, name: &Written, fields: [usize; 2]) -> SqlError {
        let table = |at: usize| self.sources.get(self.fields[at].source? as usize)?.name.as_ref();
        let (error, column) = (name.ambiguous("column"), &name.name);
        match fields.map(table) {
            [Some(a), Some(b)] if a != b => {
                error.with_help(format!("write {a}.{column} or {b}.{column}"))
            }
            _ => error,
        }
    }
}
