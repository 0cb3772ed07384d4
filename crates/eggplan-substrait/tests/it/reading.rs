//! What each standard relation and expression means, beside SQL that means the same.

use serde_json::{Value as Json, json};

use crate::Shop;
use crate::plans::*;

#[test]
fn emit_and_projections_rearrange_fields() {
    let shop = Shop::new();
    let masked = with(table("t"), "projection", json!({"select": {"structItems": [{"field": 1}]}}));
    let read = with(masked, "filter", call("gt", &[field(0), int(1)]));
    shop.assert_means(&plan(read, 1), "SELECT b FROM t WHERE a > 1");
    let sum = project(emit(table("t"), &[1, 0, 1]), &[call("add", &[field(0), field(1)])]);
    shop.assert_means(&plan(sum.clone(), 4), "SELECT b, a, b, b + a FROM t");
    shop.assert_means(&plan(emit(sum, &[3, 1, 3]), 3), "SELECT b + a, a, b + a FROM t");
    shop.assert_means(&plan(table("POSITIVE"), 2), "SELECT * FROM t WHERE a > 1");
    let qualified = with(table("t"), "namedTable", json!({"names": ["datafusion", "public", "t"]}));
    shop.assert_means(&plan(qualified, 2), "SELECT * FROM t");
}

#[test]
fn a_sort_holds_through_what_stands_above_it() {
    let shop = Shop::new();
    let sorted = emit(sort(table("u"), 1, "DESC_NULLS_LAST"), &[0]);
    let kept = filter(sorted, call("not", &[call("is_null", &[field(0)])]));
    let sql = "SELECT a FROM u WHERE a IS NOT NULL ORDER BY b DESC";
    shop.assert_means(&plan(kept.clone(), 1), sql);
    let fetch = json!({"fetch": {"input": kept, "countExpr": int(2), "offsetExpr": int(1)}});
    shop.assert_means(&plan(fetch, 1), &format!("{sql} LIMIT 2 OFFSET 1"));
    let key = json!({"expr": field(0), "direction": "SORT_DIRECTION_ASC_NULLS_FIRST"});
    let top = json!({"topN": {"input": table("u"), "sorts": [key], "count": int(2), "mode": "FETCH_MODE_ROWS_ONLY"}});
    shop.assert_means(&plan(top, 2), "SELECT * FROM u ORDER BY a NULLS FIRST LIMIT 2");
}

#[test]
fn every_kind_of_join_in_every_kind_of_relation() {
    let shop = Shop::new();
    for right in ["u", "empty"] {
        for (kind, width, sql) in [
            ("INNER", 4, "SELECT * FROM t JOIN R r ON t.a = r.a"),
            ("LEFT", 4, "SELECT * FROM t LEFT JOIN R r ON t.a = r.a"),
            ("RIGHT", 4, "SELECT * FROM t RIGHT JOIN R r ON t.a = r.a"),
            ("OUTER", 4, "SELECT * FROM t FULL JOIN R r ON t.a = r.a"),
            ("LEFT_SINGLE", 4, "SELECT * FROM t LEFT JOIN R r ON t.a = r.a"),
            ("LEFT_SEMI", 2, "SELECT * FROM t WHERE a IN (SELECT a FROM R r)"),
            ("RIGHT_SEMI", 2, "SELECT * FROM R r WHERE a IN (SELECT a FROM t)"),
            ("LEFT_ANTI", 2, "SELECT * FROM t WHERE NOT EXISTS (SELECT FROM R r WHERE r.a = t.a)"),
            ("RIGHT_ANTI", 2, "SELECT * FROM R r WHERE NOT EXISTS (SELECT FROM t WHERE r.a = t.a)"),
            ("LEFT_MARK", 3, "SELECT *, a IN (SELECT a FROM R r) FROM t"),
            ("RIGHT_MARK", 3, "SELECT *, a IN (SELECT a FROM t) FROM R r"),
        ] {
            let logical = join(kind, table("t"), table(right));
            let mut keyed = logical["join"].clone();
            keyed.as_object_mut().unwrap().remove("expression");
            let key = &field(0)["selection"];
            let equal = json!({"simple": "SIMPLE_COMPARISON_TYPE_EQ"});
            keyed["keys"] = json!([{"left": key, "right": key, "comparison": equal}]);
            let loops = json!({"nestedLoopJoin": logical["join"]});
            for rel in [logical, loops, json!({"hashJoin": keyed}), json!({"mergeJoin": keyed})] {
                shop.assert_means(&plan(rel, width), &sql.replace(" R ", &format!(" {right} ")));
            }
        }
    }
    let single = join("RIGHT_SINGLE", table("u"), table("t"));
    shop.assert_means(&plan(single, 4), "SELECT * FROM u RIGHT JOIN t ON t.a = u.a");
    let after =
        with(join("LEFT", table("t"), table("u")), "postJoinFilter", call("is_null", &[field(2)]));
    shop.assert_means(
        &plan(after, 4),
        "SELECT * FROM t LEFT JOIN u ON t.a = u.a WHERE u.a IS NULL",
    );
    let cross = json!({"cross": {"left": table("t"), "right": table("u")}});
    shop.assert_means(&plan(cross, 4), "SELECT * FROM t, u");
}

#[test]
fn datafusions_mark_is_never_null() {
    let mut marked = plan(join("LEFT_MARK", table("t"), table("u")), 3);
    marked["version"] = json!({"producer": "datafusion"});
    Shop::new().assert_means(&marked, "SELECT *, EXISTS (SELECT FROM u WHERE u.a = t.a) FROM t");
}

#[test]
fn every_set_operation() {
    let shop = Shop::new();
    let third = filter(table("t"), call("lt", &[field(0), int(3)]));
    for (op, sql) in [
        ("UNION_ALL", "P UNION ALL S UNION ALL Z"),
        ("UNION_DISTINCT", "P UNION S UNION Z"),
        ("MINUS_PRIMARY", "P EXCEPT S EXCEPT Z"),
        ("MINUS_PRIMARY_ALL", "P EXCEPT ALL S EXCEPT ALL Z"),
        ("INTERSECTION_PRIMARY", "P INTERSECT (S UNION Z)"),
        ("INTERSECTION_MULTISET", "P INTERSECT S INTERSECT Z"),
        ("INTERSECTION_MULTISET_ALL", "P INTERSECT ALL S INTERSECT ALL Z"),
        ("MINUS_MULTISET", "SELECT * FROM P x WHERE a IS DISTINCT FROM 1"),
    ] {
        let twice = json!({"set": {"op": "SET_OP_UNION_ALL", "inputs": [table("t"), table("t")]}});
        let set =
            json!({"set": {"op": format!("SET_OP_{op}"), "inputs": [twice, table("u"), third]}});
        let words = sql.split_inclusive([' ', '(', ')']).map(|word| match word.split_at(1) {
            ("P", rest) => format!("(TABLE t UNION ALL TABLE t){rest}"),
            ("S", " ") => "TABLE u ".into(),
            ("Z", rest) => format!("SELECT * FROM t WHERE a < 3{rest}"),
            _ => word.into(),
        });
        shop.assert_means(&plan(set, 2), &words.collect::<String>());
    }
}

fn grouped(input: &str, sets: &[&[u32]]) -> Json {
    let measures = json!([
        {"measure": applied("count", &[])},
        {"measure": applied("sum", &[field(1)]), "filter": call("gt", &[field(1), int(10)])},
    ]);
    let keys = sets.iter().copied().flatten().max().map_or(0, |last| last + 1);
    json!({"aggregate": {
        "input": table(input),
        "groupingExpressions": Json::from_iter((0..keys as i32).map(field)),
        "groupings": Json::from_iter(sets.iter().map(|set| json!({"expressionReferences": set}))),
        "measures": measures,
    }})
}

#[test]
fn grouping_sets_end_with_the_number_of_the_set() {
    let shop = Shop::new();
    let calls = "count(*), sum(b) FILTER (WHERE b > 10)";
    for name in ["t", "empty"] {
        shop.assert_means(&plan(grouped(name, &[]), 2), &format!("SELECT {calls} FROM {name}"));
        shop.assert_means(&plan(grouped(name, &[&[]]), 2), &format!("SELECT {calls} FROM {name}"));
        shop.assert_means(
            &plan(grouped(name, &[&[0]]), 3),
            &format!("SELECT a, {calls} FROM {name} GROUP BY a"),
        );
        let mut sets = plan(grouped(name, &[&[1], &[], &[0, 1]]), 5);
        let from = format!("FROM {name} GROUP BY GROUPING SETS (b, (), (a, b))");
        let number = "CASE grouping(a, b) WHEN 2 THEN 0 WHEN 3 THEN 1 ELSE 2 END";
        shop.assert_means(&sets, &format!("SELECT a, b, {calls}, {number} {from}"));
        // DataFusion has bits there, and has them before the measures.
        sets["version"] = json!({"producer": "datafusion"});
        sets["relations"][0]["root"] = json!({"input": emit(grouped(name, &[&[1], &[], &[0, 1]]), &[0, 3]), "names": ["a", "n"]});
        shop.assert_means(&sets, &format!("SELECT a, count(*) {from}"));
    }
}

#[test]
fn windows_have_the_whole_partition_as_their_default_frame() {
    let shop = Shop::new();
    let sorts = json!([{"expr": field(1), "direction": "SORT_DIRECTION_ASC_NULLS_LAST"}]);
    let over = |call: Json| with(json!({"windowFunction": call}), "sorts", sorts.clone());
    let mut running = applied("sum", &[field(1)]);
    running["boundsType"] = json!("BOUNDS_TYPE_ROWS");
    running["lowerBound"] = json!({"preceding": {"offset": 1}});
    running["upperBound"] = json!({"currentRow": {}});
    let calls = [applied("sum", &[field(1)]), applied("lag", &[field(0)]), running];
    let sql = "SELECT *, sum(b) OVER (), lag(a) OVER (ORDER BY b), sum(b) OVER (ORDER BY b ROWS 1 PRECEDING) FROM u";
    shop.assert_means(&plan(project(table("u"), &calls.clone().map(over)), 5), sql);
    let rel = json!({"window": {"input": table("u"), "sorts": sorts, "windowFunctions": calls}});
    shop.assert_means(&plan(rel, 5), sql);
    let number = json!({"windowFunction": applied("row_number", &[])});
    let numbered = project(sort(table("u"), 1, "DESC_NULLS_LAST"), &[number]);
    shop.assert_means(&plan(numbered, 3), "SELECT *, row_number() OVER (ORDER BY b DESC) FROM u");
}

#[test]
fn subqueries_read_outer_rows_by_steps_or_by_anchors() {
    let shop = Shop::new();
    for reference in [json!({"stepsOut": 1}), json!({"relReference": 7})] {
        let rows = filter(table("u"), call("equal", &[field(0), outer(0, reference)]));
        let (one, all) = (emit(rows.clone(), &[1]), "(SELECT b FROM u WHERE u.a = t.a)");
        let compared = |how: &str| {
            let how = format!("REDUCTION_OP_{how}");
            json!({"setComparison": {"reductionOp": how, "comparisonOp": "COMPARISON_OP_GT", "left": field(1), "right": one}})
        };
        for (subquery, sql) in [
            (json!({"scalar": {"input": one}}), all.to_owned()),
            (
                json!({"setPredicate": {"predicateOp": "PREDICATE_OP_EXISTS", "tuples": rows}}),
                format!("EXISTS {all}"),
            ),
            (
                json!({"inPredicate": {"needles": [field(1)], "haystack": one}}),
                format!("b IN {all}"),
            ),
            (
                json!({"inPredicate": {"needles": [field(0), field(1)], "haystack": table("u")}}),
                "(a, b) IN (SELECT * FROM u)".into(),
            ),
            (compared("ANY"), format!("b > ANY {all}")),
            (compared("ALL"), format!("b > ALL {all}")),
        ] {
            let anchored = with(table("t"), "common", json!({"relAnchor": 7}));
            let rel = project(anchored, &[json!({"subquery": subquery})]);
            shop.assert_means(&plan(rel, 3), &format!("SELECT *, {sql} FROM t"));
        }
    }
    let below = filter(table("u"), call("lt", &[field(1), outer(1, json!({"relReference": 3}))]));
    let first = json!({"fetch": {"input": sort(below, 1, "DESC_NULLS_LAST"), "countExpr": int(1)}});
    let lateral = json!({"lateralJoin": {"common": {"relAnchor": 3}, "type": "JOIN_TYPE_LEFT", "left": table("t"), "right": first}});
    let sql = "SELECT * FROM t LEFT JOIN LATERAL (SELECT * FROM u WHERE u.b < t.b ORDER BY b DESC LIMIT 1) x ON true";
    shop.assert_means(&plan(lateral, 4), sql);
}

#[test]
fn a_subquery_fails_only_where_its_branch_is_taken() {
    let rows = filter(table("t"), call("equal", &[field(0), outer(0, json!({"stepsOut": 1}))]));
    let subquery = json!({"subquery": {"scalar": {"input": emit(rows, &[1])}}});
    let choice = json!({"ifThen": {"ifs": [{"if": call("gt", &[field(0), int(1)]), "then": subquery}], "else": int(0)}});
    let sql = "SELECT *, CASE WHEN a > 1 THEN (SELECT b FROM t WHERE t.a = u.a) ELSE 0 END FROM u";
    Shop::new().assert_means(&plan(project(table("u"), &[choice]), 3), sql);
}

#[test]
fn references_and_virtual_tables() {
    let shop = Shop::new();
    let nothing = json!({"literal": {"null": nullable("i32")}});
    let rows =
        json!({"expressions": [{"fields": [int(1), nothing]}, {"fields": [int(1), int(2)]}]});
    let values =
        json!({"read": {"baseSchema": table("t")["read"]["baseSchema"], "virtualTable": rows}});
    let reference = json!({"reference": {"subtreeOrdinal": 1}});
    let mut shared = plan(join("INNER", reference.clone(), reference), 4);
    shared["relations"].as_array_mut().unwrap().push(json!({"rel": values}));
    let sql = "WITH v (a, b) AS (VALUES (1, NULL), (1, 2)) SELECT * FROM v, v w WHERE v.a = w.a";
    shop.assert_means(&shared, sql);
}

#[test]
fn what_is_wrong_is_refused_by_name_and_place() {
    let shop = Shop::new();
    let mut mistyped = table("t");
    mistyped["read"]["baseSchema"]["struct"]["types"][1] = nullable("string");
    let in_catalog = |name| with(table("t"), "namedTable", json!({"names": [name, "public", "t"]}));
    let enhancement = json!({"enhancement": {"typeUrl": "acme.Sampled", "value": ""}});
    let mut partial = applied("sum", &[field(0)]);
    partial["phase"] = json!("AGGREGATION_PHASE_INITIAL_TO_INTERMEDIATE");
    for (rel, expected) in [
        (table("nowhere"), "root.input.read: the table nowhere is not in the catalog"),
        (
            join("INNER", in_catalog("east"), in_catalog("west")),
            "west.public.t and east.public.t are one",
        ),
        (mistyped, "t.b is text here, and integer in the catalog"),
        (
            filter(table("t"), call("lt", &[field(2), int(1)])),
            "root.input.filter.condition.lt.selection: there is no field 2 among 2",
        ),
        (emit(table("t"), &[0, -1]), "read.emit: there is no field -1"),
        (emit(table("t"), &[0]), "2 names are given for 1 fields"),
        (filter(table("t"), field(0)), "a condition cannot be integer"),
        (filter(table("t"), outer(0, json!({"stepsOut": 1}))), "no enclosing row"),
        (
            filter(table("t"), json!({"scalarFunction": {"functionReference": 99}})),
            "the function 99 is not declared",
        ),
        (sort(table("t"), 0, "CLUSTERED"), "SORT_DIRECTION_CLUSTERED is not supported"),
        (with(join("INNER", table("t"), table("u")), "type", json!(77)), "the unknown JoinType 77"),
        (with(table("t"), "advancedExtension", enhancement), "the enhancement \"acme.Sampled\""),
        (with(table("t"), "sampling", json!(0.5)), "sampling"),
        (
            json!({"expand": {"input": table("t")}}),
            "root.input.expand: this kind of relation is not",
        ),
        (json!({"write": {"input": table("t")}}), "root.input.write: this kind of relation is not"),
        (json!({"reference": {}}), "the relation 0 refers to itself"),
        (
            json!({"aggregate": {"input": table("t"), "measures": [{"measure": partial}]}}),
            "INITIAL_TO_INTERMEDIATE",
        ),
    ] {
        shop.assert_refuses(&plan(rel, 2), expected);
    }
}
