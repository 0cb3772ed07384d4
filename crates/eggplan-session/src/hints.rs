//! Options that name things, as people write them.

use std::str::FromStr;

use eggplan::ir::{Catalog, MemoryCatalog, Name, TableName};
use eggplan::{Method, Options};

use crate::error::{Error, Result};
use crate::views::veto;

/// What a plan must or must not use. A name may be in any case, with or without its schema.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hints {
    /// Materialized views to read.
    pub force_view: Vec<String>,
    /// Materialized views not to read.
    pub forbid_view: Vec<String>,
    /// Indexes to read, each as `INDEX` or `ALIAS:INDEX`.
    pub force_index: Vec<String>,
    /// Indexes not to read, in the same form.
    pub forbid_index: Vec<String>,
    /// The methods of joins.
    pub force_join: Vec<JoinHint>,
}

/// A join's method and aliases, which is written as `hash:o,c`.
#[derive(Clone, Debug)]
pub struct JoinHint(Method, Vec<String>);

impl FromStr for JoinHint {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let (method, aliases) = written.split_once(':').ok_or("write it as hash:o,c")?;
        let method = match method {
            "hash" => Method::HashJoin,
            "merge" => Method::MergeJoin,
            "loop" => Method::NestedLoopJoin,
            "lookup" => Method::IndexLookupJoin,
            "apply" => Method::Apply,
            _ => return Err("the methods are hash, merge, loop, lookup and apply"),
        };
        Ok(Self(method, aliases.split(',').map(|alias| alias.trim().into()).collect()))
    }
}

impl Hints {
    /// The options, with each name as the catalog has it.
    pub fn options(&self, catalog: &MemoryCatalog) -> Result<Options> {
        let mut options = Options::new();
        for name in &self.force_view {
            options = options.force_view(find_view(name, catalog)?);
        }
        for name in &self.forbid_view {
            options = veto(options, &find_view(name, catalog)?, "it is forbidden for this query");
        }
        for written in &self.force_index {
            options = match find_index(written, catalog)? {
                (Some(alias), index) => options.force_index_on(alias, index),
                (None, index) => options.force_index(index),
            };
        }
        for written in &self.forbid_index {
            options = match find_index(written, catalog)? {
                (Some(alias), index) => options.forbid_index_on(alias, index),
                (None, index) => options.forbid_index(index),
            };
        }
        for JoinHint(method, aliases) in &self.force_join {
            options = options.force_join(aliases, *method);
        }
        Ok(options)
    }
}

pub(crate) fn find_view(written: &str, catalog: &MemoryCatalog) -> Result<TableName> {
    let views = catalog.materialized_views().into_iter().map(|view| view.table.name.clone());
    find("materialized view", written, views.collect())
}

fn find_index<'a>(written: &'a str, catalog: &MemoryCatalog) -> Result<(Option<&'a str>, Name)> {
    let indexes = catalog.tables().into_iter().flat_map(|table| table.indexes.clone());
    let mut known: Vec<_> = indexes.map(|index| TableName::from(index.name.clone())).collect();
    known.sort();
    known.dedup();
    // An index may have a colon in its own name.
    match (find("index", written, known.clone()), written.split_once(':')) {
        (Err(_), Some((alias, index))) => Ok((Some(alias), find("index", index, known)?.name)),
        (index, _) => Ok((None, index?.name)),
    }
}

/// The one name that `written` means.
fn find(kind: &str, written: &str, known: Vec<TableName>) -> Result<TableName> {
    meant(written, &known)?.ok_or_else(|| {
        let some: Vec<_> = known.iter().take(20).map(ToString::to_string).collect();
        Error::Name(format!("there is no {kind} {written}; the catalog has [{}]", some.join(", ")))
    })
}

/// The same, if there is any.
pub(crate) fn meant(written: &str, known: &[TableName]) -> Result<Option<TableName>> {
    if let Some(exact) = known.iter().find(|name| name.to_string() == written) {
        return Ok(Some(exact.clone()));
    }
    let mut alike = known.iter().filter(|name| {
        name.name.eq_ignore_ascii_case(written) || name.to_string().eq_ignore_ascii_case(written)
    });
    match (alike.next(), alike.next()) {
        (Some(a), Some(b)) => Err(Error::Name(format!("{written} is ambiguous: write {a} or {b}"))),
        (only, _) => Ok(only.cloned()),
    }
}
