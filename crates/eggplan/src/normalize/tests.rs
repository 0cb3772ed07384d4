//! The normal form of each query in `tests/rewrites`. The integration tests check its rows.

use std::fmt::Write;

use itertools::Itertools;

use super::Normalizer;
use crate::ir::{Columns, MemoryCatalog, Op, Query, Rel};
use crate::sql::{bind, load_schema};

fn normal_form(sql: &str) -> Query {
    let mut catalog = MemoryCatalog::new();
    load_schema(include_str!("../../tests/rewrites/schema.sql"), &mut catalog).unwrap();
    let mut query = bind(sql, &catalog).unwrap_or_else(|error| panic!("{sql}: {error}"));
    let needed = query.needed_columns();
    query.root = Normalizer::default().normalize(&query.root, &needed, &mut query.columns);
    query.validate().unwrap_or_else(|error| panic!("{sql}: {error}"));
    assert_eq!(query.root.columns(), &needed, "{sql}");
    let again = Normalizer::default().normalize(&query.root, &needed, &mut query.columns);
    assert!(again.ptr_eq(&query.root), "{sql}\n{:?}became\n{again:?}", query.root);
    query
}

fn outline(rel: &Rel, columns: &Columns, depth: usize, text: &mut String) {
    let names = |set: &crate::ir::ColumnSet| set.iter().map(|id| columns.get(id).name).join(", ");
    let mut details = vec![match rel.op() {
        Op::Scan(scan) => format!("{} ({})", scan.alias, names(&scan.columns)),
        Op::Values(values) => format!("{} rows", values.rows.len()),
        Op::Join(join) | Op::Apply(join) => join.kind.name().to_owned(),
        Op::Project(_) | Op::Aggregate(_) => format!("({})", names(rel.columns())),
        _ => String::new(),
    }];
    rel.op().for_each_expr(|expr| details.push(format!("[{}]", expr.display(columns))));
    details.retain(|detail| !detail.is_empty());
    details.insert(0, rel.op().name().to_owned());
    writeln!(text, "{}{}", "  ".repeat(depth), details.join(" ")).unwrap();
    rel.inputs().iter().for_each(|input| outline(input, columns, depth + 1, text));
}

macro_rules! snapshots {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            let mut text = String::new();
            for sql in include_str!(concat!("../../tests/rewrites/", stringify!($topic), ".sql")).lines() {
                let query = normal_form(sql);
                writeln!(text, "{sql}").unwrap();
                outline(&query.root, &query.columns, 1, &mut text);
                text.push('\n');
            }
            insta::assert_snapshot!(text);
        }
    )*};
}

snapshots!(expressions filters joins subqueries ctes immovable);

#[test]
fn nested_projections_stay_small() {
    let nest = |inner, _| format!("SELECT a + a AS a FROM ({inner}) d WHERE a + a > 0");
    let query = normal_form(&(0..40).fold("SELECT a FROM r".to_owned(), nest));
    let mut nodes = 0;
    query.root.walk().for_each(|rel| rel.op().for_each_expr(|expr| nodes += expr.size()));
    assert!(nodes < 40 * 128, "{nodes}");
}

#[test]
fn a_chain_of_ctes_is_not_copied_out() {
    let link = |i| {
        format!(", w{} AS NOT MATERIALIZED (SELECT x.a FROM w{i} x, w{i} y WHERE x.a < y.a)", i + 1)
    };
    let sql =
        format!("WITH w0 AS (SELECT a FROM r){} SELECT a FROM w30", (0..30).map(link).join(""));
    assert!(normal_form(&sql).root.size() < 30 * 512);
}
