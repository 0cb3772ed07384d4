//! How names in SQL match the names of tables and columns.

use std::sync::Arc;

use eggplan_ir::{Catalog, Name, Table, TableName, View, nearest_name};
use sqlparser::ast::{Ident, ObjectName};
use sqlparser::tokenizer::Span;

use crate::error::Result;
use crate::parse::name_place;
use crate::{Dialect, SqlError, SqlErrorKind};

/// A name as a statement wrote it.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    /// In lower case, if the dialect folds it.
    pub(crate) name: Name,
    pub(crate) place: Span,
    case: Case,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Case {
    Exact,
    /// It matches another case only when nothing matches exactly, as with a CSV file's header.
    Folded,
    Ignored,
}

impl Written {
    pub(crate) fn new(ident: &Ident, dialect: Dialect) -> Self {
        let case = match ident.quote_style {
            _ if dialect.reader().syntax().ignores_case => Case::Ignored,
            Some(_) => Case::Exact,
            None => Case::Folded,
        };
        let name =
            if case == Case::Folded { lower_case(&ident.value) } else { Name::new(&ident.value) };
        Self { name, place: ident.span, case }
    }

    /// A name that matches only itself.
    pub(crate) fn exact(name: Name, place: Span) -> Self {
        Self { name, place, case: Case::Exact }
    }

    /// Whether it names `name`. A `loose` match is tried once a strict one has failed.
    #[inline]
    pub(crate) fn matches(&self, name: &str, loose: bool) -> bool {
        self.name.len() == name.len() && self.matches_letters(name, loose)
    }

    fn matches_letters(&self, name: &str, loose: bool) -> bool {
        if self.case == Case::Ignored || (loose && self.case == Case::Folded) {
            self.name.eq_ignore_ascii_case(name)
        } else {
            self.name == name
        }
    }

    /// The position of the first of `names` that it matches best.
    pub(crate) fn find<'a>(&self, names: impl Iterator<Item = &'a Name> + Clone) -> Option<usize> {
        let search = |loose| names.clone().position(|name| self.matches(name, loose));
        search(false).or_else(|| search(true))
    }

    /// The error for a name that matches none of `known`.
    pub(crate) fn unknown<'a>(&self, what: &str, known: impl Iterator<Item = &'a str>) -> SqlError {
        let message = format!("there is no {what} {:?}", self.name);
        suggest(SqlError::new(SqlErrorKind::UnknownName, message), &self.name, known).at(self.place)
    }

    pub(crate) fn ambiguous(&self, what: &str) -> SqlError {
        let message = format!("the {what} {:?} is ambiguous", self.name);
        SqlError::new(SqlErrorKind::AmbiguousName, message).at(self.place)
    }

    /// The position of the table's column that it names.
    pub(crate) fn column_of(&self, table: &Table) -> Result<usize> {
        let names = || table.columns.iter().map(|column| &column.name);
        self.find(names()).ok_or_else(|| self.unknown("column", names().map(Name::as_str)))
    }
}

pub(crate) fn lower_case(text: &str) -> Name {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.chars().map(|letter| letter.to_ascii_lowercase()).collect()
    } else {
        Name::new(text)
    }
}

/// Adds the nearest of `known` to the error, if any is near enough to be meant.
pub(crate) fn suggest<'a>(
    error: SqlError,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> SqlError {
    match nearest_name(name, known) {
        Some(nearest) => error.with_help(format!("did you mean {nearest:?}?")),
        None => error,
    }
}

/// The name of a table or view, as a statement wrote it.
pub(crate) struct WrittenTable {
    pub(crate) schema: Option<Written>,
    pub(crate) name: Written,
}

pub(crate) enum Relation {
    Table(Arc<Table>),
    View(Arc<View>),
}

impl Relation {
    pub(crate) fn name(&self) -> &TableName {
        match self {
            Self::Table(table) => &table.name,
            Self::View(view) => &view.name,
        }
    }
}

impl WrittenTable {
    pub(crate) fn new(name: &ObjectName, dialect: Dialect) -> Result<Self> {
        let mut parts =
            name.0.iter().rev().map(|part| Some(Written::new(part.as_ident()?, dialect)));
        match (parts.next().flatten(), parts.next().flatten(), parts.next()) {
            (Some(name), schema, None) => Ok(Self { schema, name }),
            _ => {
                Err(SqlError::unsupported(format!("the three-part name {name}"))
                    .at(name_place(name)))
            }
        }
    }

    pub(crate) fn exact(&self) -> TableName {
        match &self.schema {
            Some(schema) => TableName::in_schema(schema.name.clone(), self.name.name.clone()),
            None => self.name.name.clone().into(),
        }
    }

    pub(crate) fn find(&self, catalog: &dyn Catalog) -> Result<Relation> {
        let get = |name: &TableName| {
            let table = catalog.table(name).map(Relation::Table);
            table.or_else(|| catalog.view(name).map(Relation::View))
        };
        if let Some(found) = get(&self.exact()) {
            return Ok(found);
        }
        let names = catalog.names();
        let is_default =
            |schema: &str| ["public", "main"].iter().any(|d| d.eq_ignore_ascii_case(schema));
        let mut matching: Vec<_> =
            names.iter().filter(|each| self.name.matches(&each.name, true)).collect();
        matching.retain(|each| match (&self.schema, &each.schema) {
            (Some(written), Some(schema)) => written.matches(schema, true),
            (Some(written), None) => is_default(&written.name),
            (None, _) => true,
        });
        if matching.len() > 1 && self.schema.is_none() {
            // Under a spelling that the catalog knows, its search path decides.
            let is_alike = matching.iter().all(|each| each.name == matching[0].name);
            if let Some(found) = get(&matching[0].name.clone().into()).filter(|_| is_alike) {
                return Ok(found);
            }
            // Not even `public` is preferred, since the reader's path may have another before it.
            let bare = matching.iter().filter(|each| each.schema.is_none());
            if let [one] = bare.copied().collect::<Vec<_>>()[..] {
                matching = vec![one];
            }
        }
        match matching[..] {
            [a, b, ..] => Err(self.name.ambiguous("table").with_help(format!("write {a} or {b}"))),
            _ => matching.first().and_then(|one| get(one)).ok_or_else(|| self.unknown(&names)),
        }
    }

    fn unknown(&self, names: &[TableName]) -> SqlError {
        let Some(schema) = &self.schema else {
            return self.name.unknown("table", names.iter().map(|each| each.name.as_str()));
        };
        let name = self.exact().to_string().into();
        let whole = Written::exact(name, schema.place.union(&self.name.place));
        let known: Vec<_> = names.iter().map(TableName::to_string).collect();
        whole.unknown("table", known.iter().map(String::as_str))
    }
}
