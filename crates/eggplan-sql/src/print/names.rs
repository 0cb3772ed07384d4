//! Quoting names, and making them unique.

use std::sync::LazyLock;

use eggplan_ir::{Op, Rel, TableName};
use hashbrown::{HashMap, HashSet};

use super::{PrintError, Result};
use crate::dialect::Abilities;

/// The words that at least one of the engines does not take as a plain name.
const KEYWORDS: &str = "\
    abort action add after all alter always analyse analyze and anti any array as asc asof \
    asymmetric at attach authorization autoincrement before begin between bigint binary bit \
    boolean both by cascade case cast char character check coalesce collate collation column \
    columns commit concurrently conflict constraint create cross current current_catalog \
    current_date current_role current_schema current_time current_timestamp current_user \
    database dec decimal default deferrable deferred delete desc describe detach distinct do \
    drop each else end escape except exclude exclusive exists explain extract fail false fetch \
    filter first float following for foreign freeze from full generated glob grant greatest \
    group grouping grouping_id groups having if ignore ilike immediate in index indexed \
    initially inner inout insert instead int integer intersect interval into is isnull join \
    json json_array json_arrayagg json_exists json_object json_objectagg json_query \
    json_scalar json_serialize json_table json_value key lambda last lateral leading least \
    left like limit localtime localtimestamp map match materialized merge_action national \
    natural nchar no none normalize not nothing notnull null nullif nulls numeric of offset on \
    only or order others out outer over overlaps overlay partition pivot pivot_longer \
    pivot_wider placing plan position positional pragma preceding precision primary qualify \
    query raise range real recursive references regexp reindex release rename replace restrict \
    returning right rollback row rows savepoint select semi session_user set setof show \
    similar smallint some struct substring summarize symmetric system_user table tablesample \
    temp temporary then ties time timestamp to trailing transaction treat trigger trim true \
    try_cast unbounded union unique unpack unpivot update user using vacuum values varchar \
    variadic verbose view virtual when where window with within without xmlattributes \
    xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize \
    xmltable";

/// PostgreSQL cuts names at 63 bytes, and a suffix must survive that.
const MAX_STEM: usize = 50;

/// The name, in double quotes if it needs them.
pub(crate) fn quote(name: &str) -> Result<String> {
    static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split(' ').collect());
    if name.contains('\0') {
        return Err(PrintError::Invalid(format!("the name {name:?} holds a NUL character")));
    }
    Ok(if is_word(name) && !RESERVED.contains(name) {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    })
}

/// A name that may be SQL already, such as `util."myFn"`. Any part that is not gets quoted.
///
/// A keyword such as `replace` is fine as the name of a function.
pub(crate) fn qualified(name: &str) -> Result<String> {
    let mut is_inside = false;
    let parts = name.split(|c| {
        is_inside ^= c == '"';
        c == '.' && !is_inside
    });
    let part = |part: &str| {
        let inner = part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let is_quoted = inner.is_some_and(|inner| !inner.replace("\"\"", "").contains(['"', '\0']));
        if is_quoted || is_word(part) { Ok(part.to_owned()) } else { quote(part) }
    };
    Ok(parts.map(part).collect::<Result<Vec<_>>>()?.join("."))
}

/// The statement with its names quoted as the engine wants them, if not as the standard does.
pub(crate) fn requote(statement: String, can: &Abilities) -> String {
    if can.name_quote == '"' && can.reserved_words.is_empty() {
        return statement;
    }
    let mark = can.name_quote.to_string();
    let quoted = |name: &str| format!("{mark}{}{mark}", name.replace(&mark, &mark.repeat(2)));
    let (mut text, mut rest) = (String::with_capacity(statement.len()), statement.as_str());
    while let Some(first) = rest.chars().next() {
        let is_quote = ['\'', '"', can.name_quote].contains(&first);
        let mut is_inside = false;
        let end = rest.find(|c: char| {
            is_inside ^= is_quote && c == first;
            if is_quote { !is_inside && c != first } else { !c.is_alphanumeric() && c != '_' }
        });
        let token;
        (token, rest) = rest.split_at(end.unwrap_or(rest.len()).max(first.len_utf8()));
        match token.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
            Some(name) => text += &quoted(&name.replace("\"\"", "\"")),
            None if can.reserved_words.contains(&token) && !rest.starts_with('(') => {
                text += &quoted(token)
            }
            None => text += token,
        }
    }
    text
}

/// Whether it is a lower-case identifier.
pub(crate) fn is_word(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && name.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'_')
}

pub(crate) fn table(name: &TableName) -> Result<String> {
    Ok(match &name.schema {
        Some(schema) => format!("{}.{}", quote(schema)?, quote(&name.name)?),
        None => quote(&name.name)?,
    })
}

/// Names that differ even where case is ignored.
#[derive(Default)]
pub(crate) struct Scope {
    /// Each name in lower case, with the last suffix tried for it.
    taken: HashMap<String, usize>,
}

impl Scope {
    /// A new name that resembles `wanted`, quoted.
    pub(crate) fn fresh(&mut self, wanted: &str) -> Result<String> {
        let stem = match wanted {
            "" | "?column?" => "value",
            _ => &wanted[..wanted.floor_char_boundary(MAX_STEM)],
        };
        let key = stem.to_lowercase();
        let mut suffix = self.taken.get(&key).copied().unwrap_or(1);
        let mut name = stem.to_owned();
        while self.taken.contains_key(&name.to_lowercase()) {
            suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        self.taken.insert(name.to_lowercase(), 1);
        self.taken.insert(key, suffix);
        quote(&name)
    }
}

/// The names of one statement. No alias is used twice, so no subquery can capture a reference.
#[derive(Default)]
pub(crate) struct Names {
    pub aliases: Scope,
    /// Common table expressions, which must not hide a table.
    pub relations: Scope,
}

impl Names {
    pub(crate) fn avoiding_tables_of(root: &Rel) -> Self {
        let mut names = Self::default();
        for rel in root.walk() {
            if let Op::Scan(scan) = rel.op() {
                names.relations.taken.insert(scan.table.name.name.to_lowercase(), 1);
            }
        }
        names
    }
}
