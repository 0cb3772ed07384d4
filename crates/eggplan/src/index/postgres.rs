//! PostgreSQL's GIN, GiST and BRIN, which serve the operators of each key's operator class.
//!
//! Any key serves, whatever its place, and every row that is found is tested again. A class that is
//! not listed here serves nothing.

use super::{IndexKind, IndexSearch, IndexUse, ScanDirection};
use crate::cost::{CostModel, IndexRead, Size, TableRead};
use crate::ir::{DataType, Direction, Expr, ExprKind, IndexKey, Value, with_stack};

const COMPARISONS: &str = "= < <= > >=";
const TRIGRAMS: &str = "= ~~ ~ % %> %>>";
/// Those of ranges, shapes, networks, `ltree`, `hstore` and `tsvector`. Each type has only its own.
const OVERLAPS: &str = "= && @> <@ << >> <<= >>= &< &> -|- ~= <<| |>> &<| |&> @@ ~ @ ? ?| ?&";
/// The rows that one entry of a BRIN sums up, with 128 pages to a range.
const RANGE_ROWS: f64 = 10_000.0;

/// An inverted index, for arrays, `jsonb`, text search and trigrams. The kind `gin`.
#[derive(Clone, Copy, Debug)]
pub struct Gin;

impl IndexKind for Gin {
    fn search(&self, index: &IndexUse<'_>) -> IndexSearch {
        search(index, |class, data_type| match (class, data_type) {
            (Some("jsonb_path_ops"), _) => "@> @? @@",
            (Some("gin_trgm_ops"), _) => TRIGRAMS,
            (None, scalar) if is_scalar(scalar) => COMPARISONS,
            (None | Some("jsonb_ops"), DataType::Other(name)) if **name == "jsonb" => {
                "@> @? @@ ? ?| ?&"
            }
            (None | Some("array_ops" | "tsvector_ops" | "gin__int_ops"), _) => {
                "= && @> <@ @@ @@@ ? ?| ?&"
            }
            _ => "",
        })
    }

    /// It collects all its matches before it gives the first.
    fn cost(&self, read: &IndexRead<'_>, model: &dyn CostModel) -> f64 {
        read.matches * model.weights().scan_row + model.index_scan(read)
    }
}

/// A tree of bounding values, which also gives the nearest rows first. The kind `gist`.
#[derive(Clone, Copy, Debug)]
pub struct Gist;

impl IndexKind for Gist {
    fn search(&self, index: &IndexUse<'_>) -> IndexSearch {
        search(index, |class, data_type| match class {
            Some("gist_trgm_ops") => TRIGRAMS,
            None if is_scalar(data_type) => COMPARISONS,
            None | Some("inet_ops" | "gist__int_ops" | "gist__intbig_ops") => OVERLAPS,
            _ => "",
        })
    }

    fn order(&self, index: &IndexUse<'_>, order: &[(Expr, Direction)]) -> Option<ScanDirection> {
        let [(distance, Direction::ASC)] = order else { return None };
        let (key, operator) = operation(index, distance)?;
        let is_nearest = matches!(key.class.as_deref(), None | Some("gist_trgm_ops"));
        (is_nearest && operator == "<->").then_some(ScanDirection::Forward)
    }
}

/// A summary of each range of pages, for a column that follows the table's order. The kind `brin`.
#[derive(Clone, Copy, Debug)]
pub struct Brin;

impl IndexKind for Brin {
    fn search(&self, index: &IndexUse<'_>) -> IndexSearch {
        search(index, |class, data_type| match class {
            Some(class) if class.ends_with("_bloom_ops") => "=",
            Some(class) if class.contains("_minmax_") => COMPARISONS,
            Some(class) if class.ends_with("_inclusion_ops") => OVERLAPS,
            Some(_) => "",
            None if is_scalar(data_type) => COMPARISONS,
            None => OVERLAPS,
        })
    }

    /// It reads all the summaries, and then whole ranges of the table.
    fn cost(&self, read: &IndexRead<'_>, model: &dyn CostModel) -> f64 {
        let TableRead { table_rows, size, .. } = read.read;
        let size = Size::new((size.rows + RANGE_ROWS).min(table_rows), size.width);
        let summaries = 1.0 + table_rows / RANGE_ROWS;
        summaries * model.weights().fetch_row + model.table_scan(&TableRead { size, ..read.read })
    }
}

/// Whether `btree_gin` and `btree_gist` give the type its default class.
fn is_scalar(data_type: &DataType) -> bool {
    match data_type {
        DataType::Other(name) => matches!(name.as_str(), "timestamptz" | "uuid" | "bpchar"),
        _ => true,
    }
}

/// The search by each conjunct whose operator is among those of its key's class and type.
fn search(
    index: &IndexUse<'_>,
    operators: impl Fn(Option<&str>, &DataType) -> &'static str,
) -> IndexSearch {
    let serves = |conjunct: &&Expr| {
        operation(index, conjunct).is_some_and(|(key, operator)| {
            operators(key.class.as_deref(), key.expr.data_type())
                .split(' ')
                .any(|it| it == operator)
        })
    };
    IndexSearch::lossy(index.conjuncts.iter().filter(serves).cloned())
}

/// `expr` as `key operator value`, where the value is known.
fn operation<'a, 'e>(index: &IndexUse<'a>, expr: &'e Expr) -> Option<(&'a IndexKey, &'e str)> {
    // A constant such as `to_tsquery('cat')` fails for every row or for none.
    let is_known = |it: &Expr| index.is_known(it) || (it.columns().is_empty() && !it.is_volatile());
    let applied = |subject: &Expr, operator: &'e str, values: &[Expr]| {
        let mut keys =
            index.index.keys.iter().enumerate().filter(|_| !subject.columns().is_empty());
        let (_, key) =
            keys.find(|(position, key)| is_alike(&index.key(*position, key), subject))?;
        values.iter().all(is_known).then_some((key, operator))
    };
    let one = std::slice::from_ref;
    match expr.kind() {
        ExprKind::Compare(op, a, b) => {
            applied(a, op.symbol(), one(b)).or_else(|| applied(b, op.flipped().symbol(), one(a)))
        }
        ExprKind::InList(subject, items) => applied(subject, "=", items),
        ExprKind::InArray(subject, array) => applied(subject, "=", one(array)),
        ExprKind::Like(_, text, pattern) if has_trigram(pattern) => {
            applied(text, "~~", one(pattern))
        }
        ExprKind::Call(function, operands) => {
            let (operator, [a, b, rest @ ..]) = (symbol(function.name()), &operands[..]) else {
                return None;
            };
            let swapped = || applied(b, commutator(operator)?, one(a));
            applied(a, operator, one(b)).or_else(swapped).filter(|_| rest.iter().all(is_known))
        }
        _ => None,
    }
}

/// The operator that the server searches by, for a call of this name.
fn symbol(name: &str) -> &str {
    match name.rsplit('.').next().unwrap_or(name).trim_end_matches(')') {
        "LIKE" | "ILIKE" | "~~*" => "~~",
        "regexp_like" | "~*" => "~",
        "st_intersects" | "st_contains" | "st_within" | "st_covers" | "st_dwithin" => "&&",
        symbol => symbol,
    }
}

fn commutator(operator: &str) -> Option<&str> {
    Some(match operator {
        "=" | "&&" | "@@" | "%" | "-|-" | "~=" | "<->" => operator,
        "<" => ">",
        ">" => "<",
        "<=" => ">=",
        ">=" => "<=",
        "@>" => "<@",
        "<@" => "@>",
        "<<" => ">>",
        ">>" => "<<",
        "<<=" => ">>=",
        ">>=" => "<<=",
        "<%" => "%>",
        "<<%" => "%>>",
        _ => return None,
    })
}

/// Without three letters in a row, or a fixed start, a pattern would read all of the index.
fn has_trigram(pattern: &Expr) -> bool {
    pattern.as_literal().and_then(Value::as_str).is_none_or(|text| {
        text.starts_with(char::is_alphanumeric)
            || text.split(|it: char| !it.is_alphanumeric()).any(|run| run.chars().count() >= 3)
    })
}

/// Whether two expressions differ only in the casts that the server adds when it stores one, as in
/// `to_tsvector('english'::regconfig, body::text)`.
fn is_alike(a: &Expr, b: &Expr) -> bool {
    let (a, b) = (uncast(a), uncast(b));
    match (a.kind(), b.kind()) {
        (ExprKind::Literal(a), ExprKind::Literal(b)) => a == b,
        (ExprKind::Call(f, xs), ExprKind::Call(g, ys)) if f == g && xs.len() == ys.len() => {
            with_stack(|| xs.iter().zip(ys).all(|(x, y)| is_alike(x, y)))
        }
        _ => a == b,
    }
}

fn uncast(mut expr: &Expr) -> &Expr {
    let is_text = |it: &DataType| {
        it.is_text()
            || matches!(it, DataType::Other(name) if **name == "text" || **name == "varchar")
    };
    while let ExprKind::Cast(operand) = expr.kind()
        && (operand.as_literal().is_some()
            || expr.data_type().is_opaque()
            || (is_text(expr.data_type()) && is_text(operand.data_type())))
    {
        expr = operand;
    }
    expr
}
